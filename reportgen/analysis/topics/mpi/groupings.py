"""MPI time, calls, bytes and peers, grouped in each way that the input allows."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.call_paths import (
    CLASS_TIMES,
    call_functions,
    call_paths,
    knows_classes,
    time_by_part,
)
from reportgen.analysis.topics.mpi.communicators import communicators
from reportgen.analysis.topics.mpi.rank_ranges import rank_ranges
from reportgen.analysis.topics.mpi.rank_times import rank_times
from reportgen.analysis.topics.mpi.transfers import (
    has_events,
    size_class,
    transfer_calls,
    transfers,
)
from reportgen.model.columns import Array, distinct_with_inverse, follow, joint_key
from reportgen.model.schema import NONE
from reportgen.units import format_value

_SHARES = {"mpi_time_s": "share", "blocking_s": "wait_share"} | {
    part: part.removesuffix("_s") + "_share" for part in CLASS_TIMES
}
_BYTES = ["bytes_sent", "bytes_received"]
_TRANSFER_FUNCTIONS = {
    "bytes_sent": r"MPI_I?[bsr]?send(?:recv(?:_replace)?)?",
    "bytes_received": r"MPI_I?(?:m?recv|sendrecv(?:_replace)?)",
}
NO_CALLER = "(no caller recorded)"


def _with_measures(
    analysis: RunAnalysis, times: pd.DataFrame, whole: "float | pd.Series[float]", group: Array
) -> pd.DataFrame:
    """The columns that all groupings share. `group` holds each transfer's group, or NONE."""
    rows = pd.DataFrame({"calls": times["calls"], "time_s": times["mpi_time_s"]})
    rows["mean_s"] = rows["time_s"] / rows["calls"].where(rows["calls"] > 0)
    for part, name in _SHARES.items():
        rows[name] = (times[part] / whole).replace(np.inf, np.nan)
    moved = transfers(analysis)
    for name in _BYTES:
        sizes = moved[name].to_numpy(float, na_value=np.nan)
        stated = np.flatnonzero(~np.isnan(sizes))
        # Counted from NONE on.
        own = group.take(stated) - NONE
        present = np.flatnonzero(np.bincount(own))
        sums = pd.Series(np.bincount(own, sizes.take(stated))[present], present + NONE, float)
        rows[name] = sums.reindex(rows.index)
    peer = moved["peer"].to_numpy()
    for name, direction in (("sent_to", "sends"), ("received_from", "receives")):
        known = np.flatnonzero(moved[direction].to_numpy() & (peer >= 0) & (group != NONE))
        rows[name] = rank_ranges(group[known], peer[known]).reindex(rows.index)
    counts = ["calls", *_BYTES]
    rows[counts] = rows[counts].round().astype("Int64")
    return rows


def _without_partial_bytes(
    analysis: RunAnalysis, rows: pd.DataFrame, paths: pd.DataFrame, group: Array
) -> pd.DataFrame:
    """Null bytes for the groups that call a function of which a trace holds no message at all.

    Where only some calls have none, those went to MPI_PROC_NULL. `group` holds each path's group.
    """
    if not has_events(analysis):
        return rows
    names, moved = call_functions(analysis)["name"], transfers(analysis)
    for column, movers in _TRANSFER_FUNCTIONS.items():
        recorded = names.reindex(moved["function"][moved[column].notna()].unique())
        silent = names.index[names.str.fullmatch(movers, case=False) & ~names.isin(recorded)]
        rows[column] = rows[column].mask(rows.index.isin(group[paths["function"].isin(silent)]))
    return rows


def _run_time(analysis: RunAnalysis) -> float:
    return float(rank_times(analysis)["time_s"].sum()) or np.nan


