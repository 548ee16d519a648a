"""The tables whose rows have names, for comparisons and budgets. An entry here joins both."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from reportgen.units import Unit


@dataclass(frozen=True)
class Keyed:
    table: str
    # Its name in the comparison table, and in a budget.
    scope: str
    title: str
    keys: tuple[str, ...]
    # The columns that are compared, the most telling one first.
    values: tuple[str, ...]
    # How a row is called, with its keys in their order.
    label: str = "{}"
    # Only a table that explains the run's time should fail the gate.
    gates: bool = False
    # False where rows are of different units, so that none is small beside another.
    are_parts: bool = True
    # False where a row's seconds are those of one rank, or on the wall.
    sums_ranks: bool = True
    compared: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy


def _of_whole_run(counters: pd.DataFrame) -> pd.DataFrame:
    return counters[counters["readings"] == 1]


KEYED = (
    Keyed("kernels", "kernel", "Kernels", ("name",), ("time_s",), gates=True),
    Keyed("transfers", "transfer", "Transfers", ("kind",), ("time_s", "bytes")),
    Keyed(
        "devices",
        "device",
        "Devices",
        ("device", "rank"),
        ("busy_s",),
        "device {}, rank {}",
        sums_ranks=False,
    ),
    Keyed("mpi_functions", "mpi_function", "MPI functions", ("name",), ("time_s", "calls")),
    Keyed("mpi_communicators", "mpi_communicator", "Communicators", ("name",), ("time_s",)),
    Keyed(
        "mpi_ranks",
        "mpi_rank",
        "MPI ranks",
        ("rank",),
        ("mpi_time_s",),
        "rank {}",
        sums_ranks=False,
    ),
    Keyed("messages", "message", "Messages", ("sender", "receiver"), ("bytes", "count"), "{} → {}"),
    Keyed(
        "wait_states", "wait_state", "Wait states", ("kind", "function"), ("time_s",), "{} in {}"
    ),
    Keyed(
        "critical_path",
        "critical_path",
        "Critical path",
        ("function",),
        ("time_s",),
        sums_ranks=False,
    ),
    Keyed("omp_regions", "omp_region", "OpenMP regions", ("name",), ("elapsed_s", "imbalance_s")),
    Keyed(
        "omp_segments",
        "omp_segment",
        "OpenMP segments",
        ("name", "region"),
        ("elapsed_s",),
        "{} in {}",
    ),
    Keyed(
        "memory",
        "memory",
        "Memory",
        ("name", "kind"),
        ("total_bytes", "unreleased_bytes"),
        "{} ({})",
    ),
    Keyed(
        "file_io",
        "file_io",
        "File I/O",
        ("mode", "function", "layer", "file"),
        ("time_s", "bytes"),
        "{}, {}, {}, {}",
    ),
    Keyed("energy", "energy", "Energy", ("name", "place"), ("energy_j",), "{} on {}"),
    Keyed(
        "counters",
        "counter",
        "Counters",
        ("name",),
        ("value",),
        are_parts=False,
        compared=_of_whole_run,
    ),
)

_SHARE = re.compile(r"share$|efficiency$|(?<!im)balance|utilisation$|^wait_rate$")
_HIGHER_IS_BETTER = re.compile(r"efficiency$|(?<!im)balance|utilisation$|_per_s$|^busy_share$")
_SPELLED = {"mpi": "MPI", "omp": "OpenMP", "cpu": "CPU", "io": "I/O", "dram": "DRAM", "cpi": "CPI"}
_OF_ONE_ROW = re.compile(r"(?:^|_)(?:mean|avg|min|max|per|cpi)(?:_|$)")


def unit_of(key: str) -> Unit:
    """The unit of a summary key or a column, which its name tells."""
    if _SHARE.search(key):
        return "share"
    if key.endswith("bytes_per_s"):
        return "bytes/s"
    if key.endswith("_s") and not key.endswith("_per_s"):
        return "s"
    if key.endswith(("_j", "_w")):
        return "J" if key.endswith("_j") else "W"
    return "bytes" if "bytes" in key else "count"


def in_words(key: str) -> str:
    """A summary key or a column as a label."""
    words = [_SPELLED.get(word, word) for word in re.sub(r"(?<!per)_[sjw]$", "", key).split("_")]
    label = " ".join(words)
    return label[:1].upper() + label[1:]


def higher_is_better(key: str) -> bool:
    return bool(_HIGHER_IS_BETTER.search(key))


def adds_up(key: str) -> bool:
    """Whether values of this name make sense summed over rows, or divided by a count of steps."""
    return key == "self_share" or not (_SHARE.search(key) or _OF_ONE_ROW.search(key))
