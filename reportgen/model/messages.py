"""Which send belongs to which receive, and which calls form one collective.

MPI matches in order: the k-th message posted on a channel, the k-th collective on a communicator.
Each end gets its k as it is read, so matching is a join that survives windows and merged files.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.model.columns import (
    Array,
    column,
    follow,
    joint_key,
    order_with_rare_ties,
    with_columns,
)
from reportgen.model.schema import NONE, MessageKind

WORLD = "MPI_COMM_WORLD"


def _ordinals(table: pa.Table, spans: pa.Table, keys: list[Array]) -> Array:
    """Each row's position among those with the same keys, in the order of posting."""
    span, time = column(table, "span"), column(table, "time")
    posted = np.where(span == NONE, time, follow(span, column(spans, "start")))
    group = pd.factorize(joint_key(*keys))[0]
    order = order_with_rare_ties(group, posted, time)
    first = np.append(True, np.diff(group[order]) != 0)
    position = np.arange(len(order))
    ordinals = np.empty(len(order), np.int64)
    ordinals[order] = position - np.maximum.accumulate(position * first)
    return ordinals


def is_kind(messages: pa.Table, kind: MessageKind) -> Array:
    result: Array = pc.equal(messages["kind"], kind.value).to_numpy()
    return result


def number_operations(tables: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """The tables `messages` and `collectives` with their `sequence`."""
    numbered = {}
    for name, keys in (
        ("messages", ("rank", "communicator", "peer", "tag")),
        ("collectives", ("rank", "communicator")),
    ):
        if len(table := tables[name]):
            values = [column(table, key, NONE) for key in keys]
            if name == "messages":
                values.append(table["kind"].combine_chunks().dictionary_encode().indices.to_numpy())
            numbered[name] = with_columns(table, sequence=_ordinals(table, tables["spans"], values))
    return numbered


def with_all_members(tables: Mapping[str, pa.Table]) -> pa.Table:
    """The communicators, where those without stated members have the ranks that use them."""
    table = tables["communicators"]
    names, members = table["name"].to_pylist(), table["members"].to_pylist()
    if all(members):
        return table
    uses = [("messages", "rank"), ("messages", "peer"), ("collectives", "rank")]
    used = np.concatenate([column(tables[name], "communicator") for name, _ in uses])
    ranks = np.concatenate([column(tables[name], rank, NONE) for name, rank in uses])
    size = max(ranks.max(initial=NONE), column(tables["tracks"], "rank", NONE).max()) + 1
    for row, name in enumerate(names):
        if not members[row]:
            seen = np.unique(ranks[(used == row) & (ranks != NONE)])
            members[row] = list(range(size)) if name == WORLD else seen.tolist()
    return with_columns(table, members=members)


def match_messages(messages: pa.Table) -> tuple[Array, Array]:
    """The rows of the send and of the receive, for each message with both ends recorded."""
    is_send = is_kind(messages, MessageKind.SEND)
    rank, peer = column(messages, "rank", NONE), column(messages, "peer", NONE)
    others = (column(messages, name, NONE) for name in ("communicator", "tag", "sequence"))
    key = joint_key(np.where(is_send, rank, peer), np.where(is_send, peer, rank), *others)
    message, distinct = pd.factorize(key)

    def firsts(rows: Array) -> Array:
        """The same trace given twice would otherwise pair every copy with every other."""
        first = np.full(len(distinct), len(key))
        np.minimum.at(first, message[rows], rows)
        return first

    send = np.flatnonzero(is_send)
    send = send[firsts(send)[message[send]] == send]
    receive = firsts(np.flatnonzero(is_kind(messages, MessageKind.RECEIVE)))[message[send]]
    return send[receive < len(key)], receive[receive < len(key)]


def collective_instances(collectives: pa.Table) -> Array:
    """A number from 0 for each row, which the members' parts of one collective share."""
    sequence = column(collectives, "sequence")
    key = column(collectives, "communicator").astype(np.int64) * (sequence.max(initial=0) + 1)
    return np.unique(key + sequence, return_inverse=True)[1]
