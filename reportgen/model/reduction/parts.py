"""The files that hold folded spans."""

import hashlib
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from reportgen.errors import InputError
from reportgen.model.columns import Array

# `fold` counts from the part's first row of `folds`, and `start` from that row's `zero`.
SCHEMA = pa.schema([("fold", pa.int32()), ("start", pa.int64()), ("duration", pa.int64())])
_BATCH_ROWS = 1 << 19


class ScratchError(InputError):
    """The scratch files cannot be stored. No input is at fault, so none is skipped."""


def _scratch_error(folder: object, error: OSError) -> ScratchError:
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
            raise _scratch_error(parent or "the temporary folder", error) from error
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class FoldedPart:
    # Named after its SHA-256.
    path: Path
    # How many rows of `folds` are its own. They follow those of the parts before it.
    folds: int
    # Keeps the file from being removed.
    scratch: ScratchFolder | None = field(default=None, compare=False, repr=False)

    def batches(self) -> Iterator[tuple[Array, ...]]:
        """The columns of SCHEMA, in the order of spans."""
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(self.path) as file:
                for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                    yield tuple(batch[name].to_numpy() for name in SCHEMA.names)
        except FileNotFoundError as error:
            raise _scratch_error(self.path.parent, error) from error


def write_part(folder: Path, fold: Array, start: Array, duration: Array) -> Path:
    import pyarrow.parquet as pq

    stream = pa.BufferOutputStream()
    pq.write_table(
        pa.table([fold, start, duration], schema=SCHEMA),
        stream,
        row_group_size=_BATCH_ROWS,
        compression="zstd",
        use_dictionary=["fold"],
        column_encoding={"start": "DELTA_BINARY_PACKED", "duration": "DELTA_BINARY_PACKED"},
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
        raise _scratch_error(folder.parent, error) from error
    return path
