"""MPI calls: how much time they take, in which functions and on which ranks."""

from dataclasses import replace

import pandas as pd

from reportgen.analysis.mpi.call_paths import call_metric, time_noun, unnamed_call_times
from reportgen.analysis.mpi.groupings import costliest_call
from reportgen.analysis.mpi.rank_times import rank_times
from reportgen.analysis.mpi.transfers import unrecorded_calls
from reportgen.analysis.prose import Name, Prose
from reportgen.sections.blocks import Absent, Block, Charts, Figure, Figures, Section, Text
from reportgen.sections.context import Context
from reportgen.sections.mpi.call_charts import (
    compared_mpi_time,
    message_sizes,
    startup_dominates,
    time_per_rank,
)
from reportgen.sections.mpi.call_groups import grouped_calls
from reportgen.units import format_value, percent, seconds

_GUIDE = (
    "MPI time is the time inside MPI calls, and shares are of rank time: a rank's first event to "
    "its last, summed over the ranks. The wait rate counts all calls that can block, whether or "
    "not they had to wait. A call made inside another counts for the outer one. A rank with "
    "little MPI time is often the one that the others wait for."
)
_NOTABLE_STARTUP = 0.05


def _opening(context: Context, sums: "pd.Series[float]") -> Prose:
    times, functions = rank_times(context.analysed), context.table("mpi_functions")
    if sums["time_s"] > 0:
        share = percent(sums["mpi_time_s"] / sums["time_s"])
        text = f"MPI calls take {share} of the ranks' {time_noun(context.analysed)}"
    else:
        text = f"MPI calls take {seconds(sums['mpi_time_s'])}, summed over the ranks"
    if sums["startup_s"] >= _NOTABLE_STARTUP * sums["time_s"] and (
        rest := sums["time_s"] - sums["startup_s"]
    ):
        share = percent(max(0, (sums["mpi_time_s"] - sums["startup_s"]) / rest))
        text += f", or {share} without start-up and shut-down"
    parts = [f"{text}."]
    if (top := costliest_call(context.analysed, functions)) is not None:
        other = "other " if "start-up" in text else ""
        parts += [f" The costliest {other}call is ", Name(top["name"])]
        parts.append(f", with {seconds(top['time_s'])}{' over all ranks' * (len(times) > 1)}.")
    return tuple(parts)


def _figures(context: Context, sums: "pd.Series[float]") -> list[Figure]:
    ranks, sizes = context.table("mpi_ranks"), context.table("message_sizes")
    count = len(ranks) if len(ranks) > 1 else context.analysed.run.rank_count or 1
    times = rank_times(context.analysed)
    own = compared_mpi_time(times).set_axis(ranks["name"]).dropna()
    label = "MPI time" + " after start-up" * startup_dominates(times)
    figures = [Figure(label, seconds(own.sum() / count), "mean per rank")]
    if seconds(own.min()) != seconds(own.max()):
        figures.append(Figure("Least", seconds(own.min()), f"on {own.idxmin()}"))
        figures.append(Figure("Most", seconds(own.max()), f"on {own.idxmax()}"))
    wait_rate = sums["blocking_s"] / (sums["time_s"] or float("nan"))
    waits = None if pd.isna(wait_rate) else format_value(wait_rate, "share")
    detail = "in calls that can block"
    if waits and startup_dominates(times) and (rest := sums["time_s"] - sums["startup_s"]) > 0:
        detail += f"; {percent(sums['blocking_s'] / rest)} after start-up"
    figures.append(Figure("Wait rate", waits, detail))
    calls = None if pd.isna(sums["calls"]) else format_value(round(sums["calls"]), "count")
    figures.append(Figure("Calls", calls, "on all ranks"))
    sent = ranks["bytes_sent"]
    is_known = sent.notna().any() and sent[ranks["rank_time_s"].notna()].notna().all()
    kinds = "with collectives" if "collective" in set(sizes.get("kind", ())) else "on all ranks"
    figures.append(Figure("Sent", format_value(sent.sum(), "bytes") if is_known else None, kinds))
    return figures


def _caveats(context: Context, sums: "pd.Series[float]") -> list[str]:
    notes = []
    if (metric := call_metric(context.analysed)) and metric.sampled:
        noun = time_noun(context.analysed)
        notes.append(f"All times are {noun}, estimated from samples, which do not count calls.")
    if unnamed := unnamed_call_times(context.analysed).sum():
        notes.append(
            f"{seconds(unnamed)} was sampled in the MPI library with no call on the stack. It is "
            "in the ranks' MPI time, but in no function's."
        )
    if context.analysed.run.is_pooled:
        notes.append("The input holds only sums over all ranks.")
    is_trace = len(context.analysed.run["spans"]) > 0
    if (
        is_trace
        and context.table("message_sizes").empty
        and len(unrecorded_calls(context.analysed))
    ):
        notes.append("The trace holds calls that move data, but not the sizes of their messages.")
    if sums["other_threads_s"] > 0:
        notes.append(
            f"{seconds(sums['other_threads_s'])} of the MPI time is on threads beside the main "
            "one, so shares of rank time can add up to more than 100 %."
        )
    return notes


def section(context: Context) -> Section | Absent:
    sums = rank_times(context.analysed).drop(columns="rank").sum(min_count=1)
    if pd.isna(sums["mpi_time_s"]):
        return Absent("MPI", "mpirun eztrace -t openmpi ./app, or Score-P")
    blocks: list[Block] = [
        Text(_opening(context, sums), "verdict"),
        Figures(_figures(context, sums)),
    ]
    if notes := _caveats(context, sums):
        blocks.append(Text((" ".join(notes),)))
    panels = [panel for panel in (time_per_rank(context), message_sizes(context)) if panel]
    if panels:
        blocks.append(Charts([replace(panel, wide=len(panels) == 1) for panel in panels]))
    return Section("mpi", "MPI", _GUIDE, [*blocks, *grouped_calls(context)])
