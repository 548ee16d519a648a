"""MPI calls as spans, messages and collectives, and the communicators that they use."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.columns import Array, follow, null_where
from reportgen.model.messages import WORLD
from reportgen.model.schema import NONE, Collective, Level, MessageKind
from reportgen.readers.common.launchers import MAX_RANKS
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.tables import ExportTables, map_distinct
from reportgen.readers.formats.nsys.tracks import process_key
from reportgen.readers.formats.nsys.world_ranks import Membership
from reportgen.readers.sqlite import NULL

_MAX_MEMBERS = 1 << 22
_COMMUNICATOR_COLUMNS = (
    *("timestamp", "rank", "commHandle", "parentHandle"),
    *("localRank", "size", "groupRoot", "groupRootUid"),
)

_TABLES = ("P2P", "COLLECTIVES", "START_WAIT", "OTHER")
_P2P, _COLLECTIVE, _REQUEST = range(3)
_COLUMNS = (
    *("end", "globalTid", "textId", "commHandle", "requestHandle"),
    *("tag", "remoteRank", "rootRank", "size", "recvSize"),
)
_MAX_VALUE = 1 << 50
_CALL = ["globalTid", "start", "textId"]
_HANDLE = ["process", "requestHandle"]
_OPERATIONS = {
    "barrier": Collective.BARRIER,
    "bcast": Collective.BROADCAST,
    "scatterv?": Collective.SCATTER,
    "gatherv?": Collective.GATHER,
    "reduce": Collective.REDUCE,
    "allgatherv?": Collective.ALLGATHER,
    "alltoall[vw]?": Collective.ALLTOALL,
    "allreduce": Collective.ALLREDUCE,
    "reduce_scatter(_block)?": Collective.REDUCE_SCATTER,
    "(ex)?scan": Collective.SCAN,
    ".*": Collective.OTHER,
}
_ANY_SOURCE_NOTE = (
    "Non-blocking receives from any rank or with any tag do not record what they got. No wait "
    "state is found for them, or for later receives that they could be confused with. Their "
    "messages still count at the sender."
)


class _CommunicatorInfo(NamedTuple):
    """`key` is the same on all members. Without a place in it, its ranks are the world's."""

    key: str
    place: tuple[int, int] | None = None


def _communicator_definitions(capture: Capture) -> list[tuple[int, int, int, _CommunicatorInfo]]:
    """Time, rank, handle and communicator. Handles are private to a process, and reused."""
    current: dict[tuple[int, int], _CommunicatorInfo] = {}
    copies, found = Counter[tuple[int, str]](), []
    for time, rank, handle, parent, local, size, root, serial in sorted(
        capture.tables.records("MPI_COMMUNICATORS", *_COMMUNICATOR_COLUMNS)
    ):
        if root != NULL and 0 <= local < size:
            known = _CommunicatorInfo(f"{root}.{serial}", (local, size))
        elif parent == 0:
            known = _CommunicatorInfo(WORLD)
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
    builder, definitions = capture.builder, _communicator_definitions(capture)
    defined = {rank for _, rank, *_ in definitions}
    for rank, handles in uses.groupby("rank")["commHandle"].unique().items():
        if rank not in defined and len(handles) == 1:
            definitions.append((NULL, int(str(rank)), int(handles[0]), _CommunicatorInfo(WORLD)))
            message = f"The export names no communicator. The only one in use is taken as {WORLD}."
            builder.note(Level.INFO, message)

    # Without stated members, a communicator gets the ranks that use it.
    size = builder.world_size or 0
    size *= size * len({known.key for *_, known in definitions}) <= _MAX_MEMBERS

    def add(rank: int, known: _CommunicatorInfo) -> int:
        if known.place:
            return builder.communicator("", [rank], Membership(known.key, *known.place).ident)
        name = WORLD if known.key == WORLD else known.key.replace("+", " copy ")
        return builder.communicator(name, range(size), known.key)

    rows: dict[tuple[int, _CommunicatorInfo], int] = {}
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


