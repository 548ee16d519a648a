"""Garbage collection, contended locks and allocating lines, as a JVM's own events show them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from reportgen.analysis.core.causes.catalogue import memory, threads
from reportgen.analysis.core.causes.cause import Cause
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import Evidence, Finding, index_of_max, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.jvm.tables import (
    LOCK_KINDS,
    UNKNOWN,
    allocations,
    covered_s,
    heap_after_collections,
    of_worst_process,
    stalls_of,
)
from reportgen.analysis.topics.memory.pools import pools_by_kind
from reportgen.analysis.topics.memory.sites import allocation_sites
from reportgen.analysis.topics.memory.wording import (
    format_bytes,
    memory_evidence,
    site_place,
    site_prose,
)
from reportgen.model.applied_options import is_filtered
from reportgen.model.schema.jvm import StallKind
from reportgen.units import format_count, format_value, percent, seconds

_MIN_STALL_S = 0.05
# A line with less of the bytes does not explain the collections.
_MIN_SITE_SHARE = 0.2
# Of the heap's limit, still in use after a collection.
_FULL_HEAP = 0.75
# Collectors cope with less. One core can allocate a few gigabytes a second.
_MIN_CHURN_BYTES, _MIN_CHURN_RATE, _HIGH_CHURN_RATE = 500e6, 300e6, 1e9
_EXPLICIT_CAUSE = "System.gc()"


def _sample(cause: Cause) -> str:
    before, after = cause.samples["java"]
    return f"// Before\n{before}\n// After\n{after}"


def _machine(analysis: RunAnalysis, process: int) -> dict[str, Any]:
    rows = analysis.run["virtual_machines"].to_pylist()
    return next((row for row in rows if row["track"] == process), {})


def _records(analysis: RunAnalysis, setting: str) -> bool:
    """Whether having no such stalls means that there were none."""
    values = analysis.run["virtual_machines"][setting].to_pylist()
    is_dropped = is_filtered(analysis.run) and not len(analysis.run["stalls"])
    return not is_dropped and any(value is not None and value is not False for value in values)


def _largest(rows: pd.DataFrame, key: str, value: str) -> tuple[Any, float]:
    """The key with most of the value, and its share."""
    sums = rows.groupby(key)[value].sum()
    return sums.idxmax(), float(sums.max() / (sums.sum() or 1))


def _describe_allocations(analysis: RunAnalysis, rows: pd.DataFrame, site: int) -> Prose:
    own = rows[rows["site"] == site]
    share = own["total_bytes"].sum() / rows["total_bytes"].sum()
    name, part = _largest(own, "class", "total_bytes")
    objects = (", mostly as ", Name(name)) if part > 0.5 and name != UNKNOWN else ()
    return (*site_prose(analysis, site), f" allocates {percent(share)} of the bytes", *objects, ".")


@cached_per_run
def collector_stalls(analysis: RunAnalysis) -> pd.DataFrame:
    """A concurrent collector that falls behind stalls the allocating threads instead of pausing."""
    return of_worst_process(stalls_of(analysis, StallKind.PAUSE, StallKind.ALLOCATION))


def garbage_collection(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    rows, threshold = collector_stalls(analysis), GARBAGE_COLLECTION.threshold(thresholds)
    lost, elapsed = covered_s(rows), analysis.run.elapsed_s
    if not elapsed or lost < _MIN_STALL_S or (share := lost / elapsed) < threshold:
        return
    counts = [
        format_count(len(own), str(kind).removeprefix("GC ")) for kind, own in rows.groupby("kind")
    ]
    finding = Finding(
        id=GARBAGE_COLLECTION.id,
        severity=severity_of(analysis, lost),
        title=(f"Garbage collection holds the program up for {percent(share)} of the run",),
        value=share,
        threshold=threshold,
        measured=(
            f"The recording has {' and '.join(counts)}: {seconds(lost)} in all, and "
            f"{seconds(rows['time_s'].max())} at the longest.",
        ),
        place="garbage collector",
        next_step=(memory.GARBAGE_COLLECTION.next_step,),
        evidence=Evidence("jvm", "See the pauses"),
        gain_s=lost,
        gain_is_upper_bound=True,
        assumption="if the collector no longer held the program up",
        problem=("Garbage collection holds the program up",),
        remedy=("allocating less",),
    )
    yield _with_reason(analysis, finding, rows)


def _with_reason(analysis: RunAnalysis, finding: Finding, rows: pd.DataFrame) -> Finding:
    """Collections are asked for, or the heap is too small, or a line allocates too much."""
    cause, part = _largest(rows, "cause", "time_s")
    if cause == _EXPLICIT_CAUSE and part > 0.5:
        return replace(
            finding,
            measured=(*finding.measured, f" Calls of {cause} cause {percent(part)} of that time."),
            place=cause,
            next_step=("Remove these calls, or run with -XX:+DisableExplicitGC.",),
            remedy=(f"not calling {cause}",),
        )
    process = int(rows["process"].iat[0])
    kept = heap_after_collections(analysis, process)
    limit = _machine(analysis, process).get("max_heap_bytes")
    if limit and len(kept) and kept.median() >= _FULL_HEAP * limit:
        full = f"{format_bytes(kept.median())} of the heap's {format_bytes(limit)}"
        return replace(
            finding,
            measured=(*finding.measured, f" A typical collection leaves {full} in use."),
            place="heap size",
            next_step=("Raise the heap's limit with -Xmx, or keep fewer objects alive.",),
            problem=("The heap is nearly full, and garbage collection holds the program up",),
            remedy=("a larger heap",),
        )
    allocated = allocations(analysis)
    allocated = allocated[allocated["process"] == process]
    if allocated.empty or (top := _largest(allocated, "site", "total_bytes"))[1] < _MIN_SITE_SHARE:
        return finding
    name = Name(allocation_sites(analysis).describe(top[0])[0])
    return replace(
        finding,
        measured=(*finding.measured, " ", *_describe_allocations(analysis, allocated, top[0])),
        place=site_place(analysis, top[0]),
        remedy=("allocating less in ", name),
        sample=_sample(memory.GARBAGE_COLLECTION),
        function=name,
    )


GARBAGE_COLLECTION = RunRule(
    id=memory.GARBAGE_COLLECTION.id,
    # G1 grows the heap to stay below 8 %.
    default_threshold=0.1,
    looks_for="pauses for garbage collection",
    description="A JVM's collector pauses it, or stalls its allocations, for 10 % of the run.",
    check=garbage_collection,
    has_data=lambda analysis: _records(analysis, "records_pauses"),
)


@cached_per_run
def waits_for_busiest_lock(analysis: RunAnalysis) -> pd.DataFrame:
    """Locks move in memory, so they are told apart by class, and the JDK's by the waiting file."""
    rows = stalls_of(analysis, *LOCK_KINDS)
    files = allocation_sites(analysis).places["file"].fillna("").to_numpy(object)[rows["site"]]
    rows = rows.assign(file=files)
    rows["file"] = rows["file"].where(rows["subject"].str.startswith("java."), "")
    locks = (own for _, own in rows.groupby(["process", "subject", "file"]))
    return max(locks, key=covered_s, default=rows)


