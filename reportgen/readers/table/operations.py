"""What calls did: messages, collectives, file I/O and parallel regions."""

import re

import numpy as np
import pandas as pd

from reportgen.model.builder import Memo
from reportgen.model.columns import Array, column, follow
from reportgen.model.messages import WORLD
from reportgen.model.nesting import span_at
from reportgen.model.operations import MPI_OPS, classify
from reportgen.model.schema import NONE, Collective, MessageKind
from reportgen.readers.table.columns import refuse
from reportgen.readers.tabular.rows import Table

# In the order of trial, since "allreduce" holds "reduce".
_COLLECTIVES = {
    "neighbor": Collective.OTHER,
    "barrier": Collective.BARRIER,
    "reduce.?scatter": Collective.REDUCE_SCATTER,
    "all.?reduce": Collective.ALLREDUCE,
    "all.?gather": Collective.ALLGATHER,
    "all.?to.?all": Collective.ALLTOALL,
    "bcast|broadcast": Collective.BROADCAST,
    "scatter": Collective.SCATTER,
    "gather": Collective.GATHER,
    "reduce": Collective.REDUCE,
    "scan": Collective.SCAN,
}
_RETURNS_AT_ONCE = r"(?i)p?mpi_i"


def _collective(name: str) -> Collective:
    found = (kind for rule, kind in _COLLECTIVES.items() if re.search(rule, name.lower()))
    return next(found, Collective.OTHER)


def _shared_columns(table: Table, calls: pd.DataFrame, numbers: Memo[str, int]) -> dict[str, Array]:
    track, span = calls["track"].to_numpy(), calls["span"].to_numpy()
    completed = calls["completed"].fillna(calls["start"]).to_numpy(np.int64)
    later = (calls["completed"] > calls["end"]).fillna(False).to_numpy(bool)
    unknown = calls["name"].str.match(_RETURNS_AT_ONCE) & calls["completed"].isna()
    # The end of a wait may also be the start of the next call.
    done = np.where(later, span_at(table.builder.spans, track, completed - 1), span)
    refuse(table, calls, pd.Series(done == NONE), 'is "completed" at a time outside any call')
    return {
        "track": track,
        "span": span,
        "done": np.where(unknown, NONE, done),
        "rank": calls["rank"].to_numpy(np.int32),
        "communicator": calls["communicator"].fillna(WORLD).map(numbers).to_numpy(np.int32),
    }


def set_messages(table: Table, calls: pd.DataFrame, numbers: Memo[str, int]) -> None:
    calls = calls[calls["kind"].isin(tuple(MessageKind))]
    if calls.empty:
        return
    columns = _shared_columns(table, calls, numbers)
    arrival = calls["completed"].fillna(calls["end"])
    table.builder.set_table(
        "messages",
        **columns,
        time=calls["start"].mask(calls["kind"] == MessageKind.RECEIVE, arrival),
        tag=calls["tag"].fillna(0),
        **{name: calls[name] for name in ("kind", "peer", "bytes", "datatype")},
    )


def set_collectives(table: Table, calls: pd.DataFrame, numbers: Memo[str, int]) -> None:
    calls = calls[calls["kind"] == "collective"]
    if calls.empty:
        return
    table.builder.set_table(
        "collectives",
        **_shared_columns(table, calls, numbers),
        time=calls["start"],
        operation=calls["name"].map(Memo(_collective)),
        root=calls["root"],
        sent=calls["bytes"],
        received=calls["received_bytes"],
        send_datatype=calls["datatype"],
        receive_datatype=calls["received_datatype"].fillna(calls["datatype"]),
    )


def set_file_operations(table: Table, calls: pd.DataFrame) -> None:
    calls = calls[calls["kind"].isin(["read", "write"])]
    if calls.empty:
        return
    layers = Memo[str, str | None](lambda name: "MPI-IO" if classify(name) in MPI_OPS else None)
    table.builder.set_table(
        "file_operations",
        time=calls["start"],
        duration=calls["end"] - calls["start"],
        layer=calls["name"].map(layers).astype("str"),
        mode=calls["kind"],
        **{name: calls[name] for name in ("track", "span", "file", "bytes")},
    )


def set_regions(table: Table, calls: pd.DataFrame) -> None:
    """A rank's rows that overlap in time are one instance, which its first thread forks."""
    rows = calls[calls["kind"] == "parallel"].fillna({"rank": NONE})
    if rows.empty:
        return
    rows = rows.sort_values(["rank", "start"], kind="stable")
    reach = rows.groupby("rank")["end"].cummax().groupby(rows["rank"]).shift()
    rows["region"] = (rows["start"] >= reach).fillna(True).astype(int).cumsum() - 1
    cause = "overlaps another on its thread; nested regions cannot be stated"
    refuse(table, rows, rows.duplicated(["region", "track"]), cause)
    regions = rows.sort_values("track", kind="stable").groupby("region")
    start, forks = regions["start"].min(), regions[["track", "span", "name"]].first()
    spans = table.builder.spans
    table.builder.set_table(
        "regions",
        track=forks["track"],
        start=start,
        duration=regions["end"].max() - start,
        name=forks["name"],
        stack=follow(column(spans, "parent")[forks["span"]], column(spans, "stack")),
        level=np.zeros(len(start), np.int32),
    )
    columns = {name: rows[name] for name in ("region", "track", "start")}
    table.builder.set_table("teams", **columns, duration=rows["end"] - rows["start"])
