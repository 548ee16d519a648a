"""File I/O by layer, file, rank and size of request."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.file_io.accesses import (
    METADATA,
    SIZE_CLASSES,
    accesses,
    operations,
)
from reportgen.analysis.topics.file_io.times import (
    io_time,
    process_count,
    process_labels,
    slowest_rank_s,
    time_by_process,
)
from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.model.schema.file_io import (
    DIRECTIONS,
    MPI_IO,
    POSIX,
    READ,
    SIZE_CLASS_LIMITS,
    STDIO,
    WRITE,
)

# Beyond this a count is damage, and fits no integer column.
_MAX_COUNT = 2.0**62


def layer_order(layer: object) -> tuple[int, str]:
    """A sort key that puts the layer that a program calls above the one that does its work."""
    return {MPI_IO: 0, POSIX: 1, STDIO: 2}.get(str(layer), 3), str(layer)


def _in_layer_order(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("layer", key=lambda layers: layers.map(layer_order), kind="stable")


def _with_integers(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    counts = table[list(names)].astype(float)
    return table.assign(**dict(counts.where(counts.abs() < _MAX_COUNT).round().astype("Int64")))


def _ratio(amount: "pd.Series[float]", base: "pd.Series[float]") -> "pd.Series[float]":
    return amount / base.where(base > 0)


def _sums(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A rate may use only the `timed_bytes`, whose time was recorded."""
    rows = rows.assign(timed_bytes=rows["bytes"].where(rows["time_s"].notna()))
    names = ["calls", "bytes", "time_s", "timed_bytes"]
    return rows.groupby(keys, dropna=False)[names].sum(min_count=1)


def count_processes(rows: pd.DataFrame, keys: list[str]) -> "pd.Series[int]":
    """How many processes each group of rows covers."""
    groups = rows.assign(own=rows["process"].where(rows["process"] != NONE)).groupby(
        keys, dropna=False
    )
    return groups["own"].nunique().clip(lower=groups["ranks"].max())


def files_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each file, layer, function and mode. Profiles know no files."""
    rows, keys = accesses(analysis), ["file", "layer", "function", "mode"]
    rows = rows.assign(layer=rows["stated_layer"])
    table = _sums(rows, keys)
    table["processes"] = np.nan if analysis.run.is_pooled else count_processes(rows, keys)
    table = table.reset_index().astype(dict.fromkeys(keys, "str"))
    is_moving = table["mode"] != METADATA
    table["bytes_per_s"] = _ratio(table.pop("timed_bytes"), table["time_s"]).where(is_moving)
    table = _with_integers(table, "calls", "bytes", "processes")
    return table.sort_values(["time_s", "bytes"], ascending=False, kind="stable")


def totals_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each layer and direction."""
    rows = accesses(analysis)
    table = _sums(rows[rows["mode"].isin(DIRECTIONS)], ["layer", "mode"])
    # Counters that stayed at 0 were recorded. A profile may just not measure one direction.
    counted = analysis.run["file_records"]["layer"].unique().to_pylist()
    both = pd.MultiIndex.from_product([counted, DIRECTIONS], names=table.index.names)
    table = table.reindex(table.index.union(both), fill_value=0).reset_index()
    table["mean_bytes"] = _ratio(table["bytes"], table["calls"])
    table["bytes_per_s"] = _ratio(table.pop("timed_bytes"), table["time_s"])
    return _in_layer_order(_with_integers(table, "calls", "bytes"))


def layers_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each layer, with the seconds of an average rank and of the slowest."""
    found, whole = [], io_time(analysis)
    for layer, rows in accesses(analysis).groupby("layer"):
        is_timed = rows["time_s"].notna().any()
        metadata = rows[rows["mode"] == METADATA]
        found.append(
            {
                "layer": layer,
                "files": rows["file"].nunique() or np.nan,
                "bytes": rows["bytes"].sum(min_count=1),
                "metadata_calls": metadata["calls"].sum(min_count=1),
                "metadata_mean_s": metadata["time_s"].sum(min_count=1) / process_count(analysis),
                "mean_s": rows["time_s"].sum(min_count=1) / process_count(analysis),
                "max_s": min(slowest_rank_s(rows), whole.slowest_s)
                if whole and is_timed
                else np.nan,
            }
        )
    if not found:
        return pd.DataFrame()
    table = pd.DataFrame(found)
    table["bytes_per_s"] = _ratio(table["bytes"], table["max_s"])
    return _in_layer_order(_with_integers(table, "files", "bytes", "metadata_calls"))


def _split_by_trace(analysis: RunAnalysis, rows: pd.DataFrame) -> pd.DataFrame:
    """A sum over all ranks gives way to each rank's part, where a trace has all of its calls."""
    keys, is_shared = ["file", "layer", "mode"], rows["process"] == NONE
    if not (is_shared.any() and len(analysis.run["file_operations"])):
        return rows
    groups = operations(analysis).groupby([*keys, "process"])
    traced = groups[["bytes"]].sum().assign(calls=groups.size())
    traced["time_s"] = groups["duration"].sum() / NS_PER_S
    stated = rows[is_shared].groupby(keys)["calls"].sum()
    whole = stated.index[stated == traced.groupby(keys)["calls"].sum().reindex(stated.index)]
    is_split = is_shared & rows.set_index(keys).index.isin(whole)
    parts = traced[traced.droplevel("process").index.isin(whole)].reset_index()
    return pd.concat([rows[~is_split], parts], ignore_index=True)


