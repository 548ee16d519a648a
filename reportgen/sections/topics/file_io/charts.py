"""The charts of file I/O."""

from dataclasses import replace

import numpy as np

from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.topics.file_io.accesses import METADATA
from reportgen.analysis.topics.file_io.job_findings import ONE_RANK_IO, SLOW_IO_RANK
from reportgen.analysis.topics.file_io.over_time import Traffic, traffic_over_time
from reportgen.analysis.topics.file_io.request_findings import INDEPENDENT_MPI_IO, SMALL_IO_REQUESTS
from reportgen.analysis.topics.file_io.tables import costliest_files, sizes_of_file
from reportgen.analysis.topics.file_io.time_at_stake import SEE_FILES
from reportgen.model.schema.file_io import READ, SIZE_CLASS_LIMITS, WRITE
from reportgen.sections.blocks import (
    Block,
    CategoryChart,
    Chart,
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
_MAX_FILES, _MAX_RANKS = 8, 4
_VERBS = {READ: "read", WRITE: "written"}


def _size_label(limit: int) -> str:
    factor, unit = scale_for(limit, "bytes")
    return f"{limit / factor:g} {unit}"


_SIZE_LABELS = [
    *(f"≤ {_size_label(limit)}" for limit in SIZE_CLASS_LIMITS),
    f"> {_size_label(SIZE_CLASS_LIMITS[-1])}",
]


def files_panel(context: Context, count: int = _MAX_FILES) -> ChartPanel | None:
    times = costliest_files(context.analysis, count)
    if times.empty:
        return None
    series = [Series(mode, times[mode].tolist(), _COLOURS[mode]) for mode in times.columns]
    caption = "The time of an average rank or process, in which no layer counts twice."
    chart = StackedChart("bars", "s", "File", times.index.tolist(), series, caption)
    return ChartPanel("file-times", "The costliest files", {(): [chart]})


def _sizes_panel(context: Context) -> ChartPanel | None:
    sizes = context.table("file_io_sizes")
    if sizes.empty:
        return None
    charts = []
    for layer, all_rows in sizes.groupby("layer", sort=False):
        largest = all_rows["min_bytes"][all_rows["calls"] > 0].max()
        rows = all_rows[all_rows["min_bytes"] <= largest]
        labels = _SIZE_LABELS[: rows["min_bytes"].nunique()]
        series = [
            Series(str(mode), own["calls"].astype(float).tolist(), _COLOURS[str(mode)])
            for mode, own in rows.groupby("mode")
        ]
        caption = f"The number of {layer} calls by their size."
        charts.append(StackedChart("bars", "count", "Size", labels, series, caption, str(layer)))
    return ChartPanel("request-sizes", "Request sizes", {(): charts}, choice_label="Layer")


def _ranks_chart(context: Context) -> CategoryChart | None:
    """The slowest rank beside a usual one, or all that have I/O of their own if they are few."""
    rows = context.table("file_io_ranks")
    if rows.empty or (rows := rows.dropna(subset=["rank", "time_s"])).empty:
        return None
    labels, caption = rows["process"].tolist(), "The time in I/O on files of its own."
    if len(rows) > _MAX_RANKS:
        rows = rows.iloc[[0, len(rows) // 2, -1]]
        kinds = ("slowest", "median", "fastest")
        labels = [f"{kind}: {name}" for kind, name in zip(kinds, rows["process"], strict=True)]
    times = rows["time_s"].tolist()
    return CategoryChart("bars", "s", labels, times, [AMBER] * len(rows), caption, adds_up=False)


def finding_picture(context: Context, finding: Finding) -> Chart | None:
    if finding.id == SLOW_IO_RANK.id:
        return _ranks_chart(context)
    if finding.id == ONE_RANK_IO.id:
        ranks = context.analysis.run.rank_count
        labels = ["the busiest rank", format_count(ranks - 1, "other rank")]
        shares, caption = [finding.value, 1 - finding.value], "Who reads and writes the bytes."
        return CategoryChart("bars", "share", labels, shares, [AMBER, SLATE], caption)
    if finding.id in (SMALL_IO_REQUESTS.id, INDEPENDENT_MPI_IO.id):
        sizes = sizes_of_file(context.analysis, finding.place)
        if sizes.any():
            used = np.flatnonzero(sizes)
            labels = [_SIZE_LABELS[number] for number in used]
            caption = "The requests for this file by their size."
            colours = [AMBER] * len(used)
            return CategoryChart("bars", "count", labels, sizes[used].tolist(), colours, caption)
    elif finding.evidence != SEE_FILES:
        return None
    panel = files_panel(context, _MAX_RANKS)
    return panel.default if panel else None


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
