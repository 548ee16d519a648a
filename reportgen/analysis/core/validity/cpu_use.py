"""How many threads wanted a CPU on each node, how many CPUs they had, and how long they waited."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.core.run_identity import cpu_count_of, fact_values
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.openmp import sorted_team_sizes
from reportgen.model.columns import Array, column, order_by
from reportgen.model.labels import parse_size_label
from reportgen.model.operations import Op
from reportgen.model.profile import unit_divisor
from reportgen.model.schema import NONE, NS_PER_S, FactGroup, TrackKind

# A scheduler gives each of several ready threads a turn within so long.
_MIN_WINDOW_S, _PERIODS_PER_WINDOW, _MIN_WINDOWS = 0.1, 10, 2
# A thread with less of the busiest one's time only helps out.
_MIN_BUSY_SHARE = 0.1
# From this load on, CPUs have a queue.
_FULL_LOAD = 0.75
# Sampling shows one full CPU as this range, and an even share as up to so much more than the mean.
_ONE_CPU, _MAX_UNEVENNESS = (0.85, 1.1), 1.3
_MAX_LOCK_SHARE = 0.01
_LOCAL_RANK_COUNTS = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS")


@dataclass(frozen=True, kw_only=True)
class CpuUse:
    """One node. What was not recorded is None, and seconds are sums over threads."""

    host: str
    # The threads that wanted to run at the same time.
    workers: int
    # How many of them are MPI ranks or members of OpenMP teams, which wait for each other.
    ranks: int
    team_size: int
    machine_cpus: int | None
    # Those that the program was allowed, or was seen, to run on.
    usable_cpus: int | None = None
    rank_cpus: int | None = None
    quota_cpus: float | None = None
    # Whether samples show that the CPUs were fully used.
    is_saturated: bool = False
    watched_s: float | None = None
    # The time for which threads were ready to run and had no CPU.
    ready_s: float | None = None
    other_cpu_s: float | None = None
    steal_s: float | None = None
    throttled_s: float | None = None

    @property
    def cpus(self) -> int | None:
        return self.usable_cpus or self.machine_cpus

    @property
    def is_in_step(self) -> bool:
        """Whether a delay of one worker holds up the others."""
        return self.ranks * self.team_size > 1

    def share_of_time(self, seconds: float | None) -> float | None:
        """What seconds that are summed over the workers are of the mean worker's time."""
        if seconds is None or not self.watched_s:
            return None
        return min(1.0, seconds / (self.workers * self.watched_s))


@dataclass(frozen=True)
class _SampledUse:
    threads: int = 0
    # In CPUs, while that many threads were at work.
    load: float = 0.0
    # The number of CPUs that they were seen to keep to.
    cpus: int | None = None


@cached_per_run
def cpu_use_by_node(analysis: RunAnalysis) -> list[CpuUse]:
    """From what `record` watched, or else from what the profile holds."""
    team_size = max(sorted_team_sizes(analysis), default=1)
    if len(loads := analysis.run["node_loads"]):
        return [_watched_use(analysis, row, team_size) for row in loads.to_pylist()]
    if analysis.run.is_pooled:
        return []
    hosts = np.unique(analysis.tracks["host"].to_numpy()[analysis.threads])
    if len(hosts) > 1 and not cpu_count_of(analysis.run) and not len(analysis.run["samples"]):
        return []
    return [_profiled_use(analysis, host, team_size) for host in hosts.tolist()]


def _host_name(analysis: RunAnalysis, host: int) -> str:
    return "" if host == NONE else str(analysis.tracks["label"].iat[host])


@cached_per_run
def _ranks_by_host(analysis: RunAnalysis) -> "pd.Series[int]":
    hosts = analysis.tracks["host"][analysis.run.tracks_of(TrackKind.PROCESS)]
    return analysis.rank_processes["rank"].reindex(hosts.index).groupby(hosts).count()


def _watched_use(analysis: RunAnalysis, row: dict[str, float | None], team_size: int) -> CpuUse:
    def count(key: str) -> int | None:
        return max(int(row[key] or 0), 0) or None

    host, is_only = int(row["track"] or 0), len(analysis.run["node_loads"]) == 1
    ranks = max(analysis.run.rank_count if is_only else _ranks_by_host(analysis).get(host, 1), 1)
    return CpuUse(
        host=_host_name(analysis, host),
        workers=count("busy_threads") or ranks * team_size,
        ranks=int(ranks),
        team_size=team_size,
        # The facts are those of the machine that launched the program.
        machine_cpus=cpu_count_of(analysis.run) if is_only else None,
        usable_cpus=count("usable_cpus"),
        rank_cpus=count("rank_cpus"),
        quota_cpus=row["quota_cpus"],
        watched_s=row["watched_s"],
        ready_s=row["ready_s"],
        other_cpu_s=row["other_cpu_s"],
        steal_s=row["steal_s"],
        throttled_s=row["throttled_s"],
    )


