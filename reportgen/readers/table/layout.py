"""Hosts, ranks, threads and communicators."""

import re

import numpy as np
import pandas as pd

from reportgen.model.builder import Memo
from reportgen.model.columns import Array
from reportgen.model.messages import WORLD
from reportgen.model.schema import NONE, TrackKind
from reportgen.readers.table.columns import CALL_KINDS, MOST_RANKS, refuse
from reportgen.readers.tabular.rows import Table
from reportgen.units import natural_order

_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


def place_rows(table: Table, rows: pd.DataFrame) -> Array:
    """Each row's track: a call's thread, and a counter's thread, rank or host."""
    builder = table.builder
    rank = rows["rank"].fillna(NONE)
    # A counter without a rank belongs to its node and says nothing of where the program ran.
    placed = rows[rows["rank"].notna() | rows["kind"].isin(CALL_KINDS)]
    about = placed.groupby(rank)[["host", "socket", "die"]]
    for name in ("host", "socket", "die"):
        moved = placed[name].notna() & (placed[name] != about.transform("first")[name])
        refuse(table, placed, moved, f'gives its rank another "{name}" than an earlier row does')
    if rows["ranks"].notna().any():
        builder.world_size = int(rows["ranks"].max())
        for name in ("rank", "peer", "root"):
            refuse(table, rows, rows[name] >= builder.world_size, f'has a "{name}" beyond "ranks"')

    def host(name: object) -> int:
        return builder.track(TrackKind.HOST, name, name) if isinstance(name, str) else NONE

    places = about.first()
    processes = {
        number: builder.track(TrackKind.PROCESS, None, parent=host(name))
        if number == NONE
        else builder.track(TrackKind.PROCESS, number, parent=host(name), rank=number)
        for number, name in zip(places.index.tolist(), places["host"], strict=True)
    }
    known = places.dropna(subset=["socket", "die"], how="all")
    track = [processes[number] for number in known.index]
    builder.set_table("placements", track=track, socket=known["socket"], die=known["die"])

    thread = rows["thread"].mask(rows["thread"].isna() & rows["kind"].isin(CALL_KINDS), "0")
    keys = pd.DataFrame({"rank": rank, "thread": thread.fillna(""), "host": rows["host"]})
    keys["host"] = keys["host"].where((rank == NONE) & thread.isna()).fillna("")
    codes = keys.groupby(list(keys), sort=False).ngroup().to_numpy(np.int64)
    distinct = list(keys.drop_duplicates().itertuples(index=False, name=None))
    tracks = np.full(len(distinct), NONE, np.int32)
    # A rank's first thread is its main one.
    for code in sorted(range(len(distinct)), key=lambda n: natural_order(distinct[n][:2])):
        number, ident, name = distinct[code]
        process = processes.get(number, NONE)
        if ident and process != NONE:
            tracks[code] = builder.track(TrackKind.THREAD, ident, parent=process)
        else:
            tracks[code] = host(name) if name else process
    return tracks.take(codes)


def communicators(table: Table, rows: pd.DataFrame) -> Memo[str, int]:
    """By name. One that no row defines gets its members when all files are read."""
    builder = table.builder
    defining = rows[rows["kind"] == "communicator"]
    members = {WORLD: list(range(builder.world_size or 0))}
    for line, name, text in zip(defining.index, defining["name"], defining["members"], strict=True):
        ranks = _ranks(text)
        if not ranks or len(set(ranks)) < len(ranks):
            cause = 'has "members" that are not distinct ranks, as in "0-3 8 9"'
            refuse(table, defining, pd.Series(defining.index == line), cause)
        members[name] = ranks
    return Memo(lambda name: builder.communicator(name, members.get(name, ())))


def _ranks(text: str) -> list[int]:
    """Empty if the text is no list of ranks and ranges."""
    ranks: list[int] = []
    for word in re.split(r"[\s,;]+", text.strip("[] ")):
        if not (match := _RANGE.fullmatch(word)):
            return []
        first, last = int(match[1]), int(match[2] or match[1])
        if max(first, last) > MOST_RANKS or len(ranks) > MOST_RANKS:
            return []
        ranks += range(first, last + 1) if first <= last else range(first, last - 1, -1)
    return ranks
