"""The global definitions: what the numbers in events stand for."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeVar

from reportgen.readers.formats.otf2.archive import Otf2Archive
from reportgen.readers.formats.otf2.encoding import (
    DamagedFileError,
    RecordReader,
    definition_records,
)
from reportgen.readers.formats.otf2.records import UNDEFINED


class ClockProperties(NamedTuple):
    ticks_per_s: int
    origin: int
    length: int
    # Nanoseconds since 1970 at the origin.
    date_ns: int


class SystemTreeNode(NamedTuple):
    name: int
    kind: int
    parent: int


class LocationGroup(NamedTuple):
    name: int
    kind: int
    node: int
    creator: int


class LocationDefinition(NamedTuple):
    name: int
    kind: int
    events: int
    group: int


class RegionDefinition(NamedTuple):
    name: int
    description: int
    old_role: int
    file: int
    line: int
    last_line: int
    canonical_name: int
    role: int
    paradigm: int


class GroupDefinition(NamedTuple):
    name: int
    members: list[int]
    kind: int
    paradigm: int
    flags: int


class Communicator(NamedTuple):
    name: int
    # An inter-communicator has two.
    groups: list[int]


class MetricMember(NamedTuple):
    name: int
    description: int
    kind: int
    mode: int
    value_type: int
    base: int
    exponent: int
    unit: int


class MetricClass(NamedTuple):
    members: list[int]
    occurrence: int


class MetricInstance(NamedTuple):
    metric_class: int
    recorder: int
    scope_kind: int
    scope: int


class CallingContext(NamedTuple):
    region: int
    place: int
    parent: int


class InterruptGenerator(NamedTuple):
    name: int
    mode: int
    base: int
    exponent: int
    period: int


class IoHandle(NamedTuple):
    name: int
    file: int
    paradigm: int


T = TypeVar("T")
_STRING_TYPE = 11


class Definitions:
    """Names are ids of strings, since a string may be defined after its use."""

    def __init__(self, archive: Otf2Archive) -> None:
        self.clock = ClockProperties(UNDEFINED, 0, 0, UNDEFINED)
        self.strings: dict[int, str] = {}
        self.attributes: dict[int, int] = {}
        self.parameters: dict[int, int] = {}
        self.nodes: dict[int, SystemTreeNode] = {}
        self.node_domains: dict[int, set[int]] = defaultdict(set)
        self.node_properties: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self.location_groups: dict[int, LocationGroup] = {}
        self.locations: dict[int, LocationDefinition] = {}
        self.regions: dict[int, RegionDefinition] = {}
        # EZTrace gives the same id to several of these.
        self.groups: dict[int, list[GroupDefinition]] = defaultdict(list)
        self.communicators: dict[int, list[Communicator]] = defaultdict(list)
        self.windows: dict[int, int] = {}
        self.members: dict[int, MetricMember] = {}
        self.metric_classes: dict[int, MetricClass] = {}
        self.metric_instances: dict[int, MetricInstance] = {}
        self.places: dict[int, list[int]] = {}
        self.contexts: dict[int, CallingContext] = {}
        self.generators: dict[int, InterruptGenerator] = {}
        self.io_paradigms: dict[int, int] = {}
        self.files: dict[int, int] = {}
        self.handles: dict[int, IoHandle] = {}
        self._read(archive)

    def text(self, string: int) -> str:
        return self.strings.get(string, "")

    @cached_property
    def is_eztrace(self) -> bool:
        """It leaves the anchor's creator empty."""
        return "EZTrace finalize" in self.strings.values()

    def _read(self, archive: Otf2Archive) -> None:
        data = archive.content(f"{archive.name}.def")
        readers = self._readers()
        records = definition_records(data, archive.definition_chunk_size, archive.order)
        for position, kind, payload in records:
            try:
                if reader := readers.get(kind):
                    reader(RecordReader(payload, archive.order))
            except ValueError as error:
                raise DamagedFileError(f"is damaged at byte {position}: {error}") from error
        if self.clock.ticks_per_s <= 0:
            raise DamagedFileError("does not state the clock's resolution")
        if not self.locations:
            raise DamagedFileError("defines no thread")

    def _readers(self) -> dict[int, Callable[[RecordReader], None]]:
        def into(
            table: dict[int, T], parse: Callable[[RecordReader], T]
        ) -> Callable[[RecordReader], None]:
            return lambda record: table.update([(record.number(), parse(record))])

        def onto(
            table: dict[int, list[T]], parse: Callable[[RecordReader], T]
        ) -> Callable[[RecordReader], None]:
            return lambda record: table[record.number()].append(parse(record))

        return {
            5: self._read_clock,
            8: lambda r: self.io_paradigms.update([(r.byte(), r.number())]),
            10: into(self.strings, RecordReader.text),
            11: into(self.attributes, RecordReader.number),
            12: into(self.nodes, lambda r: SystemTreeNode(*r.read("ccc"))),
            13: into(self.location_groups, lambda r: LocationGroup(*r.read("cbcc"))),
            14: into(self.locations, lambda r: LocationDefinition(*r.read("cbcc"))),
            15: into(self.regions, lambda r: RegionDefinition(*r.read("ccbccccbb"))),
            18: onto(self.groups, _parse_group),
            19: into(self.members, lambda r: MetricMember(*r.read("ccbbbbcc"))),
            20: into(self.metric_classes, lambda r: MetricClass(r.numbers(r.byte()), r.byte())),
            21: into(self.metric_instances, lambda r: MetricInstance(*r.read("ccbc"))),
            22: onto(self.communicators, lambda r: Communicator(r.number(), r.read("c"))),
            23: into(self.parameters, RecordReader.number),
            24: into(self.windows, lambda r: r.read("cc")[1]),
            26: self._read_node_property,
            27: lambda r: self.node_domains[r.number()].add(r.byte()),
            33: into(self.places, lambda r: r.read("cc")),
            34: into(self.contexts, lambda r: CallingContext(*r.read("ccc"))),
            36: into(self.generators, lambda r: InterruptGenerator(*r.read("cbbcc"))),
            38: into(self.files, RecordReader.number),
            40: into(self.handles, lambda r: IoHandle(*r.read("ccb"))),
            43: onto(self.communicators, lambda r: Communicator(r.number(), r.read("cc"))),
        }

    def _read_clock(self, record: RecordReader) -> None:
        self.clock = ClockProperties(*record.read("cccc"))

    def _read_node_property(self, record: RecordReader) -> None:
        node, name, value, kind = record.read("cccb")
        if kind in (UNDEFINED, _STRING_TYPE):
            self.node_properties[node].append((name, value))


def _parse_group(record: RecordReader) -> GroupDefinition:
    name, _, count = record.read("cbc")
    return GroupDefinition(name, record.numbers(count), *record.read("bbc"))
