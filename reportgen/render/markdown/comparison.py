"""A comparison in Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from reportgen.analysis.compare.difference import FUNCTION, PATH
from reportgen.analysis.compare.gate import UNCHANGED
from reportgen.analysis.prose import Name
from reportgen.render.markdown.text import sentence, table, text
from reportgen.units import counted, format_value

if TYPE_CHECKING:
    from reportgen.analysis.compare.comparison import Comparison

_MOST_FUNCTIONS, _MOST_OTHERS, _MOST_CAUTIONS = 8, 15, 8
_AMOUNTS = ("Baseline", "Candidate", "Change")


def comparison_parts(comparison: Comparison, checks: Sequence[str]) -> Iterator[str]:
    lead = comparison.lead
    yield f"**{sentence(lead.headline)}**"
    yield sentence(lead.basis)
    yield from (f"> ⚠️ {text(caution)}" for caution in comparison.cautions[:_MOST_CAUTIONS])
    yield from checks
    rows, at = lead.difference.table, f" at size {lead.size}" * (len(comparison.parts) > 1)
    weighty = rows[rows["weighty"] & (rows["verdict"] != UNCHANGED)]
    functions = weighty[weighty.index.isin(lead.difference.rows(FUNCTION).index)]
    if len(functions):
        largest = functions["difference"].abs().nlargest(_MOST_FUNCTIONS).index
        cells = [
            (
                Name(row["name"]),
                *_amounts(row),
                format_value(row["effect"], "change"),
                row["verdict"],
            )
            for _, row in functions.loc[largest.sort_values()].iterrows()
        ]
        yield table((f"Function{at}", *_AMOUNTS, "Of the run", "Verdict"), cells, range(1, 5))
        if more := len(functions) - len(cells):
            yield f"The full report has {counted(more, 'more changed function')}."
    if len(others := weighty[~weighty["scope"].isin([FUNCTION, PATH])]):
        cells = [
            (_subject(row), *_amounts(row), row["verdict"])
            for _, row in others.head(_MOST_OTHERS).iterrows()
        ]
        count = f"{len(cells)} of {len(others):,}" if len(others) > len(cells) else len(cells)
        yield f"<details><summary>Other changes{at} ({count})</summary>"
        yield table(("What", *_AMOUNTS, "Verdict"), cells, range(1, 4))
        yield "</details>"


def _amounts(row: pd.Series) -> list[str]:
    amounts = [format_value(row[side], row["unit"]) for side in ("baseline", "candidate")]
    return [*amounts, format_value(row["change"], "change")]


def _subject(row: pd.Series) -> tuple[str, ...]:
    if row["metric"] == row["name"]:
        return (Name(row["name"]),)
    return (f"{row['scope'].replace('_', ' ')} ", Name(row["name"]), f", {row['metric']}")
