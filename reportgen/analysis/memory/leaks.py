"""Memory that is never released, or that grows for as long as the program runs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Finding, Severity
from reportgen.analysis.findings.thresholds import USUAL, Thresholds
from reportgen.analysis.memory.pool import History, Pool
from reportgen.analysis.memory.pools import kinds
from reportgen.analysis.memory.sites import sites
from reportgen.analysis.memory.table import summed
from reportgen.analysis.memory.wording import evidence, noun_of, site_place, site_prose, size
from reportgen.analysis.prose import Name, Prose
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.units import counted, format_value, percent

# Of the peak.
LEAK_SHARE, GROWTH_SHARE = 0.05, 0.1
LEAST_BYTES = 1 << 16
# Programs keep a few blocks to their end on purpose, so those must be larger.
MANY_BLOCKS, LEAST_BYTES_IN_FEW = 8, 1 << 20
_MOST_RELEASED = 100
# The first and the last slice are for starting up and shutting down.
_SLICES, _RISING_SLICES = 12, 8
_NEGLIGIBLE = 0.02
_MOST_FINDINGS = 3
_MAIN_GAINER = 0.3


def _edges(analysed: Analysed, history: History) -> Array:
    first, last = (history.is_timed and analysed.run.extent) or (history.x[0], history.x[-1])
    return np.linspace(first, last, _SLICES + 1)[1:-1]


def _held_by_site(analysed: Analysed, pool: Pool) -> pd.DataFrame:
    """A row for each site, and a column for each edge between slices."""
    if not pool.history or pool.history.changes is None:
        return pd.DataFrame(columns=range(_SLICES - 1), dtype=float)
    changes = pool.history.changes
    stack = changes["stack"].to_numpy()
    changes = changes[(stack >= 0) & ~sites(analysed).is_loading[stack]]
    number, found = pd.factorize(sites(analysed).of_stack[changes["stack"]])
    cell = number * _SLICES + np.searchsorted(_edges(analysed, pool.history), changes["x"])
    gained = np.bincount(cell, changes["bytes"], len(found) * _SLICES).reshape(-1, _SLICES)
    return pd.DataFrame(gained.cumsum(axis=1)[:, :-1], found)


def _rises(held: Array) -> tuple[Array, Array]:
    """For each row: in how many slices it rises, and its gain if it does so steadily, else 0."""
    step, gain = np.diff(held), held[:, -1] - held[:, 0]
    noise = _NEGLIGIBLE * abs(gain)[:, None]
    rises = (step > noise).sum(axis=1)
    return rises, np.where((rises >= _RISING_SLICES) & (step >= -noise).all(axis=1), gain, 0)


def _pace(analysed: Analysed, pool: Pool, gain: float) -> str:
    if not (pool.history and pool.history.is_timed):
        return ""
    edges = _edges(analysed, pool.history)
    return f", by {format_value(gain * NS_PER_S / (edges[-1] - edges[0]), 'bytes/s')}"


def _remedy(analysed: Analysed, site: int) -> str:
    if sites(analysed).describe(site)[1].partition(":")[0].endswith(".py"):
        return "Find what still refers to these objects, such as a list, a cache or a global."
    return "Release each block when its last user is done, or give it an owner that does."


def _leaks(analysed: Analysed, pool: Pool, held: pd.DataFrame, least: float) -> dict[int, Finding]:
    if pool.is_excerpt or not pool.records("unreleased_bytes"):
        return {}
    known, stack = sites(analysed), pool.sums["stack"].to_numpy()
    own = pool.sums[(stack >= 0) & ~known.is_loading[stack]]
    rows = summed(own, known.of_stack[own["stack"]])
    rows["rises"], rows["gain"] = _rises(held.reindex(rows.index).to_numpy())
    left, blocks = rows["unreleased_bytes"], rows["unreleased_count"] / pool.members
    # A last snapshot may come before the program's last releases, so it takes a history too.
    is_telling = (blocks >= MANY_BLOCKS) | (blocks.isna() & (rows["rises"] >= 3))
    is_large = blocks.notna() & (left >= LEAST_BYTES_IN_FEW * pool.members)
    # What is left of a line that releases nearly all its blocks is an allocator's spare arena.
    is_large &= ~(rows["total_count"] > _MOST_RELEASED * rows["unreleased_count"])
    rows = rows.assign(many=is_telling)
    rows = rows[(is_telling | is_large) & (left >= max(LEAST_BYTES, least * pool.peak))]
    rows = rows[~known.places["name"][rows.index].str.match(r"\[(?!unknown)")]
    return {
        site: _leak(analysed, pool, site, rows.loc[site], least)
        for site in rows.nlargest(_MOST_FINDINGS, "unreleased_bytes").index
    }


def _leak(
    analysed: Analysed, pool: Pool, site: int, row: "pd.Series[float]", least: float
) -> Finding:
    left, blocks, total = row["unreleased_bytes"], row["unreleased_count"], row["total_count"]
    share, where = left / pool.peak, site_prose(analysed, site)
    amount = size(left)
    if not np.isnan(total):
        amount += f" in {format_value(blocks, 'count')} of its {counted(total, 'block')}"
    elif not np.isnan(blocks):
        amount += f" in {counted(blocks, 'block')}"
    said = f"It still holds {amount} {pool.end}, {percent(share)} of the peak of {noun_of(pool)}."
    if row["gain"]:
        said += f" It grows steadily{_pace(analysed, pool, row['gain'])}."
    elif not row["many"]:
        said += " So few blocks may be kept to the end on purpose."
    severity: Severity = "low" if not row["many"] else "high" if share >= 0.5 else "medium"
    return Finding(
        id="memory_leak",
        severity=severity,
        title=(*where, f" {'leaks' if row['many'] else 'never releases'} {size(left)}"),
        value=share,
        threshold=least,
        measured=(said,),
        place=site_place(analysed, site),
        next_step=(_remedy(analysed, site),),
        evidence=evidence(analysed, pool, "unreleased_bytes", site),
        advice=("Start with the blocks that ", where[0], " never releases.") if row["many"] else (),
    )


def _growth(analysed: Analysed, pool: Pool, site: int, held: Array, least: float) -> Finding:
    gain = held[-1] - held[0]
    subject: Prose = (noun_of(pool).capitalize(),)
    next_step = "Record call paths over time, as heaptrack and memray do, to see who holds it."
    if site != NONE:
        subject = ("The memory of ", *site_prose(analysed, site))
        next_step = "If it is a cache or a log, give it a limit; else release what is done with."
    elif pool.history and pool.history.changes is not None:
        next_step = "Compare who holds memory at an early and at a late time of the curve."
    return Finding(
        id="memory_growth",
        severity="medium" if gain >= 0.5 * pool.peak else "low",
        title=(*subject, f" grows steadily, by {size(gain)}"),
        value=gain / pool.peak,
        threshold=least,
        measured=(
            f"Between start-up and shut-down it rises from {size(held[0])} to {size(held[-1])}"
            f"{_pace(analysed, pool, gain)}. That is {percent(gain / pool.peak)} of the peak of "
            f"{noun_of(pool)}, and a longer run would need more.",
        ),
        place=noun_of(pool) if site == NONE else Name(site_place(analysed, site)),
        next_step=(next_step,),
        evidence=evidence(analysed, pool, "peak_bytes", site),
        advice=("Memory grows for as long as the program runs.",)
        if analysed.primary is None
        else (),
    )


def _floors(analysed: Analysed, history: History) -> Array:
    """The lowest level around each edge, which work that comes and goes does not move."""
    edges = _edges(analysed, history)
    floors = history.level_at(edges).astype(float)
    part = np.searchsorted(edges, history.x, "right") - 1
    inside = (part >= 0) & (part < len(edges) - 1)
    np.minimum.at(floors, part[inside], history.level[inside])
    return floors


def _main_gainer(analysed: Analysed, held: pd.DataFrame) -> Prose:
    """With few detailed snapshots a line rises in steps, and so is not steady itself."""
    gain = (held.iloc[:, -1] - held.iloc[:, 0]).clip(lower=0)
    if not gain.sum() or (share := gain.max() / gain.sum()) < _MAIN_GAINER:
        return ()
    site = int(gain.index[int(gain.argmax())])
    return (f" The largest part, {percent(share)}, is held by ", *site_prose(analysed, site), ".")


def leaks_and_growth(analysed: Analysed, thresholds: Thresholds = USUAL) -> Iterator[Finding]:
    for pool in kinds(analysed):
        if pool.kind == "stack":
            continue
        held = _held_by_site(analysed, pool)
        leaks = {}
        if not thresholds.is_off("memory_leak"):
            leaks = _leaks(analysed, pool, held, thresholds.of("memory_leak", LEAK_SHARE))
        yield from leaks.values()
        least = thresholds.of("memory_growth", GROWTH_SHARE)
        enough = max(LEAST_BYTES, least * pool.peak)
        gain = pd.Series(_rises(held.to_numpy())[1], held.index).drop(list(leaks), errors="ignore")
        growing = gain[gain >= enough].nlargest(_MOST_FINDINGS).index
        for site in growing:
            yield _growth(analysed, pool, site, held.loc[site].to_numpy(), least)
        if pool.history and not (leaks or len(growing)):
            floors = _floors(analysed, pool.history)
            if _rises(floors[None])[1][0] >= enough:
                finding = _growth(analysed, pool, NONE, floors, least)
                yield replace(finding, measured=(*finding.measured, *_main_gainer(analysed, held)))
