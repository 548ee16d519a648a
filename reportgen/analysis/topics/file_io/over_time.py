"""The bytes that each rank read and wrote over time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.file_io.accesses import OTHER_LAYER, operations
from reportgen.analysis.topics.file_io.tables import layer_order
from reportgen.model.columns import Array
from reportgen.model.intervals import time_per_bin
from reportgen.model.schema import NS_PER_S, TrackKind
from reportgen.model.schema.file_io import DIRECTIONS, STDIO

_MAX_ROWS, _COLUMNS = 64, 100
# A column that holds less than this part of the shortest interval holds only rounding errors.
_MIN_OVERLAP = 1e-3


@dataclass(frozen=True)
class Traffic:
    edges_s: Array
    # A row is a process, or several neighbouring ranks.
    labels: list[str]
    processes_per_row: int
    # By layer and direction: the bytes for each row and interval.
    amounts: dict[str, dict[str, Array]]


def _intervals(analysis: RunAnalysis) -> pd.DataFrame:
    """A layer's bytes by interval cover all files. A trace may not, and only fills in for them."""
    binned = analysis.run["file_traffic"].to_pandas()
    binned = binned.rename(columns={"track": "process", "start": "time"})
    traced = operations(analysis)
    traced = traced.assign(layer=traced["layer"].replace("ISO C", STDIO).fillna(OTHER_LAYER))
    traced = traced[~traced["layer"].isin(binned["layer"].unique())]
    rows: pd.DataFrame = pd.concat([binned, traced[binned.columns]], ignore_index=True)
    return rows[rows["mode"].isin(DIRECTIONS) & (rows["bytes"] > 0)]


def _group_label(processes: pd.DataFrame) -> str:
    first, last = processes["rank"].iloc[[0, -1]]
    if pd.isna(first) or pd.isna(last):
        return str(processes["label"].iat[0]) + (" …" if len(processes) > 1 else "")
    return str(first) if first == last else f"{first}–{last}"


def traffic_over_time(analysis: RunAnalysis) -> Traffic | None:
    """Bytes are spread evenly over their operation or interval."""
    run, rows = analysis.run, _intervals(analysis)
    if rows.empty or not (run.extent and run.elapsed_s):
        return None
    tracks = analysis.tracks[run.tracks_of(TrackKind.PROCESS)].sort_values("rank", kind="stable")
    tracks = tracks[tracks["rank"].notna() | tracks.index.isin(rows["process"].unique())]
    if tracks.empty:
        return None
    per_row = -(-len(tracks) // _MAX_ROWS)
    row_of = pd.Series(np.arange(len(tracks)) // per_row, tracks.index)
    labels = [_group_label(group) for _, group in tracks.groupby(row_of)]
    # Columns finer than the recording's intervals would pretend to know more.
    coarsest = run["file_traffic"]["duration"].to_numpy().max(initial=1)
    length = run.extent[1] - run.extent[0]
    edges = np.linspace(0, length, int(np.clip(round(length / coarsest), 1, _COLUMNS)) + 1)
    # An instant gets a length that rounding does not swallow.
    shortest = length * 1e-6
    start = (rows["time"].to_numpy(float) - run.extent[0]).clip(0, length - shortest)
    duration = rows["duration"].fillna(0).to_numpy(float).clip(shortest)
    weight = rows["bytes"].to_numpy(float) / duration
    amounts: dict[str, dict[str, Array]] = {}
    groups = rows.groupby([rows["layer"], rows["mode"], rows["process"].map(row_of).to_numpy()])
    positions: Any = groups.indices
    for (layer, mode, row), own in positions.items():
        matrix = amounts.setdefault(layer, {}).setdefault(
            mode, np.zeros((len(labels), len(edges) - 1))
        )
        ends = start[own] + duration[own]
        spread = time_per_bin(start[own], ends, edges, weight[own])
        is_active = time_per_bin(start[own], ends, edges) > shortest * _MIN_OVERLAP
        matrix[int(row)] = spread * is_active
    ordered = {layer: amounts[layer] for layer in sorted(amounts, key=layer_order)}
    return Traffic((edges + run.extent[0]) / NS_PER_S, labels, per_row, ordered)
