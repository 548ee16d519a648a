"""Threads that wait for each other: at barriers, and for locks."""

from collections.abc import Iterator
from typing import cast

import pandas as pd

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.categories import TimeCategory
from reportgen.analysis.topics.openmp.findings.savings import (
    breakdown_for_rules,
    describe_other_regions,
    losses_by_cause,
    potential_saving,
    rank_qualifier,
    region_function,
    region_name,
    work_by_thread,
)
from reportgen.analysis.topics.openmp.instances import JOIN
from reportgen.analysis.topics.openmp.time_breakdown import TimeBreakdown
from reportgen.units import percent, seconds

_SCHEDULE_SAMPLE = """\
// Before: equal numbers of iterations, whatever they cost
#pragma omp parallel for schedule(static)
for (int i = 0; i < n; i++) solve(i);
// After: small pieces, taken by whoever is free
#pragma omp parallel for schedule(dynamic, 4)
for (int i = 0; i < n; i++) solve(i);"""
_LOCK_SAMPLE = """\
// Before: one thread at a time computes
#pragma omp parallel for
for (int i = 0; i < n; i++) {
  #pragma omp critical
  sum += cost(i);
}
// After: each thread has a sum of its own
#pragma omp parallel for reduction(+ : sum)
for (int i = 0; i < n; i++) sum += cost(i);"""


def _describe_slowest_thread(
    analysis: RunAnalysis, found: TimeBreakdown, row: "pd.Series[float]"
) -> Prose:
    if found.source == "sums":
        return ()
    work = work_by_thread(found).xs((int(row["process"]), int(row["segment"])))
    most, mean = work.max(), work.sum() / row["team_size"]
    if most - mean < row["uneven"] / 2:
        return (" No thread is always the slowest: it changes from one pass to the next.",)
    return (
        " The others wait for ",
        Name(analysis.tracks["place"].iat[cast(int, work.idxmax())]),
        f", which works {seconds(most)} against a mean of {seconds(mean)}.",
    )


def barrier_imbalance(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if not (found := breakdown_for_rules(analysis)):
        return
    rows = losses_by_cause(analysis)
    threshold = BARRIER_IMBALANCE.threshold(thresholds)
    rows = rows[(rows["uneven"] > 0) & (rows["uneven"] >= threshold * rows["elapsed_s"])]
    if not (saving := potential_saving(analysis, rows, "uneven")):
        return
    gain, worst = saving
    row, region = worst.iloc[0], region_name(found, worst)
    segment = found.segments["name"].iat[int(row["segment"])]
    has_name = isinstance(segment, str) and segment != JOIN
    where: Prose = (
        ("In the segment up to ", Name(segment), ", threads") if has_name else ("Threads",)
    )
    share = row["uneven"] / row["elapsed_s"]
    is_sure = row["imbalance_s"] >= row["uneven"] / 2
    yield Finding(
        id=BARRIER_IMBALANCE.id,
        severity=severity_of(analysis, gain),
        title=("Barrier imbalance: threads wait for the slowest in ", region),
        value=share,
        threshold=threshold,
        measured=(
            *where,
            f" wait a mean of {seconds(row['uneven'])} of {seconds(row['elapsed_s'])}"
            f"{rank_qualifier(analysis, found, int(row['process']))}, or {percent(share)}.",
            *_describe_slowest_thread(analysis, found, row),
            "" if is_sure else " The samples do not name the wait, which may also be for a lock.",
            *describe_other_regions(rows, worst, "uneven"),
        ),
        place=region_function(region) or (f"{region}, up to {segment}" if has_name else region),
        next_step=(
            "Hand out the iterations in small pieces with a dynamic or guided schedule. Where "
            "the next loop does not need this one's results, drop the barrier with nowait.",
        ),
        evidence=Evidence("openmp", "See the regions"),
        gain_s=gain,
        assumption="if all threads of a team reached its barriers together",
        problem=(
            "Threads wait for the slowest one in ",
            region,
        ),
        remedy=("evening out their work",),
        sample=_SCHEDULE_SAMPLE,
    )


BARRIER_IMBALANCE = RunRule(
    id="barrier_imbalance",
    default_threshold=0.2,
    looks_for="imbalance at OpenMP barriers",
    description=(
        "In a segment of a parallel region, threads wait for the slowest one during 20 % or more "
        "of its length."
    ),
    check=barrier_imbalance,
)


def _costliest_lock(analysis: RunAnalysis, found: TimeBreakdown, worst: pd.DataFrame) -> Name:
    cells = found.cells[found.cells["kind"] == TimeCategory.LOCK]
    cells = cells[cells["segment"].isin(worst["segment"])]
    waits = cells["self_s"].groupby(analysis.tree.function[cells["node"]]).sum()
    return Name(analysis.name_of(cast(int, waits.idxmax())))


def lock_contention(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if not (found := breakdown_for_rules(analysis)):
        return
    rows = losses_by_cause(analysis)
    threshold = LOCK_CONTENTION.threshold(thresholds)
    rows = rows[(rows["lock_s"] > 0) & (rows["lock_s"] >= threshold * rows["elapsed_s"])]
    if not (saving := potential_saving(analysis, rows, "locked")):
        return
    gain, worst = saving
    region, lock = region_name(found, worst), _costliest_lock(analysis, found, worst)
    waited, elapsed, lost = (worst[key].sum() for key in ("lock_s", "elapsed_s", "locked"))
    after = f" They then reach the barrier one by one, which costs {seconds(lost - waited)} more."
    yield Finding(
        id=LOCK_CONTENTION.id,
        severity=severity_of(analysis, gain),
        title=("Lock contention: threads queue for a lock in ", region),
        value=waited / elapsed,
        threshold=threshold,
        measured=(
            f"Threads wait to enter for a mean of {seconds(waited)} of {seconds(elapsed)}"
            f"{rank_qualifier(analysis, found, worst['process'].iat[0])}, "
            f"or {percent(waited / elapsed)}; longest at ",
            lock,
            ".",
            after if lost > 1.05 * waited else "",
            *describe_other_regions(rows, worst, "locked"),
        ),
        place=region_function(region) or f"{lock} in {region}",
        next_step=(
            "Move work out of the locked code. Give each thread its own copy and combine them "
            "once, with a reduction, or use an atomic or one lock for each part of the data.",
        ),
        evidence=Evidence("hotspots", "See the waits by region", {"group": "region"}),
        gain_s=gain,
        assumption="if no thread had to wait for the lock, nor at the barrier because of it",
        problem=(
            "Threads queue at ",
            lock,
            *((" in ", region) if region_function(region) else ()),
        ),
        remedy=("removing that queue",),
        sample=_LOCK_SAMPLE,
    )


LOCK_CONTENTION = RunRule(
    id="lock_contention",
    default_threshold=0.1,
    looks_for="lock contention",
    description=(
        "In a segment of a parallel region, threads wait for locks during 10 % or more of its "
        "length."
    ),
    check=lock_contention,
)
