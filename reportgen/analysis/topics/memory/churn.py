"""Very many blocks that are released soon after they were allocated."""

import re
from collections.abc import Iterator

import numpy as np

from reportgen.analysis.findings.finding import Finding, severity_of, wall_clock_gain
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.memory.pools import MemoryPool, pools_by_kind
from reportgen.analysis.topics.memory.sites import allocation_sites
from reportgen.analysis.topics.memory.tables import sum_values_by
from reportgen.analysis.topics.memory.wording import (
    format_bytes,
    memory_evidence,
    site_place,
    site_prose,
)
from reportgen.model.operations import Op
from reportgen.units import format_count, format_value, percent, seconds

MIN_BLOCKS, MIN_PER_S = 100_000, 20_000
# Blocks are short-lived if so many more were released than were held at the peak or the end.
MIN_TURNOVER = 50
# A common cost of malloc and free together.
MALLOC_FREE_S = 50e-9
# Where the allocator's time was measured: fewer blocks do, if they take this much of the run.
MIN_TIMED_BLOCKS, TIMED_SHARE = 100, 0.05
_DRIVER_CALL = {
    "device": re.compile(r"(?:cuda|hip|cu)(?:Malloc|Free|MemAlloc|MemFree)(?!Host)\w*"),
    "pinned": re.compile(
        r"(?:cuda|hip|cu)(?:Mem)?(?:(?:M?[aA]lloc|Free)Host|Host(?:M?[aA]lloc|Free))\w*"
    ),
}


def _allocator_s(analysis: RunAnalysis, pool: MemoryPool) -> float:
    """The wall-clock time in the allocator on the thread with most of it; 0 if unmeasured."""
    if analysis.primary is None or not analysis.measures_time:
        return 0
    tree, rows = analysis.tree, analysis.tree.values[analysis.primary]
    if pool.kind == "heap":
        inside = tree.is_of(Op.MEMORY)
    else:
        inside = analysis.is_named(_DRIVER_CALL[pool.kind])[tree.function]
    by_thread = np.bincount(rows["track"], rows["self"] * inside[rows["node"]])
    return wall_clock_gain(analysis, float(by_thread.max(initial=0))) or 0


def _check_churn(analysis: RunAnalysis, pool: MemoryPool, least: float) -> Finding | None:
    known = pool.listed[pool.listed["stack"] >= 0]
    rows = sum_values_by(known, allocation_sites(analysis).of_stack[known["stack"]])
    held = rows[["peak_count", "unreleased_count"]].max(axis=1).clip(lower=pool.members)
    rows = rows[rows["released_count"] >= MIN_TURNOVER * held]
    if rows.empty:
        return None
    most = rows.nlargest(1, "released_count")
    site, row, elapsed = int(most.index[0]), most.iloc[0], analysis.run.elapsed_s
    count, share = row["total_count"], row["total_count"] / (pool.whole("total_count") or np.inf)
    each, measured = count / pool.members, _allocator_s(analysis, pool) * share
    is_costly = each >= MIN_TIMED_BLOCKS and measured >= TIMED_SHARE * (elapsed or np.inf)
    if share < least or not (is_costly or each >= max(MIN_BLOCKS, MIN_PER_S * (elapsed or 0))):
        return None
    gain = measured or min(each * MALLOC_FREE_S, elapsed or np.inf)
    where = site_prose(analysis, site)
    mean = format_bytes(round(row["total_bytes"] / count))
    said = f"It makes {percent(share)} of all allocations, of {mean} on average"
    if elapsed:
        said += f": {format_value(round(count / elapsed), 'count')} a second"
    if row["temporary_count"] > 0:
        at_once = percent(row["temporary_count"] / count)
        said += f". {at_once} of them are released before anything else is allocated"
    severity = severity_of(analysis, gain)
    blocks = format_count(count, "short-lived block")
    return Finding(
        id=ALLOCATION_CHURN.id,
        severity=severity,
        title=(
            *where,
            f" allocates {blocks}{'' if pool.kind == 'heap' else f' of {pool.kind} memory'}",
        ),
        value=share,
        threshold=least,
        measured=(f"{said}.",),
        place=site_place(analysis, site),
        next_step=("Allocate once outside the loop and reuse the block, or take it from a pool.",),
        evidence=memory_evidence(analysis, pool, "total_count", site),
        gain_s=gain,
        assumption="from its share of the time measured in the allocator"
        if measured
        else f"at {seconds(MALLOC_FREE_S)} for an allocation and its release",
        problem=(
            where[0],
            " allocates and frees many short-lived blocks",
        ),
        remedy=("reusing them",),
    )


def allocation_churn(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    least = ALLOCATION_CHURN.threshold(thresholds)
    return filter(None, (_check_churn(analysis, pool, least) for pool in pools_by_kind(analysis)))


ALLOCATION_CHURN = RunRule(
    id="allocation_churn",
    default_threshold=0.2,
    looks_for="allocation churn",
    description=(
        "A line makes 20 % of all allocations and releases 50 times as many blocks as it holds. "
        "It needs 100,000 allocations at 20,000 a second, or 100 if their measured time is 5 % of "
        "the run."
    ),
    check=allocation_churn,
)
