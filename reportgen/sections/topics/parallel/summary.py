"""The first screen's figures and charts for MPI and OpenMP runs, whole or for one node."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from reportgen.analysis.core.prose import Name
from reportgen.analysis.topics.parallel.usage import idle_share
from reportgen.model.operations import Op
from reportgen.sections.blocks import (
    Block,
    CategoryChart,
    ChartPanel,
    Figure,
    Text,
)
from reportgen.sections.colours import BLUE, OPERATION_COLOURS, OTHER, SLATE
from reportgen.sections.context import Context
from reportgen.sections.core.costliest import costliest_charts_by_host, time_panel
from reportgen.sections.core.key_figures import summary_blocks
from reportgen.sections.core.parts import Slot, SummaryPart, cpi_figures, recorded_figure
from reportgen.units import format_value, percent, seconds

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
_THREAD_SHARES = (
    ("cpu_utilisation", "Effective", BLUE),
    ("spinning_share", "Spinning", OPERATION_COLOURS[Op.BARRIER]),
    ("overhead_share", "Overhead", OPERATION_COLOURS[Op.OPENMP]),
)


def _is_recorded(values: SummaryValues, key: str) -> bool:
    return bool(pd.notna(values.get(key)))


def _worker_figures(values: SummaryValues, team_sizes: list[int] | None) -> list[Figure]:
    teams = f"teams of {', '.join(map(str, team_sizes))}" if team_sizes else ""
    return [
        Figure(key.capitalize(), format_value(values[key], "count"), detail)
        for key, detail in (("ranks", ""), ("threads", teams))
        if pd.notna(values[key]) and (key == "ranks" or teams or values[key] != values["ranks"])
    ]


def _usage_figures(values: SummaryValues) -> list[Figure]:
    figures = recorded_figure(
        values, "parallel_efficiency", "Parallel efficiency", "share", "useful work"
    )
    if _is_recorded(values, "load_balance") and values["ranks"] > 1:
        figures += recorded_figure(values, "load_balance", "Load balance", "share", "of the ranks")
    figures += recorded_figure(values, "wait_rate", "MPI wait rate", "share", "in blocking calls")
    if not _is_recorded(values, "wait_rate"):
        figures += recorded_figure(values, "mpi_share", "MPI", "share", "of the ranks' time")
    figures += recorded_figure(
        values, "cpu_utilisation", "CPU utilisation", "share", "effective time"
    )
    if _is_recorded(values, "parallel_s"):
        serial = f"{seconds(values['serial_s'])} serial" if _is_recorded(values, "serial_s") else ""
        figures += recorded_figure(values, "parallel_s", "Parallel time", "s", serial)
    if _is_recorded(values, "imbalance_share"):
        detail = f"{percent(values['imbalance_share'])}, at barriers"
        figures += recorded_figure(values, "imbalance_s", "Thread imbalance", "s", detail)
    return figures


def _share_bars_panel(
    id: str, title: str, caption: str, bars: list[tuple[str, float, str]]
) -> ChartPanel:
    labels, shares, colours = zip(*bars, strict=True)
    chart = CategoryChart("bars", "share", labels, shares, colours, caption, adds_up=False)
    return ChartPanel(id, title, {(): [chart]})


def _usage_panels(values: SummaryValues, suffix: str = "") -> list[ChartPanel]:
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
        if _is_recorded(values, "io_share") and values["io_share"]:
            caption += " I/O also has the program's own reads and writes, if it was sampled."
        panels.append(_share_bars_panel(f"mpi-shares{suffix}", "Time in MPI", caption, bars))
    if _is_recorded(values, "cpu_utilisation"):
        bars = [
            (name, values[key], c) for key, name, c in _THREAD_SHARES if _is_recorded(values, key)
        ]
        bars.append(("Idle", idle_share(values), OTHER))
        caption = "Shares of the threads' time. Spinning is waiting at barriers and locks."
        if _is_recorded(values, "mpi_share"):
            caption += " MPI calls count as effective here."
        panels.append(_share_bars_panel(f"thread-shares{suffix}", "CPU utilisation", caption, bars))
    return panels


def _node_views(context: Context) -> dict[str, list[Block]]:
    if len(nodes := context.table("nodes")) < 2:
        return {}
    charts, views = costliest_charts_by_host(context), {}
    for number, row in enumerate(nodes.to_dict("records")):
        figures = [Figure("Time", seconds(row["time_s"]), "mean of its ranks")]
        figures += _worker_figures(row, None) + _usage_figures(row) + cpi_figures(row)
        panels: list[ChartPanel | None] = list(_usage_panels(row, f"-{number}"))
        panels.insert(0, time_panel(context, f"costliest-{number}", charts.get(row["node"])))
        note = Text(("These figures and the hotspots are limited to ", Name(row["node"]), "."))
        views[row["node"]] = [note, *summary_blocks(figures, panels)]
    return views


def summary_part(context: Context) -> SummaryPart:
    summary = context.report.summary
    figures = {
        Slot.HOST: _worker_figures(summary, summary["team_sizes"]),
        Slot.USAGE: _usage_figures(summary),
    }
    return SummaryPart(figures, _usage_panels(summary), node_views=partial(_node_views, context))