def _sort_by_time(labels: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    rows = labels.join(rows, how="right")
    return rows.sort_values("time_s", ascending=False, kind="stable")


def _by_path(analysis: RunAnalysis, key: str, group_of: Array, missing: int) -> pd.DataFrame:
    """Grouped by the function or the caller of a path, given each function's group."""
    paths, moved = call_paths(analysis), transfers(analysis)
    is_mpi = call_functions(analysis)["mpi_time_s"]
    paths = paths[is_mpi.loc[paths["function"]].to_numpy()]
    times = time_by_part(analysis, paths).assign(calls=paths["calls"])
    path_group = follow(paths[key].to_numpy(), group_of, missing)
    times = times.groupby(path_group).sum(min_count=1)
    # A profile lists call paths that some rank, or none at all, has taken.
    times = times[(times["calls"] != 0) | (times["mpi_time_s"] > 0)]
    group = follow(moved[key].to_numpy(), group_of, missing)
    group[moved["function"] == NONE] = NONE
    rows = _with_measures(analysis, times, _run_time(analysis), group)
    return _without_partial_bytes(analysis, rows, paths, path_group)


def by_function(analysis: RunAnalysis) -> pd.DataFrame:
    if not knows_classes(analysis):
        return pd.DataFrame()
    functions = call_functions(analysis)
    group_of, names = pd.factorize(functions["name"].reindex(analysis.functions.index))
    operation = functions.drop_duplicates("name").set_index("name")["op"].loc[names]
    labels = pd.DataFrame({"name": names, "operation": operation.to_numpy()})
    return _sort_by_time(labels, _by_path(analysis, "function", group_of, NONE))


def costliest_call(analysis: RunAnalysis, rows: pd.DataFrame) -> "pd.Series[Any] | None":
    """Return the costliest row of `by_function`, apart from MPI's start and end."""
    if rows.empty:
        return None
    described = call_functions(analysis)
    rows = rows[
        ~rows["name"].isin(described["name"][described["startup_s"]]) & (rows["time_s"] > 0)
    ]
    return rows.iloc[0] if len(rows) else None


def by_caller(analysis: RunAnalysis) -> pd.DataFrame:
    if not knows_classes(analysis):
        return pd.DataFrame()
    group_of, names = pd.factorize(analysis.functions["name"])
    rows = _by_path(analysis, "caller", group_of, len(names))
    if (rows.index == len(names)).all():
        return pd.DataFrame()
    return _sort_by_time(pd.DataFrame({"name": [*names, NO_CALLER]}), rows)


def by_rank(analysis: RunAnalysis) -> pd.DataFrame:
    times = rank_times(analysis)
    group = transfers(analysis)["process"].to_numpy()
    rows = _with_measures(analysis, times, times["time_s"], group)
    # A rank that sent nothing sent 0 bytes, if the others' bytes were recorded.
    is_recorded = times["time_s"].notna() | times.index.isin(group)
    for name in _BYTES:
        if rows[name].notna().any():
            rows.loc[rows[name].isna() & is_recorded, name] = 0
    paths = call_paths(analysis)
    rows = _without_partial_bytes(analysis, rows, paths, paths["process"].to_numpy())
    label = analysis.tracks["label"].reindex(times.index)
    pooled = times["rank"].isna() & (analysis.run.is_pooled | label.isna())
    labels = {"rank": times["rank"], "name": label.mask(pooled, "all ranks")}
    labels["rank_time_s"] = times["time_s"]
    return pd.DataFrame(labels).join(rows.rename(columns={"time_s": "mpi_time_s"}))


def _by_transfer(analysis: RunAnalysis, group: Array) -> pd.DataFrame:
    """Grouped by something that only messages and collectives have."""
    calls = transfer_calls(analysis)
    own = group[calls["transfer"]]
    known = np.flatnonzero(own != NONE)
    own, radix = own[known].astype(np.int64), len(analysis.functions)
    span, function, time = (calls[key].to_numpy()[known] for key in ("span", "function", "time_s"))
    pairs, pair = distinct_with_inverse(own * radix + function)
    sums = pd.DataFrame({"group": pairs // radix, "function": pairs % radix})
    sums["time_s"] = np.bincount(pair, time)
    times = time_by_part(analysis, sums).groupby(sums["group"]).sum(min_count=1)
    # Only a call that serves several transfers can recur.
    several = np.flatnonzero(np.bincount(span)[span] > 1)
    again = own[several][pd.Index(joint_key(own[several], span[several])).duplicated()]
    counts = np.bincount(own)
    times["calls"] = pd.Series(counts - np.bincount(again, minlength=len(counts)))
    times = times.reindex(distinct_with_inverse(group[group != NONE])[0])
    return _with_measures(analysis, times, _run_time(analysis), group)


def by_communicator(analysis: RunAnalysis) -> pd.DataFrame:
    if not has_events(analysis):
        return pd.DataFrame()
    rows = _by_transfer(analysis, transfers(analysis)["communicator"].to_numpy())
    return _sort_by_time(communicators(analysis), rows)


def by_size(analysis: RunAnalysis, direction: str, size_column: str) -> pd.DataFrame:
    """Group by size, in classes of a factor of two that are named after their sizes."""
    if not has_events(analysis):
        return pd.DataFrame()
    moved = transfers(analysis)
    size = moved[size_column]
    known = (moved[direction] & size.notna()).to_numpy()
    group = np.where(known, size_class(size.fillna(0).to_numpy()), NONE)
    sizes = size[known].astype(np.int64).groupby(group[known])
    labels = pd.DataFrame({"min_bytes": sizes.min(), "max_bytes": sizes.max()})
    names = [
        " to ".join(dict.fromkeys(format_value(limit, "bytes") for limit in limits))
        for limits in labels.to_numpy().tolist()
    ]
    labels.insert(0, "name", names)
    return labels.join(_by_transfer(analysis, group))


def by_datatype(analysis: RunAnalysis, direction: str, collective_column: str) -> pd.DataFrame:
    run = analysis.run
    chunks = [*run["messages"]["datatype"].chunks, *run["collectives"][collective_column].chunks]
    datatypes = pa.chunked_array(chunks, pa.string())
    if datatypes.null_count == len(datatypes):
        return pd.DataFrame()
    encoded, moved = datatypes.combine_chunks().dictionary_encode(), transfers(analysis)
    # A collective of unknown size may still name its datatypes.
    concerned = moved[direction] | moved[["sends", "receives"]].sum(axis=1).eq(0)
    group = np.where(concerned, encoded.indices.fill_null(NONE).to_numpy(), NONE)
    labels = pd.DataFrame({"name": encoded.dictionary.to_pylist()})
    return _sort_by_time(labels, _by_transfer(analysis, group))
