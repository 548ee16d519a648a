"""The usual spellings of a timings table's columns. Messages use the first of each."""

from reportgen.readers.source import Source
from reportgen.readers.tabular import Header, find_header


def _counts(*nouns: str) -> tuple[str, ...]:
    prefixes = ("", "n", "num", "numberof", "noof", "total")
    return (
        *(f"{prefix}{noun}s" for noun in nouns for prefix in prefixes),
        *(f"{noun}count" for noun in nouns),
    )


SIZE = ("size",)
CORES = _counts("core", "cpu", "processor", "worker")
RANKS = (
    *_counts("rank", "mpirank", "proc", "mpiproc", "task", "mpitask", "pe"),
    *("np", "p", "nproc", "processes", "mpiprocesses", "numprocesses", "numberofprocesses"),
    *("worldsize", "jobsize"),
)
THREADS = (*_counts("thread", "ompthread"), "nt", "ompnumthreads", "threadsperrank")
DEVICES = _counts("gpu")
NODES = _counts("node", "host")
TIME = (
    *("time", "seconds", "sec", "secs", "ms", "milliseconds", "microseconds", "minutes"),
    *("elapsed", "elapsedtime", "elapsedraw", "timeelapsed", "duration", "runtime", "real"),
    *("wall", "walltime", "wallclock", "wallclocktime", "totaltime", "executiontime", "exectime"),
)
REVISION = ("revision", "rev", "version", "commit", "variant", "build", "branch")
REGION = ("region", "function", "phase", "section", "timer", "routine", "kernel")
RANK = ("rank", "mpirank", "rankid")
REPETITION = ("repetition", "rep", "repeat", "trial", "run", "runid", "replicate")

_SIZES = frozenset((*SIZE, *CORES, *RANKS, *THREADS, *DEVICES, *NODES))


def _has(names: set[str], spellings: "frozenset[str] | tuple[str, ...]") -> bool:
    return any(name.replace("_", "") in spellings for name in names)


def timings_header(source: Source) -> Header | None:
    return find_header(source, lambda names: _has(names, _SIZES) and _has(names, TIME))


def missing_column(source: Source) -> str | None:
    """Advice for a table that has only one of the two columns that are needed."""
    for present, absent in (
        (_SIZES, "time (or seconds, elapsed, runtime)"),
        (TIME, "size (or np, ranks, threads, nodes)"),
    ):
        header = find_header(source, lambda names: _has(names, present))  # noqa: B023
        if header and header.delimiter not in (" ", ":"):
            return f"a timings table needs a column {absent}, and this table has none"
    return None
