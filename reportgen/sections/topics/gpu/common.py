"""What the GPU sections have in common: the parts of a device's time, and charts of many rows."""

from collections.abc import Mapping, Sequence

import pandas as pd

from reportgen.analysis.core.row_statistics import bin_maximum_positions
from reportgen.analysis.core.timeline_links import rank_to_show, timeline_view
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.operations import Op
from reportgen.sections.blocks import Link, Series, StackedChart
from reportgen.sections.colours import OPERATION_COLOURS, OTHER

# By column: its label and colour.
SeriesStyles = Mapping[str, tuple[str, str]]

DEVICE_PARTS: SeriesStyles = {
    "compute_s": ("Compute", OPERATION_COLOURS[Op.KERNEL]),
    "exposed_communication_s": ("Communication", OPERATION_COLOURS[Op.COMMUNICATION_KERNEL]),
    "exposed_memory_s": ("Memory", OPERATION_COLOURS[Op.TRANSFER]),
    "idle_s": ("Idle", OTHER),
}
MAX_BARS, _MAX_COLUMNS = 8, 64


def series_of(rows: pd.DataFrame, parts: SeriesStyles) -> list[Series]:
    """A series for each of the parts that has any time."""
    return [
        Series(label, rows[key].fillna(0).tolist(), colour)
        for key, (label, colour) in parts.items()
        if rows[key].max() > 0
    ]


def stacked_chart(
    rows: pd.DataFrame, labels: Sequence[str], axis: str, parts: SeriesStyles, caption: str
) -> StackedChart:
    """Where neighbours must share a column, the one with the greatest `weight` stands for them."""
    width = -(-len(rows) // _MAX_COLUMNS)
    if width > 1:
        shown = bin_maximum_positions(rows["weight"], width)
        rows, labels = rows.iloc[shown], [labels[row] for row in shown]
        caption += f" Of every {width}, only the one that stands out most is drawn."
    series = series_of(rows, parts)
    if len(rows) <= MAX_BARS:
        return StackedChart("bars", "s", axis, labels, series, caption)
    return StackedChart("columns", "s", axis, labels, series, caption)


def member_labels(rows: pd.DataFrame) -> tuple[list[str], str]:
    """Short names for devices or ranks, and what they are."""
    if len(rows) > MAX_BARS and rows["rank"].notna().all() and rows["rank"].is_unique:
        return [str(rank) for rank in rows["rank"]], "Rank"
    is_unique = rows["name"].is_unique
    names = [name if is_unique else f"{name} ({n + 1})" for n, name in enumerate(rows["name"])]
    return names, ""


def timeline_links(
    analysis: RunAnalysis, words: Sequence[str], rows: pd.DataFrame, length: str
) -> "pd.Series[str]":
    """The rows have `start_s`, the column that `length` names, and perhaps `rank` and `row`."""
    views = [
        timeline_view(
            row["start_s"], row[length], rank_to_show(analysis, row.get("rank")), row.get("row")
        )
        for row in rows.to_dict("records")
    ]
    links = [Link(word, "timeline", view) for word, view in zip(words, views, strict=True)]
    return pd.Series(links, rows.index, object)
