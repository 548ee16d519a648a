"""The run's time, of which a JVM's own sampler sees only the part in running Java code."""

import numpy as np

from reportgen.analysis.core.time_parts import Part, TimeParts, scale_to, values_by_thread
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.jvm.findings import collector_stalls
from reportgen.analysis.topics.jvm.tables import covered_s, stalls
from reportgen.model.jvm_load import jvm_cpu_time_s
from reportgen.model.profile import SAMPLES
from reportgen.model.schema import NS_PER_S
from reportgen.model.schema.jvm import StallKind

# The sampler is often late, and misses a thread that is inside the JVM for a moment.
_MAX_PERIODS = 3
# The JDK's default, for too few samples to tell their distance.
_USUAL_PERIOD_S = 0.02


def _running_s(analysis: RunAnalysis, period_s: float) -> float:
    """The time in which any thread ran Java code."""
    time = np.sort(analysis.timed_samples(SAMPLES)[1])
    period, gaps = period_s * NS_PER_S, np.diff(time)
    lengths = np.r_[period, np.where(gaps <= _MAX_PERIODS * period, gaps, period)]
    return float(lengths.sum()) / NS_PER_S


def time_parts(analysis: RunAnalysis) -> TimeParts | None:
    elapsed = analysis.run.elapsed_s
    if analysis.primary != SAMPLES or not elapsed:
        return None
    values, period = values_by_thread(analysis), analysis.seconds_per_unit or _USUAL_PERIOD_S
    paused = covered_s(collector_stalls(analysis))
    running = _running_s(analysis, period)
    # Short sleeps between the samples show only in the JVM's load.
    cpu_s = jvm_cpu_time_s(analysis.run)
    on_cpu = elapsed if cpu_s is None else max(cpu_s, values.to_numpy().sum() * period)
    running = min(running, on_cpu)
    amounts = scale_to(values.sum(), min(running, elapsed - paused)) | {Part.GC: paused}
    # Helpers wait all the time, so only the busiest thread's waits explain a standstill.
    rows = stalls(analysis)
    rows = rows[
        (rows["track"] == values.sum(axis=1).idxmax()) & (rows["kind"] != StallKind.ALLOCATION)
    ]
    is_io = rows["kind"].isin([StallKind.FILE, StallKind.SOCKET])
    explained = {Part.IO: covered_s(rows[is_io]), Part.WAITING: covered_s(rows[~is_io])}
    explained[Part.OFF_CPU] = max(0, elapsed - on_cpu - sum(explained.values()))
    for part, time_s in (explained | {Part.NOT_RECORDED: elapsed}).items():
        amounts[part] = amounts.get(part, 0) + min(time_s, elapsed - sum(amounts.values()))
    return TimeParts.of(amounts)
