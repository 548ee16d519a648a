"""What a run's functions cost and how often they ran, and the run's other counts of work."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from reportgen.analysis.compare.wall_clock import device_functions, passive_nodes
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_report import RunReport
from reportgen.analysis.topics import counters, parallel
from reportgen.model.columns import Array
from reportgen.model.operations import WAITING_OPS, Op
from reportgen.model.profile import SAMPLES, Metric
from reportgen.model.reduction import span_sums
from reportgen.model.schema import NS_PER_S, TrackKind

INSTRUCTIONS, ALLOCATIONS = "instructions", "allocations"
# A loop calls these as often as there is time for.
_POLLS = re.compile(
    r"(?i:mpi_(?:test|im?probe))|^(?:cuda|hip|cu)\w*Query|\b(?:clock_gettime|gettimeofday"
    r"|sched_yield|omp_get_wtime|MPI_Wtime|time\.(?:time|monotonic|perf_counter)(?:_ns)?)\b"
)
# An allocation and its release take about this long at least, where no profile tells their cost.
_ALLOCATION_S = 20e-9


@dataclass(frozen=True)
class Count:
    amount: float
    # The share of the run's time that these account for.
    share: float


@dataclass(frozen=True)
class FunctionCosts:
    """The arrays have a value for each function of the run."""

    # Own cost, summed over threads, and calls. NaN where they were not recorded.
    own: Array
    calls: Array
    # With callees, where the call tree is only an estimate. Otherwise None.
    total: Array | None
    owner: Array
    is_own: Array
    is_kernel: Array
    # It waits for others or communicates, so a faster processor does not speed it up.
    is_passive: Array
    is_polled: Array
    # The source file and line of those that have one.
    places: pd.DataFrame
    # Whether `own` is time, which depends on the machine, and how much of it one sample is.
    is_timed: bool
    period: float
    counts: Mapping[str, Count] = field(default_factory=dict)

    def rescaled(self, own: Array) -> "FunctionCosts":
        """With costs that were scaled to another measurement, beside which counts mean nothing."""
        calls = np.full(len(own), np.nan)
        scale = np.nansum(own) / (np.nansum(self.own) or 1)
        total = None if self.total is None else self.total * scale
        return replace(self, own=own, calls=calls, total=total, is_timed=False, counts={})


def measure_functions(report: RunReport, metric: Metric | None, instances: int) -> FunctionCosts:
    analysis, run = report.analysis, report.analysis.run
    tree, functions = analysis.tree, analysis.functions
    host = pd.DataFrame(np.nan, functions.index, ["self", "total", "calls"])
    period = 0.0
    if metric:
        host = analysis.by_function[metric].reindex(functions.index)
        if metric.sampled and SAMPLES in analysis.metrics:
            period = host["self"].sum() / (analysis.by_function[SAMPLES]["self"].sum() or 1)
    own, total, calls = (
        host[key].to_numpy(float) / instances for key in ("self", "total", "calls")
    )
    kernels = device_functions(analysis)
    if len(kernels) and (metric is None or metric.unit == "s"):
        work = span_sums(run, TrackKind.STREAM)
        time, count = (
            np.bincount(work["function"], work[key])[kernels] for key in ("total", "count")
        )
        own[kernels], calls[kernels] = time / NS_PER_S / instances, count / instances
    of_node = np.append(tree.function, kernels)
    waits = functions["op"].isin(WAITING_OPS).to_numpy()
    polls = [n for n in np.flatnonzero(calls > 0).tolist() if _POLLS.search(analysis.name_of(n))]
    return FunctionCosts(
        own,
        calls,
        total if analysis.paths_are_estimated else None,
        ownership(analysis).owners_of(),
        ownership(analysis).is_own,
        functions.index.isin(kernels),
        functions.index.isin(of_node) & ~functions.index.isin(of_node[~passive_nodes(analysis)]),
        waits | functions.index.isin(polls),
        _source_places(analysis),
        metric is None or metric == SAMPLES or analysis.measures_time,
        period / instances,
        _other_counts(report, instances),
    )


def _source_places(analysis: RunAnalysis) -> pd.DataFrame:
    """Where each function is defined or, failing that, the first of its lines that ran."""
    frames = analysis.run["frames"].select(["function", "file", "line", "inlined"]).to_pandas()
    frames = frames[(frames["file"].fillna("") != "") & frames["inlined"].ne(True)]
    firsts = frames.sort_values("line").drop_duplicates("function").set_index("function")
    functions = analysis.functions
    defined = functions[functions["line"].notna() & (functions["path"] != "")]
    defined = defined[["path", "line"]].rename(columns={"path": "file"})
    # The path may be that of the binary, and then the frames know the source.
    confirmed = frames["function"][frames["file"] == frames["function"].map(defined["file"])]
    sources = firsts["file"].drop(confirmed).reindex(defined.index)
    defined = defined.assign(file=sources.fillna(defined["file"]))
    return pd.concat([defined, firsts.loc[~firsts.index.isin(defined.index), ["file", "line"]]])


def _other_counts(report: RunReport, instances: int) -> dict[str, Count]:
    analysis, counts = report.analysis, {}
    elapsed = analysis.run.elapsed_s
    # Ranks and OpenMP threads spin while they wait.
    if len(analysis.run["counts"]) and not parallel.applies(analysis):
        from reportgen.analysis.topics.counters.event_sets import counted_event_sets

        values = next((one.values for one in counted_event_sets(analysis)), {})
        if (amount := values.get(INSTRUCTIONS, 0)) > 0:
            busy = counters.cpu_time_s(analysis)
            share = min(1, busy / elapsed) if busy and elapsed else 1
            counts[INSTRUCTIONS] = Count(amount / instances, share)
    memory = report.tables.get("memory")
    if memory is not None and elapsed and (amount := float(memory["total_count"].sum())):
        share = max(_memory_share(analysis), min(1, amount * _ALLOCATION_S / elapsed))
        counts[ALLOCATIONS] = Count(amount / instances, share)
    return counts


def _memory_share(analysis: RunAnalysis) -> float:
    if analysis.primary is None or not analysis.measures_time:
        return 0
    own = analysis.tree.summed(analysis.primary, "self")
    return float(own[analysis.tree.is_of(Op.MEMORY)].sum() / (own.sum() or 1))


def gather_flags(numbers: Sequence[Array], flags: Sequence[Array], size: int) -> Array:
    """True for the matched functions for which any run's flag is set."""
    result = np.zeros(size, bool)
    for own, flag in zip(numbers, flags, strict=True):
        result[own[flag]] = True
    return result
