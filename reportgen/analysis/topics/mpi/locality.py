"""How far bytes travel: inside a die, a socket or a node, or between nodes."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.traffic import Traffic, traffic
from reportgen.analysis.topics.mpi.transfers import KINDS
from reportgen.model.columns import Array
from reportgen.model.schema import NONE

SHARES = ("local_share", "cross_die_share", "cross_socket_share", "cross_node_share")


@cached_per_run
def rank_places(analysis: RunAnalysis) -> pd.DataFrame:
    """For each rank of the traffic: the name of its `host`, its `socket` and its `die`, or NaN."""
    tracks, stated = analysis.tracks, analysis.run["placements"].to_pandas()
    ranks = analysis.rank_processes
    host = tracks["label"].reindex(ranks["host"])
    places = pd.DataFrame({"host": host.mask(host == "").to_numpy()}, ranks.index)
    process = tracks["process"].reindex(stated["track"]).to_numpy()
    places = places.join(stated[["socket", "die"]].groupby(process).first())
    places = places.groupby(ranks["rank"].to_numpy(np.int64)).first()
    return places.reindex(range(traffic(analysis).size))


def _bytes_within(flows: Traffic, kind: int, place: Array) -> float:
    """The bytes whose sender and receiver have the same place, other than NONE."""
    cells = flows.cells[flows.cells["kind"] == kind]
    sender, receiver = place[cells["sender"]], place[cells["receiver"]]
    within = float(cells["bytes"][(sender == receiver) & (sender != NONE)].sum())
    for ranks, rows in flows.spreads_of(kind):
        members, sender = np.sort(place[ranks]), place[rows["sender"]]
        beside = np.searchsorted(members, sender, "right") - np.searchsorted(members, sender)
        within += float((rows["bytes"] * beside)[sender != NONE].sum())
    return within


def locality_table(analysis: RunAnalysis) -> pd.DataFrame:
    """Shares of the bytes between ranks of known hosts. Local is what crosses no known border."""
    flows, places = traffic(analysis), rank_places(analysis)
    placed = places["host"].notna()
    borders = [name for name in places if placed.any() and places[name][placed].notna().all()]
    keys = [placed.astype(int) - 1]
    keys += [places.groupby(borders[: n + 1]).ngroup().fillna(NONE) for n in range(len(borders))]
    rows = []
    for kind in flows.kinds:
        within = np.array([_bytes_within(flows, kind, key.to_numpy(np.int64)) for key in keys])
        if within[0]:
            crossing = dict(zip(borders, -np.diff(within) / within[0] + 0.0, strict=True))
            shares = (crossing.get(border, np.nan) for border in ("die", "socket", "host"))
            rows.append((KINDS[kind], round(within[0]), within[-1] / within[0], *shares))
    return pd.DataFrame(rows, columns=["kind", "bytes", *SHARES])
