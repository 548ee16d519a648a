"""Memory on the first screen, and the words that its findings share."""

import math

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Evidence
from reportgen.analysis.memory.pool import Pool
from reportgen.analysis.memory.pools import highest, kinds, title_of
from reportgen.analysis.memory.sites import sites
from reportgen.analysis.memory.table import peak_time_s, summed
from reportgen.analysis.prose import Name, Prose
from reportgen.model.schema import NONE
from reportgen.units import counted, format_value, percent, seconds

_NOTABLE = 0.2


def size(value: float) -> str:
    return format_value(value, "bytes")


def noun_of(pool: Pool) -> str:
    return f"the {pool.kind}" if pool.kind in ("heap", "stack") else f"{pool.kind} memory"


def site_prose(analysed: Analysed, site: int) -> Prose:
    name, place = sites(analysed).describe(site)
    return (Name(name), " at ", Name(place)) if place else (Name(name),)


def site_place(analysed: Analysed, site: int) -> str:
    name, place = sites(analysed).describe(site)
    return f"{name} ({place})" if place else name


def evidence(analysed: Analysed, pool: Pool, mode: str, site: int) -> Evidence:
    settings = {"mem.pool": pool.kind, "mem.mode": mode}
    if site == NONE:
        return Evidence("memory", "See the curve", settings)
    name = sites(analysed).describe(site)[0]
    return Evidence(
        "memory", "See the call paths", settings | {"mem.flame": name, "mem.tree.search": name}
    )


def _largest(analysed: Analysed, pool: Pool, value: str, whole: float, verb: str) -> Prose:
    """The line with most of a value, if it has a notable share."""
    if not pool.records(value) or not whole:
        return ()
    known = pool.listed[pool.listed["stack"] >= 0]
    own = summed(known, sites(analysed).of_stack[known["stack"]])[value]
    if own.empty or own.max() < _NOTABLE * whole:
        return ()
    site = int(own.nlargest(1).index[0])
    if sites(analysed).describe(site)[0].startswith("["):
        return ()
    return (f", {percent(own.max() / whole)} of it {verb} ", *site_prose(analysed, site))


def _blocks_sentence(analysed: Analysed, pool: Pool) -> Prose:
    """For a profile that counts blocks and has no sizes."""
    is_total = pool.records("total_count")
    value, verb = ("total_count", "by") if is_total else ("unreleased_count", "held by")
    count = pool.whole(value)
    lead = f" It counts {counted(count, 'allocation' if is_total else 'live block')}"
    return (lead, *_largest(analysed, pool, value, count, verb), ".")


def sentence(analysed: Analysed) -> Prose:
    """Of the largest kind of memory, and of the next if that is the stack, which names no code."""
    found = kinds(analysed)
    told = found[:2] if found and found[0].kind == "stack" else found[:1]
    return tuple(part for whole in told for part in _kind_sentence(analysed, whole))


def _kind_sentence(analysed: Analysed, whole: Pool) -> Prose:
    left, total = whole.whole("unreleased_bytes"), whole.whole("total_bytes")
    if pool := highest(analysed, whole.kind):
        where = (
            ""
            if whole.members == 1
            else " in one process"
            if pool.kind != "device"
            else " on one device"
        )
        lead = f" {noun_of(pool).capitalize()} peaked at {size(pool.peak)}{where}"
        holder = _largest(analysed, pool, "peak_bytes", pool.peak, "held by")
    elif not math.isnan(total):
        lead = f" {size(total)} were allocated"
        holder = _largest(analysed, whole, "total_bytes", total, "by")
    elif math.isnan(left):
        return _blocks_sentence(analysed, whole)
    else:
        lead = f" {size(left)} are in use"
        return (lead, *_largest(analysed, whole, "unreleased_bytes", left, "held by"), ".")
    if math.isnan(left) or (not left and whole.is_excerpt):
        return (lead, *holder, ".")
    end = f"{size(left)} were still held {whole.end}" if left else "all of it was released"
    return (lead, *holder, f"; {end}.")


def pool_figures(analysed: Analysed, whole: Pool) -> list[tuple[str, str, str]]:
    """Label, value and detail of what was recorded of one kind of memory."""
    figures = []
    noun = noun_of(whole).removeprefix("the ")
    if pool := highest(analysed, whole.kind):
        when = "" if math.isnan(at := peak_time_s(pool)) else f"at {seconds(at)}"
        detail = title_of(analysed, pool) if whole.members > 1 else when
        figures.append((f"Peak {noun}", size(pool.peak), detail))
    for label, name in (("Allocated", "total"), ("Unreleased", "unreleased")):
        if not math.isnan(value := whole.whole(f"{name}_bytes")):
            count = whole.whole(f"{name}_count")
            detail = "" if math.isnan(count) else f"in {counted(count, 'block')}"
            figures.append((f"{label} {noun}", size(value), detail))
    return figures


def headline(analysed: Analysed) -> list[tuple[str, str, str]]:
    """Label, value and detail. Beside a profile of time, only the largest peak."""
    figures = [pool_figures(analysed, whole) for whole in kinds(analysed)]
    if analysed.measures_time:
        return figures[0][:1] if figures else []
    return [figure for number, own in enumerate(figures) for figure in own[: 1 if number else None]]
