"""The sparse columns from which the viewer draws the heatmap, within a size."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.communicators import communicators
from reportgen.analysis.topics.mpi.traffic import (
    Traffic,
    traffic,
)
from reportgen.analysis.topics.mpi.traffic_sums import (
    communicator_totals,
    kinds_with_bytes,
    kinds_with_latency,
    nodes_of_ranks,
    sum_in_blocks,
)
from reportgen.analysis.topics.mpi.transfers import KINDS
from reportgen.model.columns import Array
from reportgen.model.schema import NONE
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
    return [*runs, int(ranks[-1]), 1, 1] if first < len(ranks) else runs


def _compact_numbers(values: "pd.Series[float]") -> list[float]:
    """Whole numbers are written without a fraction."""
    return [int(v) if v.is_integer() else v for v in values.fillna(0).astype(float).tolist()]


def _traffic_level(flows: Traffic, listed: Array, place: Array, max_rows: int) -> dict[str, Any]:
    level = sum_in_blocks(flows, listed, place, max_rows)
    mean = level.cells["latency"].fillna(0)
    unit = 10 ** (np.ceil(np.log10(mean.abs().clip(lower=1))) - _LATENCY_DIGITS).clip(lower=0)
    cells = level.cells.assign(latency=(mean / unit).round() * unit)
    return {
        "size": level.size,
        "block": level.block,
        "cells": {name: _compact_numbers(values) for name, values in cells.items()},
        "spreads": {name: _compact_numbers(values) for name, values in level.spreads.items()},
    }


def _busiest_communicators(
    analysis: RunAnalysis, flows: Traffic
) -> tuple[list[dict[str, Any]], Array, int]:
    """The busiest communicators, each one's place among them or NONE, and how many are left out."""
    totals = communicator_totals(flows)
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
    node_of, hosts = nodes_of_ranks(analysis)
    nodes = _traffic_level(flows, listed, node_of, _MAX_NODE_ROWS) if len(hosts) > 1 else None
    taken = len(nodes["cells"]["count"]) + len(nodes["spreads"]["count"]) if nodes else 0
    used = {entry["group"] for entry in entries} | set(flows.spreads["group"].tolist())
    sized, timed = kinds_with_bytes(flows), kinds_with_latency(flows)
    return {
        "kinds": [
            {
                "id": kind,
                "key": KINDS[kind],
                "label": kind_label(KINDS[kind]),
                "hasBytes": kind in sized,
                "hasLatency": kind in timed,
            }
            for kind in flows.kinds
        ],
        "rank": _traffic_level(flows, listed, np.arange(flows.size), MAX_ROWS - taken),
        "node": nodes,
        "hosts": hosts,
        "nodeOfRank": node_of.tolist(),
        "groups": [
            _encode_rank_ranges(ranks) if n in used else [] for n, ranks in enumerate(flows.groups)
        ],
        "communicators": entries,
        "communicatorsLeftOut": left_out,
    }
