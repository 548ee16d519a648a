"""The time of each step on each rank, and what it went into."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.core.timeline_links import timeline_origin_ns
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, shard_of
from reportgen.analysis.topics.gpu.collectives import collective_calls
from reportgen.analysis.topics.gpu.data_loading import data_loading
from reportgen.analysis.topics.gpu.kernels.device_work import device_work
from reportgen.analysis.topics.gpu.numbered_names import number_in
from reportgen.analysis.topics.gpu.occupancy import (
    PARTS,
    Occupancy,
    occupancies,
    unrecorded_columns,
)
from reportgen.analysis.topics.gpu.step_detection import HostRanges, find_steps, launch_times
from reportgen.model.columns import Array, group_slices
from reportgen.model.intervals import IntervalSet, union
from reportgen.model.schema import NONE, NS_PER_S

# An outlier is this many times the median, and this many deviations above it.
OUTLIER_FACTOR, _DEVIATIONS = 1.25, 3
_MAD_TO_DEVIATION = 1.4826
MIN_FOR_OUTLIERS = 4
# PyTorch opens one more step as the profiler stops.
_MAX_STUB_SHARE = 0.05
HOST_PARTS = ("host_collectives_s", "data_loading_s")
_TIMES = ["time_s", "host_s", *PARTS, *HOST_PARTS]


@dataclass(frozen=True)
class OutlierExcess:
    """How much longer the outliers take together than median steps, and why."""

    time_s: float
    # The column that explains most of it, or else the process that the others mostly wait for.
    part: str | None = None
    late_process: str | None = None


def _step_bounds(
    shard: RunShard, ranges: HostRanges, devices: list[Occupancy]
) -> tuple[Array, Array]:
    """A step lasts until the work that it launched is done, and the next begins no sooner."""
    start, end = ranges.start, ranges.end.copy()
    for device in devices:
        work, launched = device_work(shard), launch_times(shard)
        step = ranges.around(launched[device.rows])
        is_inside = step != NONE
        np.maximum.at(end, step[is_inside], work.end[device.rows[is_inside]])
    end = np.maximum.accumulate(end)
    return np.maximum(start, np.append(start[0], end[:-1])), end


def _without_stubs(ranges: HostRanges) -> HostRanges:
    duration = ranges.end - ranges.start
    is_stub = duration < _MAX_STUB_SHARE * np.median(
        duration[1:-1] if len(duration) > 2 else duration
    )
    is_stub[1:-1] = False
    return ranges.take(~is_stub)


def _step_numbers(analysis: RunAnalysis, functions: Array) -> Array:
    """Return the numbers in the steps' names, or else count from 1."""
    if len(np.unique(functions)) == len(functions):
        stated = [number_in(analysis.name_of(function)) for function in functions]
        if None not in stated and len(set(stated)) == len(stated):
            return np.array(stated)
    return np.arange(1, len(functions) + 1)


def _host_collectives(analysis: RunAnalysis) -> dict[int, IntervalSet]:
    calls = collective_calls(analysis)
    return {
        member: IntervalSet(*union(calls.start[own], calls.end[own]))
        for member, own in group_slices(calls.member)
        if member == calls.process[own.start]
    }


def _outliers(table: pd.DataFrame) -> "pd.Series[bool]":
    """A step is as slow as its slowest rank."""
    times = table.groupby("step")["time_s"].max()
    median = times.median()
    spread = _DEVIATIONS * _MAD_TO_DEVIATION * (times - median).abs().median()
    limit = max(OUTLIER_FACTOR * median, median + spread)
    return table["step"].map(times > limit) & (len(times) >= MIN_FOR_OUTLIERS)