def read_mpi(tables: ExportTables) -> pd.DataFrame | None:
    """The rows of all its tables, by start and else in their own order."""
    parts = [tables.events(f"MPI_{name}_EVENTS", *_COLUMNS) for name in _TABLES]
    if not any(len(part["start"]) for part in parts):
        return None
    rows = pd.concat([pd.DataFrame(part).assign(table=n) for n, part in enumerate(parts)])
    rows["process"] = process_key(rows["globalTid"].to_numpy())
    return rows.sort_values("start", kind="stable", ignore_index=True)


def _mask_invalid(values: "pd.Series[int]") -> Array:
    numbers = values.to_numpy()
    return null_where(numbers, (numbers < 0) | (numbers > _MAX_VALUE))


class MpiWriter:
    def __init__(self, capture: Capture, rows: pd.DataFrame) -> None:
        """A call has a row for each of its requests, and MPI_Sendrecv one for each direction."""
        self._capture, layout = capture, capture.layout
        self._last_rank = (capture.builder.world_size or MAX_RANKS) - 1
        calls = rows.groupby(_CALL, sort=False)
        each = calls["end"].max().reset_index()
        span = capture.add_spans(
            {key: each[key].to_numpy() for key in ("start", "end")},
            layout.threads(each["globalTid"].to_numpy()),
            map_distinct(
                lambda name: capture.frame(capture.tables.text(name), "MPI"), _name_ids(each)
            ),
        )
        self._rows = rows.assign(
            span=span[calls.ngroup().to_numpy()],
            part=calls.cumcount(),
            track=layout.threads(rows["globalTid"].to_numpy()),
            rank=map_distinct(lambda key: layout.ranks.get(key, NONE), rows["process"].to_numpy()),
        )

    def _named(self, rows: pd.DataFrame, rule: str) -> Array:
        text, pattern = self._capture.tables.text, re.compile(f"(?i)mpi_(?:{rule})(?:_c)?")
        return map_distinct(
            lambda name: bool(pattern.fullmatch(text(name))), _name_ids(rows)
        ).astype(bool)

    def _operations(self) -> pd.DataFrame:
        """With the `span` that starts each, and the one in which it is `done` at `finish`."""
        rows = self._rows[self._rows["rank"] != NONE]
        started, requests = rows[rows["table"] < _REQUEST], rows[rows["table"] == _REQUEST]
        started = started.assign(communicator=communicators_of(self._capture, started))
        started = self._with_persistent(started, requests[self._named(requests, "start(all)?")])
        ends = requests[self._named(requests, r"(wait|test)\w*")]
        ends = ends[["start", *_HANDLE]].assign(ending=np.arange(len(ends)))
        ending = pd.merge_asof(
            started[["start", *_HANDLE]], ends, on="start", by=_HANDLE, direction="forward"
        )["ending"]
        row = follow(ending.fillna(NONE).to_numpy(np.int64), ends.index.to_numpy())
        blocks = (started["requestHandle"] == NULL).to_numpy()
        return started.assign(
            blocks=blocks,
            done=np.where(blocks, started["span"], follow(row, self._rows["span"].to_numpy())),
            finish=np.where(blocks, started["end"], follow(row, self._rows["end"].to_numpy())),
        )

    def _with_persistent(self, rows: pd.DataFrame, starts: pd.DataFrame) -> pd.DataFrame:
        """A call such as MPI_Send_init only describes what each MPI_Start will do."""
        describes = self._named(rows, r"\w+_init")
        plans = rows[describes]
        numbered = plans[["start", *_HANDLE]].assign(plan=np.arange(len(plans)))
        plan = pd.merge_asof(starts[["start", *_HANDLE]], numbered, on="start", by=_HANDLE)["plan"]
        starts = starts[plan.notna().to_numpy()]
        own = {key: starts[key].to_numpy() for key in ("start", "end", "span", "track")}
        begun = plans.iloc[plan.dropna().to_numpy(np.int64)].assign(**own)
        return pd.concat([rows[~describes], begun]).sort_values("start", kind="stable")

    def write(self, row_of: Array) -> None:
        rows = self._operations()
        unknown = (rows["communicator"] == NONE).to_numpy()
        self._capture.builder.note(
            Level.INFO,
            "MPI calls on a communicator that the export does not describe, such as "
            "MPI_COMM_SELF, count with their time only.",
            unknown.sum(),
        )
        rows = rows[~unknown]
        self._write_messages(rows[rows["table"] == _P2P], row_of)
        self._write_collectives(rows[rows["table"] == _COLLECTIVE], row_of)

    def _write_messages(self, rows: pd.DataFrame, row_of: Array) -> None:
        both = self._named(rows, r"i?sendrecv\w*")
        sends = np.where(both, rows["part"] == 0, self._named(rows, r"[ip]?[bsr]?send(_init)?"))
        receives = ~sends & (both | self._named(rows, r"[ip]?m?recv(_init)?"))
        doubtful = _ambiguous_after_wildcard(rows, receives & ~rows["blocks"].to_numpy()) & receives
        self._capture.builder.note(Level.INFO, _ANY_SOURCE_NOTE, doubtful.sum())
        kept = sends | (receives & ~doubtful & (rows["done"] != NONE).to_numpy())
        kept &= rows["remoteRank"].between(0, self._last_rank).to_numpy()
        rows, sends = rows[kept], sends[kept]
        self._capture.builder.set_table(
            "messages",
            **_common_columns(rows, row_of),
            time=np.where(sends, rows["start"], rows["finish"]),
            kind=pa.array([MessageKind.RECEIVE, MessageKind.SEND]).take(sends.astype(np.int8)),
            peer=rows["remoteRank"].to_numpy(),
            tag=_mask_invalid(rows["tag"]),
            # A receive that does not block states its buffer, which may be larger.
            bytes=_mask_invalid(rows["size"].where(sends | rows["blocks"], NONE)),
        )

    def _write_collectives(self, rows: pd.DataFrame, row_of: Array) -> None:
        matches = [self._named(rows, f"i?(?:{rule})(?:_init)?") for rule in _OPERATIONS]
        operation = np.select(matches, range(len(matches)), len(matches) - 1)
        is_rooted = rows["rootRank"].between(0, self._last_rank)
        # Data flows one way between a root and the others, and only that way has a size.
        has_size = is_rooted & (rows[["size", "recvSize"]].max(axis=1) >= 0)
        sent, received = (
            _mask_invalid(rows[key].mask(has_size, rows[key].clip(lower=0)))
            for key in ("size", "recvSize")
        )
        self._capture.builder.set_table(
            "collectives",
            **_common_columns(rows, row_of),
            time=rows["start"].to_numpy(),
            operation=pa.array(_OPERATIONS.values(), pa.string()).take(operation),
            root=_mask_invalid(rows["rootRank"].where(is_rooted, NONE)),
            sent=sent,
            received=received,
        )


