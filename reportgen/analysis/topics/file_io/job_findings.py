"""Time in metadata calls, one rank that does the I/O for all, and ranks that are slow at it."""

from collections.abc import Iterator

from reportgen.analysis.core.prose import Name
from reportgen.analysis.findings.finding import (
    MIN_GAIN_SHARE,
    Evidence,
    Finding,
    index_of_max,
    run_length_s,
    severity_of,
)
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.file_io.accesses import METADATA, accesses
from reportgen.analysis.topics.file_io.time_at_stake import SEE_FILES, find_stake
from reportgen.analysis.topics.file_io.times import process_count
from reportgen.model.labels import diagnostics_with_state
from reportgen.model.schema import NONE, RunState
from reportgen.model.schema.file_io import MPI_IO
from reportgen.units import format_count, format_value, percent, seconds

# With fewer calls, each one is slow, and their number is not the cause.
_MIN_METADATA_CALLS = 100
# Opens of one file by one process.
_MIN_REOPENS = 3
# The files with this part of the metadata time choose the advice.
_COSTLY_SHARE = 0.9
# Ranks do the same I/O if their bytes are within this factor, and so many make a median.
_MAX_BYTES_RATIO, _MIN_PEERS = 1.25, 4


def _has_records(analysis: RunAnalysis) -> bool:
    return len(analysis.run["file_records"]) > 0


def _metadata_remedy(counts: dict[str, float], files: int, users: float, ranks: int) -> str:
    """`users` counts each file once for each process that has a sum for it."""
    if sum(counts.values()) < _MIN_METADATA_CALLS:
        return (
            "These calls are few and slow. A close may be writing out cached data, an open may "
            "wait for a pipe, or the file system may be busy. Run the job again to tell."
        )
    most = max(counts, key=counts.__getitem__)
    if most == "seeks":
        return "Give the offset with pread and pwrite, or go through the file in order."
    if most == "stats":
        return "Ask for a file's status once, on one process, and keep or pass on the answer."
    if counts["opens"] >= _MIN_REOPENS * users:
        return "Keep the files open instead of opening them for each access."
    if ranks > 1 and users >= 2 * files:
        return "Let one rank read small files and broadcast them, and open shared ones with MPI-IO."
    return "Put the data into fewer, larger files, such as one shared HDF5 file or an archive."


