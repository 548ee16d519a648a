"""Memory that is never released, or that grows for as long as the program runs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import Finding, Severity
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.memory.pools import MemoryHistory, MemoryPool, pools_by_kind
from reportgen.analysis.topics.memory.sites import allocation_sites
from reportgen.analysis.topics.memory.tables import sum_values_by
from reportgen.analysis.topics.memory.wording import (
    format_bytes,
    memory_evidence,
    pool_noun,
    site_place,
    site_prose,
)
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.units import format_count, format_value, percent

MIN_BYTES = 1 << 16
# Programs keep a few blocks to their end on purpose, so those must be larger.
MANY_BLOCKS, MIN_BYTES_IN_FEW_BLOCKS = 8, 1 << 20
_MAX_RELEASED = 100
# The first and the last slice are for starting up and shutting down.
_SLICES, _RISING_SLICES = 12, 8
_NEGLIGIBLE = 0.02
_MAX_FINDINGS = 3
_MIN_GROWTH_SITE_SHARE = 0.3


def _edges(analysis: RunAnalysis, history: MemoryHistory) -> Array:
    first, last = (history.is_timed and analysis.run.extent) or (history.x[0], history.x[-1])
    return np.linspace(first, last, _SLICES + 1)[1:-1]


def _held_by_site(analysis: RunAnalysis, pool: MemoryPool) -> pd.DataFrame:
    """A row for each site, and a column for each edge between slices."""
    if not pool.history or pool.history.changes is None:
        return pd.DataFrame(columns=range(_SLICES - 1), dtype=float)
    changes = pool.history.changes
    stack = changes["stack"].to_numpy()
    changes = changes[(stack >= 0) & ~allocation_sites(analysis).is_loading[stack]]
    number, found = pd.factorize(allocation_sites(analysis).of_stack[changes["stack"]])
    cell = number * _SLICES + np.searchsorted(_edges(analysis, pool.history), changes["x"])
    gained = np.bincount(cell, changes["bytes"], len(found) * _SLICES).reshape(-1, _SLICES)
    return pd.DataFrame(gained.cumsum(axis=1)[:, :-1], found)


def _steady_growth(held: Array) -> tuple[Array, Array]:
    """For each row: in how many slices it rises, and its gain if it does so steadily, else 0."""
    step, gain = np.diff(held), held[:, -1] - held[:, 0]
    noise = _NEGLIGIBLE * abs(gain)[:, None]
    rises = (step > noise).sum(axis=1)
    return rises, np.where((rises >= _RISING_SLICES) & (step >= -noise).all(axis=1), gain, 0)


def _describe_growth_rate(analysis: RunAnalysis, pool: MemoryPool, gain: float) -> str:
    if not (pool.history and pool.history.is_timed):
        return ""
    edges = _edges(analysis, pool.history)
    return f", by {format_value(gain * NS_PER_S / (edges[-1] - edges[0]), 'bytes/s')}"


def _remedy(analysis: RunAnalysis, site: int) -> str:
    if str(allocation_sites(analysis).places["file"].iat[site]).endswith(".py"):
        return "Find what still refers to these objects, such as a list, a cache or a global."
    return "Release each block when its last user is done, or give it an owner that does."


def _find_leaks(
    analysis: RunAnalysis, pool: MemoryPool, held: pd.DataFrame, least: float
) -> dict[int, Finding]:
    if pool.is_excerpt or not pool.records("unreleased_bytes"):
        return {}
    known, stack = allocation_sites(analysis), pool.sums["stack"].to_numpy()
    own = pool.sums[(stack >= 0) & ~known.is_loading[stack]]
    rows = sum_values_by(own, known.of_stack[own["stack"]])
    rows["rises"], rows["gain"] = _steady_growth(held.reindex(rows.index).to_numpy())
    left, blocks = rows["unreleased_bytes"], rows["unreleased_count"] / pool.members
    # A last snapshot may come before the program's last releases, so it takes a history too.
    is_telling = (blocks >= MANY_BLOCKS) | (blocks.isna() & (rows["rises"] >= 3))
    is_large = blocks.notna() & (left >= MIN_BYTES_IN_FEW_BLOCKS * pool.members)
    # What is left of a line that releases nearly all its blocks is an allocator's spare arena.
    is_large &= ~(rows["total_count"] > _MAX_RELEASED * rows["unreleased_count"])
    rows = rows.assign(many=is_telling)
    rows = rows[(is_telling | is_large) & (left >= max(MIN_BYTES, least * pool.peak))]
    rows = rows[~known.places["name"][rows.index].str.match(r"\[(?!unknown)")]
    return {
        site: _leak_finding(analysis, pool, site, rows.loc[site], least)
        for site in rows.nlargest(_MAX_FINDINGS, "unreleased_bytes").index
    }


def _leak_finding(
    analysis: RunAnalysis, pool: MemoryPool, site: int, row: "pd.Series[float]", least: float
) -> Finding:
    left, blocks, total = row["unreleased_bytes"], row["unreleased_count"], row["total_count"]
    share, where = left / pool.peak, site_prose(analysis, site)
    amount = format_bytes(left)
    if not np.isnan(total):
        amount += f" in {format_value(blocks, 'count')} of its {format_count(total, 'block')}"
    elif not np.isnan(blocks):
        amount += f" in {format_count(blocks, 'block')}"
    said = f"It still holds {amount} {pool.end}, {percent(share)} of the peak of {pool_noun(pool)}."
    if row["gain"]:
        said += f" It grows steadily{_describe_growth_rate(analysis, pool, row['gain'])}."
    elif not row["many"]:
        said += " So few blocks may be kept to the end on purpose."
    severity: Severity = "low" if not row["many"] else "high" if share >= 0.5 else "medium"
    return Finding(
        id=MEMORY_LEAK.id,
        severity=severity,
        title=(*where, f" {'leaks' if row['many'] else 'never releases'} {format_bytes(left)}"),
        value=share,
        threshold=least,
        measured=(said,),
        place=site_place(analysis, site),
        next_step=(_remedy(analysis, site),),
        evidence=memory_evidence(analysis, pool, "unreleased_bytes", site),
        problem=(where[0], f" leaks {format_bytes(left)}, {percent(share)} of the peak")
        if row["many"]
        else (),
    )


def _growth_finding(
    analysis: RunAnalysis, pool: MemoryPool, site: int, held: Array, least: float
) -> Finding:
    gain = held[-1] - held[0]
    subject: Prose = (pool_noun(pool).capitalize(),)
    next_step = "Record call paths over time, as heaptrack and memray do, to see who holds it."
    if site != NONE:
        subject = ("The memory of ", *site_prose(analysis, site))
        next_step = "If it is a cache or a log, give it a limit; else release what is done with."
    elif pool.history and pool.history.changes is not None:
        next_step = "Compare who holds memory at an early and at a late time of the curve."
    return Finding(
        id=MEMORY_GROWTH.id,
        severity="medium" if gain >= 0.5 * pool.peak else "low",
        title=(*subject, f" grows steadily, by {format_bytes(gain)}"),
        value=gain / pool.peak,
        threshold=least,
        measured=(
            "Between start-up and shut-down it rises from "
            f"{format_bytes(held[0])} to {format_bytes(held[-1])}"
            f"{_describe_growth_rate(analysis, pool, gain)}. That is "
            f"{percent(gain / pool.peak)} of the peak of "
            f"{pool_noun(pool)}, and a longer run would need more.",
        ),
        place=pool_noun(pool) if site == NONE else Name(site_place(analysis, site)),
        next_step=(next_step,),
        evidence=memory_evidence(analysis, pool, "peak_bytes", site),
        problem=(
            *subject,
            f" keeps growing, by {format_bytes(gain)} in this recording",
        ),
    )


def _lowest_levels(analysis: RunAnalysis, history: MemoryHistory) -> Array:
    """The lowest level around each edge, which work that comes and goes does not move."""
    edges = _edges(analysis, history)
    floors = history.level_at(edges).astype(float)
    part = np.searchsorted(edges, history.x, "right") - 1
    inside = (part >= 0) & (part < len(edges) - 1)
    np.minimum.at(floors, part[inside], history.level[inside])
    return floors


def _describe_growth_site(analysis: RunAnalysis, held: pd.DataFrame) -> Prose:
    """Name the site that grew most. With few detailed snapshots, it rises in steps."""
    gain = (held.iloc[:, -1] - held.iloc[:, 0]).clip(lower=0)
    if not gain.sum() or (share := gain.max() / gain.sum()) < _MIN_GROWTH_SITE_SHARE:
        return ()
    site = int(gain.index[int(gain.argmax())])
    return (f" The largest part, {percent(share)}, is held by ", *site_prose(analysis, site), ".")


def leaks_and_growth(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    for pool in pools_by_kind(analysis):
        if pool.kind == "stack":
            continue
        held = _held_by_site(analysis, pool)
        leaks = {}
        if not thresholds.is_off(MEMORY_LEAK.id):
            leaks = _find_leaks(analysis, pool, held, MEMORY_LEAK.threshold(thresholds))
        yield from leaks.values()
        least = MEMORY_GROWTH.threshold(thresholds)
        enough = max(MIN_BYTES, least * pool.peak)
        gain = pd.Series(_steady_growth(held.to_numpy())[1], held.index).drop(
            list(leaks), errors="ignore"
        )
        growing = gain[gain >= enough].nlargest(_MAX_FINDINGS).index
        for site in growing:
            yield _growth_finding(analysis, pool, site, held.loc[site].to_numpy(), least)
        if pool.history and not (leaks or len(growing)):
            floors = _lowest_levels(analysis, pool.history)
            if _steady_growth(floors[None])[1][0] >= enough:
                finding = _growth_finding(analysis, pool, NONE, floors, least)
                yield replace(
                    finding, measured=(*finding.measured, *_describe_growth_site(analysis, held))
                )


MEMORY_LEAK = RunRule(
    id="memory_leak",
    default_threshold=0.05,
    looks_for="leaks and steady growth",
    description=(
        "At the end, a line still holds 5 % of the peak. That must be 64 KiB in 8 or more blocks, "
        "or 1 MiB in fewer unless those are under 1 % of its blocks."
    ),
    check=leaks_and_growth,
)
MEMORY_GROWTH = RunRule(
    id="memory_growth",
    default_threshold=0.1,
    looks_for="leaks and steady growth",
    description=(
        "What a line holds, or else the lowest level of all memory, rises in 8 of 10 slices of "
        "the run and falls in none. It gains 10 % of the peak, and at least 64 KiB."
    ),
    check=leaks_and_growth,
)
