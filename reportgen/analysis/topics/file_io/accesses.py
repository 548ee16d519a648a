"""Sums for files, traced operations and profiles as one table, which all else here reads."""

from functools import lru_cache
from re import fullmatch

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import column, follow
from reportgen.model.nesting import span_bounds
from reportgen.model.operations import MPI_OPS, Op
from reportgen.model.profile import TIME
from reportgen.model.schema import NONE, NS_PER_S, MeasureKind, TrackKind
from reportgen.model.schema.file_io import (
    DIRECTIONS,
    MPI_IO,
    POSIX,
    READ,
    SIZE_CLASS_LIMITS,
    STDIO,
    WRITE,
)

METADATA = "metadata"
# The columns with the number of requests in each class of sizes.
SIZE_CLASSES = [f"size_{number}" for number in range(len(SIZE_CLASS_LIMITS) + 1)]
_NUMBERS = [
    *("calls", "bytes", "time_s", "slowest_s", "slowest_bytes", "independent", "backward"),
    *("misaligned", "block_bytes", "opens", "stats", "seeks", *SIZE_CLASSES),
]
_TEXTS = ["file", "layer", "stated_layer", "function", "mode"]
_PROFILED_MODES = {MeasureKind.BYTES_READ.value: READ, MeasureKind.BYTES_WRITTEN.value: WRITE}
_LAYER_OF_CALL = {POSIX: r"_*p?(?:read|write)v?(?:64)?\b.*", STDIO: r"_*f(?:read|write)\b.*"}
# For what does not say through which interface it went.
OTHER_LAYER = "other"