def io_metadata_time(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    # A collective open or close of MPI-IO includes the wait for ranks that come late.
    rows = accesses(analysis)
    rows = rows[rows["layer"] != MPI_IO]
    whole_s, threshold = rows["time_s"].sum(), IO_METADATA_TIME.threshold(thresholds)
    rows = rows[(rows["mode"] == METADATA) & (rows["time_s"] > 0)]
    stake = find_stake(analysis, rows)
    if not stake or (share := rows["time_s"].sum() / whole_s) < threshold:
        return
    rows = rows.sort_values("time_s", ascending=False)
    rows = rows[rows["time_s"].cumsum() - rows["time_s"] < _COSTLY_SHARE * rows["time_s"].sum()]
    counts = {kind: float(rows[kind].sum()) for kind in ("opens", "stats", "seeks")}
    files, ranks = rows["file"].nunique(), process_count(analysis)
    remedy = _metadata_remedy(counts, files, rows["ranks"].sum(), ranks)
    calls = ", ".join(format_count(n, kind[:-1]) for kind, n in counts.items() if n) or "closes"
    yield Finding(
        id=IO_METADATA_TIME.id,
        severity=stake.severity if sum(counts.values()) >= _MIN_METADATA_CALLS else "low",
        title=(f"Metadata calls, such as opening files, take {percent(stake.share)} of the run",),
        value=share,
        threshold=threshold,
        measured=(
            f"Opening, closing, seeking and asking for the status of files take {stake.in_words}, "
            f"and {percent(share)} of the time in the file system. Most of that goes to ",
            Name(stake.place),
            f" and {format_count(files - 1, 'other file')}" if files > 1 else "",
            f" ({calls}).",
        ),
        place=stake.place,
        next_step=(remedy,),
        evidence=SEE_FILES,
        cost_s=stake.time_s,
    )


IO_METADATA_TIME = RunRule(
    id="io_metadata_time",
    default_threshold=0.3,
    looks_for="metadata time",
    description=(
        "Opens, closes, seeks and status calls take 30 % of the time in the file system, and 5 % "
        "of the run. The severity is low with fewer than 100 calls."
    ),
    check=io_metadata_time,
    has_data=_has_records,
)


def one_rank_io(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    run, rows = analysis.run, accesses(analysis)
    rows, ranks = rows[rows["outer"]], run.rank_count
    # Dropped records could be those of the other ranks.
    is_whole = not diagnostics_with_state(run, RunState.INCOMPLETE)
    if not (_has_ranks(analysis) and is_whole and (moved := rows["bytes"].sum())):
        return
    known = rows[rows["slowest"] != NONE]
    by_process = known.groupby("slowest")["slowest_bytes"].sum()
    threshold = ONE_RANK_IO.threshold(thresholds)
    if known.empty or (share := min(1.0, by_process.max() / moved)) < threshold:
        return
    busiest = index_of_max(by_process)
    own = known[(known["slowest"] == busiest) & (known["mode"] != METADATA)]
    if not (stake := find_stake(analysis, own)):
        return
    # Its time per byte stays, and it keeps an even part of the bytes.
    gain = stake.time_s * (1 - 1 / (share * ranks))
    if gain < MIN_GAIN_SHARE * run_length_s(analysis):
        return
    rank = str(analysis.tracks["label"].iat[busiest])
    yield Finding(
        id=ONE_RANK_IO.id,
        severity=severity_of(analysis, gain),
        title=(f"One rank does the I/O: {rank} moves {percent(share)} of the bytes",),
        value=share,
        threshold=threshold,
        measured=(
            f"Of {format_count(ranks, 'rank')}, {rank} reads and writes "
            f"{format_value(by_process.max(), 'bytes')} in ",
            *stake.where,
            f". That takes it {seconds(stake.time_s)}, {percent(stake.share)} of the run.",
        ),
        place=stake.place,
        next_step=(
            "Unless the others work meanwhile, let each rank read and write its own part, with "
            "collective MPI-IO or parallel HDF5.",
        ),
        evidence=Evidence("io", "See the ranks"),
        gain_s=gain,
        assumption="if the other ranks wait for it now, and the file system kept up with them all",
        problem=("One rank does the I/O for all",),
        remedy=("sharing it out",),
        gain_is_upper_bound=True,
        explains_waiting=True,
    )


def _has_ranks(analysis: RunAnalysis) -> bool:
    """Not for merged jobs, which repeat ranks. In traces and profiles, `serial_io` judges this."""
    return _has_records(analysis) and 1 < analysis.run.rank_count == process_count(analysis)


ONE_RANK_IO = RunRule(
    id="one_rank_io",
    default_threshold=0.8,
    looks_for="one rank that does all the I/O",
    description=(
        "In sums for files, one rank moves 80 % of the bytes, and sharing them out could save 5 % "
        "of the run."
    ),
    check=one_rank_io,
    has_data=_has_ranks,
)


def slow_io_rank(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    # In a collective call of MPI-IO, the rank that comes first takes the longest.
    rows = accesses(analysis)
    rows = rows[(rows["layer"] != MPI_IO) & (rows["process"] != NONE)]
    times = rows.groupby("process")["time_s"].sum()
    if not _has_ranks(analysis) or times.empty:
        return
    slowest, moved = index_of_max(times), rows.groupby("process")["bytes"].sum()
    bounds = moved[slowest] / _MAX_BYTES_RATIO, moved[slowest] * _MAX_BYTES_RATIO
    peers = times[moved.between(*bounds).reindex(times.index)]
    stake = find_stake(analysis, rows[rows["process"] == slowest])
    if not (stake and moved[slowest] and len(peers) >= _MIN_PEERS):
        return
    usual, threshold = float(peers.median()), SLOW_IO_RANK.threshold(thresholds)
    excess, length = stake.time_s - usual, run_length_s(analysis)
    if excess < max(threshold * stake.time_s, MIN_GAIN_SHARE * length):
        return
    rank = str(analysis.tracks["label"].iat[slowest])
    slow = int((peers * (1 - threshold) >= usual).sum())
    yield Finding(
        id=SLOW_IO_RANK.id,
        severity=severity_of(analysis, excess / 2),
        title=(f"Uneven I/O times: {rank} needs {seconds(stake.time_s)}, others {seconds(usual)}",),
        value=excess / stake.time_s,
        threshold=threshold,
        measured=(
            f"{len(peers):,} ranks move about {format_value(moved[slowest], 'bytes')} each, which "
            f"takes the median one {seconds(usual)}. {format_count(slow, 'rank')} "
            f"{'is' if slow == 1 else 'are'} far slower. The slowest, {rank}, spends "
            f"{percent(stake.share)} of the run on ",
            *stake.where,
            ".",
        ),
        place=stake.place,
        next_step=(
            "See whether the slow ranks share a node, or their files a storage server (on Lustre, "
            "lfs getstripe tells). Run the job again, and report the server if it stays slow.",
        ),
        evidence=Evidence("io", "See the ranks"),
        problem=("Some ranks take far longer than the rest for the same amount of I/O",),
        cost_s=excess,
    )


SLOW_IO_RANK = RunRule(
    id="slow_io_rank",
    default_threshold=0.7,
    looks_for="ranks with slow I/O",
    description=(
        "On files of their own, ranks with as many bytes need 70 % less time than the slowest, "
        "and the difference is 5 % of the run."
    ),
    check=slow_io_rank,
    has_data=_has_ranks,
)
