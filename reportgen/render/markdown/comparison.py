"""A comparison in Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reportgen.analysis.compare.difference import FUNCTION, PATH, Row
from reportgen.analysis.compare.entries import RUN
from reportgen.analysis.compare.gate import UNCHANGED, WEIGHTY, by_weight
from reportgen.analysis.compare.wording import outcome
from reportgen.analysis.keyed import KEYED, in_words
from reportgen.analysis.prose import Name, Prose
from reportgen.render.markdown.text import sentence, table, text
from reportgen.units import counted, format_value

if TYPE_CHECKING:
    from reportgen.analysis.compare.comparison import Comparison, Part

_MOST_FUNCTIONS, _MOST_OTHERS, _MOST_CAUTIONS = 8, 15, 8
_TITLES = {keyed.scope: keyed.title for keyed in KEYED}
_AMOUNTS = ("Baseline", "Candidate", "Change")


def comparison_parts(comparison: Comparison, checks: Sequence[str]) -> Iterator[str]:
    lead = comparison.lead
    yield from (f"- {sentence(part.headline)}" for part in _other_programs(comparison))
    yield sentence(lead.basis)
    yield from (f"> ⚠️ {text(caution)}" for caution in comparison.cautions[:_MOST_CAUTIONS])
    yield from checks
    if not lead.is_judged:
        return
    rows, at = lead.difference.table, lead.at
    weighty = rows[rows["weighty"] & (rows["verdict"] != UNCHANGED)]
    functions = lead.difference.rows(FUNCTION)
    moves_run = functions["effect"].abs() > WEIGHTY * lead.difference.threshold
    functions = functions[functions.index.isin(weighty.index) | moves_run]
    if len(functions):
        cells: list[Sequence[Prose | str]] = [
            (
                Name(row["name"]),
                *_amounts(row),
                format_value(row["effect"], "change"),
                outcome(row),
            )
            for row in by_weight(functions).head(_MOST_FUNCTIONS).to_dict("records")
        ]
        yield table((f"Function{at}", *_AMOUNTS, "Of the run", "Verdict"), cells, range(1, 5))
        if more := len(functions) - len(cells):
            yield f"The full report has {counted(more, 'more changed function')}."
    if len(others := weighty[~weighty["scope"].isin([FUNCTION, PATH])]):
        cells = [
            (_subject(row), *_amounts(row), outcome(row))
            for row in others.head(_MOST_OTHERS).to_dict("records")
        ]
        count = f"{len(cells)} of {len(others):,}" if len(others) > len(cells) else len(cells)
        yield f"<details><summary>Other changes{text(at)} ({count})</summary>"
        yield table(("What", *_AMOUNTS, "Verdict"), cells, range(1, 4))
        yield "</details>"


def _other_programs(comparison: Comparison) -> list[Part]:
    others = (part for part in comparison.parts if part.program and part is not comparison.lead)
    return list(others)[:_MOST_OTHERS]


def _amounts(row: Row) -> list[str]:
    amounts = [format_value(row[side], row["unit"]) for side in ("baseline", "candidate")]
    return [*amounts, format_value(row["change"], "change")]


def _subject(row: Row) -> Prose:
    if row["scope"] in _TITLES:
        return (f"{_TITLES[row['scope']]}, {in_words(row['metric'])}: ", Name(row["name"]))
    return (in_words(row["name"]) if row["scope"] == RUN else Name(row["name"]),)
