"""What the name of a summary key or a column tells: its unit, label and direction."""

import re

from reportgen.units import Unit

_SHARE = re.compile(r"share$|efficiency$|(?<!im)balance|utilisation$|^wait_rate$")
_HIGHER_IS_BETTER = re.compile(
    r"efficiency$|(?<!im)balance|utilisation$|^(?!dram_)\w*_per_s$|^(?:busy|simd)_share$"
)
_ACRONYMS = {"mpi": "MPI", "omp": "OpenMP", "cpu": "CPU", "io": "I/O", "dram": "DRAM", "cpi": "CPI"}
_ACRONYMS |= {"simd": "SIMD", "gc": "GC", "gpu": "GPU", "flops": "FLOPs"}
_NON_ADDITIVE = re.compile(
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


def label_of_key(key: str) -> str:
    """A summary key or a column as a label."""
    words = [_ACRONYMS.get(word, word) for word in re.sub(r"(?<!per)_[sjw]$", "", key).split("_")]
    label = " ".join(words)
    return label[:1].upper() + label[1:]


def higher_is_better(key: str) -> bool:
    return bool(_HIGHER_IS_BETTER.search(key))


def is_additive(key: str) -> bool:
    """Whether values of this name make sense summed over rows, or divided by a count of steps."""
    return key == "self_share" or not (_SHARE.search(key) or _NON_ADDITIVE.search(key))
