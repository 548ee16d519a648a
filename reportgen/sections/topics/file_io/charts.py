"""The charts of file I/O."""

from dataclasses import replace

import numpy as np

from reportgen.analysis.topics.file_io.accesses import METADATA
from reportgen.analysis.topics.file_io.over_time import Traffic, traffic_over_time
from reportgen.analysis.topics.file_io.tables import costliest_files
from reportgen.model.schema.file_io import READ, SIZE_CLASS_LIMITS, WRITE
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Control,
    Heatmap,
    Series,
    StackedChart,
    Switch,
    TimeChart,
)
from reportgen.sections.colours import AMBER, BLUE, PURPLE, SLATE
from reportgen.sections.context import Context
from reportgen.units import format_count, format_value, scale_for, seconds

_COLOURS = {READ: BLUE, WRITE: AMBER, METADATA: PURPLE}
_MAX_FILES = 8
_VERBS = {READ: "read", WRITE: "written"}


def _size_label(limit: int) -> str:
    factor, unit = scale_for(limit, "bytes")
    return f"{limit / factor:g} {unit}"


_SIZE_LABELS = [
    *(f"≤ {_size_label(limit)}" for limit in SIZE_CLASS_LIMITS),
    f"> {_size_label(SIZE_CLASS_LIMITS[-1])}",
]


def files_panel(context: Context) -> ChartPanel | None:
    times = costliest_files(context.analysis, _MAX_FILES)
    if times.empty:
        return None
    series = [Series(mode, times[mode].tolist(), _COLOURS.get(mode, SLATE)) for mode in times]
    caption = "The time of an average rank or process, in which no layer counts twice."
    chart = StackedChart("bars", "s", "File", times.index.tolist(), series, caption)
    return ChartPanel("file-times", "The costliest files", {(): [chart]})


def _sizes_panel(context: Context) -> ChartPanel | None:
    sizes = context.table("file_io_sizes")
    if sizes.empty:
        return None
    charts = []
    for layer, rows in sizes.groupby("layer", sort=False):
        series = [
            Series(str(mode), own["calls"].astype(float).tolist(), _COLOURS[str(mode)])
            for mode, own in rows.groupby("mode")
        ]
        caption = f"The number of {layer} calls by their size."
        charts.append(
            StackedChart("bars", "count", "Size", _SIZE_LABELS, series, caption, str(layer))
        )
    return ChartPanel("request-sizes", "Request sizes", {(): charts}, choice_label="Layer")


def _rate_panel(traffic: Traffic) -> ChartPanel:
    lengths, charts = np.diff(traffic.edges_s), []
    for layer, amounts in traffic.amounts.items():
        series = [
            Series(mode, (matrix.sum(axis=0) / lengths).tolist(), _COLOURS[mode])
            for mode, matrix in amounts.items()
        ]
        caption = f"What all processes together moved through {layer}."
        edges = traffic.edges_s.tolist()
        charts.append(TimeChart("bytes/s", "Rate", edges, series, caption=caption, choice=layer))
    return ChartPanel("io-rate", "I/O over time", {(): charts}, choice_label="Layer")


def _heatmaps(traffic: Traffic, has_ranks: bool) -> list[Block]:
    """One for each layer and direction. The one with the most bytes is shown first."""
    if len(traffic.labels) < 2:
        return []
    times = [seconds(time) for time in traffic.edges_s[:-1].tolist()]
    noun = ("rank", "ranks") if has_ranks else ("process", "processes")
    cell = (
        f"A cell is the sum for {format_count(traffic.processes_per_row, *noun)} in "
        f"{seconds(traffic.edges_s[1] - traffic.edges_s[0])}."
    )
    maps = {
        f"{layer} {mode}s": Heatmap(
            f"Bytes {_VERBS[mode]} through {layer}, by {noun[0]} and time",
            f"{format_value(matrix.sum(), 'bytes')} in all. {cell}",
            "bytes",
            noun[0].capitalize(),
            "Time",
            traffic.labels,
            times,
            np.where(matrix > 0, matrix, np.nan),
        )
        for layer, amounts in traffic.amounts.items()
        for mode, matrix in amounts.items()
    }
    largest = max(maps, key=lambda name: round(np.nansum(maps[name].values)))
    control = Control("io-heatmap", "Show", [(name, name) for name in maps], largest)
    variants = {name: [heatmap] for name, heatmap in maps.items()}
    return [Switch(control, variants)] if len(maps) > 1 else [*maps.values()]


def panels_and_heatmap(context: Context) -> tuple[list[ChartPanel], list[Block]]:
    traffic = traffic_over_time(context.analysis)
    found = [_sizes_panel(context), _rate_panel(traffic) if traffic else None]
    panels = [panel for panel in found if panel]
    if len(panels) == 1:
        panels = [replace(panels[0], wide=True)]
    return panels, _heatmaps(traffic, bool(context.analysis.run.ranks)) if traffic else []
