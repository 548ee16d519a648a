"""Traffic summed between places (ranks or nodes), by communicator and in all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.locality import rank_places
from reportgen.analysis.topics.mpi.traffic import CELL_KEYS, SPREAD_KEYS, Traffic, sum_by_keys
from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE, NS_PER_S


@dataclass(frozen=True)
class BlockTraffic:
    """Traffic between `size` places, of which every `block` count as one."""

    size: int
    block: int
    # As in Traffic, but with the mean `latency` in nanoseconds.
    cells: pd.DataFrame
    spreads: pd.DataFrame


@dataclass(frozen=True)
class MessageTotals:
    """The sums of all point-to-point messages."""

    count: int
    bytes: float | None
    senders: int
    # How many ranks a sender sends to.
    min_peers: int
    max_peers: int


def nodes_of_ranks(analysis: RunAnalysis) -> tuple[Array, list[str]]:
    """Return each rank's node or NONE, and the nodes' names."""
    node, hosts = pd.factorize(rank_places(analysis)["host"])
    return node, hosts.tolist()


def sum_messages(pairs: pd.DataFrame) -> MessageTotals:
    """Sum the rows of `messages_table`."""
    peers = pairs["sender"].value_counts()
    size = pairs["bytes"].sum() if pairs["bytes"].notna().any() else None
    return MessageTotals(pairs["count"].sum(), size, len(peers), peers.min(), peers.max())


def kinds_with_bytes(flows: Traffic) -> set[int]:
    return set(flows.totals()["bytes"].dropna().index.get_level_values("kind"))


def kinds_with_latency(flows: Traffic) -> set[int]:
    return set(flows.cells["kind"][flows.cells["matched"] > 0].unique())


def kind_with_most_bytes(flows: Traffic) -> int:
    return int(flows.totals()["bytes"].groupby("kind").sum().nlargest(1).index[0])


def communicator_totals(flows: Traffic) -> pd.DataFrame:
    """Return each known communicator's `bytes`, `count` and list of `kind`s, the busiest first."""
    by_kind = flows.totals().reset_index().sort_values("bytes", ascending=False, kind="stable")
    totals = by_kind.groupby("communicator").agg({"bytes": "sum", "count": "sum", "kind": list})
    totals = totals.drop(NONE, errors="ignore")
    return totals.sort_values(["bytes", "count"], ascending=False, kind="stable")


def binned_matrix(flows: Traffic, kind: int, value: str, place: Array, width: int) -> Array:
    """Sum `value` between bins of `width` places. NaN where nothing was sent."""
    bins = int(place.max()) // width + 1
    # Ranks without a place go to a further bin, which is cut off.
    position = np.where(place == NONE, bins, place // width)
    values, count = (flows.matrix(kind, name, position) for name in (value, "count"))
    return np.where(count > 0, values, np.nan)[:bins, :bins]


def _sum_by_place(rows: pd.DataFrame, place: Array, keys: list[str]) -> pd.DataFrame:
    ends = {end: place[rows[end]] for end in ("sender", "receiver") if end in keys}
    rows = rows.assign(**ends)
    return sum_by_keys(rows[(rows[list(ends)] != NONE).all(axis=1)], keys)


def sum_in_blocks(flows: Traffic, communicator: Array, place: Array, max_rows: int) -> BlockTraffic:
    """Sum between places, joined in blocks until the rows fit.

    `communicator` gives each communicator a new number, and `place` each rank its place.
    """
    cells, spreads = (
        _sum_by_place(
            rows.assign(communicator=follow(rows["communicator"].to_numpy(), communicator)),
            place,
            keys,
        )
        for rows, keys in ((flows.cells, CELL_KEYS), (flows.spreads, SPREAD_KEYS))
    )
    size, block = int(place.max()) + 1, 1
    halved = np.arange(size) // 2
    while len(cells) + len(spreads) > max_rows and block < size:
        cells = _sum_by_place(cells, halved, CELL_KEYS)
        spreads = _sum_by_place(spreads, halved, SPREAD_KEYS)
        block *= 2
    latency = cells["latency_s"] / cells["matched"] * NS_PER_S
    return BlockTraffic(
        size, block, cells.drop(columns="latency_s").assign(latency=latency), spreads
    )
