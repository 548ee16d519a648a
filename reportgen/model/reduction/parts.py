"""The files that hold folded spans."""

import hashlib
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from reportgen.errors import InputError
from reportgen.model.columns import Array

# `fold` counts from the part's first row of `folds`, and `start` from that row's `zero`.
SCHEMA = pa.schema([("fold", pa.int32()), ("start", pa.int64()), ("duration", pa.int64())])
# A further column, unless no span has one.
CORRELATION = pa.field("correlation", pa.int64())
_BATCH_ROWS = 1 << 19


class PartBatch(NamedTuple):
    """The columns of a part, in the order of spans."""

    fold: Array
    start: Array
    duration: Array
    correlation: pa.Array

    def only(self, keep: Array) -> "PartBatch":
        rows = np.flatnonzero(keep)
        is_null = self.correlation.null_count == len(keep)
        correlation = self.correlation[: len(rows)] if is_null else self.correlation.take(rows)
        return PartBatch(self.fold[rows], self.start[rows], self.duration[rows], correlation)


class ScratchError(InputError):
    """The scratch files cannot be stored. No input is at fault, so none is skipped."""


def scratch_error(folder: object, error: OSError) -> ScratchError:
    return ScratchError(
        f"{folder}: cannot hold the scratch files of a large run: {error.strerror or error}. "
        "Set REPORTGEN_SCRATCH to another folder"
    )


class ScratchFolder:
    """A folder that is removed once nothing refers to it, or else when the program ends."""

    def __init__(self, parent: str | Path | None) -> None:
        try:
            self.path = Path(tempfile.mkdtemp(prefix=".reportgen-", dir=parent)).absolute()
        except OSError as error:
            raise scratch_error(parent or "the temporary folder", error) from error
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class FoldedPart:
    # Named after its SHA-256.
    path: Path
    # How many rows of `folds` are its own. They follow those of the parts before it.
    folds: int
    # Keeps the file from being removed.
    scratch: ScratchFolder | None = field(default=None, compare=False, repr=False)

    def batches(self) -> Iterator[PartBatch]:
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(self.path) as file:
                for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                    fold, start, duration = (batch[name].to_numpy() for name in SCHEMA.names)
                    is_stated = CORRELATION.name in batch.schema.names
                    none = pa.nulls(len(fold), CORRELATION.type)
                    correlation = batch[CORRELATION.name] if is_stated else none
                    yield PartBatch(fold, start, duration, correlation)
        except FileNotFoundError as error:
            raise scratch_error(self.path.parent, error) from error


def write_part(folder: Path, batches: Sequence[PartBatch]) -> Path:
    import pyarrow.parquet as pq

    schema = SCHEMA.append(CORRELATION)
    table = pa.concat_tables(pa.table(list(batch), schema=schema) for batch in batches)
    if table[CORRELATION.name].null_count == len(table):
        table = table.select(SCHEMA.names)
    stream = pa.BufferOutputStream()
    pq.write_table(
        table.combine_chunks(),
        stream,
        row_group_size=_BATCH_ROWS,
        compression="zstd",
        use_dictionary=["fold"],
        column_encoding=dict.fromkeys(table.column_names[1:], "DELTA_BINARY_PACKED"),
        store_schema=False,
    )
    return store_part(folder, stream.getvalue().to_pybytes())


def store_part(folder: Path, content: bytes) -> Path:
    """Writes a part atomically: a worker may die, or another write the same part."""
    path = folder / f"{hashlib.sha256(content).hexdigest()}.parquet"
    try:
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(content)
        Path(file.name).replace(path)
    except OSError as error:
        raise scratch_error(folder.parent, error) from error
    return path