@cached_per_run
def accesses(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each process, file, layer, function and mode, with NaN for what is not known.

    `process` is a track, or NONE in a sum over several `ranks`. `slowest` is the process that
    spent the longest on the file, if that is known, with its `slowest_s` and `slowest_bytes`.
    """
    parts: list[pd.DataFrame] = []
    # Where several sources cover a layer, the most complete one stands for it.
    for sources in ([_recorded], [_traced, _profiled], [_binned]):
        covered = {layer for part in parts for layer in part["layer"].unique()}
        found = [rows for source in sources if len(rows := source(analysis))]
        parts += [rows[~rows["layer"].isin(covered)] for rows in found]
    columns = ["process", "ranks", "slowest", *_TEXTS, *_NUMBERS]
    types = dict.fromkeys(_NUMBERS, float) | dict.fromkeys(_TEXTS, object)
    parts = [part.reindex(columns=columns).astype(types) for part in parts or [pd.DataFrame()]]
    rows = pd.concat(parts, ignore_index=True)
    is_own = rows["process"] != NONE
    rows["ranks"] = rows["ranks"].fillna(1).clip(lower=1).astype(np.int64)
    rows["slowest"] = rows["process"].where(is_own, rows["slowest"]).fillna(NONE).astype(np.int64)
    rows["slowest_bytes"] = rows["bytes"].where(is_own, rows["slowest_bytes"])
    mean_s = rows["time_s"] / rows["ranks"]
    rows["slowest_s"] = rows["slowest_s"].fillna(mean_s).clip(mean_s, rows["time_s"])
    # Files go by number in what groups them, where an unknown one is a file like any other.
    rows["file_id"] = pd.factorize(rows["file"], use_na_sentinel=False)[0]
    return _with_stacking(rows)


def _with_stacking(rows: pd.DataFrame) -> pd.DataFrame:
    """MPI-IO works through POSIX, so a file's rows of both layers describe the same I/O.

    The rows that are `outer` hold the program's time once, and the `inner` ones the requests that
    went to the file system.
    """
    is_mpi, is_posix = rows["layer"] == MPI_IO, rows["layer"] == POSIX

    def by_file(values: "pd.Series[float]") -> "pd.Series[float]":
        return values.groupby(rows["file_id"]).transform("sum")

    # POSIX has more where the program also uses it directly, or MPI-IO works in the background.
    mpi_leads = by_file(rows["time_s"] * is_mpi) >= by_file(rows["time_s"] * is_posix)
    mpi_leads &= by_file(is_mpi.astype(float)) > 0
    posix_moves = by_file(rows["bytes"] * is_posix) > 0
    return rows.assign(
        outer=~(is_posix & mpi_leads) & ~(is_mpi & ~mpi_leads),
        inner=~(is_mpi & posix_moves),
    )


def _recorded(analysis: RunAnalysis) -> pd.DataFrame:
    run = analysis.run
    if not len(run["file_records"]):
        return pd.DataFrame()
    records = run["file_records"].to_pandas().rename(columns={"track": "process"})
    common = records[["process", "ranks", "slowest", "file", "layer", "block_bytes"]]
    common = common.assign(stated_layer=records["layer"])
    sizes = run["request_sizes"].to_pandas()

    def part_of(suffix: str, name: str, modes: tuple[str, ...]) -> "pd.Series[float]":
        """The slowest rank and misalignment are stated for all modes together."""
        whole = records[[f"{mode}_{suffix}" for mode in modes]].astype(float).sum(axis=1)
        return pd.Series(records[name] / whole.where(whole > 0), dtype=float)

    slowest_part = part_of("s", "slowest_s", (*DIRECTIONS, METADATA))
    parts = []
    for mode in DIRECTIONS:
        names = ("calls", "bytes", "independent", "backward")
        rows = common.assign(mode=mode, **{name: records[f"{mode}_{name}"] for name in names})
        rows["time_s"] = records[f"{mode}_s"]
        rows["slowest_bytes"] = rows["bytes"] * part_of("bytes", "slowest_bytes", DIRECTIONS)
        rows["misaligned"] = rows["calls"] * part_of("calls", "misaligned", DIRECTIONS)
        own, counts = sizes[sizes["mode"] == mode], np.zeros((len(rows), len(SIZE_CLASSES)))
        counts[own["record"], own["size_class"].clip(0, len(SIZE_CLASS_LIMITS))] = own["calls"]
        counts[~counts.any(axis=1)] = np.nan
        rows[SIZE_CLASSES] = counts
        parts.append(rows)
    kinds = records[["opens", "stats", "seeks"]].astype(float)
    calls, time_s = kinds.sum(axis=1, min_count=1), records["metadata_s"]
    parts.append(common.join(kinds).assign(mode=METADATA, calls=calls, bytes=0, time_s=time_s))
    rows = pd.concat([part.assign(slowest_s=part["time_s"] * slowest_part) for part in parts])
    # A flush is time without a call.
    used: pd.DataFrame = rows[(rows["calls"] != 0) | (rows["time_s"] > 0) | (rows["bytes"] > 0)]
    return used


@lru_cache(1024)
def _layer_of_call(name: object, op: object) -> str:
    if op in MPI_OPS:
        return MPI_IO
    layers = (layer for layer, rule in _LAYER_OF_CALL.items() if fullmatch(rule, str(name)))
    return next(layers, OTHER_LAYER)


def _with_layers(analysis: RunAnalysis, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows whose `function` is a number get its name, and its layer if they state none."""
    name, op = (
        follow(rows["function"].to_numpy(), analysis.functions[key].to_numpy(object), None)
        for key in ("name", "op")
    )
    stated = rows["layer"].astype(object)
    layer = stated.replace("ISO C", STDIO).where(stated.notna(), [*map(_layer_of_call, name, op)])
    is_independent = np.where(layer == MPI_IO, op == Op.MPI_SINGLE_IO, np.nan)
    return rows.assign(function=name, layer=layer, stated_layer=stated).assign(
        independent=rows["calls"] * is_independent
    )


@cached_per_run
def operations(analysis: RunAnalysis) -> pd.DataFrame:
    """The traced operations, with their `process`, `function`, and the `end` of their call."""
    run = analysis.run
    rows: pd.DataFrame = run["file_operations"].to_pandas()
    span, track = rows["span"].to_numpy(), rows["track"].to_numpy()
    start = column(run["file_operations"], "time", 0)
    end = start + column(run["file_operations"], "duration", 0).clip(0)
    # A non-blocking operation holds the program up only while the call that starts it lasts.
    call_end = np.where(span == NONE, end, follow(span, span_bounds(run["spans"])[1]))
    is_call = follow(track, run.tracks_of(TrackKind.THREAD), False)
    return rows.assign(
        process=follow(track, analysis.tracks["process"].to_numpy()),
        function=np.where(is_call, follow(span, run.span_functions), NONE),
        time=start,
        end=np.clip(call_end, start, end),
    )


def _traced(analysis: RunAnalysis) -> pd.DataFrame:
    run = analysis.run
    # A trace beside the sums adds nothing to them, and may be very long.
    layers = {*run["file_operations"]["layer"].unique().to_pylist()}
    if layers <= {*run["file_records"]["layer"].unique().to_pylist()}:
        return pd.DataFrame()
    rows = operations(analysis)
    groups = rows.groupby(["process", "file", "layer", "function", "mode"], dropna=False)
    sums = groups[["bytes", "duration"]].sum(min_count=1).assign(calls=groups.size())
    is_sized = rows["bytes"].notna().to_numpy()
    size_class = np.searchsorted(SIZE_CLASS_LIMITS, rows["bytes"][is_sized])
    cell = groups.ngroup().to_numpy()[is_sized] * len(SIZE_CLASSES) + size_class
    counts = np.bincount(cell, minlength=len(sums) * len(SIZE_CLASSES)).reshape(len(sums), -1)
    sums[SIZE_CLASSES] = np.where(counts.any(axis=1, keepdims=True), counts, np.nan)
    return _with_layers(analysis, sums.assign(time_s=sums["duration"] / NS_PER_S).reset_index())


def _profiled(analysis: RunAnalysis) -> pd.DataFrame:
    run, tree = analysis.run, analysis.tree
    rows = run["measures"].to_pandas()
    rows = rows[rows["kind"].isin(_PROFILED_MODES) & (rows["value"] > 0)]
    if rows.empty:
        return pd.DataFrame()
    rows["node"], rows["mode"] = (
        tree.node_of_stack[rows["stack"]],
        rows["kind"].map(_PROFILED_MODES),
    )
    rows = rows.groupby(["track", "node", "mode"])[["value"]].sum().reset_index()
    costs = tree.values.get(TIME, rows[["track", "node"]][:0].assign(total=0.0, calls=0.0))
    rows = rows.merge(costs[["track", "node", "total", "calls"]], how="left")
    # The time and calls of a region that did some I/O are not those of the I/O.
    is_io = tree.is_of(Op.IO, Op.MPI_SINGLE_IO, Op.MPI_COLLECTIVE_IO)[rows["node"]]
    rows[["total", "calls"]] = rows[["total", "calls"]].where(pd.Series(is_io), axis=0)
    rows["function"] = tree.function[rows["node"]]
    process = analysis.tracks["process"].to_numpy()[rows["track"]]
    rows["process"] = NONE if run.is_pooled else process
    groups = rows.groupby(["process", "function", "mode"])
    sums = groups[["calls", "value", "total"]].sum(min_count=1).reset_index()
    sums = sums.rename(columns={"value": "bytes", "total": "time_s"})
    ranks = run.rank_count if run.is_pooled else 1
    return _with_layers(analysis, sums.assign(layer=None, ranks=ranks))


def _binned(analysis: RunAnalysis) -> pd.DataFrame:
    if not len(analysis.run["file_traffic"]) or len(analysis.run["file_records"]):
        return pd.DataFrame()
    rows = analysis.run["file_traffic"].to_pandas().rename(columns={"track": "process"})
    sums: pd.DataFrame = rows.groupby(["process", "layer", "mode"])[["bytes"]].sum().reset_index()
    return sums.assign(stated_layer=sums["layer"])