def ranks_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each process with I/O of its own, and one for the sums over all ranks."""
    rows = accesses(analysis)
    rows = rows[rows["outer"]]
    if process_count(analysis) < 2 or analysis.run.is_pooled or rows.empty:
        return pd.DataFrame()
    rows = _split_by_trace(analysis, rows)
    process, moves = rows["process"], rows["mode"].isin(DIRECTIONS)

    def total(name: str, chosen: "pd.Series[bool]") -> "pd.Series[float]":
        values = rows[name].where(chosen, 0).where(rows[name].notna())
        return values.groupby(process).sum(min_count=1)

    table = pd.DataFrame(
        {
            "read_bytes": total("bytes", rows["mode"] == READ),
            "written_bytes": total("bytes", rows["mode"] == WRITE),
            "calls": total("calls", moves),
            "read_s": total("time_s", rows["mode"] == READ),
            "write_s": total("time_s", ~rows["mode"].isin([READ, METADATA])),
            "metadata_s": total("time_s", rows["mode"] == METADATA),
        }
    )
    table["time_s"] = rows["time_s"].groupby(process).sum(min_count=1)
    if not len(analysis.run["file_records"]):
        table = table.assign(metadata_s=np.nan, time_s=time_by_process(analysis))
    moved = table["read_bytes"] + table["written_bytes"]
    table["bytes_per_s"] = _ratio(moved.where(moved > 0), table["time_s"])
    rank = follow(table.index.to_numpy(np.int64), analysis.tracks["rank"].to_numpy(float), np.nan)
    table.insert(0, "rank", rank)
    table.insert(0, "process", process_labels(analysis, table.index))
    table = _with_integers(table, "rank", "read_bytes", "written_bytes", "calls")
    return table.sort_values("time_s", ascending=False, kind="stable")


def sizes_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each layer, direction and class of sizes, where sizes were recorded."""
    rows = accesses(analysis)
    rows = rows[rows["mode"].isin(DIRECTIONS)].dropna(subset=SIZE_CLASSES)
    sums = rows.groupby(["layer", "mode"])[SIZE_CLASSES].sum()
    table = sums.index.repeat(len(SIZE_CLASSES)).to_frame(index=False)
    table["min_bytes"] = np.tile([0, *(limit + 1 for limit in SIZE_CLASS_LIMITS)], len(sums))
    table["max_bytes"] = np.tile([*SIZE_CLASS_LIMITS, np.nan], len(sums))
    table["calls"] = sums.to_numpy().ravel()
    return _in_layer_order(_with_integers(table, "max_bytes", "calls"))


def sizes_of_file(analysis: RunAnalysis, file: str) -> Array:
    """The number of requests in each class of sizes that reached the file system."""
    rows = accesses(analysis)
    return rows[rows["inner"] & (rows["file"] == file)][SIZE_CLASSES].sum().to_numpy()


def costliest_files(analysis: RunAnalysis, count: int) -> pd.DataFrame:
    """The seconds of an average rank, by file and mode. The last row may sum all others.

    Of many files, those whose names differ only in numbers are one row.
    """
    rows = accesses(analysis)
    rows = rows[rows["outer"] & (rows["time_s"] > 0) & rows["file"].notna()]
    if rows["file"].nunique() > count:
        pattern = rows["file"].str.replace(r"\d+(?=[^/]*$)", "#", regex=True)
        alike = rows["file"].groupby(pattern).transform("nunique")
        labels = pattern + alike.map(" ({:,} files)".format)
        rows = rows.assign(file=rows["file"].where(alike == 1, labels))
    times = rows.pivot_table("time_s", "file", "mode", "sum", fill_value=0)
    times = times.loc[times.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    times = times[[mode for mode in (READ, WRITE, METADATA) if mode in times]]
    if len(times) > count:
        times = pd.concat([times[: count - 1], times[count - 1 :].sum().to_frame("all others").T])
    return times / process_count(analysis)
