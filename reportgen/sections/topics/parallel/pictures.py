"""The small pictures that prove findings on ranks and on OpenMP threads."""

import pandas as pd

from reportgen.analysis.core.time_parts import Part, values_by_thread
from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.topics import mpi, openmp
from reportgen.analysis.topics.parallel.efficiency import efficiencies
from reportgen.sections.blocks import CategoryChart, Picture
from reportgen.sections.colours import BLUE, ORANGE, OTHER, PART_COLOURS
from reportgen.sections.context import Context
from reportgen.sections.core.finding_pictures import largest_bars, side_by_side
from reportgen.units import format_value

_MPI = PART_COLOURS[Part.MPI]


def _work_by_rank(context: Context) -> Picture | None:
    if (useful := efficiencies(context.analysis).useful) is None:
        return None
    work = useful.by_process.set_axis(context.analysis.tracks["label"][useful.by_process.index])
    if work.empty:
        work = pd.Series({"Busiest rank": useful.max_s, "Mean rank": useful.mean_s}).dropna()
    rows = pd.DataFrame({"Work": work, "MPI": (useful.window_s - work).clip(lower=0)})
    caption = "Each rank's time between start-up and shut-down."
    return side_by_side(rows, {"Work": BLUE, "MPI": _MPI}, "Rank", caption)


def _waits_by_rank(context: Context, kind: str) -> Picture | None:
    states, ranks = context.table("wait_states"), context.table("mpi_ranks")
    if states.empty or ranks.empty:
        return None
    waited = states[states["kind"] == kind].groupby("rank")["time_s"].sum()
    waited = waited.reindex(ranks["rank"].dropna(), fill_value=0).rename("rank {}".format)
    caption = f"How long each rank waits for a {kind.replace('_', ' ')}."
    return side_by_side(waited.to_frame("Waiting"), {"Waiting": _MPI}, "Rank", caption)


def _io_by_rank(context: Context) -> Picture | None:
    analysis = context.analysis
    io = values_by_thread(analysis)[Part.IO] * (analysis.seconds_per_unit or 0)
    io = io.groupby(analysis.tracks["rank"][io.index].to_numpy()).sum().rename("rank {:.0f}".format)
    colours = {"I/O": PART_COLOURS[Part.IO]}
    return side_by_side(
        io.to_frame("I/O"), colours, "Rank", "Each rank's time in reads and writes."
    )


def _message_sizes(context: Context) -> Picture | None:
    if (sizes := context.table("message_sizes")).empty:
        return None
    counts = sizes.groupby("up_to_bytes")["count"].sum()
    counts = counts.rename(lambda size: f"up to {format_value(size, 'bytes')}")
    return largest_bars(counts, "count", "The commonest sizes of what the ranks send.")


def _mpi_picture(context: Context, finding: Finding) -> Picture | None:
    match finding.id:
        case "late_sender" | "late_receiver":
            return _waits_by_rank(context, finding.id)
        case "serial_io":
            return _io_by_rank(context)
        case "small_messages":
            return _message_sizes(context)
        case "costly_collectives" if len(calls := context.table("mpi_functions")):
            times = calls.groupby("name")["time_s"].sum()
            return largest_bars(times, "s", "The costliest MPI calls, summed over ranks.")
    return None


def _openmp_picture(context: Context, finding: Finding) -> Picture | None:
    from reportgen.analysis.topics.openmp.categories import OVERHEAD, TimeCategory
    from reportgen.analysis.topics.openmp.totals import loss_by_thread

    losses = {
        "barrier_imbalance": (
            "At barriers",
            (TimeCategory.IMBALANCE, TimeCategory.UNNAMED_SPIN, TimeCategory.OFF_CPU),
        ),
        "lock_contention": ("At locks", (TimeCategory.LOCK,)),
        "fine_grained_regions": ("In the runtime", OVERHEAD),
    }
    if finding.id not in losses:
        times = [context.report.summary[key] for key in ("serial_s", "parallel_s")]
        caption = "The main thread's time outside and inside parallel regions."
        chart = CategoryChart("bars", "s", ["Serial", "Parallel"], times, [ORANGE, OTHER], caption)
        return None if None in times else chart
    label, kinds = losses[finding.id]
    rows = loss_by_thread(context.analysis, kinds).set_axis(["Work", label], axis=1)
    rows = rows.set_axis(context.analysis.tracks["place"][rows.index])
    caption = f"Each thread's work in parallel regions, and its time {label.lower()}."
    return side_by_side(rows, {"Work": BLUE, label: ORANGE}, "Thread", caption)


def finding_picture(context: Context, finding: Finding) -> Picture | None:
    analysis = context.analysis
    # Both topics have a finding on serial work.
    is_of_ranks = finding.evidence.section == "mpi" or not analysis.has_openmp
    if analysis.has_openmp and not is_of_ranks and openmp.TOPIC.has_rule(finding.id):
        return _openmp_picture(context, finding)
    if mpi.TOPIC.applies(analysis) and mpi.TOPIC.has_rule(finding.id):
        return _mpi_picture(context, finding) or _work_by_rank(context)
    return None
