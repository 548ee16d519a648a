"""A run with its track labels and the cached results that tables and findings share."""

import copy
import re
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.analysis.core.call_tree import CallTree, build_call_tree
from reportgen.analysis.core.row_statistics import largest_first
from reportgen.model.columns import Array, Columns, column, columns_of, follow, sum_by, take_rows
from reportgen.model.distinct_texts import holds_for
from reportgen.model.jvm_load import jvm_cpu_time_s
from reportgen.model.messages import match_messages
from reportgen.model.mpi_names import spelling_pattern
from reportgen.model.name_search import NameFilter
from reportgen.model.openmp_constructs import construct_of
from reportgen.model.operations import MPI_OPS, OPENMP_OPS, WAITING_OPS, Op
from reportgen.model.profile import (
    SAMPLES,
    SCRIPT_TIME,
    TIME,
    Metric,
    is_waiting_time,
    sampled_space,
    stored_metrics,
    unit_divisor,
)
from reportgen.model.run import Run
from reportgen.model.runtimes.pseudo_frames import is_placeholder
from reportgen.model.schema import NONE, NS_PER_S, StatedKey, TrackKind
from reportgen.model.thread_lifetimes import CUT_OFF
from reportgen.units import shorten

_MAX_TRACK_NAME_LENGTH = 80

T = TypeVar("T")

_CYCLES = re.compile(r"(?:\w+/)?(?:cpu-|ref-)?cycles\b.*|(?:cpu|task)-clock\b.*|period")
_INSTRUCTIONS = re.compile(r"Ir|(?:\w+/)?instructions\b.*")
_NOT_CPU_TIME = {"wall": "wall-clock time", "sampled time": "sampled time"}
_MIN_GAPS = 20
_SPACES = (None, "user", "kernel")
# Fewer cycles a second than any processor has, and what one is then taken to have.
_MIN_HZ, _USUAL_HZ = 4e8, 3e9
# A smaller weight is a count of samples.
_MIN_PERIOD = 1000
_MIN_TRACED_SHARE = 0.05
_MIN_SCRIPT_SHARE = 0.25
INIT = spelling_pattern("init(?:_thread)?", "mpi|shmem")
FINALIZE = spelling_pattern("finalize", "mpi|shmem")


def _track_label(kind: str, name: str, ident: str | None, rank: int | None) -> str:
    name = shorten(name, _MAX_TRACK_NAME_LENGTH)
    if kind == TrackKind.PROCESS and rank is not None:
        return f"rank {rank}"
    if kind not in (TrackKind.PROCESS, TrackKind.THREAD) or (name and ident in (None, "", name)):
        return name
    if not ident:
        return f"unknown {kind}"
    if name:
        return f"{name} ({ident})"
    # An id in words, such as "swap chain 0x1", says what it is.
    return ident if " " in ident else f"{kind} {ident}"


def describe_tracks(run: Run) -> pd.DataFrame:
    """The tracks table with `label`, `process`, `host` and a `place` that is unique in the run."""
    rows = run["tracks"].to_pylist()
    labels = [_track_label(row["kind"], row["name"], row["ident"], row["rank"]) for row in rows]
    process = run.ancestor(TrackKind.PROCESS).tolist()
    working = (TrackKind.THREAD, TrackKind.STREAM)
    several = len({process[n] for n, row in enumerate(rows) if row["kind"] in working}) > 1
    places = [
        f"{labels[owner]} › {label}" if several and owner not in (NONE, track) else label
        for track, (label, owner) in enumerate(zip(labels, process, strict=True))
    ]
    ranks = [None if owner == NONE else rows[owner]["rank"] for owner in process]
    texts = {key: pd.array([row[key] for row in rows], "str") for key in ("kind", "name", "ident")}
    columns = {
        "parent": column(run["tracks"], "parent"),
        **texts,
        "rank": pd.array(ranks, "Int64"),
        "label": pd.array(labels, "str"),
        "place": pd.array(places, "str"),
        "process": np.array(process, np.int64),
        "host": run.ancestor(TrackKind.HOST),
    }
    return pd.DataFrame(columns, copy=False)


