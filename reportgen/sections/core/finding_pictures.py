"""The small pictures that prove findings on functions and threads."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.core.causes.savings import node_costs
from reportgen.analysis.core.findings.thread_imbalance import THREAD_IMBALANCE
from reportgen.analysis.core.findings.tiny_calls import TINY_CALLS
from reportgen.analysis.core.function_parts import costs_around, hot_lines_of
from reportgen.analysis.core.peer_threads import peer_groups
from reportgen.analysis.findings.finding import Finding, index_of_max
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.source import has_text
from reportgen.sections.blocks import (
    CategoryChart,
    HotLine,
    HotLines,
    Picture,
    Series,
    StackedChart,
)
from reportgen.sections.colours import BLUE, ORANGE, OTHER
from reportgen.sections.context import Context
from reportgen.units import Unit, compact

MAX_ROWS = 4
_MAX_BARS, _MAX_COLUMNS = 5, 64
_MAX_NAME_LENGTH = 28


def side_by_side(
    rows: pd.DataFrame, colours: Mapping[str, str], axis: str, caption: str, unit: Unit = "s"
) -> StackedChart | None:
    """A bar for each row, by its label. Of very many, some stand for all, with both extremes."""
    if len(rows) < 2:
        return None
    if len(rows) > _MAX_COLUMNS:
        caption += f" {_MAX_COLUMNS} of {len(rows):,}, from the most to the least."
        order = np.argsort(-rows[next(iter(colours))].to_numpy(), kind="stable")
        rows = rows.iloc[order[np.linspace(0, len(rows) - 1, _MAX_COLUMNS).round().astype(int)]]
    series = [
        Series(key, rows[key].tolist(), colour)
        for key, colour in colours.items()
        if rows[key].any()
    ]
    kind: Literal["bars", "columns"] = "bars" if len(rows) <= _MAX_BARS else "columns"
    labels = [
        str(label) if kind == "bars" else str(label).removeprefix(f"{axis.lower()} ")
        for label in rows.index
    ]
    return StackedChart(kind, unit, axis, labels, series, caption) if series else None


def largest_bars(values: "pd.Series[float]", unit: Unit, caption: str) -> CategoryChart | None:
    """The first few by name, with the largest marked."""
    if len(top := values[values > 0].nlargest(MAX_ROWS)) < 2:
        return None
    colours = [ORANGE, *[OTHER] * (len(top) - 1)]
    return CategoryChart("bars", unit, [*map(str, top.index)], top.tolist(), colours, caption)


def _whole(analysis: RunAnalysis, finding: Finding) -> str:
    assert analysis.primary
    noun = analysis.noun(analysis.primary)
    if finding.names_cause:
        return "time without the profiler" if node_costs(analysis).is_corrected else noun
    has_waits = (
        analysis.work["self"].sum() < 0.995 * analysis.by_function[analysis.primary]["self"].sum()
    )
    return f"{noun} outside waits" if has_waits else noun


def _hot_lines(analysis: RunAnalysis, finding: Finding) -> HotLines | None:
    if not has_text(analysis):
        return None
    from reportgen.analysis.topics.source.hot_lines import line_texts

    texts = line_texts(analysis)
    lines = [
        HotLine(place.line or 0, texts.get((function, place.file, place.line or 0), ""), share)
        for place, function, share in hot_lines_of(analysis, finding, MAX_ROWS)
    ]
    if not lines or not max(lines, key=lambda line: line.share).text:
        return None
    name = compact(finding.function or "", _MAX_NAME_LENGTH)
    caption = f"The hottest lines of {name}, in shares of the {_whole(analysis, finding)}."
    return HotLines([line for line in lines if line.text], caption)


def _function_bars(analysis: RunAnalysis, finding: Finding) -> CategoryChart | None:
    if len(costs := costs_around(analysis, finding, MAX_ROWS)) < 2:
        return None
    names, shares, are_inside = zip(*costs, strict=True)
    name = compact(finding.function or "", _MAX_NAME_LENGTH)
    calls = "" if names[: sum(are_inside)] == (finding.function,) else " and what it calls"
    caption = f"Shares of the {_whole(analysis, finding)}. Orange is {name}{calls}."
    colours = [ORANGE if is_inside else OTHER for is_inside in are_inside]
    return CategoryChart("bars", "share", names, shares, colours, caption)


def _threads(analysis: RunAnalysis, finding: Finding) -> StackedChart | None:
    assert analysis.primary
    places, labels = analysis.tracks["place"], analysis.tracks["label"]
    loads = next(
        (one for one in peer_groups(analysis) if places[index_of_max(one)] == finding.place), None
    )
    if loads is None:
        return None
    rows = pd.DataFrame({"Work": loads.to_numpy()}, labels[loads.index].to_numpy())
    caption = f"Each thread's {analysis.noun(analysis.primary)} in the code that they share."
    return side_by_side(rows, {"Work": BLUE}, "Thread", caption, analysis.primary.unit)


def general_picture(context: Context, finding: Finding) -> Picture | None:
    analysis = context.analysis
    if finding.id == THREAD_IMBALANCE.id:
        return _threads(analysis, finding)
    if finding.id == TINY_CALLS.id and analysis.primary:
        calls = analysis.by_function[analysis.primary]["calls"].nlargest(MAX_ROWS)
        return largest_bars(calls.rename(analysis.name_of), "count", "The most frequent calls.")
    return _hot_lines(analysis, finding) or _function_bars(analysis, finding)
