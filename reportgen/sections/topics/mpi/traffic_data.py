"""The sparse columns from which the viewer draws the heatmap, within a size."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.communicators import communicators
from reportgen.analysis.topics.mpi.locality import rank_places
from reportgen.analysis.topics.mpi.traffic import (
    CELL_KEYS,
    SPREAD_KEYS,
    Traffic,
    sum_by_keys,
    traffic,
)
from reportgen.analysis.topics.mpi.transfers import KINDS
from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.sections.topics.mpi.charts import kind_label

# Packed, a row takes at most about 13 bytes.
MAX_ROWS = 110_000
_MAX_NODE_ROWS = MAX_ROWS // 4
_MAX_COMMUNICATORS = 1000
_LATENCY_DIGITS = 4


def _encode_rank_ranges(ranks: Array) -> list[int]:
    """First rank, step and length of each run of evenly spaced ranks."""
    steps = np.diff(ranks)
    # For each step, where the steps that equal it end.
    changes = np.append(np.flatnonzero(np.diff(steps)) + 1, len(steps))
    runs, first = [], 0
    while first < len(steps):
        last = int(changes[np.searchsorted(changes, first, "right")])
        runs += [int(ranks[first]), int(steps[first]), last - first + 1]
        first = last + 1
    return runs + [int(ranks[-1]), 1, 1] * (first < len(ranks))


def _compact_numbers(values: "pd.Series[float]") -> list[float]:
    """Whole numbers are written without a fraction."""
    return [int(v) if v.is_integer() else v for v in values.fillna(0).astype(float).tolist()]


def _sum_by_place(rows: pd.DataFrame, place: Array, keys: list[str]) -> pd.DataFrame:
    ends = {end: place[rows[end]] for end in ("sender", "receiver") if end in keys}
    rows = rows.assign(**ends)
    return sum_by_keys(rows[(rows[list(ends)] != NONE).all(axis=1)], keys)


def _traffic_level(flows: Traffic, listed: Array, place: Array, room: int) -> dict[str, Any]:
    """Traffic between places, which are joined in blocks until the rows fit."""
    cells, spreads = (
        _sum_by_place(
            rows.assign(communicator=follow(rows["communicator"].to_numpy(), listed)), place, k
        )
        for rows, k in ((flows.cells, CELL_KEYS), (flows.spreads, SPREAD_KEYS))
    )
    size, block = int(place.max()) + 1, 1
    halved = np.arange(size) // 2
    while len(cells) + len(spreads) > room and block < size:
        cells, spreads = (
            _sum_by_place(cells, halved, CELL_KEYS),
            _sum_by_place(spreads, halved, SPREAD_KEYS),
        )
        block *= 2
    mean = (cells["latency_s"] / cells["matched"] * NS_PER_S).fillna(0)
    unit = 10 ** (np.ceil(np.log10(mean.abs().clip(lower=1))) - _LATENCY_DIGITS).clip(lower=0)
    cells = cells.drop(columns="latency_s").assign(latency=(mean / unit).round() * unit)
    return {
        "size": size,
        "block": block,
        "cells": {name: _compact_numbers(values) for name, values in cells.items()},
        "spreads": {name: _compact_numbers(values) for name, values in spreads.items()},
    }


def _busiest_communicators(
    analysis: RunAnalysis, flows: Traffic
) -> tuple[list[dict[str, Any]], Array, int]:
    """The busiest communicators, each one's place among them or NONE, and how many are left out."""
    by_kind = flows.totals().reset_index().sort_values("bytes", ascending=False, kind="stable")
    totals = by_kind.groupby("communicator").agg({"bytes": "sum", "count": "sum", "kind": list})
    totals = totals.drop(NONE, errors="ignore")
    totals = totals.sort_values(["bytes", "count"], ascending=False, kind="stable")
    kept, names = totals.head(_MAX_COMMUNICATORS), communicators(analysis)["name"]
    listed = np.full(len(names), NONE)
    listed[kept.index] = np.arange(len(kept))
    entries = [
        {"name": names[n], "group": int(flows.group_of[n]), "bytes": round(size), "kinds": kinds}
        for n, size, kinds in zip(kept.index, kept["bytes"], kept["kind"], strict=True)
    ]
    return entries, listed, len(totals) - len(kept)


def traffic_data(analysis: RunAnalysis) -> dict[str, Any]:
    flows = traffic(analysis)
    entries, listed, left_out = _busiest_communicators(analysis, flows)
    node_of, hosts = pd.factorize(rank_places(analysis)["host"])
    nodes = _traffic_level(flows, listed, node_of, _MAX_NODE_ROWS) if len(hosts) > 1 else None
    taken = len(nodes["cells"]["count"]) + len(nodes["spreads"]["count"]) if nodes else 0
    used = {entry["group"] for entry in entries} | set(flows.spreads["group"].tolist())
    sized = flows.totals()["bytes"].dropna().index.get_level_values("kind")
    timed = flows.cells["kind"][flows.cells["matched"] > 0].unique()
    return {
        "kinds": [
            {
                "id": kind,
                "key": KINDS[kind],
                "label": kind_label(KINDS[kind]),
                "hasBytes": kind in sized,
                "hasLatency": bool(kind in timed),
            }
            for kind in flows.kinds
        ],
        "rank": _traffic_level(flows, listed, np.arange(flows.size), MAX_ROWS - taken),
        "node": nodes,
        "hosts": hosts.tolist(),
        "nodeOfRank": node_of.tolist(),
        "groups": [
            _encode_rank_ranges(ranks) if n in used else [] for n, ranks in enumerate(flows.groups)
        ],
        "communicators": entries,
        "communicatorsLeftOut": left_out,
    }
