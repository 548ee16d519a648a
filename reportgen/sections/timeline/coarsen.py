"""Smaller versions of a run's events, for a page that must fit a size."""

import math
from dataclasses import replace
from decimal import Decimal

import numpy as np

from reportgen.analysis.scheduling import Columns
from reportgen.model.columns import Array, follow, group_slices
from reportgen.model.intervals import Cover, union
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.model.trees import renumber
from reportgen.sections.timeline.events import Events, in_track_order, take
from reportgen.sections.timeline.ranks import leading_tracks, longest_spans, whole_tracks
from reportgen.units import counted, percent, seconds

_MOST_BLOCKS = 2000
_PHASE_BINS_PER_BLOCK = 3
# So few events cost nothing, and are often the most telling ones.
_ALWAYS_KEPT = 200
_THINNED = {
    "marks": "marks",
    "running": "scheduling slices",
    "offCpu": "off-CPU stretches",
    "arrows": "message arrows",
    "wakeups": "wake-ups",
}
_BUT = ", but all of representatives and outliers"
_LONGEST_KEPT = {"critical": "steps of the critical path", "teams": "stays in parallel regions"}


def without_rare_arguments(events: Events, fewest_uses: float) -> Events:
    """Keep the arguments that at least so many events share."""
    users = {name: events.tables[name] for name in ("spans", "marks")}
    uses = np.bincount(np.concatenate([table["args"] for table in users.values()]) + 1, minlength=1)
    rare = uses < fewest_uses
    lost = int(uses[1:][rare[1:]].sum())
    if not lost:
        return events
    tables = {
        name: t | {"args": np.where(rare[t["args"] + 1], NONE, t["args"])}
        for name, t in users.items()
    }
    which = "The" if math.isinf(fewest_uses) else "The rare"
    return events.changed(f"{which} arguments of {counted(lost, 'event')} are left out.", **tables)


