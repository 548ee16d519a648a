"""File I/O that one rank does for all, or that ranks do in turn."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.core.charges import short_name
from reportgen.analysis.findings.finding import (
    MIN_GAIN_SHARE,
    Evidence,
    Finding,
    index_of_max,
    severity_of,
)
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.parallel import samples_miss_time
from reportgen.analysis.topics.parallel.own_code import costliest_code
from reportgen.model.columns import column, follow
from reportgen.model.intervals import union
from reportgen.model.nesting import span_bounds
from reportgen.model.operations import Op
from reportgen.model.schema import NS_PER_S
from reportgen.units import format_count, percent, seconds

# One rank does the I/O alone if it has this much of it.
_MIN_SHARE_OF_ONE_RANK = 0.8
_INDEPENDENT_IO = (Op.IO, Op.MPI_SINGLE_IO)

_SAMPLE = """\
// Before: all data goes through one rank
MPI_Gather(part, n, MPI_DOUBLE, all, n, MPI_DOUBLE, 0, comm);
if (rank == 0) fwrite(all, sizeof(double), n * ranks, file);
// After: all ranks write their parts together
MPI_File_write_at_all(file, offset, part, n, MPI_DOUBLE, MPI_STATUS_IGNORE);"""


def serial_io(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    run, tree, scale = analysis.run, analysis.tree, analysis.seconds_per_unit
    ranks = len(run.ranks)
    if ranks < 2 or analysis.primary is None or not scale or not run.elapsed_s:
        return
    if samples_miss_time(analysis):
        return
    rows = tree.values[analysis.primary]
    rows = rows[tree.is_of(*_INDEPENDENT_IO)[rows["node"]] & (rows["self"] > 0)]
    # Helper threads of the MPI library sit in `read` and hold nobody up.
    rows = rows[rows["track"].isin(analysis.main_threads)]
    if rows.empty:
        return
    by_thread = rows.groupby("track")["self"].sum() * scale
    whole, busiest = by_thread.sum(), index_of_max(by_thread)
    length = max(by_thread.max(), _time_with_any_io_s(analysis))
    gain = length - whole / ranks
    threshold = SERIAL_IO.threshold(thresholds)
    if length < threshold * whole or gain < MIN_GAIN_SHARE * run.elapsed_s:
        return
    by_function = rows["self"].groupby(tree.function[rows["node"]]).sum()
    name = short_name(analysis, index_of_max(by_function))
    code, _ = costliest_code(analysis, rows["node"].to_numpy(), rows["self"].to_numpy())
    rank = f"rank {analysis.tracks['rank'].iat[busiest]}"
    alone = by_thread.max() >= _MIN_SHARE_OF_ONE_RANK * whole
    who = (
        f"{rank} does {percent(by_thread.max() / whole)} of it" if alone else "the ranks take turns"
    )
    yield Finding(
        id=SERIAL_IO.id,
        severity=severity_of(analysis, gain),
        title=(f"Serial I/O: {who}", *((", in ", code.name) if code.is_own else ())),
        value=min(1.0, length / whole),
        threshold=threshold,
        measured=(
            f"The run spends {seconds(length)} on I/O that is done by one of "
            f"{format_count(ranks, 'rank')} at a time, most of it in ",
            name,
            *((" below ", *code.in_words) if code.is_own else ()),
            ".",
        ),
        place=code.name if code.is_own else f"{name} on {rank}" if alone else name,
        next_step=("Read and write in parallel, with collective MPI-IO or parallel HDF5.",),
        evidence=Evidence("hotspots", "See the I/O calls", {"group": "thread"}),
        gain_s=gain,
        assumption="if all ranks did it at once and the file system kept up",
        problem=(
            "The ranks do the I/O",
            *((" of ", code.name) if code.is_own else ()),
            " one at a time",
        ),
        remedy=("doing it in parallel",),
        gain_is_upper_bound=True,
        sample=_SAMPLE,
        explains_waiting=True,
    )


SERIAL_IO = RunRule(
    id="serial_io",
    default_threshold=0.8,
    looks_for="serial I/O",
    description=(
        "80 % of the I/O time is on one rank or overlaps no other I/O, and that costs 5 % of the "
        "run."
    ),
    check=serial_io,
)


def _time_with_any_io_s(analysis: RunAnalysis) -> float:
    run = analysis.run
    node = follow(column(run["spans"], "stack"), analysis.tree.node_of_stack)
    # MPI's own reads and writes are part of its calls.
    is_io = follow(node, analysis.tree.is_of(*_INDEPENDENT_IO), False)
    is_io &= np.isin(run["spans"]["track"], analysis.main_threads)
    start, end = union(*(times[is_io] for times in span_bounds(run["spans"])))
    return float((end - start).sum()) / NS_PER_S