def lock_contention(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    rows, threshold = waits_for_busiest_lock(analysis), LOCK_CONTENTION.threshold(thresholds)
    contended, elapsed = covered_s(rows), analysis.run.elapsed_s
    if not elapsed or contended < _MIN_STALL_S or (share := contended / elapsed) < threshold:
        return
    waited, subject = float(rows["time_s"].sum()), rows["subject"].iat[0]
    site, part = _largest(rows, "site", "time_s")
    name = Name(allocation_sites(analysis).describe(site)[0])
    # The holder and those who queue could have run at once, as far as there are CPUs for them.
    cpus = _machine(analysis, int(rows["process"].iat[0])).get("cpus")
    parallel = min(1 + waited / contended, cpus or float("inf"))
    gain = contended * (1 - 1 / parallel) or None
    is_monitor = rows["kind"].iat[0] == StallKind.MONITOR
    lock = (
        "the monitor of a " if is_monitor else "a ",
        Name(subject.partition("$")[0] if not is_monitor else subject),
    )
    yield Finding(
        id=LOCK_CONTENTION.id,
        severity=severity_of(analysis, gain),
        title=("Threads queue for a lock in ", name, f" during {percent(share)} of the run"),
        value=share,
        threshold=threshold,
        measured=(
            f"{format_count(rows['track'].nunique(), 'thread')} waited "
            f"{format_count(len(rows), 'time')} for ",
            *(lock if subject != UNKNOWN else ("a lock",)),
            f", {seconds(waited)} in all. ",
            "The waits are in " if part == 1 else f"{percent(part)} of that is in ",
            *site_prose(analysis, site),
            ".",
        ),
        place=site_place(analysis, site),
        next_step=(threads.LOCK_CONTENTION.next_step,),
        evidence=Evidence("jvm", "See the locks"),
        gain_s=gain,
        cost_s=contended,
        assumption="if the queuing threads worked side by side"
        + (f" on the {format_count(cpus, 'CPU')}" if cpus else "")
        + ", and the run waits for them",
        problem=("Threads queue for a lock in ", name),
        remedy=("letting them work side by side",) if gain else (),
        sample=_sample(threads.LOCK_CONTENTION),
        function=name,
    )


LOCK_CONTENTION = RunRule(
    id=threads.LOCK_CONTENTION.id,
    default_threshold=0.2,
    looks_for="contended locks",
    description=(
        "For 20 % of the run, a JVM's thread is blocked on the same monitor or lock. Threads that "
        "wait for a task, a result or a notification do not count."
    ),
    check=lock_contention,
    has_data=lambda analysis: _records(analysis, "lock_threshold"),
)


def allocation_churn(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    rows, elapsed = allocations(analysis), analysis.run.elapsed_s
    sites, threshold = allocation_sites(analysis), ALLOCATION_CHURN.threshold(thresholds)
    is_own = sites.places["name"].isin(analysis.functions["name"][ownership(analysis).is_own])
    by_site = rows[is_own.to_numpy()[rows["site"]]].groupby("site")["total_bytes"].sum()
    if (
        not elapsed
        or by_site.empty
        or by_site.max() < max(_MIN_CHURN_BYTES, _MIN_CHURN_RATE * elapsed)
    ):
        return
    site, size = index_of_max(by_site), float(by_site.max())
    name, share = Name(sites.describe(site)[0]), size / rows["total_bytes"].sum()
    collection = (
        () if thresholds.is_off(GARBAGE_COLLECTION.id) else garbage_collection(analysis, thresholds)
    )
    if share < threshold or any(one.function == name for one in collection):
        return
    yield Finding(
        id=ALLOCATION_CHURN.id,
        severity="medium" if size >= _HIGH_CHURN_RATE * elapsed else "low",
        title=(name, f" allocates {format_value(size / elapsed, 'bytes/s')}"),
        value=share,
        threshold=threshold,
        measured=(
            *_describe_allocations(analysis, rows, site),
            f" That is about {format_bytes(size)}, all of which must be written and collected.",
        ),
        place=site_place(analysis, site),
        next_step=("Reuse objects and buffers, and keep numbers in primitives and plain arrays.",),
        evidence=memory_evidence(analysis, pools_by_kind(analysis)[0], "total_bytes", site),
        problem=(name, " allocates objects at a high rate"),
        sample=_sample(memory.GARBAGE_COLLECTION),
        function=name,
    )


ALLOCATION_CHURN = RunRule(
    id=memory.ALLOCATION_CHURN.id,
    default_threshold=0.2,
    looks_for="allocation churn",
    description=(
        "A line of the program allocates 20 % of a JVM's bytes, at least 500 MB at 300 MB/s, and "
        "no finding on garbage collection names it."
    ),
    check=allocation_churn,
    has_data=lambda analysis: len(analysis.run["object_samples"]) > 0,
)
