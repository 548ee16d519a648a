"""File I/O that one rank does for all, or that ranks do in turn."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.extremes import largest
from reportgen.analysis.findings.finding import SMALLEST_GAIN, Evidence, Finding, severity_of
from reportgen.analysis.findings.thresholds import USUAL, Thresholds
from reportgen.analysis.parallel import samples_miss_time
from reportgen.analysis.prose import Name
from reportgen.model.intervals import union
from reportgen.model.nesting import bounds
from reportgen.model.operations import Op
from reportgen.model.schema import NS_PER_S
from reportgen.units import counted, percent, seconds

# The part of all I/O time that cannot overlap with other I/O.
SERIAL = 0.8
_INDEPENDENT_IO = (Op.IO, Op.MPI_SINGLE_IO)

_SAMPLE = """\
// Before: all data goes through one rank
MPI_Gather(part, n, MPI_DOUBLE, all, n, MPI_DOUBLE, 0, comm);
if (rank == 0) fwrite(all, sizeof(double), n * ranks, file);
// After: all ranks write their parts together
MPI_File_write_at_all(file, offset, part, n, MPI_DOUBLE, MPI_STATUS_IGNORE);"""


def serial_io(analysed: Analysed, thresholds: Thresholds = USUAL) -> Iterator[Finding]:
    run, tree, scale = analysed.run, analysed.tree, analysed.seconds_per_unit
    ranks = len(run.ranks)
    if ranks < 2 or analysed.primary is None or not scale or not run.elapsed_s:
        return
    if samples_miss_time(analysed):
        return
    rows = tree.values[analysed.primary]
    rows = rows[tree.is_of(*_INDEPENDENT_IO)[rows["node"]] & (rows["self"] > 0)]
    # Helper threads of the MPI library sit in `read` and hold nobody up.
    rows = rows[rows["track"].isin(analysed.main_threads)]
    if rows.empty:
        return
    by_thread = rows.groupby("track")["self"].sum() * scale
    whole, busiest = by_thread.sum(), largest(by_thread)
    length = max(by_thread.max(), _time_with_any_io_s(analysed))
    gain = length - whole / ranks
    threshold = thresholds.of("serial_io", SERIAL)
    if length < threshold * whole or gain < SMALLEST_GAIN * run.elapsed_s:
        return
    by_function = rows["self"].groupby(tree.function[rows["node"]]).sum()
    name = Name(analysed.name_of(largest(by_function)))
    rank = f"rank {analysed.tracks['rank'].iat[busiest]}"
    alone = by_thread.max() >= SERIAL * whole
    who = (
        f"{rank} does {percent(by_thread.max() / whole)} of it" if alone else "the ranks take turns"
    )
    yield Finding(
        id="serial_io",
        severity=severity_of(analysed, gain),
        title=(f"Serial I/O: {who}",),
        value=min(1.0, length / whole),
        threshold=threshold,
        measured=(
            f"The run spends {seconds(length)} on I/O that is done by one of "
            f"{counted(ranks, 'rank')} at a time, most of it in ",
            name,
            ".",
        ),
        place=f"{name} on {rank}" if alone else name,
        next_step=("Read and write in parallel, with collective MPI-IO or parallel HDF5.",),
        evidence=Evidence("hotspots", "See the I/O calls", {"group": "thread"}),
        gain_s=gain,
        assumption="if all ranks did it at once and the file system kept up",
        advice=(f"Doing the I/O in parallel could save up to {seconds(gain)}.",),
        sample=_SAMPLE,
        explains_waiting=True,
    )


def _time_with_any_io_s(analysed: Analysed) -> float:
    run = analysed.run
    is_io = analysed.functions["op"].isin(_INDEPENDENT_IO).to_numpy()[run.span_functions]
    is_io &= np.isin(run["spans"]["track"], analysed.main_threads)
    start, end = union(*(times[is_io] for times in bounds(run["spans"])))
    return float((end - start).sum()) / NS_PER_S
