"""Who sends how much to whom, kept sparse."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.communicators import members_of
from reportgen.analysis.topics.mpi.transfers import COLLECTIVE, ONE_SIDED, POINT_TO_POINT
from reportgen.model.builder import Interner
from reportgen.model.columns import Array, column, follow
from reportgen.model.messages import collective_instances, is_kind
from reportgen.model.schema import NONE, NS_PER_S, Collective, MessageKind

CELL_KEYS = ["kind", "communicator", "sender", "receiver"]
SPREAD_KEYS = ["communicator", "group", "sender"]
_FROM_ROOT = (Collective.BROADCAST, Collective.SCATTER)
_TO_ROOT = (Collective.GATHER, Collective.REDUCE)
_WITHOUT_DATA = (Collective.BARRIER, Collective.OTHER)
# A larger number is a producer's mark for "no rank".
_MAX_RANKS = 2**24


@dataclass(frozen=True)
class Traffic:
    """Ranks are numbered from 0 to `size` - 1."""

    size: int
    # By CELL_KEYS: `count`, `bytes`, and the summed `latency_s` of the `matched` messages.
    cells: pd.DataFrame
    # By SPREAD_KEYS: the `count` and `bytes` that a rank sends to each member of a group. As
    # cells, one MPI_Allreduce on 4,096 ranks would be 16 million rows.
    spreads: pd.DataFrame
    # The distinct lists of members. The last of `group_of` is for an unknown communicator.
    groups: list[Array]
    group_of: Array

    @property
    def kinds(self) -> list[int]:
        spread = [COLLECTIVE] if len(self.spreads) else []
        return sorted({*self.cells["kind"].unique().tolist(), *spread})

    def spreads_of(self, kind: int) -> Iterator[tuple[Array, pd.DataFrame]]:
        """Each group's members, and its rows of `spreads`. Only collectives have any."""
        if kind == COLLECTIVE:
            for _, rows in self.spreads.groupby("group"):
                yield self.groups[int(rows["group"].iloc[0])], rows

    def totals(self) -> pd.DataFrame:
        """`count` and `bytes` by kind and communicator."""
        members = np.array([len(group) for group in self.groups])[self.spreads["group"]]
        spreads = self.spreads[["count", "bytes"]].mul(members, axis=0)
        spreads = spreads.assign(kind=COLLECTIVE, communicator=self.spreads["communicator"])
        rows = pd.concat([self.cells[spreads.columns], spreads])
        return rows.groupby(["kind", "communicator"]).sum(min_count=1)

    def matrix(self, kind: int, value: str, position: Array) -> Array:
        """Sums of `value` between the places that `position` gives each rank. Keep them few."""
        size = int(position.max()) + 1
        cells = self.cells[self.cells["kind"] == kind]
        place = position[cells["sender"]] * size + position[cells["receiver"]]
        sums: Array = np.bincount(place, cells[value].fillna(0), size**2)
        sums = sums.astype(float).reshape(size, size)
        for members, rows in self.spreads_of(kind):
            sent = np.bincount(position[rows["sender"]], rows[value].fillna(0), size)
            sums += np.outer(sent, np.bincount(position[members], minlength=size))
        return sums


