"""Which communicator a handle stands for. Handles are private to a process, and are used again."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.model.columns import Array
from reportgen.model.messages import WORLD
from reportgen.model.schema import NONE, Level
from reportgen.readers.nsys.capture import Capture
from reportgen.readers.nsys.peers import Membership
from reportgen.readers.sqlite import NULL

_MOST_MEMBERS = 1 << 22
_COLUMNS = (
    *("timestamp", "rank", "commHandle", "parentHandle"),
    *("localRank", "size", "groupRoot", "groupRootUid"),
)


class _Known(NamedTuple):
    """`key` is the same on all members. Without a place in it, its ranks are the world's."""

    key: str
    place: tuple[int, int] | None = None


def _definitions(capture: Capture) -> list[tuple[int, int, int, _Known]]:
    """Time, rank, handle and meaning."""
    current: dict[tuple[int, int], _Known] = {}
    copies, found = Counter[tuple[int, str]](), []
    for time, rank, handle, parent, local, size, root, serial in sorted(
        capture.tables.records("MPI_COMMUNICATORS", *_COLUMNS)
    ):
        if root != NULL and 0 <= local < size:
            known = _Known(f"{root}.{serial}", (local, size))
        elif parent == 0:
            known = _Known(WORLD)
        elif original := current.get((rank, parent)):
            # A duplicate states nothing but its parent. All members make them in one order.
            copies[rank, original.key] += 1
            key = f"{original.key}+{copies[rank, original.key]}"
            known = original._replace(key=key[-200:])
        else:
            continue
        current[rank, handle] = known
        found.append((NULL if known.key == WORLD else time, rank, handle, known))
    return found


def communicators_of(capture: Capture, uses: pd.DataFrame) -> Array:
    """The communicator, or NONE, for rows with `rank`, `commHandle` and a sorted `start`."""
    builder, definitions = capture.builder, _definitions(capture)
    defined = {rank for _, rank, *_ in definitions}
    for rank, handles in uses.groupby("rank")["commHandle"].unique().items():
        if rank not in defined and len(handles) == 1:
            definitions.append((NULL, int(str(rank)), int(handles[0]), _Known(WORLD)))
            message = f"The export names no communicator. The only one in use is taken as {WORLD}."
            builder.note(Level.INFO, message)

    # Without stated members, a communicator gets the ranks that use it.
    size = builder.world_size or 0
    size *= size * len({known.key for *_, known in definitions}) <= _MOST_MEMBERS

    def add(rank: int, known: _Known) -> int:
        if known.place:
            return builder.communicator("", [rank], Membership(known.key, *known.place).ident)
        name = WORLD if known.key == WORLD else known.key.replace("+", " copy ")
        return builder.communicator(name, range(size), known.key)

    rows: dict[tuple[int, _Known], int] = {}
    listed = []
    for time, rank, handle, known in definitions:
        if rank in capture.layout.ranks.values():
            key = (rank if known.place else NONE, known)
            rows[key] = rows[key] if key in rows else add(rank, known)
            listed.append((time, rank, handle, rows[key]))
    names = ["start", "rank", "commHandle"]
    table = pd.DataFrame(sorted(listed), columns=[*names, "row"], dtype=np.int64)
    found = pd.merge_asof(uses[names], table, on="start", by=names[1:])
    return found["row"].fillna(NONE).to_numpy(np.int64)
