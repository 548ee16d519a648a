"""The records of the POSIX, MPI-IO and STDIO modules, as columns of `file_records`.

A record is an id, a rank, integer counters and then real ones. Old versions are converted to the
newest by position. Real counters are addressed from the end, where all versions agree.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reportgen.model.columns import Array, Columns
from reportgen.model.schema.file_io import MPI_IO, POSIX, SIZE_CLASS_LIMITS, STDIO

UNKNOWN = -1
_SIZE_CLASSES = len(SIZE_CLASS_LIMITS) + 1
# The numbers of integer and of real counters, by version.
LAYOUTS = {
    POSIX: {1: (68, 15), 2: (64, 15), 3: (64, 17), 4: (69, 17)},
    MPI_IO: {1: (51, 15), 2: (51, 15), 3: (51, 17)},
    STDIO: {1: (13, 15), 2: (14, 15)},
}


class Records(NamedTuple):
    ident: Array
    # -1 in a sum over all ranks.
    rank: Array
    # Negative where a value was not recorded. The `slowest` is a rank.
    columns: Columns
    # Calls by record, direction and size class.
    sizes: Array


def _sum(counters: Array, *positions: int) -> Array:
    parts = counters[:, positions]
    return np.where((parts < 0).any(axis=1), UNKNOWN, parts.sum(axis=1))


def _backward(calls: Array, sequential: Array, opens: Array) -> Array:
    """Darshan does not count the first request after an open as sequential."""
    is_known = (calls >= 0) & (sequential >= 0)
    return np.where(is_known, np.maximum(calls - sequential - opens.clip(0), 0), UNKNOWN)


def _posix(counters: Array, reals: Array, version: int) -> tuple[Columns, Array]:
    layer = np.full(len(counters), POSIX, object)
    if version == 1:
        # Opens, reads, writes and seeks of streams, whose bytes and times it did not keep apart.
        layer[counters[:, 6] > 0] = STDIO
        counters[:, :4] += counters[:, 6:10]
        counters = np.delete(counters, range(6, 10), axis=1)
    if version < 4:
        counters = np.insert(counters, [1, 1, 8, 8, 8], UNKNOWN, axis=1)
    positions = {"opens": 0, "read_calls": 3, "write_calls": 4, "seeks": 5, "stats": 6}
    positions |= {"read_bytes": 14, "write_bytes": 15, "misaligned": 25, "block_bytes": 26}
    columns = {name: counters[:, position] for name, position in positions.items()}
    columns |= {
        "layer": layer,
        "read_backward": _backward(counters[:, 3], counters[:, 20], counters[:, 0]),
        "write_backward": _backward(counters[:, 4], counters[:, 21], counters[:, 0]),
        "read_s": reals[:, -9],
        "write_s": reals[:, -8],
        "metadata_s": reals[:, -7],
    }
    return columns, counters[:, 29 : 29 + 2 * _SIZE_CLASSES]


def _mpi_io(counters: Array, reals: Array, version: int) -> tuple[Columns, Array]:
    # Calls are independent, collective, split or non-blocking. The last may be collective too.
    columns = {
        "opens": _sum(counters, 0, 1),
        "read_calls": _sum(counters, 2, 4, 6, 8),
        "write_calls": _sum(counters, 3, 5, 7, 9),
        "read_independent": counters[:, 2],
        "write_independent": counters[:, 3],
        "read_bytes": counters[:, 14],
        "write_bytes": counters[:, 15],
        "read_s": reals[:, -9],
        "write_s": reals[:, -8],
        "metadata_s": reals[:, -7],
    }
    return columns, counters[:, 19 : 19 + 2 * _SIZE_CLASSES]


def _stdio(counters: Array, reals: Array, version: int) -> tuple[Columns, Array]:
    positions = {"opens": 0, "read_calls": -12, "write_calls": -11, "seeks": -10}
    positions |= {"write_bytes": -8, "read_bytes": -7}
    columns = {name: counters[:, position] for name, position in positions.items()}
    columns |= {"metadata_s": reals[:, 0], "write_s": reals[:, 1], "read_s": reals[:, 2]}
    return columns, np.zeros((len(counters), 2 * _SIZE_CLASSES), np.int64)


_DECODERS: dict[str, Callable[[Array, Array, int], tuple[Columns, Array]]] = {
    POSIX: _posix,
    MPI_IO: _mpi_io,
    STDIO: _stdio,
}


def decode_records(
    content: bytearray, layer: str, version: int, order: str
) -> tuple[Records, bool]:
    """The whole records, and whether the content ends with one."""
    integers, reals = LAYOUTS[layer][version]
    width = 2 + integers + reals
    count, rest = divmod(len(content), 8 * width)
    words = np.frombuffer(content, f"{order}i8", count * width).reshape(-1, width)
    words = words.astype(np.int64, copy=False)
    counters, times = words[:, 2:-reals], words[:, -reals:].view(np.float64)
    columns, sizes = _DECODERS[layer](counters, times, version)
    columns = {
        "layer": np.full(count, layer, object),
        "slowest": counters[:, -2],
        "slowest_bytes": counters[:, -1],
        "slowest_s": times[:, -3],
    } | columns
    return Records(words[:, 0], words[:, 1], columns, sizes.reshape(-1, 2, _SIZE_CLASSES)), not rest
