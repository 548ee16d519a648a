"""Memory on the first screen, and the words that its findings share."""

import math

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import ALL_CODE, Evidence
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.memory.pools import (
    MemoryPool,
    pool_title,
    pool_with_highest_peak,
    pools_by_kind,
)
from reportgen.analysis.topics.memory.sites import allocation_sites
from reportgen.analysis.topics.memory.tables import peak_time_s, sum_values_by
from reportgen.model.schema import NONE
from reportgen.units import format_count, format_value, percent, seconds

_NOTABLE = 0.2
# Kinds of memory that are nouns by themselves.
_NAMED_KINDS = ("heap", "stack")


def format_bytes(value: float) -> str:
    return format_value(value, "bytes")


def _kind_noun(pool: MemoryPool) -> str:
    return pool.kind if pool.kind in _NAMED_KINDS else f"{pool.kind} memory"


def pool_noun(pool: MemoryPool) -> str:
    return f"the {pool.kind}" if pool.kind in _NAMED_KINDS else _kind_noun(pool)


def site_prose(analysis: RunAnalysis, site: int) -> Prose:
    name, place = allocation_sites(analysis).describe(site)
    return (Name(name), " at ", Name(place)) if place else (Name(name),)


def site_place(analysis: RunAnalysis, site: int) -> str:
    name, place = allocation_sites(analysis).describe(site)
    return f"{name} ({place})" if place else name


def memory_evidence(analysis: RunAnalysis, pool: MemoryPool, mode: str, site: int) -> Evidence:
    settings = {"mem.pool": pool.kind, "mem.mode": mode}
    if site == NONE:
        return Evidence("memory", "See the curve", settings)
    name = allocation_sites(analysis).describe(site)[0]
    settings |= {"mem.flame": name, "mem.tree.search": name} | ALL_CODE
    return Evidence("memory", "See the call paths", settings)


def _describe_largest_site(
    analysis: RunAnalysis, pool: MemoryPool, value: str, whole: float, verb: str
) -> Prose:
    """The line with most of a value, if it has a notable share."""
    if not pool.records(value) or not whole:
        return ()
    known = pool.listed[pool.listed["stack"] >= 0]
    own = sum_values_by(known, allocation_sites(analysis).of_stack[known["stack"]])[value]
    if own.empty or own.max() < _NOTABLE * whole:
        return ()
    site = int(own.nlargest(1).index[0])
    if allocation_sites(analysis).describe(site)[0].startswith("["):
        return ()
    return (f", {percent(own.max() / whole)} of it {verb} ", *site_prose(analysis, site))


def _blocks_sentence(analysis: RunAnalysis, pool: MemoryPool) -> Prose:
    """For a profile that counts blocks and has no sizes."""
    is_total = pool.records("total_count")
    value, verb = ("total_count", "by") if is_total else ("unreleased_count", "held by")
    count = pool.whole(value)
    lead = f" It counts {format_count(count, 'allocation' if is_total else 'live block')}"
    return (lead, *_describe_largest_site(analysis, pool, value, count, verb), ".")


def sentence(analysis: RunAnalysis) -> Prose:
    """Describe the largest kind of memory, and also the next if that is the stack."""
    found = pools_by_kind(analysis)
    told = found[:2] if found and found[0].kind == "stack" else found[:1]
    return tuple(part for whole in told for part in _kind_sentence(analysis, whole))


def _kind_sentence(analysis: RunAnalysis, whole: MemoryPool) -> Prose:
    left, total = whole.whole("unreleased_bytes"), whole.whole("total_bytes")
    if pool := pool_with_highest_peak(analysis, whole.kind):
        where = (
            ""
            if whole.members == 1
            else " in one process"
            if pool.kind != "device"
            else " on one device"
        )
        lead = f" {pool_noun(pool).capitalize()} peaked at {format_bytes(pool.peak)}{where}"
        holder = _describe_largest_site(analysis, pool, "peak_bytes", pool.peak, "held by")
    elif not math.isnan(total):
        lead = f" {format_bytes(total)} were allocated"
        holder = _describe_largest_site(analysis, whole, "total_bytes", total, "by")
    elif math.isnan(left):
        return _blocks_sentence(analysis, whole)
    else:
        lead = f" {format_bytes(left)} are in use"
        return (
            lead,
            *_describe_largest_site(analysis, whole, "unreleased_bytes", left, "held by"),
            ".",
        )
    if math.isnan(left) or (not left and whole.is_excerpt):
        return (lead, *holder, ".")
    end = f"{format_bytes(left)} were still held {whole.end}" if left else "All of it was released"
    return (lead, *holder, f". {end}.")


def pool_stat_tiles(analysis: RunAnalysis, whole: MemoryPool) -> list[tuple[str, str, str]]:
    """Label, value and detail of what was recorded of one kind of memory."""
    figures = []
    noun = _kind_noun(whole)
    if pool := pool_with_highest_peak(analysis, whole.kind):
        when = "" if math.isnan(at := peak_time_s(pool)) else f"at {seconds(at)}"
        detail = pool_title(analysis, pool) if whole.members > 1 else when
        figures.append((f"Peak {noun}", format_bytes(pool.peak), detail))
    for label, name in (("Allocated", "total"), ("Unreleased", "unreleased")):
        if not math.isnan(value := whole.whole(f"{name}_bytes")):
            count = whole.whole(f"{name}_count")
            detail = "" if math.isnan(count) else f"in {format_count(count, 'block')}"
            figures.append((f"{label} {noun}", format_bytes(value), detail))
    return figures


def headline(analysis: RunAnalysis) -> list[tuple[str, str, str]]:
    """Label, value and detail. Beside a profile of time, only the largest peak."""
    figures = [pool_stat_tiles(analysis, whole) for whole in pools_by_kind(analysis)]
    if analysis.measures_time:
        return figures[0][:1] if figures else []
    return [figure for number, own in enumerate(figures) for figure in own[: 1 if number else None]]