def sum_by_keys(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return rows.groupby(keys).sum(min_count=1).reset_index()


def _is_rank(numbers: "pd.Series[int]") -> "pd.Series[bool]":
    return numbers.between(0, _MAX_RANKS)


def _message_cells(analysis: RunAnalysis) -> pd.DataFrame:
    """Each message counts at its send, unless only receives were recorded."""
    messages = analysis.run["messages"]
    sends, receives, gets = (
        is_kind(messages, kind) for kind in (MessageKind.SEND, MessageKind.RECEIVE, MessageKind.GET)
    )
    rank, peer = column(messages, "rank", NONE), column(messages, "peer", NONE)
    latency, time = np.full(len(rank), np.nan), column(messages, "time")
    send, receive = analysis.matched_messages
    latency[send] = (time[receive] - time[send]) / NS_PER_S
    columns = {
        "kind": np.where(sends | receives, POINT_TO_POINT, ONE_SIDED),
        "communicator": column(messages, "communicator"),
        "sender": np.where(receives | gets, peer, rank),
        "receiver": np.where(receives | gets, rank, peer),
        "bytes": column(messages, "bytes").astype(float),
        "latency_s": latency,
        "matched": ~np.isnan(latency),
    }
    rows = pd.DataFrame(columns, copy=False)
    return sum_by_keys((rows[~receives] if sends.any() else rows).assign(count=1), CELL_KEYS)


def _member_groups(analysis: RunAnalysis, size: int) -> tuple[list[Array], Array]:
    """A communicator whose members are unknown is taken to hold all ranks."""
    world, numbers = np.arange(size, dtype=np.int32), Interner[bytes]()
    known = [ranks[(ranks >= 0) & (ranks < size)] for ranks in members_of(analysis)]
    group_of = [numbers[(ranks if len(ranks) else world).tobytes()] for ranks in [*known, world]]
    return [np.frombuffer(key, np.int32) for key in numbers], np.array(group_of)


def _collective_parts(analysis: RunAnalysis) -> pd.DataFrame:
    table = analysis.run["collectives"]
    columns = {name: column(table, name, NONE) for name in ("communicator", "rank", "root")}
    columns |= {name: column(table, name).astype(float) for name in ("sent", "received")}
    parts: pd.DataFrame = pd.DataFrame(columns).assign(count=1)
    operation = table["operation"].combine_chunks().dictionary_encode().to_pandas()
    rooted = _is_rank(parts["root"])
    parts["from_root"] = operation.isin(_FROM_ROOT) & rooted
    parts["to_root"] = operation.isin(_TO_ROOT) & rooted
    if len(parts):
        of_root = parts["sent"].where(parts["rank"] == parts["root"])
        parts["root_sent"] = of_root.groupby(collective_instances(table)).transform("max")
    has_data: Array = ~operation.isin(_WITHOUT_DATA).to_numpy()
    return parts[_is_rank(parts["rank"]) & has_data]


def _rooted_cells(parts: pd.DataFrame, members: "pd.Series[int]") -> pd.DataFrame:
    """A member's own size is exact. Where it is missing, the root's is spread evenly."""
    from_root = parts["from_root"]
    received = parts["received"].fillna(parts.get("root_sent", np.nan) / members)
    cells = parts[["communicator", "count"]].assign(
        kind=COLLECTIVE,
        sender=parts["root"].where(from_root, parts["rank"]),
        receiver=parts["rank"].where(from_root, parts["root"]),
        bytes=received.where(from_root, parts["sent"]),
        matched=0,
    )
    return sum_by_keys(cells[from_root | parts["to_root"]], CELL_KEYS)


@cached_per_run
def traffic(analysis: RunAnalysis) -> Traffic:
    cells, parts, run = _message_cells(analysis), _collective_parts(analysis), analysis.run
    cells = cells[_is_rank(cells["sender"]) & _is_rank(cells["receiver"])]
    roots = parts["root"][_is_rank(parts["root"])]
    seen = (cells["sender"], cells["receiver"], parts["rank"], roots, run.ranks)
    size = max(run.world_size or 0, *(int(np.asarray(s).max(initial=0)) + 1 for s in seen))
    groups, group_of = _member_groups(analysis, size)
    parts["group"] = follow(parts["communicator"].to_numpy(), group_of[:-1], group_of[-1])
    members = pd.Series(np.array([len(group) for group in groups])[parts["group"]], parts.index)
    spreads = parts.assign(sender=parts["rank"], bytes=parts["sent"] / members)
    spreads = spreads.loc[
        ~(parts["from_root"] | parts["to_root"]), [*SPREAD_KEYS, "count", "bytes"]
    ]
    cells = pd.concat([cells, _rooted_cells(parts, members)], ignore_index=True)
    return Traffic(size, cells, sum_by_keys(spreads, SPREAD_KEYS), groups, group_of)


def messages_table(analysis: RunAnalysis) -> pd.DataFrame:
    cells = traffic(analysis).cells
    cells = cells[cells["kind"] == POINT_TO_POINT].drop(columns=["kind", "communicator"])
    rows = sum_by_keys(cells, ["sender", "receiver"])
    rows["latency_s"] /= rows["matched"].where(rows["matched"] > 0)
    return rows[["sender", "receiver", "count", "bytes", "latency_s"]].astype({"bytes": "Int64"})
