"""Communicators, and the world rank behind a rank within one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE
from reportgen.readers.formats.otf2.definitions import Definitions, GroupDefinition
from reportgen.readers.formats.otf2.regions import map_ids
from reportgen.readers.formats.otf2.tracks import RANKED_PARADIGMS, Otf2Tracks

_RANKS, _SELF = 5, 6
_HAS_WORLD_RANKS = 1


class CommunicatorDefinition(NamedTuple):
    name: str
    groups: list[GroupDefinition]


class Communicators:
    def __init__(self, definitions: Definitions, layout: Otf2Tracks, builder: RunBuilder) -> None:
        self._definitions, self._layout, self._builder = definitions, layout, builder
        self.defined = Memo(self._find)
        self._rows = Memo(self._add)
        # The ranks that peers are looked up in, one list after another.
        self._peers: list[int] = []
        self._lists: dict[tuple[int, int], tuple[int, int]] = {}
        self._without_peers = self._find_inter_communicators()
        for ident, same_id in definitions.communicators.items():
            if layout.world and definitions.text(same_id[0].name) == "MPI_COMM_WORLD":
                self._view(ident, 0)

    def _find(self, ident: int) -> CommunicatorDefinition | None:
        """Of EZTrace's definitions with one id, a communicator and its group share their name."""
        definitions, found = self._definitions, []
        for communicator in definitions.communicators.get(ident, ()):
            name = definitions.text(communicator.name)
            choices = [
                [g for g in definitions.groups.get(group, ()) if g.kind in (_RANKS, _SELF)]
                for group in communicator.groups
            ]
            if all(choices):
                groups = [max(c, key=lambda g: definitions.text(g.name) == name) for c in choices]
                found.append(CommunicatorDefinition(name, groups))
        return max(found, key=lambda d: definitions.text(d.groups[0].name) == d.name, default=None)

    def _find_inter_communicators(self) -> set[int]:
        """EZTrace defines one as a later copy of its local group, so its peers would be wrong."""
        definitions = self._definitions
        names = (definitions.text(region.name).lower() for region in definitions.regions.values())
        if not definitions.is_eztrace or not any("mpi_intercomm_create" in name for name in names):
            return set()
        seen, copies = set[tuple[int, ...]](), set[int]()
        for ident in sorted(definitions.communicators):
            if defined := self.defined[ident]:
                members = tuple(defined.groups[0].members)
                if members in seen and len(members) < len(self._layout.world):
                    copies.add(ident)
                seen.add(members)
        return copies

    def paradigm(self, ident: int) -> int:
        defined = self.defined[ident]
        return defined.groups[0].paradigm if defined else NONE

    def _add(self, ident: int) -> int:
        defined, size = self.defined[ident], len(self._layout.world)
        if not defined or self.paradigm(ident) not in RANKED_PARADIGMS:
            return NONE
        members = [rank for group in defined.groups for rank in group.members]
        if not members or min(members) < 0 or max(members) >= size:
            return NONE
        return self._builder.communicator(defined.name or f"Comm {ident}", members, ident)

    def _view(self, ident: int, rank: int) -> tuple[int, int, int]:
        """A communicator's row, and the start and length of the list of this rank's peers."""
        defined = self.defined[ident]
        if not defined or rank == NONE or ident in self._without_peers:
            return NONE, 0, 0
        first = defined.groups[0]
        if first.kind == _SELF:
            row = self._builder.communicator(defined.name or "MPI_COMM_SELF", [rank], ident)
            return row, *self._list((NONE, rank), [rank])
        if (row := self._rows[ident]) == NONE:
            return NONE, 0, 0
        # In an inter-communicator, peers are in the other group.
        side = int(len(defined.groups) == 2 and rank in first.members)
        if defined.groups[side].flags & _HAS_WORLD_RANKS and defined.groups[side].flags > 0:
            return row, *self._list((NONE, NONE), range(len(self._layout.world)))
        return row, *self._list((ident, side), defined.groups[side].members)

    def _list(self, key: tuple[int, int], ranks: list[int] | range) -> tuple[int, int]:
        if key not in self._lists:
            self._lists[key] = len(self._peers), len(ranks)
            self._peers += ranks
        return self._lists[key]

    def resolve(self, ident: Array, rank: Array, peer: Array) -> tuple[Array, Array]:
        """The model's communicators and the peers' world ranks; NONE where there are none."""
        codes, pairs = pd.factorize((ident.clip(NONE, 2**32) << 30) + rank + 1, size_hint=1024)
        views = [self._view(pair >> 30, (pair & (1 << 30) - 1) - 1) for pair in pairs.tolist()]
        columns: Array = np.array(views, np.int64).reshape(-1, 3).T
        row, start, length = columns.take(codes, axis=1)
        entry = np.where((peer >= 0) & (peer < length), start + peer, NONE)
        return row, np.array([*self._peers, NONE], np.int32).take(entry)

    def of_windows(self, window: Array) -> Array:
        return map_ids(window, lambda ident: self._definitions.windows.get(ident, NONE))