def is_clock_like(metric: Metric) -> bool:
    """Whether shares of this metric are shares of time."""
    return metric.unit == "s" or bool(_CYCLES.fullmatch(metric.name))


class RunAnalysis:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._results: dict[object, Any] = {}
        self._names: dict[int, str] = {}

    def with_run(self, run: Run) -> "RunAnalysis":
        """Keeps all results, for a run that differs only in tables that no analysis reads."""
        other = copy.copy(self)
        other.run = run
        return other

    def compute_once(self, compute: Callable[["RunAnalysis"], T]) -> T:
        """The result of a function of this run, computed when it is first asked for."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        result: T = self._results[compute]
        return result

    @cached_property
    def tracks(self) -> pd.DataFrame:
        return describe_tracks(self.run)

    @cached_property
    def functions(self) -> pd.DataFrame:
        functions: pd.DataFrame = self.run["functions"].to_pandas()
        return functions

    @cached_property
    def tree(self) -> CallTree:
        return build_call_tree(self.run)

    @cached_property
    def metrics(self) -> list[Metric]:
        """The recorded metrics, the primary one first."""
        metrics = sorted(
            self.tree.values,
            key=lambda m: (
                m.unit != "s",
                not is_clock_like(m),
                m == SAMPLES,
                _SPACES.index(sampled_space(m)),
            ),
        )
        has_both = TIME in metrics and SAMPLES in metrics
        if has_both and (self._traces_only_the_system() or self._spans_hide_scripts()):
            metrics.append(metrics.pop(metrics.index(TIME)))
        return metrics

    def _spans_hide_scripts(self) -> bool:
        """Whether samples name the script functions that a browser's spans do not."""
        if SCRIPT_TIME not in self.tree.values or self.devices:
            return False
        sampled, traced = self.tree.values[SCRIPT_TIME], self.tree.values[TIME]
        is_work = ~self.tree.is_of(*WAITING_OPS)
        is_named = ~holds_for(is_placeholder, self.run["functions"]["name"])
        is_script = is_work & is_named[self.tree.function]
        traced = traced[traced["track"].isin(sampled["track"]) & is_work[traced["node"]]]
        in_scripts = sampled["self"][is_script[sampled["node"]]].sum()
        return bool(in_scripts >= _MIN_SCRIPT_SHARE * traced["self"].sum())

    def _traces_only_the_system(self) -> bool:
        """Whether spans cover little but system calls, so only samples show the program."""
        system = self.tree.is_of(Op.WAIT, Op.IDLE, Op.LOCK, Op.IO, Op.SYSTEM, Op.MEMORY)
        others = self.tree.summed(TIME, "self")[~system].sum()
        is_plain = not (self.devices or self.measures(*MPI_OPS, *OPENMP_OPS))
        return bool(is_plain and others < _MIN_TRACED_SHARE * (self.run.elapsed_s or 0))

    @property
    def primary(self) -> Metric | None:
        return self.metrics[0] if self.metrics else None

    @property
    def measures_time(self) -> bool:
        """False where only events such as page faults or context switches were sampled."""
        return self.primary is not None and (is_clock_like(self.primary) or self.primary == SAMPLES)

    @property
    def measures_waiting(self) -> bool:
        """Whether the profile holds only the time in which threads were blocked."""
        return self.primary is not None and is_waiting_time(self.primary)

    @property
    def measures_work(self) -> bool:
        """Whether a large share is worth making faster. Instructions tell that as time does."""
        if self.primary is None or self.measures_waiting:
            return False
        return self.measures_time or bool(_INSTRUCTIONS.fullmatch(self.primary.name))

    @property
    def paths_are_estimated(self) -> bool:
        return len(self.run["totals"]) > 0

    @cached_property
    def by_thread(self) -> dict[Metric, pd.DataFrame]:
        """Per metric: `self`, `total` and `calls` by `track` and `function`."""
        result = {}
        for metric in self.metrics:
            rows = columns_of(self.tree.values[metric])
            node = rows.pop("node")
            rows = {"track": rows.pop("track"), "function": self.tree.function[node]} | rows
            rows["total"] = rows["total"] * self.tree.is_outermost[node]
            rows = self._with_stated_totals(rows, metric) if self.paths_are_estimated else rows
            result[metric] = pd.DataFrame(sum_by(rows, "track", "function"), copy=False)
        return result

    def _with_stated_totals(self, rows: Columns, metric: Metric) -> Columns:
        stored, table = stored_metrics(self.run), self.run["totals"]
        is_own = column(table, "metric") == (stored.index(metric) if metric in stored else NONE)
        exact = {name: column(table, name)[is_own] for name in rows}
        exact |= {name: exact[name] / unit_divisor(metric) for name in ("self", "total")}
        rows = take_rows(rows, ~np.isin(rows["track"], exact["track"]))
        return {name: np.append(rows[name], exact[name]) for name in rows}

    @cached_property
    def by_function(self) -> dict[Metric, pd.DataFrame]:
        """Per metric: the same over all threads, indexed by function, largest self first."""
        result = {}
        for metric, table in self.by_thread.items():
            rows = columns_of(table)
            del rows["track"]
            rows = sum_by(rows, "function")
            rows = take_rows(rows, np.lexsort((-rows["total"], -rows["self"])))
            index = pd.Index(rows.pop("function"), name="function", copy=False)
            result[metric] = pd.DataFrame(rows, index, copy=False)
        return result

    @cached_property
    def work(self) -> pd.DataFrame:
        """The primary metric's `self` by `track` and `function`: no waits, MPI or guesses."""
        if self.primary is None:
            none = np.empty(0, int)
            return pd.DataFrame({"track": none, "function": none, "self": np.empty(0)})
        rows = columns_of(self.tree.values[self.primary])
        working = ~self.tree.is_of(*WAITING_OPS, *MPI_OPS)[rows["node"]] & (rows["self"] > 0)
        function = self.tree.function[rows["node"]]
        # The length of a span that never ended is a guess.
        unfinished = column(self.run["spans"], "unfinished").astype(bool) & self.run.spans_on(
            TrackKind.THREAD
        )
        is_guessed = np.array(pc.equal(self.run["functions"]["name"], CUT_OFF))
        is_guessed[self.run.span_functions[unfinished]] = True
        rows = {"track": rows["track"], "function": function, "self": rows["self"]}
        rows = take_rows(rows, working & ~is_guessed[function])
        return pd.DataFrame(sum_by(rows, "track", "function"), copy=False)

    @cached_property
    def work_by_function(self) -> "pd.Series[float]":
        """The same over all threads, the largest first."""
        return largest_first(np.bincount(self.work["function"], self.work["self"]))

    @cached_property
    def work_by_track(self) -> "pd.Series[float]":
        """The same over all functions, of the threads that have any."""
        sums = sum_by({name: self.work[name].to_numpy() for name in ("track", "self")}, "track")
        return pd.Series(sums["self"], sums["track"])

    @cached_property
    def threads(self) -> Array:
        """The threads on which something was measured."""
        tracks = [rows["track"].to_numpy() for rows in self.tree.values.values()]
        return np.unique(np.concatenate([np.empty(0, np.int64), *tracks]))

    @cached_property
    def workers(self) -> tuple[Array, Array, str]:
        """What values are aggregated over: each track's worker, all workers, and what they are."""
        if len(self.run.ranks) > 1:
            process = self.tracks["process"].to_numpy()
            return process, np.unique(process[self.threads]), "rank"
        return np.arange(len(self.tracks)), self.threads, "thread"

    @cached_property
    def rank_processes(self) -> pd.DataFrame:
        """Their rows of `tracks`, without one that only holds the counters of another."""
        ranked = self.tracks[self.run.tracks_of(TrackKind.PROCESS) & self.tracks["rank"].notna()]
        has_threads = ranked.index.isin(self.tracks["process"].to_numpy()[self.threads])
        return ranked[has_threads | ~ranked["rank"].isin(ranked["rank"][has_threads])]

    @cached_property
    def _measured_nodes(self) -> Array:
        """True for nodes with values. The tree also keeps paths of filtered-out events."""
        measured = np.zeros(len(self.tree.parent), bool)
        for rows in self.tree.values.values():
            measured[rows["node"]] = True
        return measured

    def measures(self, *ops: Op) -> bool:
        """Whether anything was measured in one of these operation classes."""
        return bool((self.tree.is_of(*ops) & self._measured_nodes).any())

    @cached_property
    def has_mpi(self) -> bool:
        run = self.run
        stated = StatedKey.MPI in run["stated"]["key"].to_pylist()
        return bool(stated or len(run["messages"]) or self.measures(*MPI_OPS))

    @cached_property
    def matched_messages(self) -> tuple[Array, Array]:
        return match_messages(self.run["messages"])

    @cached_property
    def has_openmp(self) -> bool:
        run = self.run
        stated = StatedKey.OMP_IMBALANCE in run["stated"]["key"].to_pylist()
        if stated or len(run["regions"]) or self.measures(*OPENMP_OPS):
            return True
        # Samples may hit only the functions that the compiler made of the regions.
        names = run["functions"]["name"]
        is_measured = np.zeros(len(names), bool)
        is_measured[self.tree.function[self._measured_nodes]] = True
        is_measured &= pc.match_substring(names, "omp").to_numpy()
        return any(map(construct_of, names.filter(is_measured).to_pylist()))

    @cached_property
    def starts_or_ends_mpi(self) -> Array:
        """True for the nodes of the call tree in or below MPI_Init and MPI_Finalize."""
        if not self.has_mpi:
            return np.zeros(len(self.tree.parent), bool)
        inside: Array = (self.is_named(INIT) | self.is_named(FINALIZE))[self.tree.function]
        for nodes in self.tree.levels[1:]:
            inside[nodes] |= inside[self.tree.parent[nodes]]
        return inside

    def is_named(self, name: re.Pattern[str]) -> Array:
        """True for the functions whose whole name matches."""
        return NameFilter(fullmatch=(name,)).matches(self.run["functions"]["name"])

    @cached_property
    def _main_thread_candidates(self) -> pd.DataFrame:
        """The threads' rows of `tracks`, the likeliest main threads first."""
        tracks = self.tracks
        calls_mpi = np.zeros(len(tracks), bool)
        for rows in self.tree.values.values():
            calls_mpi[rows["track"].to_numpy()[self.tree.is_of(*MPI_OPS)[rows["node"]]]] = True
        # Ranks and their threads are both numbered from 0, so there equal ids tell nothing.
        unranked = tracks["rank"].isna().to_numpy() & tracks.index.isin(self.threads)
        ident = tracks["ident"].fillna("").to_numpy(object)
        has_process_id = (ident != "") & (ident == follow(tracks["process"].to_numpy(), ident, ""))
        threads = tracks.iloc[np.lexsort((~unranked, ~calls_mpi, ~(unranked & has_process_id)))]
        return threads[threads["kind"] == TrackKind.THREAD]

    @cached_property
    def main_threads(self) -> "pd.Series[int]":
        """Each rank's main thread, by rank: the first that calls MPI, or else its first."""
        firsts = self._main_thread_candidates.dropna(subset="rank").drop_duplicates("rank")
        return pd.Series(firsts.index, firsts["rank"].to_numpy(np.int64)).sort_index()

    @cached_property
    def main_threads_by_process(self) -> "pd.Series[int]":
        """The same by process. Without a rank, a measured thread with the process's id leads."""
        firsts = self._main_thread_candidates.drop_duplicates("process")
        return pd.Series(firsts.index, firsts["process"].to_numpy(), np.int64).sort_index()

    @cached_property
    def devices(self) -> list[int]:
        """The tracks of the devices that did work."""
        run = self.run
        is_used = np.zeros(len(run["tracks"]), bool)
        for name in ("spans", "folds"):
            is_used[column(run[name], "track")] = True
        streams = is_used & run.tracks_of(TrackKind.STREAM)
        devices: list[int] = np.unique(run.ancestor(TrackKind.DEVICE)[streams]).tolist()
        return devices

    @cached_property
    def seconds_per_unit(self) -> float | None:
        """What one unit of the primary metric is in seconds; an estimate unless that is 1."""
        metric = self.primary
        # A JVM samples at a fixed rate, but not each thread each time, and so states no weights.
        is_periodic = metric == SAMPLES and len(self.run["virtual_machines"]) > 0
        if metric is None or not (is_periodic or is_clock_like(metric)):
            return None
        if metric.unit == "s":
            return 1.0
        track, time, weight = self.timed_samples(metric)
        # While a thread runs, the pause before a sample is the time that its period took.
        pause = np.diff(time)
        usable = (track[1:] == track[:-1]) & (weight[1:] > 0) & (pause > 0)
        if usable.sum() < _MIN_GAPS:
            return None
        lengths = pause[usable] / weight[1:][usable] / NS_PER_S
        usual = float(np.median(lengths))
        # But a thread may also sleep between all of its samples.
        if is_periodic and (cpu_s := jvm_cpu_time_s(self.run)) is not None:
            return min(usual, max(cpu_s / len(time), float(lengths.min())))
        counts_all = "cycles" in metric.name and not sampled_space(metric)
        is_too_slow = counts_all and np.median(weight) >= _MIN_PERIOD and usual > 1 / _MIN_HZ
        return 1 / _USUAL_HZ if is_too_slow else usual

    def sample_rows(self, metric: Metric) -> Array:
        """True for the samples that count towards a metric."""
        number = column(self.run["samples"], "metric")
        if metric == SAMPLES:
            return np.ones(len(number), bool)
        stored = stored_metrics(self.run)
        matches: Array = number == (stored.index(metric) if metric in stored else NONE)
        return matches

    @cached_property
    def running_samples(self) -> int | None:
        """How many have a weight, where a sampler of the wall clock mostly saw threads asleep."""
        if self.primary is None:
            return None
        rows = self.sample_rows(self.primary)
        running = int(np.count_nonzero(weights := column(self.run["samples"], "weight")[rows]))
        return running if 2 * running < len(weights) else None

    def timed_samples(self, metric: Metric) -> tuple[Array, Array, Array]:
        """Track, time and weight in the metric's unit, by track and time, without idle."""
        samples = self.run["samples"]
        track, time = column(samples, "track"), column(samples, "time", NONE)
        idle = self.tree.is_of(Op.IDLE)[self.tree.node_of_stack[column(samples, "stack")]]
        rows = np.flatnonzero(self.sample_rows(metric) & (time != NONE) & ~idle)
        rows = rows[np.lexsort((time[rows], track[rows]))]
        weight = np.ones(len(rows)) if metric == SAMPLES else column(samples, "weight")[rows]
        return track[rows], time[rows], weight / unit_divisor(metric)

    def noun(self, metric: Metric) -> str:
        """What a metric counts, for use in a sentence."""
        if metric == TIME:
            return "traced time" if len(self.run["spans"]) else "profiled time"
        if is_waiting_time(metric):
            return "waiting time"
        if metric.unit == "s" and not (metric.sampled or "cpu" in metric.name.lower()):
            return _NOT_CPU_TIME.get(metric.name, "profiled time")
        if metric.unit == "s":
            has_idle = (
                metric in self.tree.values
                and self.measures(Op.IDLE)
                and self.tree.summed(metric, "self")[self.tree.is_of(Op.IDLE)].any()
            )
            cpu_time = f"{sampled_space(metric) or ''} CPU time".lstrip()
            return _NOT_CPU_TIME.get(metric.name, "sampled time" if has_idle else cpu_time)
        if is_clock_like(metric) or metric == SAMPLES:
            return "cycles" if "cycles" in metric.name else "samples"
        return "instructions" if _INSTRUCTIONS.fullmatch(metric.name) else f"{metric.name} events"

    def counts_running(self, metric: Metric) -> bool:
        """Whether it grows only while a thread is on a CPU."""
        return self.noun(metric).endswith(("CPU time", "cycles"))

    def name_of(self, function: int) -> str:
        if function not in self._names:
            self._names[function] = self.run["functions"]["name"][function].as_py()
        return self._names[function]


def cached_per_run(compute: Callable[[RunAnalysis], T]) -> Callable[[RunAnalysis], T]:
    """Cache a function's result for each run. Callers must not change that result."""
    return wraps(compute)(lambda analysis: analysis.compute_once(compute))
