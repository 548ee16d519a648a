"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.jvm import findings
from reportgen.analysis.topics.jvm.tables import (
    LOCK_KINDS,
    allocations,
    classes_table,
    covered_s,
    lock_waits_table,
    native_table,
    of_worst_process,
    other_waits_table,
    pauses_table,
    stalls_of,
)
from reportgen.analysis.topics.jvm.time_parts import time_parts
from reportgen.model.schema.jvm import StallKind
from reportgen.units import format_count, percent

_NOTABLE_PAUSES = 0.05
# Native code is sampled half as often as Java code at most, so fewer samples would already match.
_MIN_NATIVE_SAMPLES, _NOTABLE_NATIVE = 10, 0.25


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {
        "gc_pauses": pauses_table(analysis),
        "lock_waits": lock_waits_table(analysis),
        "other_waits": other_waits_table(analysis),
        "allocated_classes": classes_table(analysis),
        "native_calls": native_table(analysis),
    }


@cached_per_run
def summary_metrics(analysis: RunAnalysis) -> dict[str, float | None]:
    values: dict[str, float | None] = {}
    if findings.GARBAGE_COLLECTION.has_data(analysis):
        pauses, elapsed = stalls_of(analysis, StallKind.PAUSE), analysis.run.elapsed_s
        paused = covered_s(of_worst_process(pauses))
        values |= {"gc_pause_s": paused, "gc_pause_share": paused / elapsed if elapsed else None}
        values["gc_pause_max_s"] = float(pauses["time_s"].to_numpy().max(initial=0))
    if findings.LOCK_CONTENTION.has_data(analysis):
        values["lock_wait_s"] = float(stalls_of(analysis, *LOCK_KINDS)["time_s"].sum())
    if len(allocated := allocations(analysis)):
        values["allocated_bytes"] = int(allocated["total_bytes"].sum())
    return values


def sentence(analysis: RunAnalysis) -> Prose:
    """What the samples of Java code cannot show."""
    parts: Prose = ()
    if (share := summary_metrics(analysis).get("gc_pause_share") or 0) >= _NOTABLE_PAUSES:
        parts += (f" Garbage collection pauses the program for {percent(share)} of the run.",)
    native = native_table(analysis)
    native = native[~native["waiting"]]
    count = int(native["samples"].sum())
    if count >= max(_MIN_NATIVE_SAMPLES, _NOTABLE_NATIVE * len(analysis.run["samples"])):
        parts += (
            f" Threads were also seen in native code {format_count(count, 'time')}, most often in ",
            Name(native["name"].iat[0]),
            ", which the shares of functions leave out.",
        )
    return parts


RESULTS = TopicResults(
    tables=tables,
    summary_metrics=summary_metrics,
    rules=rules_in(findings),
    sentence=sentence,
    time_parts=time_parts,
)