def thinned(events: Events, share: float) -> Events:
    """About this share of the events: the longest spans, and an even choice of the others.

    Among many ranks, representatives and outliers are the last to lose detail.
    """
    events = _merge_short_spans(events, share)
    every = math.ceil(1 / share)
    samples = events.tables["samples"]
    if len(samples["start"]) > _ALWAYS_KEPT:
        whole = whole_tracks(events.analysed, samples["track"], len(samples["start"]) // every)
        note = f"One in {every} samples is shown and stands for {every}{_BUT * bool(whole.any())}."
        steps = np.where(whole, 1, every)
        events = events.changed(note, samples=_every_nth_sample(samples, steps))
    for name, noun in _THINNED.items():
        if (table := events.tables.get(name)) and len(table["start"]) > _ALWAYS_KEPT:
            # A rank sends to its peers in turn, and an even stride would always pick the same.
            rows = np.arange(0, len(table["start"]), every)
            if name == "arrows":
                rows = rows[:-1] + np.random.default_rng(0).integers(every, size=len(rows) - 1)
            note = f"One in {every} {noun} is shown"
            if name != "wakeups":
                whole = np.flatnonzero(whole_tracks(events.analysed, table["track"], len(rows)))
                rows, note = np.union1d(rows, whole), note + _BUT * bool(len(whole))
            events = events.changed(f"{note}.", **{name: take(table, rows)})
    for name, noun in _LONGEST_KEPT.items():
        count = len(events.tables[name]["start"]) if name in events.tables else 0
        if count > (most := max(_ALWAYS_KEPT, int(count * share))):
            rows = np.sort(np.argsort(-events.tables[name]["duration"], kind="stable")[:most])
            note = f"The {most:,} longest of {count:,} {noun} are kept."
            events = events.changed(note, **{name: take(events.tables[name], rows)})
    frames = events.tables.get("frames")
    if frames and len(frames["start"]) > _ALWAYS_KEPT:
        events = _fewer_frames(events, frames, every)
    readings = events.tables["readings"]
    if len(readings["start"]) > _ALWAYS_KEPT:
        note = f"Counters show the lowest and highest of every {2 * every} readings."
        stacked = np.array([one["stacked"] for one in events.counters], bool)[readings["track"]]
        parts = [_extremes(take(readings, ~stacked), 2 * every)] if not stacked.all() else []
        if stacked.any():
            # The extremes of parts would not add up to their whole.
            parts.append(_means(take(readings, stacked), every))
            note += f" Stacked ones show the mean of every {every}."
        joined = {name: np.concatenate([part[name] for part in parts]) for name in readings}
        events = events.changed(note, readings=in_track_order(joined))
    return events


def _fewer_frames(events: Events, frames: Columns, every: int) -> Events:
    """Late and dropped frames all stay, unless they are the rule."""
    count = len(frames["start"])
    keep, flawed = np.arange(count) % every == 0, frames["fate"] > 0
    note = f"One in {every} frames is shown"
    if 0 < flawed.sum() <= max(_ALWAYS_KEPT, count // every):
        keep, note = keep | flawed, f"{note}, and all late and dropped ones"
    return events.changed(f"{note}.", frames=take(frames | {"number": _numbers(frames)}, keep))


def _numbers(table: Columns) -> Array:
    """Each row's position on its track."""
    result: Array = np.arange(len(table["track"])) - np.searchsorted(table["track"], table["track"])
    return result


def _groups_of(size: int | Array, *keys: Array) -> Array:
    """The first row of each group of up to `size` rows with equal, sorted keys."""
    position = np.arange(len(keys[0]))
    is_first = np.append(True, np.any([np.diff(key) != 0 for key in keys], axis=0))
    return np.flatnonzero((position - np.maximum.accumulate(position * is_first)) % size == 0)


def _every_nth_sample(samples: Columns, every: Array) -> Columns:
    order = np.lexsort((samples["metric"], samples["track"]))
    samples = take(samples, order)
    firsts = _groups_of(every[order], samples["track"], samples["metric"])
    sums = {name: np.add.reduceat(samples[name], firsts) for name in ("weight", "duration")}
    return in_track_order(
        take(samples, firsts) | sums | {"count": np.diff(np.append(firsts, len(samples["start"])))}
    )


def _extremes(readings: Columns, size: int) -> Columns:
    firsts = _groups_of(size, readings["track"])
    group = np.searchsorted(firsts, np.arange(len(readings["start"])), "right")
    by_value = np.lexsort((readings["value"], group))
    lasts = np.append(firsts[1:], len(group)) - 1
    return take(readings, np.union1d(by_value[firsts], by_value[lasts]))


def _means(readings: Columns, size: int) -> Columns:
    firsts = _groups_of(size, readings["track"])
    counts = np.diff(np.append(firsts, len(readings["start"])))
    means = np.add.reduceat(np.nan_to_num(readings["value"]), firsts) / counts
    return take(readings, firsts) | {"value": means.round(4)}


def _merge_short_spans(events: Events, share: float) -> Events:
    spans = events.tables["spans"]
    count = len(spans["start"])
    if count <= _ALWAYS_KEPT:
        return events
    keep = longest_spans(events.analysed, spans, int(count * share))
    tracks = group_slices(spans["track"])
    bins = int(np.clip(count * share / (4 * len(tracks)), 8, _MOST_BLOCKS))
    last = int((spans["start"] + spans["duration"]).max())
    edges = np.unique(np.linspace(0, last + 1, bins + 1).astype(np.int64))
    parts = [
        _blocks(track, spans["start"][rows], spans["duration"][rows], keep[rows], edges)
        for track, rows in tracks
    ]
    blocks = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    longest = seconds(int(spans["duration"][~keep].max()) / NS_PER_S)
    merged = counted(int((~keep).sum()), "span")
    note = f"{merged} of {longest} or less are merged into occupancy blocks."
    details = _details_of(events, keep)
    if events.parallel:
        from reportgen.sections.timeline.phases import merged_phases

        # Phases are the first thing seen, and pack far smaller than blocks do.
        bins = min(_MOST_BLOCKS, _PHASE_BINS_PER_BLOCK * bins)
        length = last // bins + 1
        mixed, details["mixes"] = merged_phases(
            events.analysed, spans, keep, np.arange(bins + 1) * length
        )
        spans = spans | {"mixed": mixed}
        events = replace(events, parallel=events.parallel | {"binLength": length})
        note += f" Their phases are shown as shares of each {seconds(length / NS_PER_S)}."
    if (leads := leading_tracks(events.analysed)[spans["track"]]).any():
        kept = "all" if keep[leads].all() else percent(keep[leads].mean())
        note += f" Representatives and outliers keep {kept} of their spans."
    return events.changed(note, spans=take(spans, keep), blocks=blocks, **details)


def _details_of(events: Events, keep: Array) -> dict[str, Columns]:
    """The tables that refer to spans, for those that stay."""
    flows = events.tables["flows"]
    new_rows = renumber(np.arange(len(keep), dtype=np.int32), keep)
    flows = flows | {side: follow(flows[side], new_rows) for side in ("source", "target")}
    return {
        name: take(table | {"span": new_rows[table["span"]]}, keep[table["span"]])
        for name, table in events.tables.items()
        if "span" in table
    } | {"flows": take(flows, (flows["source"] != NONE) & (flows["target"] != NONE))}


def of_leading_ranks(events: Events) -> Events:
    """Without the other ranks, for a page that has no room for even a coarse row of each."""
    analysed = events.analysed
    # Marks of the whole run have no track.
    stays = np.append(leading_tracks(analysed) | analysed.tracks["rank"].isna(), True)
    tables = _details_of(events, stays[events.tables["spans"]["track"]])
    for name, table in events.tables.items():
        if name == "readings":
            owner = np.array([one["track"] for one in events.counters], np.int64)[table["track"]]
            tables[name] = take(table, leading_tracks(analysed)[owner])
        elif "track" in table and name not in ("wakeups", "frames"):
            to: Array = table["track"] + table.get("distance", 0)
            tables[name] = take(table, stays[table["track"]] & stays[to])
    return events.changed("Only representatives and outliers have rows.", **tables)


def _blocks(track: int, start: Array, duration: Array, keep: Array, edges: Array) -> Columns:
    """`busy` is the time that merged spans cover, `bare` the part of it that no kept span does."""
    end = start + duration
    busy, kept, both = (
        Cover(*union(start[rows], end[rows])).per_bin(edges) for rows in (~keep, keep, slice(None))
    )
    count = np.diff(np.searchsorted(np.sort(start[~keep], kind="stable"), edges))
    blocks = {
        "track": np.full(len(count), track),
        "start": edges[:-1],
        "duration": np.diff(edges),
        "count": count,
        "busy": busy,
        "bare": both - kept,
    }
    return take(blocks, (count > 0) | (blocks["busy"] > 0))


def window_for(events: Events, share: float) -> str:
    """The --window from the start of the run that holds this share of its events."""
    run = events.analysed.run
    starts = np.concatenate(
        [table["start"] for table in events.tables.values() if "start" in table]
    )
    first = run.extent[0] if run.extent else 0
    length = max(1, int(np.quantile(starts, min(1, share))))
    # Both ends are rounded down to the third digit of the length, to be easy to type.
    step = 10 ** max(0, len(str(length)) - 3)
    return ":".join(
        f"{Decimal(int(time) // step * step).scaleb(-9).normalize():f}s"
        for time in (first, first + length)
    )
