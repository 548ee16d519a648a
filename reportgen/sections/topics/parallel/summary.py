"""The first screen's figures and charts for MPI and OpenMP runs, whole or for one node."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from reportgen.model.operations import Op
from reportgen.sections.blocks import CategoryChart, Chart, ChartPanel, Figure, Series, StackedChart
from reportgen.sections.colours import BLUE, OPERATION_COLOURS, OTHER, SLATE
from reportgen.sections.context import Context
from reportgen.units import Unit, format_count, format_value, percent, seconds

SummaryValues = Mapping[Any, Any]

_RANK_SHARES = (
    ("mpi_share", "All of MPI", SLATE),
    ("communication_share", "Communication", OPERATION_COLOURS[Op.COMMUNICATION]),
    ("point_to_point_share", "Point to point", OPERATION_COLOURS[Op.MPI_POINT_TO_POINT]),
    ("collective_share", "Collective", OPERATION_COLOURS[Op.MPI_COLLECTIVE]),
    ("one_sided_share", "One-sided", OPERATION_COLOURS[Op.MPI_ONE_SIDED]),
    ("get_share", "Get", OPERATION_COLOURS[Op.GET]),
    ("put_share", "Put", OPERATION_COLOURS[Op.PUT]),
    ("sync_share", "Synchronisation", OPERATION_COLOURS[Op.MPI_SYNC]),
    ("io_share", "I/O", OPERATION_COLOURS[Op.MPI_COLLECTIVE_IO]),
)
_MAX_BARS = 6
_THREAD_SHARES = (
    ("cpu_utilisation", "Effective", BLUE),
    ("spinning_share", "Spinning", OPERATION_COLOURS[Op.BARRIER]),
    ("overhead_share", "Overhead", OPERATION_COLOURS[Op.OPENMP]),
)


def _is_recorded(values: SummaryValues, key: str) -> bool:
    return bool(pd.notna(values.get(key)))


def _figure(
    values: SummaryValues, key: str, label: str, unit: Unit, detail: str = ""
) -> list[Figure]:
    """Nothing where it is not known: most runs lack most of these."""
    if not _is_recorded(values, key):
        return []
    text = percent(values[key]) if unit == "share" else format_value(values[key], unit)
    return [Figure(label, text, detail)]


def cpi_figures(values: SummaryValues) -> list[Figure]:
    return [
        *_figure(values, "cpi", "CPI", "ratio", "cycles an instruction"),
        *_figure(values, "instructions", "Instructions", "count"),
    ]


def usage_figures(values: SummaryValues) -> list[Figure]:
    figures = _figure(values, "parallel_efficiency", "Parallel efficiency", "share", "useful work")
    if _is_recorded(values, "load_balance") and values["ranks"] > 1:
        figures += _figure(values, "load_balance", "Load balance", "share", "of the ranks")
    figures += _figure(values, "wait_rate", "MPI wait rate", "share", "in blocking calls")
    if not _is_recorded(values, "wait_rate"):
        figures += _figure(values, "mpi_share", "MPI", "share", "of the ranks' time")
    figures += _figure(values, "cpu_utilisation", "CPU utilisation", "share", "effective time")
    if _is_recorded(values, "parallel_s"):
        serial = f"{seconds(values['serial_s'])} serial" if _is_recorded(values, "serial_s") else ""
        figures += _figure(values, "parallel_s", "Parallel time", "s", serial)
    if _is_recorded(values, "imbalance_share"):
        detail = f"{percent(values['imbalance_share'])}, at barriers"
        figures += _figure(values, "imbalance_s", "Thread imbalance", "s", detail)
    return figures


def _share_bars_panel(
    id: str, title: str, caption: str, bars: list[tuple[str, float, str]]
) -> ChartPanel:
    labels, shares, colours = zip(*bars, strict=True)
    chart = CategoryChart("bars", "share", labels, shares, colours, caption, adds_up=False)
    return ChartPanel(id, title, {(): [chart]})


def usage_panels(values: SummaryValues, suffix: str = "") -> list[ChartPanel]:
    panels = []
    bars = [
        (label, values[key], colour)
        for key, label, colour in _RANK_SHARES
        # A tool may not record a class at all, so one without calls is not shown as 0.
        if _is_recorded(values, key) and values[key]
    ]
    if len(bars) > 1:
        caption = (
            "Shares of the ranks' time, for the classes with recorded calls. Communication is "
            "point to point, collective and one-sided; all of MPI also has its start and end."
        )
        panels.append(_share_bars_panel(f"mpi-shares{suffix}", "Time in MPI", caption, bars))
    if _is_recorded(values, "cpu_utilisation"):
        bars = [
            (name, values[key], c) for key, name, c in _THREAD_SHARES if _is_recorded(values, key)
        ]
        bars.append(("Idle", max(0.0, 1 - sum(share for _, share, _ in bars)), OTHER))
        caption = "Shares of the threads' time. Spinning is waiting at barriers and locks."
        if _is_recorded(values, "mpi_share"):
            caption += " MPI calls count as effective here."
        panels.append(_share_bars_panel(f"thread-shares{suffix}", "CPU utilisation", caption, bars))
    return panels


def team_usage_panel(context: Context) -> ChartPanel | None:
    if not context.analysis.has_openmp:
        return None
    from reportgen.analysis.topics.openmp.totals import team_usage

    usage = team_usage(context.analysis)
    if usage is None or usage.empty:
        return None
    caption = "The time in which this many threads of a process did effective work at once."
    if len(usage) > _MAX_BARS:
        series = [Series("Time", usage.tolist(), BLUE)]
        chart: Chart = StackedChart(
            "columns", "s", "Threads", [*map(str, usage.index)], series, caption
        )
    else:
        labels = [format_count(threads, "thread") for threads in usage.index]
        chart = CategoryChart("bars", "s", labels, usage.tolist(), [BLUE] * len(labels), caption)
    return ChartPanel("summary-team-usage", "Team usage", {(): [chart]})