def _ranks_on(analysis: RunAnalysis, host: int) -> int:
    """1 where it is unknown which ranks share a node."""
    if _host_name(analysis, host) not in ("", "localhost"):
        return max(int(_ranks_by_host(analysis).get(host, 1)), 1)
    stated = (fact_values(analysis.run, FactGroup.ENVIRONMENT, key) for key in _LOCAL_RANK_COUNTS)
    return max((parse_size_label(text) or 1 for texts in stated for text in texts), default=1)


def _profiled_use(analysis: RunAnalysis, host: int, team_size: int) -> CpuUse:
    is_here = analysis.tracks["host"].to_numpy() == host
    ranks, machine_cpus = _ranks_on(analysis, host), cpu_count_of(analysis.run)
    # Without its host, a rank's threads cannot be counted together with another's.
    is_one_node = ranks > 1 or analysis.run.rank_count <= 1 or _ranks_by_host(analysis)[host] == 1
    sampled = _sampled_use(analysis, is_here, team_size > 1) if is_one_node else _SampledUse()
    ready_s, switching = _preempted_time(analysis, is_here) if is_one_node else (None, 0)
    cpus = sampled.cpus or machine_cpus
    return CpuUse(
        host=_host_name(analysis, host),
        workers=max(ranks * team_size, sampled.threads or switching),
        ranks=ranks,
        team_size=team_size,
        machine_cpus=machine_cpus,
        usable_cpus=sampled.cpus,
        is_saturated=bool(cpus and sampled.load >= _FULL_LOAD * cpus),
        watched_s=analysis.run.elapsed_s,
        ready_s=ready_s,
    )


def _preempted_time(analysis: RunAnalysis, is_here: Array) -> tuple[float | None, int]:
    """Seconds from each preemption until the thread ran again, and the busy threads among those."""
    switches = analysis.run["switches"]
    if switches["preempted"].null_count == len(switches):
        return None, 0
    track, time = column(switches, "track"), column(switches, "time")
    order = order_by(track, time)
    order = order[is_here[track[order]]]
    track, time, runs = track[order], time[order], column(switches, "running")[order].astype(bool)
    length = np.diff(time) * (track[1:] == track[:-1]) / NS_PER_S
    is_ready = column(switches, "preempted", False)[order][:-1] & ~runs[:-1] & runs[1:]
    wanted = np.bincount(track[:-1], length * (is_ready | runs[:-1]), 1)
    return float(length[is_ready].sum()), int((wanted > _MIN_BUSY_SHARE * wanted.max()).sum())


def _sampled_use(analysis: RunAnalysis, is_here: Array, has_teams: bool) -> _SampledUse:
    """Threads count as at work together in a window that they outlast and have samples in."""
    metric, samples, tree = analysis.primary, analysis.run["samples"], analysis.tree
    if not (metric and metric.sampled and is_here[analysis.threads].sum() > 1 and len(samples)):
        return _SampledUse()
    # A sampler of the wall clock also finds the threads that do not run.
    if not analysis.counts_running(metric) or not analysis.seconds_per_unit:
        return _SampledUse()
    node = tree.node_of_stack[column(samples, "stack")]
    track, time = column(samples, "track"), column(samples, "time", NONE)
    chosen = analysis.sample_rows(metric) & (time != NONE) & is_here[track]
    chosen &= ~tree.is_of(Op.IDLE)[node]
    cpu_s = column(samples, "weight", 0)[chosen] / unit_divisor(metric) * analysis.seconds_per_unit
    if not cpu_s.sum() > 0:
        return _SampledUse()
    length = max(_MIN_WINDOW_S, _PERIODS_PER_WINDOW * float(np.median(cpu_s)))
    rows = pd.DataFrame({"track": track[chosen], "window": time[chosen] // (length * NS_PER_S)})
    cells = rows.assign(cpu_s=cpu_s).groupby(["track", "window"])["cpu_s"].sum().reset_index()
    own = cells.groupby("track")
    total = own["cpu_s"].transform("sum")
    outlasts = cells["window"].between(
        own["window"].transform("min"), own["window"].transform("max"), "neither"
    )
    cells = cells[outlasts & (total >= _MIN_BUSY_SHARE * total.max())]
    windows = cells.groupby("window")["cpu_s"].agg(["size", "sum", "max"])
    if len(windows) < _MIN_WINDOWS:
        return _SampledUse()
    threads = int(windows["size"].median())
    windows = windows[windows["size"] >= threads]
    loads = windows["sum"] / length
    cores = np.unique(column(samples, "core", NONE)[chosen])
    if NONE not in cores:
        return _SampledUse(threads, loads.median(), len(cores) if len(cores) < threads else None)
    # Even shares of exactly one CPU, and no lock that would explain them.
    takes_turns = (
        has_teams
        and threads > 1
        and _ONE_CPU[0] <= loads.median() <= loads.quantile(0.9) <= _ONE_CPU[1]
        and (windows["max"] / windows["sum"]).median() * threads <= _MAX_UNEVENNESS
        and tree.is_of(Op.LOCK)[node[chosen]].mean() <= _MAX_LOCK_SHARE
    )
    return _SampledUse(threads, loads.median(), 1 if takes_turns else None)
