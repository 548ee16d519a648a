"""Time per rank, and the sizes of messages."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.analysis.core.row_statistics import bin_means, bin_width
from reportgen.analysis.topics.mpi.rank_times import rank_times
from reportgen.analysis.topics.mpi.time_shares import (
    compared_mpi_time,
    split_rank_times,
    startup_dominates,
)
from reportgen.analysis.topics.ranks import roles
from reportgen.model.operations import Op
from reportgen.sections.blocks import ChartPanel, Series, StackedChart
from reportgen.sections.colours import OPERATION_COLOURS, OTHER
from reportgen.sections.context import Context
from reportgen.units import Unit, format_value

_CLASSES = {
    "point_to_point_s": ("Point to point", Op.MPI_POINT_TO_POINT),
    "collective_s": ("Collective", Op.MPI_COLLECTIVE),
    "one_sided_s": ("One-sided", Op.MPI_ONE_SIDED),
    "sync_s": ("Synchronisation", Op.MPI_SYNC),
    "single_io_s": ("Single I/O", Op.MPI_SINGLE_IO),
    "collective_io_s": ("Collective I/O", Op.MPI_COLLECTIVE_IO),
}
_MAX_BARS, _MAX_COLUMNS = 8, 64
_MIN_SIZE_CLASSES = 7


def kind_label(kind: str) -> str:
    return _CLASSES[f"{kind}_s"][0]


def _rank_chart(times: pd.DataFrame, names: list[str], axis: str, choice: str) -> StackedChart:
    other = "Other MPI" if times["startup_s"].notna().any() else "MPI"
    styles = {
        "outside_s": ("Outside MPI", OPERATION_COLOURS[Op.COMPUTE]),
        **{key: (label, OPERATION_COLOURS[op]) for key, (label, op) in _CLASSES.items()},
        "other_s": (other, OPERATION_COLOURS[Op.MPI_OTHER]),
        "startup_s": ("Init and Finalize", OTHER),
    }
    width = bin_width(len(times), _MAX_COLUMNS)
    means = bin_means(split_rank_times(times), width)
    labels = names[::width]
    series = [
        Series(label, means[key].tolist(), colour)
        for key, (label, colour) in styles.items()
        if means[key].max() > 1e-12
    ]
    caption = "Each rank's time, by class of MPI call."
    if width > 1:
        caption += f" A column is the mean of {width} ranks, from its label on."
    if startup_dominates(times):
        caption += " MPI_Init and MPI_Finalize are left out, as they would hide the rest."
    if len(labels) <= _MAX_BARS:
        return StackedChart("bars", "s", axis, labels, series, caption, choice)
    return StackedChart("columns", "s", axis, labels, series, caption, choice)


def rank_time_panel(context: Context) -> ChartPanel | None:
    times = rank_times(context.analysis)
    if len(times) < 2 or times["mpi_time_s"].isna().all():
        return None
    axis = "Rank" if times["rank"].notna().all() else "Process"
    names = context.table("mpi_ranks")["name"].str.removeprefix("rank ").tolist()
    charts = [_rank_chart(times, names, axis, axis)]
    if len(times) > _MAX_BARS:
        order = np.argsort(-compared_mpi_time(times).to_numpy(), kind="stable")
        if len(times) > _MAX_COLUMNS:
            axis, names = "Place in the order of MPI time", [str(n + 1) for n in range(len(order))]
        else:
            names = [names[position] for position in order]
        charts.append(_rank_chart(times.iloc[order], names, axis, "MPI time"))
    if len(times) > _MAX_COLUMNS and len(shown := roles(context.analysis)) > 1:
        own = times.drop_duplicates("rank").set_index("rank").loc[list(shown)]
        names = [f"{role}: rank {rank}" for rank, role in shown.items()]
        charts.append(
            replace(_rank_chart(own, names, "", "Representatives and outliers"), kind="bars")
        )
    choice = "Order by" if len(charts) > 1 else ""
    return ChartPanel("mpi-rank-time", "Time per rank", {(): charts}, choice_label=choice)


def _size_chart(sizes: pd.DataFrame, unit: Unit, choice: str) -> StackedChart:
    first, last = (int(limit).bit_length() for limit in sizes["up_to_bytes"].agg(["min", "max"]))
    # Empty classes on both sides keep a single size from filling the chart.
    margin = max(0, _MIN_SIZE_CLASSES - (last - first)) // 2
    steps = [2**number // 2 for number in range(max(0, first - margin), last + margin + 1)]
    series = []
    for kind in sizes["kind"].unique():
        rows = sizes[sizes["kind"] == kind]
        label, op = _CLASSES[f"{kind}_s"]
        values = rows.set_index("up_to_bytes")[unit].reindex(steps, fill_value=0)
        series.append(Series(label, values.tolist(), OPERATION_COLOURS[op]))
    labels = [format_value(step, "bytes").replace(".00", "").replace(".0 ", " ") for step in steps]
    caption = f"{choice} by the size of a message, or of one rank's part in a collective."
    if sizes["estimated"].any():
        caption += " An estimate: a profile has only the mean size of each call path."
    return StackedChart("columns", unit, "Size, up to", labels, series, caption, choice)


def message_size_panel(context: Context) -> ChartPanel | None:
    if not len(sizes := context.table("message_sizes")):
        return None
    charts = [_size_chart(sizes, "count", "Messages"), _size_chart(sizes, "bytes", "Bytes")]
    return ChartPanel("mpi-message-sizes", "Message sizes", {(): charts}, choice_label="Show")
