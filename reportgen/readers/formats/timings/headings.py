"""The usual spellings of a timings table's columns. Messages use the first of each."""

from reportgen.readers.source import Source
from reportgen.readers.tabular import TableHeader, find_header


def _count_headings(*nouns: str) -> tuple[str, ...]:
    prefixes = ("", "n", "num", "numberof", "noof", "total")
    return (
        *(f"{prefix}{noun}s" for noun in nouns for prefix in prefixes),
        *(f"{noun}count" for noun in nouns),
    )


SIZE = ("size",)
CORES = (*_count_headings("core", "cpu", "processor", "worker"), "alloccpus")
RANKS = (
    *_count_headings("rank", "mpirank", "proc", "mpiproc", "task", "mpitask", "pe"),
    *("np", "p", "nproc", "processes", "mpiprocesses", "numprocesses", "numberofprocesses"),
    *("worldsize", "jobsize"),
)
THREADS = (*_count_headings("thread", "ompthread"), "nt", "ompnumthreads", "threadsperrank")
DEVICES = _count_headings("gpu")
NODES = (*_count_headings("node", "host"), "allocnodes")
PER_NODE = (
    "ppn",
    *(f"{noun}pernode" for noun in ("ranks", "tasks", "ntasks", "procs", "processes", "cores")),
)
TIME = (
    *("time", "seconds", "sec", "secs", "ms", "milliseconds", "microseconds", "minutes"),
    *("elapsed", "elapsedtime", "elapsedraw", "timeelapsed", "duration", "runtime", "real"),
    *("wall", "walltime", "wallclock", "wallclocktime", "totaltime", "executiontime", "exectime"),
    *("zeit", "laufzeit", "dauer", "temps", "durée", "tiempo", "tempo", "tijd", "时间", "耗时"),
)
# These serve only where no column is the time itself.
MEAN_TIME = tuple(
    spelling
    for mean in ("mean", "avg", "average", "median")
    for noun in ("time", "runtime", "elapsed", "walltime")
    for spelling in (mean + noun, noun + mean)
)
REVISION = ("revision", "rev", "version", "commit", "variant", "build", "branch")
REGION = ("region", "function", "phase", "section", "timer", "routine", "kernel")
RANK = ("rank", "mpirank", "rankid")
REPETITION = ("repetition", "rep", "repeat", "trial", "run", "runid", "replicate")
STATE = ("state", "status", "jobstate", "result", "outcome")
EXIT_CODE = ("exitcode", "exitstatus", "exitval", "exit", "returncode", "retcode")
SUCCESS = ("success", "succeeded", "ok")

SIZES = frozenset((*SIZE, *CORES, *RANKS, *THREADS, *DEVICES, *NODES))
_TIMES = frozenset((*TIME, *MEAN_TIME))
# Only the user knows what the columns of a wide table are.
ONE_ROW_EACH = (
    "if several columns hold times, write a row for each time instead, and say in a column "
    '"revision", "region" or "repetition" what it is of'
)


def _has_heading(names: set[str], spellings: frozenset[str]) -> bool:
    return any(name.replace("_", "") in spellings for name in names)


def timings_header(source: Source) -> TableHeader | None:
    return find_header(
        source, lambda names: _has_heading(names, SIZES) and _has_heading(names, _TIMES)
    )


def missing_column(source: Source) -> str | None:
    """Advice for a table that has only one of the two columns that are needed."""
    for present, absent in (
        (SIZES, "time (or seconds, elapsed, runtime)"),
        (_TIMES, "size (or np, ranks, threads, nodes)"),
    ):
        header = find_header(source, lambda names: _has_heading(names, present))  # noqa: B023
        if header and header.delimiter not in (" ", ":"):
            advice = f"a timings table needs a column {absent}, and this table has none"
            is_wide = present is SIZES and len(header.headings) > 2
            return f"{advice}; {ONE_ROW_EACH}" if is_wide else advice
    return None
