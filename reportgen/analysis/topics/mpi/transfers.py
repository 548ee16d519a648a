"""What MPI calls sent and received, from a trace's events or a profile's sums."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.call_paths import call_functions, call_paths, enclosing_calls
from reportgen.model.columns import Array, column, follow
from reportgen.model.messages import is_kind
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, NS_PER_S, MeasureKind, MessageKind

# The kinds of traffic, which rows refer to by position.
KINDS = ("point_to_point", "collective", "one_sided")
POINT_TO_POINT, COLLECTIVE, ONE_SIDED = range(len(KINDS))
_KIND_OF_OP = {
    Op.MPI_POINT_TO_POINT: POINT_TO_POINT,
    Op.MPI_COLLECTIVE: COLLECTIVE,
    **dict.fromkeys((Op.MPI_ONE_SIDED, Op.PUT, Op.GET), ONE_SIDED),
}
_SENDS = re.compile(r"MPI_(?:I?[bsr]?send|I?sendrecv\w*|Start(?:all)?|R?put|R?get)", re.IGNORECASE)


def has_events(analysis: RunAnalysis) -> bool:
    return bool(len(analysis.run["messages"]) or len(analysis.run["collectives"]))


def _outermost_calls(analysis: RunAnalysis, span: Array) -> tuple[Array, Array]:
    """The outermost call that each span is or lies in, as a span and a node, or NONE."""
    spans, tree = analysis.run["spans"], analysis.tree
    stack, parent = column(spans, "stack"), column(spans, "parent")

    def node_of(rows: Array) -> Array:
        return follow(follow(rows, stack), tree.node_of_stack)

    node = node_of(span)
    outer = follow(node, enclosing_calls(analysis))
    span = np.where(outer == NONE, NONE, span)
    inner = np.flatnonzero((outer != NONE) & (node != outer))
    while len(inner):
        span[inner] = parent[span[inner]]
        inner = inner[(span[inner] != NONE) & (node_of(span[inner]) != outer[inner])]
    return span, outer


def _message_ends(messages: pa.Table) -> dict[str, Array]:
    puts, gets = is_kind(messages, MessageKind.PUT), is_kind(messages, MessageKind.GET)
    sends = is_kind(messages, MessageKind.SEND) | puts
    size, peer = column(messages, "bytes").astype(float), column(messages, "peer", NONE)
    return {
        "kind": np.where(puts | gets, ONE_SIDED, POINT_TO_POINT).astype(np.int8),
        "sends": sends,
        "receives": ~sends,
        "bytes_sent": np.where(sends, size, np.nan),
        "bytes_received": np.where(sends, np.nan, size),
        "peer": peer,
    }


def _collective_parts(collectives: pa.Table) -> dict[str, Array]:
    sent, received = (column(collectives, name).astype(float) for name in ("sent", "received"))
    return {
        "kind": np.full(len(sent), COLLECTIVE, np.int8),
        "sends": sent > 0,
        "receives": received > 0,
        "bytes_sent": sent,
        "bytes_received": received,
        "peer": np.full(len(sent), NONE, np.int32),
    }


def _transfers_from_events(analysis: RunAnalysis) -> pd.DataFrame:
    tables = analysis.run["messages"], analysis.run["collectives"]
    parts = _message_ends(tables[0]), _collective_parts(tables[1])
    rows = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    for key in ("track", "communicator", "span", "done"):
        rows[key] = np.concatenate([column(table, key) for table in tables])
    rows["span"], started = _outermost_calls(analysis, rows["span"])
    rows["done"], completed = _outermost_calls(analysis, rows["done"])
    rows["node"] = np.where(started == NONE, completed, started)
    return pd.DataFrame(rows, copy=False)


def _transfers_from_measures(analysis: RunAnalysis) -> pd.DataFrame:
    stated = analysis.run["measures"].to_pandas()
    node = follow(stated["stack"].to_numpy(), analysis.tree.node_of_stack)
    sizes = [str(MeasureKind.BYTES_SENT), str(MeasureKind.BYTES_RECEIVED)]
    rows = pd.DataFrame({size: stated["value"].where(stated["kind"] == size) for size in sizes})
    rows = rows.assign(track=stated["track"], node=follow(node, enclosing_calls(analysis)))
    rows = rows[rows["node"] != NONE].dropna(subset=sizes, how="all")
    rows = rows.groupby(["track", "node"], as_index=False).sum(min_count=1)
    op = call_functions(analysis)["op"].loc[analysis.tree.function[rows["node"]]]
    return rows.assign(
        kind=op.map(_KIND_OF_OP).fillna(NONE).to_numpy(np.int8),
        sends=rows["bytes_sent"] > 0,
        receives=rows["bytes_received"] > 0,
        peer=NONE,
    )


@cached_per_run
def transfers(analysis: RunAnalysis) -> pd.DataFrame:
    """A row per end of a message and then per part in a collective; in a profile, per call path.

    Each has `process`, `node`, `function`, `caller`, `kind`, `sends`, `receives`, `bytes_sent`,
    `bytes_received` and `peer`. Events also have `communicator`, `span` and `done`.
    """
    rows, tree = (
        _transfers_from_events(analysis)
        if has_events(analysis)
        else _transfers_from_measures(analysis),
        analysis.tree,
    )
    node = rows["node"].to_numpy()
    return rows.assign(
        process=follow(rows["track"].to_numpy(), analysis.tracks["process"].to_numpy()),
        function=follow(node, tree.function),
        caller=follow(follow(node, tree.parent), tree.function),
    )


@cached_per_run
def transfer_calls(analysis: RunAnalysis) -> pd.DataFrame:
    """`transfer`, `span`, `function` and `time_s`, for each call that starts or completes one.

    A call that serves several transfers, such as MPI_Waitall, gives each an equal part of its time.
    """
    rows = transfers(analysis)
    span, done = rows["span"].to_numpy(), rows["done"].to_numpy()
    starts, ends = np.flatnonzero(span != NONE), np.flatnonzero((done != NONE) & (done != span))
    call = np.append(span[starts], done[ends])
    duration = column(analysis.run["spans"], "duration")[call] / NS_PER_S
    return pd.DataFrame(
        {
            "transfer": np.append(starts, ends),
            "span": call,
            "function": analysis.run.span_functions[call],
            "time_s": duration / np.bincount(call)[call],
        },
        copy=False,
    )


@cached_per_run
def sent_sizes(analysis: RunAnalysis) -> pd.DataFrame:
    """`count` transfers of `size` bytes, by `kind`, `process`, `function` and `caller`.

    A profile knows only the mean size of each call path.
    """
    rows, keys = transfers(analysis), ["kind", "process", "function", "caller"]
    fetches = rows["receives"] & (rows["kind"] == ONE_SIDED)
    rows = rows.assign(size=rows["bytes_sent"].mask(fetches, rows["bytes_received"]))
    rows = rows[(rows["sends"] | fetches) & rows["size"].notna() & (rows["kind"] != NONE)]
    if has_events(analysis):
        return rows.groupby([*keys, "size"], sort=False).size().rename("count").reset_index()
    rows = rows.merge(call_paths(analysis)[["track", "node", "calls"]], on=["track", "node"])
    rows = rows[rows["calls"] > 0]
    return rows[keys].assign(size=rows["size"] / rows["calls"], count=rows["calls"])


def size_class(size: Array) -> Array:
    """0 for no bytes, and else k for sizes above 2^(k-2) and up to 2^(k-1)."""
    classes: Array = np.where(size > 0, np.ceil(np.log2(np.maximum(size, 1))) + 1, 0)
    return classes.astype(np.int64)


@cached_per_run
def unrecorded_calls(analysis: RunAnalysis) -> "pd.Series[float]":
    """By name: how many of a trace's calls that move data have no recorded message."""
    functions = call_functions(analysis)
    moves = functions["name"].str.fullmatch(_SENDS) | (functions["op"] == Op.MPI_COLLECTIVE)
    functions = functions[moves & (functions["name"] != "MPI_Reduce_local")]
    calls = call_paths(analysis).groupby("function")["calls"].sum()
    if has_events(analysis):
        recorded = transfer_calls(analysis).drop_duplicates("span")["function"].value_counts()
        calls = calls.sub(recorded, fill_value=0)
    missing = calls.reindex(functions.index).groupby(functions["name"]).sum()
    return missing[missing > 0].sort_values(ascending=False, kind="stable")
