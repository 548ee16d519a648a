"""Threads that share a job, of which one gets much more."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.analysis.core.activity import cpu_time_s, track_lifetimes
from reportgen.analysis.core.causes.sites import program_language
from reportgen.analysis.core.peer_threads import peer_groups
from reportgen.analysis.core.prose import Name
from reportgen.analysis.core.run_identity import cpu_count_of
from reportgen.analysis.findings.finding import (
    MIN_GAIN_SHARE,
    Evidence,
    Finding,
    index_of_max,
    severity_of,
    wall_clock_gain,
)
from reportgen.analysis.findings.rule import RunRule, has_functions_or_kernels
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.openmp_constructs import Construct
from reportgen.model.profile import SAMPLES, TIME
from reportgen.units import format_count, format_value, percent

# A thread that mostly has nothing to do holds nobody up.
_MIN_LOAD = 0.3
_STANDARD_ERRORS = 3
# A thread that waits for the interpreter's lock is sometimes sampled too.
_MAX_LOAD_IN_TURNS = 1.25

_SAMPLE = """\
// Before: one fixed block for each thread
#pragma omp parallel for schedule(static)
// After: small pieces, taken by whoever is free
#pragma omp parallel for schedule(dynamic, 16)"""


def thread_imbalance(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if not analysis.measures_time or len(analysis.threads) < 2 or analysis.work.empty:
        return
    if len(analysis.run["presents"]):
        # A program that draws frames waits for the display, and not for its busiest thread.
        return
    if _has_timed_regions(analysis):
        # The rule for OpenMP barriers knows the region and the wait itself.
        return
    threshold = THREAD_IMBALANCE.threshold(thresholds)
    if not (groups := peer_groups(analysis)):
        return
    alive = track_lifetimes(analysis.run)
    found = filter(None, (_check_process(analysis, loads, alive, threshold) for loads in groups))
    # Processes run side by side, so their gains do not add up: the worst one stands for all.
    yield from sorted(found, key=lambda finding: (finding.gain_s or 0, finding.value))[-1:]


THREAD_IMBALANCE = RunRule(
    id="thread_imbalance",
    # POP calls a load balance above 0.8 acceptable.
    default_threshold=0.2,
    looks_for="thread imbalance",
    description=(
        "Among the threads of a process that run the same code at the same time, (max - mean) / "
        "max of their work is 20 % or more. For samples, the difference must also exceed three "
        "standard errors."
    ),
    check=thread_imbalance,
    has_data=has_functions_or_kernels,
)


def _has_timed_regions(analysis: RunAnalysis) -> bool:
    if not analysis.has_openmp or analysis.primary != TIME:
        return False
    from reportgen.analysis.topics.openmp.categories import nodes_of

    return bool(len(analysis.run["regions"]) or nodes_of(analysis, Construct.REGION).any())


def _limit_by_cores(analysis: RunAnalysis) -> tuple[float, int] | None:
    """The seconds saved if all of the machine's cores were always busy, and their number."""
    if analysis.primary == TIME or not (cores := cpu_count_of(analysis.run)):
        return None
    cpu_time, elapsed = cpu_time_s(analysis), analysis.run.elapsed_s
    return (max(0.0, elapsed - cpu_time / cores), cores) if elapsed and cpu_time else None


def _most_alive_at_once(alive: pd.DataFrame) -> int:
    """All of them, where their times are not known."""
    if alive.isna().any(axis=None):
        return len(alive)
    first, last = np.sort(alive["first_s"]), np.sort(alive["last_s"])
    return int((np.arange(1, len(first) + 1) - np.searchsorted(last, first)).max())


def _share_interpreter(analysis: RunAnalysis, loads: "pd.Series[float]") -> bool:
    """Whether they run Python and were not seen to run at once, so that evenness gains nothing."""
    work = analysis.work[analysis.work["track"].isin(loads.index)]
    is_python = analysis.functions["module"].str.endswith(".py").to_numpy(bool)[work["function"]]
    if 2 * work["self"][is_python].sum() < work["self"].sum():
        return False
    busy_s = float(loads.sum()) * (analysis.seconds_per_unit or 0)
    return busy_s <= _MAX_LOAD_IN_TURNS * (analysis.run.elapsed_s or math.inf)


def _check_process(
    analysis: RunAnalysis, loads: "pd.Series[float]", alive: pd.DataFrame, threshold: float
) -> Finding | None:
    metric, elapsed = analysis.primary, analysis.run.elapsed_s
    if metric is None:
        return None
    busiest, most, mean = index_of_max(loads), float(loads.max()), float(loads.mean())
    imbalance, gain = (most - mean) / most, wall_clock_gain(analysis, most - mean)
    if imbalance < threshold or _share_interpreter(analysis, loads):
        return None
    assumption = "if the work were spread evenly and each thread had a core"
    if gain and (at_once := _most_alive_at_once(alive.reindex(loads.index))) < len(loads):
        # Threads that follow each other cannot share the work among more than run at a time.
        gain = wall_clock_gain(analysis, max(0, most - float(loads.sum()) / at_once))
        assumption = f"if the work were spread evenly over the {at_once} that run at a time"
    if gain and (limit := _limit_by_cores(analysis)) and limit[0] < gain:
        gain = limit[0]
        assumption = (
            f"if the work were spread evenly over the machine's {format_count(limit[1], 'CPU')}"
        )
    if gain is not None and elapsed and busiest in alive.index:
        lifetime = alive["last_s"][busiest] - alive["first_s"][busiest]
        if (
            gain < MIN_GAIN_SHARE * elapsed
            or (wall_clock_gain(analysis, most) or 0) < _MIN_LOAD * lifetime
        ):
            return None
    elif most - mean < MIN_GAIN_SHARE * analysis.work["self"].sum():
        return None
    if metric.sampled:
        counts = analysis.by_thread[SAMPLES]
        samples = counts.loc[counts["track"] == busiest, "self"].sum()
        if imbalance * math.sqrt(samples) < _STANDARD_ERRORS:
            return None

    thread = Name(analysis.tracks["place"].iat[busiest])
    own = analysis.work[analysis.work["track"] == busiest]
    function = analysis.name_of(index_of_max(own.set_index("function")["self"]))
    amounts = [format_value(value, metric.unit) for value in (most, mean, loads.min())]
    # The evidence shows each thread's whole time.
    rows = analysis.by_thread[metric]
    whole = format_value(rows.loc[rows["track"] == busiest, "self"].sum(), metric.unit)
    scope = analysis.noun(metric)
    if whole != amounts[0]:
        scope, amounts[0] = f"{scope} of the work that they share", f"{amounts[0]} (of its {whole})"
    return Finding(
        id=THREAD_IMBALANCE.id,
        severity=severity_of(analysis, gain),
        title=("Thread imbalance: ", thread, f" does {most / mean:.1f} times the mean work"),
        value=imbalance,
        threshold=threshold,
        measured=(
            f"{len(loads)} threads run the same code. In {scope}, the busiest has "
            f"{amounts[0]}, the mean is {amounts[1]} and the least {amounts[2]}: an imbalance of "
            f"{percent(imbalance)}. Its costliest function is ",
            Name(function),
            ".",
        ),
        place=thread,
        next_step=("Cut the work into smaller pieces and hand them out as threads become free.",),
        evidence=Evidence("hotspots", "Compare the threads", {"group": "thread"}),
        gain_s=gain,
        assumption=assumption,
        problem=("The threads' work is uneven",),
        remedy=("spreading it evenly",),
        sample=_SAMPLE if program_language(analysis) in (None, "c", "cpp") else "",
    )
