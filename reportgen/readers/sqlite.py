"""An SQLite input, read without touching it and within bounds that its size sets."""

import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.source import Source, write_copy

MAGIC = b"SQLite format 3\0"
# Stands for NULL in a column of integers.
NULL = -(1 << 63) + 1
BATCH_ROWS, _TEXT_ROWS = 512, 32
# A view is a program. An honest one takes a few steps for each byte of the file.
_STEPS_PER_CHECK, _FREE_STEPS, _STEPS_PER_BYTE = 100_000, 5_000_000, 50
_FREE_TEXT, _TEXT_PER_BYTE = 1 << 26, 100
_INFLATING = {"zeroblob", "randomblob", "printf", "format", "replace", "hex", "load_extension"}
_UNFINISHED = ("-wal", "-journal")

_copies: "weakref.WeakKeyDictionary[Source, tuple[Path, str | None]]" = weakref.WeakKeyDictionary()


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _scan_statement(table: str, chosen: str) -> str:
    """An index that a user added would change the order of rows from one query to the next."""
    return f"SELECT {chosen} FROM {quote_identifier(table)} NOT INDEXED"


class Database:
    """Damage ends a query early and is left in `source.damage`. Anything else is an InputError."""

    def __init__(self, source: Source, connection: sqlite3.Connection, size: int) -> None:
        self.source = source
        self._connection = connection
        self._size = size
        self._steps = 0
        connection.text_factory = lambda data: data.decode("utf-8", "replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(max(size, 1 << 16), 1 << 30))
        # This lets a file that was cut off be opened. Nothing can be written all the same.
        connection.execute("PRAGMA writable_schema = ON")
        connection.execute("PRAGMA query_only = ON")
        connection.execute("PRAGMA cell_size_check = ON")
        connection.set_authorizer(_authorize)
        connection.set_progress_handler(self._is_spent, _STEPS_PER_CHECK)
        # A virtual table has no page of its own.
        listing = list(self.query("SELECT type, name, rootpage FROM sqlite_master", "its schema"))
        self.tables = [str(name) for kind, name, page in listing if kind == "table" and page]
        self.views = [str(name) for kind, name, _ in listing if kind == "view"]
        self._columns = {name: list[str]() for name in self.tables + self.views}

    def has(self, table: str) -> bool:
        return table in self._columns

    def has_rows(self, table: str) -> bool:
        return self.has(table) and any(
            self.query(f"SELECT 1 FROM {quote_identifier(table)} LIMIT 1", table)
        )

    def columns(self, table: str) -> list[str]:
        """Those of a table or view; none if it is missing."""
        if self.has(table) and not self._columns[table]:
            listing = self.query(f"PRAGMA table_info({quote_identifier(table)})", table)
            self._columns[table] = [row[1] for row in listing]
        return self._columns.get(table, [])

    def rows(self, table: str, columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        """Values of any type, with None for a column that is missing."""
        present = self.columns(table)
        chosen = ", ".join(
            quote_identifier(name) if name in present else "NULL" for name in columns
        )
        return (
            self.query(f"SELECT {chosen} FROM {quote_identifier(table)}", table)
            if present
            else iter(())
        )

    def integers(
        self, table: str, columns: Sequence[str], defaults: Mapping[str, int] | None = None
    ) -> dict[str, Array]:
        """Whole columns as int64. What is null or missing takes its default, or else NULL."""
        fills = {name: (defaults or {}).get(name, NULL) for name in columns}
        present = [name for name in columns if name in self.columns(table)]
        chosen = [
            f"ifnull(CAST({quote_identifier(name)} AS INTEGER), {fills[name]})" for name in present
        ]
        parts = [np.empty((max(1, len(present)), 0), np.int64)]
        if self.has(table):
            for batch in self.batches(_scan_statement(table, ", ".join(chosen) or "0"), table):
                flat = np.fromiter(chain.from_iterable(batch), np.int64, len(batch) * len(batch[0]))
                parts.append(flat.reshape(len(batch), -1).T)
        found = {
            name: np.concatenate([part[i] for part in parts]) for i, name in enumerate(present)
        }
        length = sum(part.shape[1] for part in parts)
        return {
            name: found[name] if name in found else np.full(length, fills[name]) for name in columns
        }

    def blobs(self, table: str, *columns: str) -> list[bytes]:
        """The first of these columns that has a value, in the order that `integers` has."""
        present = [quote_identifier(name) for name in columns if name in self.columns(table)]
        # A cast of an empty blob can come back as NULL.
        chosen = f"ifnull(CAST(coalesce({', '.join(present)}, '') AS BLOB), x'')"
        values: list[bytes] = []
        size = 0
        for batch in (
            self.batches(_scan_statement(table, chosen), table, _TEXT_ROWS) if present else ()
        ):
            values += [row[0] for row in batch]
            size += sum(map(len, values[-len(batch) :]))
            self._check_text(size, table)
        return values

    def query(self, statement: str, place: str) -> Iterator[tuple[Any, ...]]:
        """Row by row. `place` names the table in messages."""
        size = 0
        for batch in self.batches(statement, place, _TEXT_ROWS):
            size += sum(len(v) for row in batch for v in row if isinstance(v, str | bytes))
            self._check_text(size, place)
            yield from batch

    def _check_text(self, size: int, place: str) -> None:
        if size > _FREE_TEXT + _TEXT_PER_BYTE * self._size:
            raise self.source.error(f"{place} yields far more text than the file holds")

    def batches(
        self, statement: str, place: str, size: int = BATCH_ROWS
    ) -> Iterator[list[tuple[Any, ...]]]:
        """The fast way, for rows of numbers."""
        self._steps, rows = 0, 0
        try:
            cursor = self._connection.execute(statement)
            while batch := cursor.fetchmany(size):
                rows += len(batch)
                if rows > self._size:
                    raise self.source.error(f"{place} yields more rows than the file can hold")
                yield batch
        except (sqlite3.Error, UnicodeError, MemoryError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_CORRUPT:
                self.source.damage = self.source.damage or f"the database is damaged in {place}"
                return
            endless = code == sqlite3.SQLITE_INTERRUPT
            if endless and not self._is_spent():
                # sqlite3 swallows what Ctrl-C raises in the progress handler.
                raise KeyboardInterrupt from None
            cause = "it takes far more work than the file's size explains" if endless else error
            raise self.source.error(f"{place} cannot be read: {cause}") from error

    def _is_spent(self) -> bool:
        self._steps += _STEPS_PER_CHECK
        return self._steps > _FREE_STEPS + _STEPS_PER_BYTE * self._size


def _authorize(action: int, _: str | None, name: str | None, *__: str | None) -> int:
    inflates = action == sqlite3.SQLITE_FUNCTION and (name or "").lower() in _INFLATING
    refused = inflates or action in (sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_ATTACH)
    return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK


@contextmanager
def open_database(source: Source, path: Path | None = None) -> Iterator[Database]:
    """The database in `source`, or at `path` if that was made from it."""
    try:
        path = path or _plain_file(source)
        # Without `immutable`, SQLite puts files beside a database in WAL mode, or fails to.
        address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            yield Database(source, connection, path.stat().st_size)
    except (sqlite3.Error, UnicodeError) as error:
        raise source.error(f"is no readable SQLite database: {error}") from error
    except OSError as error:
        raise source.error(f"cannot be read: {error.strerror}") from error


def table_names(source: Source) -> list[str]:
    """Tables and views, for telling formats apart. Check `source.head` for MAGIC first."""
    with open_database(source) as database:
        return database.tables + database.views


def _plain_file(source: Source) -> Path:
    """The file itself, or a copy that is unpacked and holds what its journal does."""
    if source not in _copies:
        real = source.path.resolve()
        beside = {end: Path(f"{real}{end}") for end in _UNFINISHED}
        journals = {end: one for end, one in beside.items() if one.is_file() and one.stat().st_size}
        with real.open("rb") as file:
            if file.read(len(MAGIC)) == MAGIC and not journals:
                return real
        if not source.head.startswith(MAGIC):
            raise source.error("is no SQLite database")
        folder = tempfile.mkdtemp(prefix="reportgen-")
        weakref.finalize(source, shutil.rmtree, folder, ignore_errors=True)
        copy = Path(folder, "input.sqlite")
        _unpack(source, copy)
        if journals:
            for end, journal in journals.items():
                shutil.copyfile(journal, f"{copy}{end}")
            with closing(sqlite3.connect(copy)) as connection:
                connection.execute("PRAGMA journal_mode = DELETE")
        _copies[source] = copy, source.damage
    copy, source.damage = _copies[source]
    return copy


def _unpack(source: Source, copy: Path) -> None:
    """Up to the length that the header states, so that padding cannot fill the disk."""
    head = source.head
    page = int.from_bytes(head[16:18])
    stated = int.from_bytes(head[28:32]) * (1 << 16 if page == 1 else page)
    room = shutil.disk_usage(copy.parent).free * 0.9

    def chunks() -> Iterator[bytes]:
        size = 0
        for chunk in source.chunks():
            if stated and head[24:28] == head[92:96] and size >= stated:
                break
            if size > room:
                raise source.error("does not fit into the temporary folder when it is unpacked")
            size += len(chunk)
            yield chunk

    write_copy(chunks(), copy, source.label)
