"""The tables whose rows have names, for comparisons and budgets. An entry here joins both."""

import re

from reportgen.analysis import topics
from reportgen.analysis.keyed_table import Keyed
from reportgen.units import Unit

KEYED = (
    *topics.COMPARED,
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
        "file_io",
        "file_io",
        "File I/O",
        ("mode", "function", "layer", "file"),
        ("time_s", "bytes"),
        "{}, {}, {}, {}",
    ),
    Keyed("energy", "energy", "Energy", ("name", "place"), ("energy_j",), "{} on {}"),
)

_SHARE = re.compile(r"share$|efficiency$|(?<!im)balance|utilisation$|^wait_rate$")
_HIGHER_IS_BETTER = re.compile(
    r"efficiency$|(?<!im)balance|utilisation$|^(?!dram_)\w*_per_s$|^(?:busy|simd)_share$"
)
_SPELLED = {"mpi": "MPI", "omp": "OpenMP", "cpu": "CPU", "io": "I/O", "dram": "DRAM", "cpi": "CPI"}
_SPELLED |= {"simd": "SIMD", "gpu": "GPU"}
_OF_ONE_ROW = re.compile(
    r"(?:^|_)(?:mean|avg|median|p\d\d|min|max|per|cpi)(?:_|$)|^peak_\w+_bytes$"
)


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