def _name_ids(rows: pd.DataFrame) -> Array:
    return rows["textId"].to_numpy()


def _ambiguous_after_wildcard(rows: pd.DataFrame, posted: Array) -> Array:
    """True from a receive with a wildcard on, for the rows whose message it could have taken."""
    keys = ["rank", "communicator", "remoteRank", "tag"]
    wild = rows[posted & ((rows["remoteRank"] < 0) | (rows["tag"] < 0)).to_numpy()]
    found = np.zeros(len(rows), bool)
    for fixed in (keys[:2], keys[:3], [*keys[:2], "tag"]):
        is_like = ((wild[keys[2:]] >= 0) == [key in fixed for key in keys[2:]]).all(axis=1)
        first = wild[is_like].groupby(fixed)[["start"]].min().reset_index()
        since = rows[fixed].merge(first.astype({"start": "Int64"}), how="left")["start"]
        found |= rows["start"].to_numpy() >= since.to_numpy(np.int64, na_value=2**63 - 1)
    return found


def _common_columns(rows: pd.DataFrame, row_of: Array) -> dict[str, Array]:
    links = {key: follow(rows[key].to_numpy(), row_of) for key in ("span", "done")}
    return links | {key: rows[key].to_numpy() for key in ("track", "rank", "communicator")}
