"""World ranks for the peers in communicators that a program made.

A rank knows only its own place in such a communicator, and its file may hold no other rank. So
the reader leaves peers and roots as they were given, until the files of a job are together.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.model.builder import Interner
from reportgen.model.columns import column, follow, null_where, table_of_rows, with_columns
from reportgen.model.run import Run
from reportgen.model.schema import NONE, Level
from reportgen.readers.formats.nsys.tables import map_distinct

_IDENT = re.compile(r"place (\d+) of (\d+) in (.*)")
_UNKNOWN_PEERS = (
    "Messages were left out because their peer is known only by its place in a communicator. "
    "Pass the files of all ranks."
)


class Membership(NamedTuple):
    key: str
    place: int
    size: int

    @property
    def ident(self) -> str:
        return f"place {self.place} of {self.size} in {self.key}"


def _parse_membership(ident: str | None) -> Membership | None:
    match = _IDENT.fullmatch(ident or "")
    return Membership(match[3], int(match[1]), int(match[2])) if match else None


def with_world_ranks(runs: Sequence[Run]) -> list[Run]:
    groups: dict[str, dict[int, int]] = {}
    for run in runs:
        for row in run["communicators"].to_pylist():
            if own := _parse_membership(row["ident"]):
                groups.setdefault(own.key, {}).setdefault(own.place, row["members"][0])
    names = {key: f"Comm {number}" for number, key in enumerate(sorted(groups), 1)}
    return [_translate_ranks(run, groups, names) for run in runs] if groups else list(runs)


def _translate_ranks(run: Run, groups: dict[str, dict[int, int]], names: dict[str, str]) -> Run:
    distinct = Interner[tuple[str, str, tuple[int, ...]]]()
    places: list[dict[int, int] | None] = []
    numbers = []
    for row in run["communicators"].to_pylist():
        own = _parse_membership(row["ident"])
        places.append(groups[own.key] if own else None)
        if own:
            members = tuple(rank for _, rank in sorted(groups[own.key].items()))
            numbers.append(distinct[names[own.key], own.key, members])
        else:
            numbers.append(distinct[row["name"], row["ident"], tuple(row["members"])])

    def world_rank(communicator: int, place: int) -> int:
        group = None if communicator == NONE else places[communicator]
        return place if group is None else group.get(place, NONE)

    tables = {"communicators": table_of_rows("communicators", distinct)}
    for name, key in (("messages", "peer"), ("collectives", "root")):
        communicator = column(run[name], "communicator")
        rank = map_distinct(world_rank, communicator, column(run[name], key, NONE))
        tables[name] = with_columns(
            run[name],
            communicator=follow(communicator, np.array(numbers, np.int32)),
            **{key: null_where(rank, rank == NONE)},
        )
    lost = tables["messages"]["peer"].null_count
    tables["messages"] = tables["messages"].filter(tables["messages"]["peer"].is_valid())
    run = run.with_tables(**tables)
    return run.with_diagnostic(Level.WARNING, "ranks", _UNKNOWN_PEERS, lost) if lost else run
