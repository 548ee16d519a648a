"""Collectives by operation and size, and who waits in them for whom."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import shard_of
from reportgen.analysis.topics.gpu.occupancy import occupancies
from reportgen.model.ccl.calls import CollectiveCalls, find_collective_calls
from reportgen.model.ccl.kinds import CollectiveSignature
from reportgen.model.ccl.matching import match_collective_calls
from reportgen.model.columns import Array, group_slices
from reportgen.model.intervals import union
from reportgen.model.schema import NS_PER_S

_KEYS = ["operation", "datatype", "message_bytes", "group_size"]
# How often the buffer, less a member's own part, crosses each link.
_PASSES = {"allreduce": 2, "allgather": 1, "reduce-scatter": 1, "alltoall": 1}
_PASSES |= {"gather": 1, "scatter": 1}
_WHOLE_BUFFER = ("broadcast", "reduce", "send", "recv", "sendrecv")


@dataclass(frozen=True)
class Arrivals:
    """For each call, in nanoseconds. All are 0 for a call whose partners were not found."""

    is_matched: Array
    # Until the last member began.
    wait: Array
    is_last: Array
    # Of the last member: how long after the median of the others it began.
    late: Array


@cached_per_run
def collective_calls(analysis: RunAnalysis) -> CollectiveCalls:
    return find_collective_calls(analysis.run)


@cached_per_run
def arrivals_of(analysis: RunAnalysis) -> Arrivals:
    calls = collective_calls(analysis)
    is_matched, is_last = np.zeros((2, len(calls)), bool)
    wait, late = np.zeros((2, len(calls)), np.int64)
    for matched in match_collective_calls(calls, trusts_clocks=True):
        start = calls.start[matched]
        ordered = np.sort(start, axis=0)
        last = matched[start.argmax(axis=0), np.arange(matched.shape[1])]
        is_matched[matched], is_last[last] = True, True
        wait[matched] = np.minimum(ordered[-1], calls.end[matched]) - start
        late[last] = np.median(ordered[-1] - ordered[:-1], axis=0)
    return Arrivals(is_matched, wait, is_last, late)


def _bus_factor(kind: CollectiveSignature) -> float:
    """Return the factor from algorithm to bus bandwidth, as NCCL's own tests define it."""
    if kind.operation in _WHOLE_BUFFER:
        return 1
    if kind.operation not in _PASSES or (kind.group_size or 0) < 2:
        return np.nan
    return _PASSES[kind.operation] * (1 - 1 / (kind.group_size or 1))


@cached_per_run
def _sums_by_kind(analysis: RunAnalysis) -> pd.DataFrame:
    calls, arrivals = collective_calls(analysis), arrivals_of(analysis)
    duration, count = (calls.end - calls.start) / NS_PER_S, len(calls.kinds)
    shortest, longest = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(shortest, calls.kind, duration)
    np.maximum.at(longest, calls.kind, duration)
    table = pd.DataFrame([kind[: len(_KEYS)] for kind in calls.kinds], columns=_KEYS, dtype=object)
    table = table.astype({"message_bytes": "Int64", "group_size": "Int64"})
    table["calls"] = np.bincount(calls.kind, minlength=count)
    table["time_s"] = np.bincount(calls.kind, duration, count)
    table["min_s"], table["max_s"] = shortest, longest
    is_matched = np.bincount(calls.kind, arrivals.is_matched, count) > 0
    waits = np.bincount(calls.kind, arrivals.wait, count) / NS_PER_S
    table["wait_s"] = np.where(is_matched, waits, np.nan)
    table["bytes"] = table["message_bytes"].astype(float) * table["calls"]
    table["bus_bytes"] = table["bytes"] * [_bus_factor(kind) for kind in calls.kinds]
    return table


def _group_collectives(analysis: RunAnalysis, keys: list[str]) -> pd.DataFrame:
    """Sum collectives by these keys. Rates count only the calls whose size is known."""
    if not len(collective_calls(analysis)):
        return pd.DataFrame()
    kinds = _sums_by_kind(analysis)
    timed = kinds["time_s"].where(kinds["time_s"] > 0)
    fastest = kinds["bus_bytes"] / kinds["calls"] / kinds["min_s"].where(kinds["min_s"] > 0)
    groups = kinds.assign(
        sized_s=timed.where(kinds["bytes"] > 0),
        bus_s=timed.where(kinds["bus_bytes"] > 0),
        fastest=fastest.where(fastest > 0),
    ).groupby(keys, dropna=False, sort=False)
    sums = groups[["calls", "time_s", "wait_s", "bytes", "bus_bytes", "sized_s", "bus_s"]].sum(
        min_count=1
    )
    table = sums[["calls", "time_s", "wait_s", "bytes"]].assign(
        mean_s=sums["time_s"] / sums["calls"],
        min_s=groups["min_s"].min(),
        max_s=groups["max_s"].max(),
        bytes_per_s=sums["bytes"] / sums["sized_s"],
        bus_bytes_per_s=sums["bus_bytes"] / sums["bus_s"],
        max_bus_bytes_per_s=groups["fastest"].max(),
    )
    return table.reset_index().sort_values("time_s", ascending=False, kind="stable")


def operations_table(analysis: RunAnalysis) -> pd.DataFrame:
    return _group_collectives(analysis, _KEYS[:1])


def sizes_table(analysis: RunAnalysis) -> pd.DataFrame:
    return _group_collectives(analysis, _KEYS)


def _exposed_time_s(analysis: RunAnalysis, member: int, start: Array, end: Array) -> float:
    """The seconds of these intervals in which the member computed nothing."""
    start, end = union(start, end)
    device = (
        occupancies(shard_of(analysis, member)).get(member) if member in analysis.devices else None
    )
    hidden = device.compute.within(start, end).sum() if device else 0
    return float((end - start).sum() - hidden) / NS_PER_S


@cached_per_run
def members_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each device or process with matched collectives. Its index is the track."""
    calls, arrivals = collective_calls(analysis), arrivals_of(analysis)
    if not arrivals.is_matched.any():
        return pd.DataFrame()
    rows = {}
    for member, own in group_slices(calls.member):
        if arrivals.is_matched[own].any():
            start, wait = calls.start[own], arrivals.wait[own]
            duration = calls.end[own] - start
            rows[member] = {
                "calls": len(start),
                "time_s": duration.sum() / NS_PER_S,
                "matched_s": duration[arrivals.is_matched[own]].sum() / NS_PER_S,
                "matched_calls": arrivals.is_matched[own].sum(),
                "last_calls": arrivals.is_last[own].sum(),
                "late_s": arrivals.late[own].sum() / NS_PER_S,
                "wait_s": wait.sum() / NS_PER_S,
                "exposed_wait_s": _exposed_time_s(analysis, member, start, start + wait),
            }
    tracks = analysis.tracks.loc[list(rows)]
    table = pd.DataFrame({"rank": tracks["rank"], "name": tracks["place"]})
    table = table.join(pd.DataFrame(list(rows.values()), table.index))
    return table.sort_values("rank", kind="stable")


def with_time_parts(members: pd.DataFrame) -> pd.DataFrame:
    """Add `last_share` to `members_table`, and what makes up its time beside `wait_s`."""
    return members.assign(
        own_s=members["matched_s"] - members["wait_s"],
        unmatched_s=members["time_s"] - members["matched_s"],
        last_share=members["last_calls"] / members["matched_calls"],
    )


def waiting_share(members: pd.DataFrame) -> float:
    """Return the share of the time in collectives that is spent waiting for the last member."""
    return float(members["wait_s"].sum() / (members["time_s"].sum() or 1))
