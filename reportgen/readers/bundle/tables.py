"""A bundle's Parquet files as the tables of each run."""

import os
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reportgen.limits import check_document
from reportgen.readers.bundle.container import Container
from reportgen.readers.bundle.layout import ROW, RUN, Tables
from reportgen.readers.bundle.manifest import DamageError, table_member
from reportgen.readers.parquet import read_parquet

_ASSUMED_MEMORY_BYTES = 128 << 30


def _memory_bytes() -> int:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        return _ASSUMED_MEMORY_BYTES


class _Room:
    """A few bytes of Parquet can stand for more rows than any machine holds.

    No ratio tells that from a very regular trace, so the bound is this machine's memory.
    """

    def __init__(self, label: str) -> None:
        self._label = label
        self._total = _memory_bytes()
        self.taken = 0

    def take(self, before: int, size: int, member: str) -> None:
        self.taken = before + size
        check_document(size, self._label)
        if self.taken > self._total:
            raise DamageError(
                f"with {member} it would unpack to {self.taken:,} bytes or more, which is more "
                "than this machine's memory"
            )


def stored_tables(bundle: Container, label: str) -> list[Tables]:
    """For each run the tables in which it has rows, with the columns that they were stored with."""
    entries, room = bundle.manifest.runs, _Room(label)
    runs: list[Tables] = [{} for _ in entries]
    for member in bundle.manifest.members:
        name = member.removeprefix("data/").removesuffix(".parquet")
        if member != table_member(name):
            bundle.check(member)
            continue
        counts = [entry.rows.get(name, 0) for entry in entries]
        try:
            table = _read(member, bundle.read(member), sum(counts), room)
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            cause = str(error).partition("\n")[0][:150]
            raise DamageError(f"{member} cannot be read as Parquet ({cause})") from error
        starts = np.cumsum([0, *counts[:-1]])
        _check_order(member, table, starts, counts)
        table = table.drop_columns([RUN, ROW])
        for tables, start, count in zip(runs, starts.tolist(), counts, strict=True):
            if count:
                tables[name] = table.slice(start, count)
    return runs


def _read(member: str, content: bytes, rows: int, room: _Room) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content))
    about, schema = file.metadata, file.schema_arrow
    groups = [about.row_group(number) for number in range(about.num_row_groups)]
    if (found := sum(group.num_rows for group in groups)) != rows:
        raise DamageError(f"{member} has {found:,} rows, and the manifest says {rows:,}")
    if len(set(schema.names)) < len(schema.names):
        raise DamageError(f"{member} has two columns of one name")
    before = room.taken
    table = read_parquet(pa.BufferReader(content), lambda size: room.take(before, size, member))
    return table.combine_chunks()


def _check_order(member: str, table: pa.Table, starts: np.ndarray, counts: Sequence[int]) -> None:
    expected = {
        RUN: np.repeat(np.arange(len(counts), dtype=np.int32), counts),
        ROW: np.arange(sum(counts)) - np.repeat(starts, counts),
    }
    for name, values in expected.items():
        if name not in table.column_names or not np.array_equal(table[name].to_numpy(), values):
            raise DamageError(f"{member}: the column {name} does not agree with the manifest")
