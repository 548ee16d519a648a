"""Locations as tracks, and which rank each belongs to."""

import re
from collections.abc import Iterator

import numpy as np

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.schema import NONE, FactGroup, TrackKind
from reportgen.readers.formats.otf2.definitions import Definitions, GroupDefinition, LocationGroup
from reportgen.readers.formats.otf2.records import UNDEFINED, Paradigm

_STREAM, _METRIC = 2, 3
_ACCELERATOR = 2
_SHARED_MEMORY, _SOCKET, _DEVICE = 1, 3, 7
_ALL_LOCATIONS = 4
_OF_LOCATION, _OF_GROUP, _OF_NODE = 0, 1, 2
_NO_GROUP = LocationGroup(UNDEFINED, UNDEFINED, UNDEFINED, UNDEFINED)
# What ranks are counted in, where a program uses several.
RANKED_PARADIGMS = (Paradigm.MPI, Paradigm.SHMEM, Paradigm.UPC, Paradigm.GASPI)


def location_lists(definitions: Definitions) -> dict[int, list[int]]:
    """By paradigm, the locations that its ranks stand for."""
    groups: list[GroupDefinition] = [
        group for same_id in definitions.groups.values() for group in same_id
    ]
    return {g.paradigm: g.members for g in reversed(groups) if g.kind == _ALL_LOCATIONS}


def world_locations(definitions: Definitions) -> list[int]:
    """The main location of each rank. EZTrace defines one rank even without MPI."""
    lists = location_lists(definitions)
    world = next((lists[paradigm] for paradigm in RANKED_PARADIGMS if lists.get(paradigm)), [])
    names = (definitions.text(region.name) for region in definitions.regions.values())
    is_fake = definitions.is_eztrace and len(world) == 1
    return [] if is_fake and not any(n.lower().startswith("mpi_") for n in names) else world


