"""A comparison in Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reportgen.analysis.compare.compared_tables import COMPARED_TABLES, label_of_key
from reportgen.analysis.compare.difference import FUNCTION, PATH, ComparisonRow
from reportgen.analysis.compare.entries import RUN
from reportgen.analysis.compare.gate import MIN_EFFECT_FRACTION, UNCHANGED, sort_by_effect
from reportgen.analysis.compare.wording import verdict_or_reason
from reportgen.analysis.core.prose import Name, Prose
from reportgen.render.markdown.text import sentence, table, text
from reportgen.units import format_count, format_value

if TYPE_CHECKING:
    from reportgen.analysis.compare.comparison import Comparison, ComparisonPart

_MAX_FUNCTIONS, _MAX_OTHERS, _MAX_CAUTIONS = 8, 15, 8
_TITLES = {keyed.scope: keyed.title for keyed in COMPARED_TABLES}
_AMOUNTS = ("Baseline", "Candidate", "Change")


def comparison_parts(comparison: Comparison, checks: Sequence[str]) -> Iterator[str]:
    lead = comparison.lead
    yield from (f"- {sentence(part.headline)}" for part in _other_programs(comparison))
    yield sentence(lead.basis)
    yield from (f"> ⚠️ {text(caution)}" for caution in comparison.cautions[:_MAX_CAUTIONS])
    yield from checks
    if not lead.is_judged:
        return
    rows, at = lead.difference.table, lead.at
    weighty = rows[rows["weighty"] & (rows["verdict"] != UNCHANGED)]
    functions = lead.difference.rows(FUNCTION)
    moves_run = functions["effect"].abs() > MIN_EFFECT_FRACTION * lead.difference.threshold
    functions = functions[functions.index.isin(weighty.index) | moves_run]
    if len(functions):
        cells: list[Sequence[Prose | str]] = [
            (
                Name(row["name"]),
                *_amount_cells(row),
                format_value(row["effect"], "change"),
                verdict_or_reason(row),
            )
            for row in sort_by_effect(functions).head(_MAX_FUNCTIONS).to_dict("records")
        ]
        yield table((f"Function{at}", *_AMOUNTS, "Of the run", "Verdict"), cells, range(1, 5))
        if more := len(functions) - len(cells):
            yield f"The full report has {format_count(more, 'more changed function')}."
    if len(others := weighty[~weighty["scope"].isin([FUNCTION, PATH])]):
        cells = [
            (_row_label(row), *_amount_cells(row), verdict_or_reason(row))
            for row in others.head(_MAX_OTHERS).to_dict("records")
        ]
        count = f"{len(cells)} of {len(others):,}" if len(others) > len(cells) else len(cells)
        yield f"<details><summary>Other changes{text(at)} ({count})</summary>"
        yield table(("What", *_AMOUNTS, "Verdict"), cells, range(1, 4))
        yield "</details>"


def _other_programs(comparison: Comparison) -> list[ComparisonPart]:
    others = (part for part in comparison.parts if part.program and part is not comparison.lead)
    return list(others)[:_MAX_OTHERS]


def _amount_cells(row: ComparisonRow) -> list[str]:
    amounts = [format_value(row[side], row["unit"]) for side in ("baseline", "candidate")]
    return [*amounts, format_value(row["change"], "change")]


def _row_label(row: ComparisonRow) -> Prose:
    if row["scope"] in _TITLES:
        return (f"{_TITLES[row['scope']]}, {label_of_key(row['metric'])}: ", Name(row["name"]))
    return (label_of_key(row["name"]) if row["scope"] == RUN else Name(row["name"]),)
