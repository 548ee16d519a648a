"""Helpers for the readers of aggregate profiles, which hold no single events."""

import io
import struct
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.numbers import as_whole_number
from reportgen.model.operations import MPI_OPS, Op, classify
from reportgen.model.schema import NONE, SCHEMAS, TrackKind
from reportgen.readers.common.text import decode
from reportgen.readers.source import Source

# More nanoseconds, bytes or events than any one thread has.
MAX_VALUE = 2.0**62


def time_metric(builder: RunBuilder) -> int:
    return builder.metric("time", "ns", sampled=False)


def process_track(builder: RunBuilder, host: str, ident: Hashable, rank: int | None) -> int:
    parent = builder.track(TrackKind.HOST, host, host) if host else NONE
    return builder.track(TrackKind.PROCESS, ident, parent=parent, rank=rank)


def own_code_op(name: str) -> Op | None:
    """The class of a function that is known to be no MPI call, such as a program's `mpi_setup`."""
    return Op.COMPUTE if classify(name) in MPI_OPS else None


def set_elapsed(builder: RunBuilder, nanoseconds: float) -> None:
    if 0 < nanoseconds < MAX_VALUE:
        builder.stated_elapsed_ns = round(nanoseconds)


def companion_source(source: Source, path: Path) -> Source:
    return Source(path, str(Path(source.label).parent / path.name), source.progress)


@contextmanager
def as_input_errors(source: Source, place: str) -> Iterator[None]:
    """Turns a value of the wrong kind, or a reference that leads nowhere, into an InputError."""
    try:
        yield
    except LookupError as error:
        raise source.error(f"{place} refers to something that is not there") from error
    except (ValueError, TypeError, OverflowError, RecursionError, struct.error) as error:
        raise source.error(f"{place} is damaged ({str(error)[:120]})") from error


def zero_implausible(builder: RunBuilder, values: Array) -> Array:
    """The values, with 0 for those that no measurement gives."""
    sound = np.abs(values) < MAX_VALUE
    message = "Values that are not numbers, or are far too large, were left out."
    builder.repaired(message, sound.size - np.count_nonzero(sound))
    return values if sound.all() else np.where(sound, values, 0)


class TableAccumulator:
    """A model table that grows by blocks of columns. NaN stands for a value not recorded."""

    def __init__(self, table: str) -> None:
        self._table = table
        self._blocks: list[tuple[Array, ...]] = []

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def add(self, *columns: ArrayLike) -> None:
        """In the order of the schema; a scalar holds for the whole block."""
        block = np.broadcast_arrays(*map(np.atleast_1d, columns))
        if block[0].size:
            self._blocks.append(tuple(block))

    def store(self, builder: RunBuilder) -> None:
        columns = map(np.concatenate, zip(*self._blocks, strict=True))
        masked = (
            np.ma.masked_array(values, np.isnan(values)) if values.dtype.kind == "f" else values
            for values in columns
        )
        names = SCHEMAS[self._table].names
        builder.set_table(self._table, **dict(zip(names, masked, strict=False)))


def pooled_thread(builder: RunBuilder, ranks: int) -> int:
    """The one thread that holds the sums of all ranks."""
    builder.world_size = ranks or None
    if ranks == 1:
        return builder.track(TrackKind.THREAD, 0, parent=process_track(builder, "", 0, 0))
    name = "all ranks" if ranks else ""
    process = builder.track(TrackKind.PROCESS, None, name)
    return builder.track(TrackKind.THREAD, None, name, process)


def parse_number(value: object) -> float | None:
    """A finite number of a size that a measurement can have, from text or JSON."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        found = float(value)
    except (ValueError, OverflowError):
        return None
    return found if abs(found) < MAX_VALUE else None


def parse_whole_number(value: object) -> int | None:
    """A rank, a line or a count of processors."""
    return as_whole_number(parse_number(value), 0, 2**31)


def numbered_lines(source: Source, builder: RunBuilder) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its line end. A last line may lack one."""
    chunks = (io.StringIO(decode(chunk, builder)) for chunk in source.line_chunks())
    for line_number, line in enumerate(chain.from_iterable(chunks), 1):
        if not line.isspace():
            yield line_number, line