class Otf2Tracks:
    """Its arrays have an entry for each location, in the order of `idents`."""

    def __init__(self, definitions: Definitions, builder: RunBuilder) -> None:
        self._definitions, self._builder = definitions, builder
        self.world = world_locations(definitions)
        known = definitions.locations
        self._ranks = {
            self._owner(known[ident].group): rank
            for rank, ident in reversed(list(enumerate(self.world)))
            if ident in known
        }
        self.host_names: list[str] = []
        self._pids: dict[int, int] = {}
        self._mains: dict[int, int] = {}
        self._sockets: dict[int, int] = {}
        self._socket_of = Memo(self._socket)
        self._hosts = Memo(self._host)
        self._processes = Memo(self._process)
        mains = set(self.world)

        def place(ident: int) -> tuple[int, int, bool, bool, int]:
            owner = self._owner(known[ident].group)
            is_other = known[ident].kind in (_STREAM, _METRIC)
            return self._ranks.get(owner, len(mains)), owner, is_other, ident not in mains, ident

        self.idents = sorted(known, key=place)
        self.numbers = {ident: number for number, ident in enumerate(self.idents)}
        self._owners = [self._owner(known[ident].group) for ident in self.idents]
        kinds = np.array([known[ident].kind for ident in self.idents])
        self.is_stream, self.is_metric = kinds == _STREAM, kinds == _METRIC
        self.process = np.array(self._owners, np.int64)
        self.is_main = np.append(True, self.process[1:] != self.process[:-1]) & ~self.is_stream
        self.rank = np.array([self._ranks.get(owner, NONE) for owner in self._owners], np.int32)
        self.track = np.full(len(self.idents), NONE, np.int32)

    def add_tracks(self, used: list[int], pids: dict[int, int]) -> None:
        """For these locations, and the main threads of their processes. `pids` is by location."""
        self._pids = {self._owners[number]: pid for number, pid in pids.items()}
        is_used = np.isin(self.process, self.process[used]) & self.is_main
        is_used[used] = True
        # A stream may hold nothing itself, and still be the target of copies.
        is_used |= np.isin(self.process, self.process[used]) & self.is_stream
        for number in np.flatnonzero(is_used).tolist():
            self.track[number] = self._track(number)
        self._builder.world_size = len(self.world) or None
        placed = {
            track: self._socket_of[self._group(owner).node]
            for owner, track in self._processes.items()
        }
        rows = [(track, socket, None) for track, socket in placed.items() if socket is not None]
        if rows:
            self._builder.set_rows("placements", rows)

    def number_sockets(self) -> None:
        """Those of all processes, so that groups of ranks that are read apart agree."""
        for owner in self._owners:
            self._socket_of[self._group(owner).node]

    def _group(self, ident: int) -> LocationGroup:
        return self._definitions.location_groups.get(ident, _NO_GROUP)

    def _owner(self, group: int) -> int:
        """The process behind a location group, which may be a device's context."""
        found = self._group(group)
        return found.creator if found.kind == _ACCELERATOR and found.creator != UNDEFINED else group

    def _ancestors(self, node: int) -> Iterator[int]:
        seen = set()
        while node in self._definitions.nodes and node not in seen:
            seen.add(node)
            yield node
            node = self._definitions.nodes[node].parent

    def _above(self, node: int, domain: int, kind: str) -> int | None:
        """The nearest node of the system tree that has this domain, or a class of this name."""
        definitions = self._definitions
        for ident in self._ancestors(node):
            named = definitions.text(definitions.nodes[ident].kind).lower() == kind
            if named or domain in definitions.node_domains.get(ident, ()):
                return ident
        return None

    def _socket(self, node: int) -> int | None:
        socket = self._above(node, _SOCKET, "socket")
        return None if socket is None else self._sockets.setdefault(socket, len(self._sockets))

    def _host(self, node: int) -> int:
        found = self._above(node, _SHARED_MEMORY, "node")
        host = self._definitions.nodes.get(node if found is None else found)
        # EZTrace's only node is named after the program.
        if host is None or (self._definitions.is_eztrace and host.name == host.kind):
            return NONE
        name = self._definitions.text(host.name)
        if name not in self.host_names:
            self.host_names.append(name)
        return self._builder.track(TrackKind.HOST, name, name)

    def _process(self, owner: int) -> int:
        group, rank = self._group(owner), self._ranks.get(owner)
        name = self._definitions.text(group.name)
        # These say no more than the rank does.
        if re.fullmatch(r"MPI Rank \d+|Process|P#\d+", name):
            name = ""
        # Process ids can repeat where the hosts are not told apart.
        ident = self._pids.get(owner, owner) if rank is None else rank
        return self._builder.track(TrackKind.PROCESS, ident, name, self._hosts[group.node], rank)

    def _track(self, number: int) -> int:
        ident = self.idents[number]
        location = self._definitions.locations[ident]
        name, process = self._definitions.text(location.name), self._processes[self._owners[number]]
        if self.is_metric[number]:
            return process
        if self.is_stream[number]:
            device = self._device(location.group, name, process)
            return self._builder.track(TrackKind.STREAM, ident, name, device)
        thread = number - self._mains.setdefault(self._owners[number], number)
        return self._builder.track(TrackKind.THREAD, thread, name, process)

    def _device(self, group: int, stream_name: str, process: int) -> int:
        definitions, text = self._definitions, self._definitions.text
        node = self._above(self._group(group).node, _DEVICE, "device")
        # Older files tell the device only in the stream's name, as in `CUDA[0:7]`.
        in_name = re.search(r"\[(\d+)[:\]]", stream_name)
        ident = in_name[1] if in_name else "0"
        if node is not None:
            ident = text(definitions.nodes[node].name)
        name = f"GPU {ident}" if ident.isdigit() else ident
        device = self._builder.track(TrackKind.DEVICE, ident, name, process)
        for key, value in definitions.node_properties.get(UNDEFINED if node is None else node, ()):
            label = "Model" if text(key).lower() in ("device name", "name") else text(key)
            self._builder.fact(FactGroup.DEVICE, label, text(value), device)
        return device

    def track_of_scope(self, kind: int, scope: int) -> int:
        """What a metric is about: a location, a location group, or a node of the system tree."""
        if kind == _OF_LOCATION and scope in self.numbers:
            return int(self.track[self.numbers[scope]])
        if kind == _OF_GROUP:
            return self._processes.get(self._owner(scope), NONE)
        # A whole machine is no host.
        is_host = scope in self._hosts or self._above(scope, _SHARED_MEMORY, "node") is not None
        return self._hosts[scope] if kind == _OF_NODE and is_host else NONE
