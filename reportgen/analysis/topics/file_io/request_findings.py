"""Requests that are small, random or misaligned, and MPI-IO without collectives.

Each rule judges a file's reads and its writes apart, and speaks only if the files that it finds
take a notable part of the run.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.file_io.accesses import SIZE_CLASSES, accesses
from reportgen.analysis.topics.file_io.tables import count_processes
from reportgen.analysis.topics.file_io.time_at_stake import SEE_FILES, Stake, find_stake
from reportgen.analysis.topics.file_io.times import slowest_rank_s
from reportgen.model.schema.file_io import DIRECTIONS, MPI_IO, SIZE_CLASS_LIMITS, STDIO, WRITE
from reportgen.units import format_count, format_value, percent

_MAX_SMALL_BYTES = 100 << 10
_SMALL_CLASSES = SIZE_CLASS_LIMITS.index(_MAX_SMALL_BYTES) + 1
# From this size on, a request pays for its seek and needs no joining with those of other ranks.
_MIN_LARGE_BYTES = 1 << 20
# A request costs at least as much as moving a page does.
_MIN_REQUEST_COST_BYTES = 4 << 10
# Fewer slow requests are no pattern. A process that moves more than this is not held up by one.
_MIN_CALLS, _MAX_SLOW_BYTES_PER_S = 1000, 200 << 20
# Large requests show what the file system can do if they move this much.
_MIN_REFERENCE_BYTES = 64 << 20
_MIN_SPEEDUP = 2
_MIN_LARGE_CALLS = 100
_KEYS = ["file_id", "layer", "mode"]

_COLLECTIVE_SAMPLE = """\
// Before: each rank sends its own pieces to the file system
MPI_File_write_at(file, offset, part, n, MPI_DOUBLE, MPI_STATUS_IGNORE);
// After: all ranks call together, and the library joins their pieces
MPI_File_write_at_all(file, offset, part, n, MPI_DOUBLE, MPI_STATUS_IGNORE);"""


@cached_per_run
def _requests(analysis: RunAnalysis) -> pd.DataFrame:
    """The reads and writes, each row with the ratios of its whole file, layer and direction."""
    rows = accesses(analysis)
    rows = rows[rows["mode"].isin(DIRECTIONS) & (rows["calls"] > 0) & (rows["time_s"] > 0)]
    # Traced calls without a file wait on pipes and sockets.
    is_traced = rows[SIZE_CLASSES[0]].notna()
    rows = rows[rows["bytes"].notna() & (rows["file"].notna() | ~is_traced | _is_mpi(rows))]
    # Without sizes, only so many calls can have been large as the bytes allow.
    small = rows[SIZE_CLASSES[:_SMALL_CLASSES]].sum(axis=1, min_count=1)
    small = small.fillna((rows["calls"] - rows["bytes"] / _MAX_SMALL_BYTES).clip(lower=0))
    limits = np.array([*SIZE_CLASS_LIMITS[_SMALL_CLASSES:], 2**62], float)
    most_in_large = (rows[SIZE_CLASSES[_SMALL_CLASSES:]] @ limits).fillna(rows["bytes"])
    rows = rows.assign(small=small, small_bytes=(rows["bytes"] - most_in_large).clip(lower=0))
    names = ["calls", "bytes", "time_s", "small", "small_bytes", "independent", "backward"]
    sums = rows.groupby(_KEYS)[[*names, "misaligned"]].transform("sum")
    cost = sums["calls"] * _MIN_REQUEST_COST_BYTES + sums["bytes"]
    large = sums["calls"] - sums["small"]
    processes = count_processes(rows, _KEYS).rename("processes")
    return rows.join(processes, on=_KEYS).assign(
        mean_bytes=sums["bytes"] / sums["calls"],
        is_slow=sums["bytes"] < _MAX_SLOW_BYTES_PER_S * sums["time_s"],
        # The least part of the time that the small requests take.
        small_share=(sums["small"] * _MIN_REQUEST_COST_BYTES + sums["small_bytes"]) / cost,
        independent_share=sums["independent"] / sums["calls"],
        backward_share=sums["backward"] / sums["calls"],
        # Small requests are misaligned by nature.
        misaligned_share=(sums["misaligned"] - sums["small"]) / large.where(large > 0),
    )


def _is_mpi(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows["layer"] == MPI_IO


def _mean_bytes(rows: pd.DataFrame) -> float:
    return float(rows["bytes"].sum() / rows["calls"].sum())


def _rate(rows: pd.DataFrame) -> float:
    return float(rows["bytes"].sum() / rows["time_s"].sum())


def _noun(rows: pd.DataFrame) -> str:
    return " and ".join(f"{mode}s" for mode in sorted(rows["mode"].unique()))


def _describe(stake: Stake) -> str:
    rows = stake.rows
    return (
        f"{format_value(rows['calls'].sum(), 'count')} {_noun(rows)} of "
        f"{format_value(round(_mean_bytes(rows)), 'bytes')} on average"
    )


def _has_counts(name: str) -> Callable[[RunAnalysis], bool]:
    return lambda analysis: bool(_requests(analysis)[name].notna().any())


def _independent_rows(analysis: RunAnalysis, thresholds: Thresholds) -> pd.DataFrame:
    rows = _requests(analysis)
    is_independent = rows["independent_share"] >= INDEPENDENT_MPI_IO.threshold(thresholds)
    # A profile does not tell a shared file from a file for each rank.
    return rows[_is_mpi(rows) & is_independent & (rows["processes"] > 1) & rows["file"].notna()]


def _worth_joining(analysis: RunAnalysis, rows: pd.DataFrame) -> Stake | None:
    """Those of these MPI-IO rows that reach the file system in many small, slow pieces."""
    inner, keys = _requests(analysis), ["file_id", "mode"]
    inner = inner[inner["inner"] & (inner["mean_bytes"] < _MIN_LARGE_BYTES)]
    rows = rows[rows["is_slow"]]
    pieces = inner[inner.set_index(keys).index.isin(rows.set_index(keys).index)]
    rows = rows[rows.set_index(keys).index.isin(pieces.set_index(keys).index)]
    return find_stake(analysis, rows) if pieces["calls"].sum() >= _MIN_CALLS else None


def independent_mpi_io(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    rows = _independent_rows(analysis, thresholds)
    small = _worth_joining(analysis, rows)
    if not (stake := small or find_stake(analysis, rows)):
        return
    rows = stake.rows
    share, ranks = rows["independent"].sum() / rows["calls"].sum(), rows["processes"].max()
    next_step = (
        "Use the collective calls, such as MPI_File_write_at_all. In HDF5, ask for them with "
        "H5Pset_dxpl_mpio; in PnetCDF, call the functions that end in _all."
    )
    if not small:
        next_step = (
            "These requests are few, large or fast, so collective calls may gain little. Measure "
            "before you change the program."
        )
    yield Finding(
        id=INDEPENDENT_MPI_IO.id,
        severity=stake.severity if small else "low",
        title=(
            f"MPI-IO without collectives: {percent(share)} of the {_noun(rows)} are independent",
        ),
        value=share,
        threshold=INDEPENDENT_MPI_IO.threshold(thresholds),
        measured=(
            f"{format_count(ranks, 'rank')} share ",
            *stake.where,
            f", and make {_describe(stake)}. That takes {stake.in_words}.",
        ),
        place=stake.place,
        next_step=(next_step,),
        evidence=SEE_FILES,
        problem=("The ranks use MPI-IO in small pieces without collective calls",) if small else (),
        sample=_COLLECTIVE_SAMPLE if small else "",
        cost_s=stake.time_s,
    )


INDEPENDENT_MPI_IO = RunRule(
    id="independent_mpi_io",
    default_threshold=0.8,
    looks_for="MPI-IO without collectives",
    description=(
        "80 % of the MPI-IO reads or writes of a shared file are independent, and such files take "
        "5 % of the run. The severity is low unless they are many, slow and below 1 MiB."
    ),
    check=independent_mpi_io,
    has_data=_has_counts("independent"),
)


def _speedup_of_large_requests(analysis: RunAnalysis, small: pd.DataFrame) -> float | None:
    """How many times faster the job's own large requests are, or None if it has too few.

    It is the lower of the ratios for one process and for the whole job, as either may be the limit.
    """
    rows = _requests(analysis)
    mode = small.groupby("mode")["time_s"].sum().idxmax()
    small = small[small["mode"] == mode]
    large = rows[rows["inner"] & (rows["mode"] == mode) & (rows["mean_bytes"] >= _MIN_LARGE_BYTES)]
    large = large.drop(small.index, errors="ignore")
    if large["bytes"].sum() < _MIN_REFERENCE_BYTES or not _rate(small):
        return None
    fast, slow = (part["bytes"].sum() / slowest_rank_s(part) for part in (large, small))
    each, together = _rate(large) / _rate(small), float(fast / slow)
    # Large requests of a few ranks do not tell what all of them would reach together.
    return None if together < _MIN_SPEEDUP <= each else min(each, together)


def small_io_requests(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    rows, threshold = _requests(analysis), SMALL_IO_REQUESTS.threshold(thresholds)
    # The program does not choose the pieces of a collective call.
    is_chosen = ~_is_mpi(rows) | (rows["independent_share"] > 0)
    rows = rows[rows["inner"] & is_chosen & rows["is_slow"] & (rows["small_share"] >= threshold)]
    joinable = _worth_joining(analysis, _independent_rows(analysis, thresholds))
    if joinable and not thresholds.is_off(INDEPENDENT_MPI_IO.id):
        # For these, collective calls are the way to larger requests.
        rows = rows[~rows["file_id"].isin(joinable.rows["file_id"])]
    stake = find_stake(analysis, rows, rows["small_share"])
    if not stake or rows["small"].sum() < _MIN_CALLS:
        return
    gain, assumption = None, ""
    speedup = _speedup_of_large_requests(analysis, rows)
    if speedup is not None and speedup < _MIN_SPEEDUP:
        return
    if speedup:
        gain = stake.time_s * (1 - 1 / speedup)
        assumption = "if they moved their bytes as fast as this job's large requests do"
    is_stream = (rows["layer"] == STDIO).all()
    next_step = (
        "Pass whole arrays in each call, in binary where you can, and enlarge the stream's buffer "
        "with setvbuf."
        if is_stream
        else "Collect the data in a buffer, and read or write it in pieces of 1 MiB or more."
    )
    yield Finding(
        id=SMALL_IO_REQUESTS.id,
        severity=severity_of(analysis, gain) if gain is not None else stake.severity,
        title=(f"Small {_noun(rows)} take {percent(stake.share)} of the run",),
        value=float(np.average(rows["small_share"], weights=rows["time_s"])),
        threshold=threshold,
        measured=(
            *stake.where,
            f" {'get' if stake.files > 1 else 'gets'} {_describe(stake)}, at "
            f"{format_value(_rate(rows), 'bytes/s')} for each process. Those of up to 100 KiB take "
            f"about {stake.in_words}.",
        ),
        place=stake.place,
        next_step=(next_step,),
        evidence=SEE_FILES if is_stream else Evidence("io", "See the request sizes"),
        gain_s=gain,
        assumption=assumption,
        problem=(f"The program {_noun(rows)} in small pieces",) if gain else (),
        remedy=("larger requests",) if gain else (),
        cost_s=stake.time_s,
    )


SMALL_IO_REQUESTS = RunRule(
    id="small_io_requests",
    default_threshold=0.5,
    looks_for="small I/O requests",
    description=(
        "Requests of up to 100 KiB take 50 % of the time of a file's slow reads or writes. There "
        "are 1,000 of them, and they take 5 % of the run."
    ),
    check=small_io_requests,
    has_data=_has_counts("calls"),
)


def random_io(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    rows, threshold = _requests(analysis), RANDOM_IO.threshold(thresholds)
    is_costly = rows["is_slow"] & (rows["mean_bytes"] < _MIN_LARGE_BYTES)
    rows = rows[is_costly & (rows["backward_share"] >= threshold)]
    stake = find_stake(analysis, rows)
    if not stake or rows["calls"].sum() < _MIN_CALLS:
        return
    share = rows["backward"].sum() / rows["calls"].sum()
    yield Finding(
        id=RANDOM_IO.id,
        severity=stake.severity,
        title=(f"Random {_noun(rows)} take {percent(stake.share)} of the run",),
        value=share,
        threshold=threshold,
        measured=(
            f"Of {_describe(stake)} in ",
            *stake.where,
            f", {percent(share)} jump backwards. In a random order, half would. They take "
            f"{stake.in_words}.",
        ),
        place=stake.place,
        next_step=(
            "Sort the requests by their offset, or hold the data in memory and go through the "
            "file once, so that reading ahead and write caching can work.",
        ),
        evidence=SEE_FILES,
        cost_s=stake.time_s,
    )


RANDOM_IO = RunRule(
    id="random_io",
    default_threshold=0.25,
    looks_for="random I/O",
    description=(
        "25 % of a file's slow reads or writes below 1 MiB jump backwards. There are 1,000 of "
        "them, and they take 5 % of the run."
    ),
    check=random_io,
    has_data=_has_counts("backward"),
)


def misaligned_io(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    rows, threshold = _requests(analysis), MISALIGNED_IO.threshold(thresholds)
    # Where small requests take the time, their size is the cause.
    is_large = rows["small_share"] < SMALL_IO_REQUESTS.default_threshold
    rows = rows[is_large & (rows["misaligned_share"] >= threshold) & (rows["block_bytes"] > 1)]
    # Only the blocks at a request's two ends are partial.
    request_bytes = rows["bytes"] / (rows["calls"] - rows["small"]).clip(lower=1)
    partial = (2 * rows["block_bytes"] / request_bytes).clip(upper=1)
    weight = partial * rows["misaligned_share"].clip(upper=1) * (1 - rows["small_share"])
    stake = find_stake(analysis, rows, weight)
    if not stake or (rows["calls"] - rows["small"]).sum() < _MIN_LARGE_CALLS:
        return
    share = min(1.0, rows["misaligned"].sum() / rows["calls"].sum())
    block = format_value(rows["block_bytes"].to_numpy()[rows["time_s"].argmax()], "bytes")
    # Ranks that write to the same block take its lock from each other. Else the harm is slight.
    is_contended = (rows["mode"] == WRITE) & (rows["processes"] > 1)
    contended = find_stake(analysis, rows[is_contended], weight[is_contended])
    harm = (
        " Ranks that write to the same block wait for each other's lock."
        if contended
        else " No other rank writes to those blocks, so aligning them may gain little."
    )
    yield Finding(
        id=MISALIGNED_IO.id,
        severity="medium" if contended and contended.severity != "low" else "low",
        title=(f"Misaligned {_noun(rows)}: {percent(share)} do not start on a block",),
        value=share,
        threshold=threshold,
        measured=(
            f"Of {_describe(stake)} in ",
            *stake.where,
            f", {percent(share)} do not start at a multiple of {block}. The partial blocks take "
            f"about {stake.in_words}.{harm}",
        ),
        place=stake.place,
        next_step=(
            f"Pad headers and each rank's part to a multiple of {block}. In HDF5, set that with "
            "H5Pset_alignment; in MPI-IO, with the hint striping_unit and collective calls.",
        ),
        evidence=SEE_FILES,
        problem=("The ranks' writes to a shared file are not aligned to its blocks",)
        if contended
        else (),
        cost_s=stake.time_s,
    )


MISALIGNED_IO = RunRule(
    id="misaligned_io",
    default_threshold=0.5,
    looks_for="misaligned I/O",
    description=(
        "50 % of a file's requests above 100 KiB do not start on a block. There are 100 of them, "
        "and their partial blocks take 5 % of the run. The severity is low unless several ranks "
        "write to the file."
    ),
    check=misaligned_io,
    has_data=_has_counts("misaligned"),
)