@cached_per_run
def steps_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each step and process. Device times are means over the process's devices."""
    if (found := find_steps(analysis)) is None:
        return pd.DataFrame()
    name, steps = found
    process_of, devices = analysis.tracks["process"].to_numpy(), dict[int, list[int]]()
    for track in analysis.devices:
        devices.setdefault(process_of[track], []).append(track)
    loading = data_loading(analysis)
    collectives, pieces = _host_collectives(analysis), []
    for process, found_ranges in steps.items():
        ranges, tracks = _without_stubs(found_ranges), devices.get(process, [])
        shard = shard_of(analysis, tracks[0] if tracks else process)
        own = [occupancies(shard)[track] for track in tracks]
        start, end = _step_bounds(shard, ranges, own)
        unknown = np.full((len(PARTS), len(start)), np.nan)
        parts = np.mean([device.parts(start, end) for device in own], axis=0) if own else unknown
        covers = (loading[process].cover if process in loading else None, collectives.get(process))
        host = [cover.within(start, end) if cover else unknown[0] for cover in covers]
        times = [start - timeline_origin_ns(analysis), end - start]
        times += [ranges.end - ranges.start, *parts, *host]
        numbers = _step_numbers(analysis, ranges.function)
        pieces.append((np.full(len(start), process), numbers, np.array(times)))
    owners, numbers, values = (np.concatenate(part, axis=-1) for part in zip(*pieces, strict=True))
    keys = ["start_s", "time_s", "host_s", *PARTS, "data_loading_s", "host_collectives_s"]
    values = np.where(
        np.isin(keys, unrecorded_columns(analysis))[:, None], np.nan, values / NS_PER_S
    )
    rank, label = (analysis.tracks[key].array[owners] for key in ("rank", "label"))
    columns = {"name": name, "step": numbers, "rank": rank, "process": label}
    table = pd.DataFrame(columns | dict(zip(keys, values, strict=True)))
    return table.assign(outlier=_outliers(table)).sort_values(["step", "rank"], kind="stable")


@cached_per_run
def job_steps(analysis: RunAnalysis) -> pd.DataFrame:
    """By step: means over the processes, the slowest one's time, and who holds the others up."""
    table = steps_table(analysis)
    waiting = table[["exposed_communication_s", "host_collectives_s"]].max(axis=1).fillna(0)
    groups = table.assign(own_s=table["time_s"] - waiting).groupby("step")
    means = groups[_TIMES].mean()
    slowest, busiest = (
        table.loc[groups[key].idxmax()].set_index("step") for key in ("time_s", "own_s")
    )
    return means.assign(
        start_s=slowest["start_s"],
        max_s=slowest["time_s"],
        outlier=slowest["outlier"],
        busiest=busiest["process"],
        rank=busiest["rank"],
        own_s=groups["own_s"].max(),
    )


def median_step_s(analysis: RunAnalysis) -> float:
    """Return the median over the steps of the slowest rank's time."""
    table = steps_table(analysis)
    return float(table["time_s"].groupby(table["step"].to_numpy()).max().median())


def mean_steps_by_process(analysis: RunAnalysis) -> pd.DataFrame:
    """Return the mean step of each process, with its `rank` and `name`."""
    groups = steps_table(analysis).groupby("process", sort=False)
    means = groups[_TIMES].mean()
    return means.assign(rank=groups["rank"].first(), name=means.index)


def other_host_time(steps: pd.DataFrame) -> "pd.Series[float]":
    """Return each step's time outside HOST_PARTS."""
    return (steps["time_s"] - steps[list(HOST_PARTS)].sum(axis=1)).clip(lower=0)


def part_shares(analysis: RunAnalysis) -> "pd.Series[float] | None":
    """Return the shares of PARTS and HOST_PARTS in the steps' time. None if they take none."""
    steps = job_steps(analysis)
    whole = steps["time_s"].sum()
    return steps[[*PARTS, *HOST_PARTS]].sum() / whole if whole else None


def outlier_excess(analysis: RunAnalysis) -> OutlierExcess | None:
    """None without outliers."""
    steps = job_steps(analysis)
    if not len(outliers := steps[steps["outlier"]]):
        return None
    extra_s = (outliers["max_s"] - median_step_s(analysis)).sum()
    columns = [*PARTS, *HOST_PARTS, "own_s"]
    excess = (outliers[columns] - steps[columns].median()).sum()
    own_s, part = excess.pop("own_s"), str(excess.idxmax())
    is_waiting = part in ("exposed_communication_s", "host_collectives_s")
    if is_waiting and own_s >= extra_s / 2 and outliers["busiest"].nunique() == 1:
        return OutlierExcess(extra_s, late_process=outliers["busiest"].iloc[0])
    return OutlierExcess(extra_s, part if excess[part] >= extra_s / 2 else None)
