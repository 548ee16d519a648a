"""A location's own definitions: how its ids and its clock translate to the global ones."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import numpy as np

from reportgen.model.builder import Interner
from reportgen.model.columns import Array
from reportgen.readers.formats.otf2.archive import Otf2Archive
from reportgen.readers.formats.otf2.encoding import (
    ByteOrder,
    DamagedFileError,
    RecordReader,
    definition_records,
)

_MAPPING, _CLOCK_OFFSET = 5, 6
_ID_BITS = 32


@dataclass(frozen=True, eq=False)
class IdMapping:
    kind: int
    local: Array
    shared: Array


@dataclass
class LocalDefinitions:
    mappings: dict[int, IdMapping] = field(default_factory=dict)
    # What to add to the clock, by the time at which that was measured.
    offsets: dict[int, int] = field(default_factory=dict)

    @np.errstate(invalid="ignore")
    def correct(self, ticks: Array) -> None:
        """Add the offset, on the line through the two nearest measurements."""
        if not self.offsets:
            return
        points = sorted(self.offsets.items())
        if len(points) == 1:
            ticks += points[0][1]
            return
        parts = [ticks]
        if len(points) > 2:
            parts = np.split(ticks, np.searchsorted(ticks, [at for at, _ in points[1:-1]]))
        for part, ((start, first), (end, last)) in zip(parts, pairwise(points), strict=True):
            # No real clock drifts by more than it runs.
            slope = min(max((last - first) / (end - start), -1), 1)
            part += np.rint((part - start) * slope).astype(np.int64) + first


# Most ranks have the same tables.
@lru_cache(maxsize=64)
def _parse_mapping(payload: bytes, order: ByteOrder) -> IdMapping:
    record = RecordReader(payload, order)
    kind, count, is_sparse = record.read("bcb")
    if not is_sparse:
        shared = np.array(record.numbers(count), np.int64)
        return IdMapping(kind, np.arange(len(shared)), shared)
    pairs = np.array(record.numbers(2 * count), np.int64).reshape(-1, 2)
    pairs = pairs[pairs[:, 0] >> _ID_BITS == 0]
    local, shared = pairs[np.argsort(pairs[:, 0])].T
    return IdMapping(kind, local, shared)


def read_local_definitions(archive: Otf2Archive, name: str) -> LocalDefinitions:
    found = LocalDefinitions()
    data = archive.content(name)
    records = definition_records(data, archive.definition_chunk_size, archive.order) if data else ()
    for position, kind, payload in records:
        try:
            if kind == _MAPPING:
                mapping = _parse_mapping(payload, archive.order)
                found.mappings[mapping.kind] = mapping
            elif kind == _CLOCK_OFFSET:
                record = RecordReader(payload, archive.order)
                found.offsets.update([(record.timestamp(), record.number())])
        except ValueError as error:
            raise DamagedFileError(f"is damaged at byte {position}") from error
    return found


class IdTranslator:
    """One kind of id, for several locations at once. An id without an entry stays as it is."""

    def __init__(self, locations: list[LocalDefinitions], kind: int) -> None:
        tables = Interner[IdMapping | None]()
        numbers = [tables[location.mappings.get(kind)] for location in locations]
        self._table = np.array(numbers, np.int64)
        self._table_count = len(tables)
        filled = {table: number for table, number in tables.items() if table}
        keys = [table.local + (number << _ID_BITS) for table, number in filled.items()]
        self._keys = np.concatenate([*keys, [np.iinfo(np.int64).max]])
        self._shared = np.concatenate([*(table.shared for table in filled), [0]])

    def __call__(self, location: Array, ids: Array) -> Array:
        if len(self._keys) == 1:
            return ids
        table = self._table.take(location)
        width = int(ids.max(initial=0)) + 1
        if ids.min(initial=0) < 0 or width * self._table_count > len(ids):
            return self._search(table, ids)
        # Few ids occur often, so each is searched for once.
        tables, every = np.divmod(np.arange(width * self._table_count), width)
        table *= width
        table += ids
        return self._search(tables, every).take(table)

    def _search(self, table: Array, ids: Array) -> Array:
        keys = table << _ID_BITS | ids
        entry = np.searchsorted(self._keys, keys)
        return np.where(self._keys.take(entry) == keys, self._shared.take(entry), ids)
