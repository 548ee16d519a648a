"""Smaller versions of a run's events, for a page that must fit a size."""

import math
from dataclasses import replace
from decimal import Decimal

import numpy as np

from reportgen.analysis.timeline.blocks import block_edges, join_blocks, with_device_time
from reportgen.analysis.timeline.events import TimelineEvents
from reportgen.model.columns import (
    Array,
    Columns,
    follow,
    group_slices,
    group_starts,
    in_track_order,
    take_rows,
)
from reportgen.model.intervals import IntervalSet, union
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.model.trees import kept_rows
from reportgen.sections.timeline.ranks import (
    longest_spans,
    representative_rows,
    representative_tracks,
)
from reportgen.units import format_count, percent, seconds

_MAX_BLOCKS = 2000
_MAX_PROBED_EVENTS = 1_000_000
_PHASE_BINS_PER_BLOCK = 3
# So few events cost nothing, and are often the most telling ones.
_MIN_KEPT_EVENTS = 200
_DOWNSAMPLED_TABLES = {
    "marks": "marks",
    "running": "scheduling slices",
    "offCpu": "off-CPU stretches",
    "arrows": "message arrows",
    "wakeups": "wake-ups",
}
_ARGUMENT_TABLES = ("spans", "marks")
_REPRESENTATIVES_EXCEPTION = ", but all of representatives and outliers"
_KEEP_LONGEST_TABLES = {
    "critical": "steps of the critical path",
    "teams": "stays in parallel regions",
}


def count_with_arguments(events: TimelineEvents) -> int:
    return sum(int((events.tables[name]["args"] != NONE).sum()) for name in _ARGUMENT_TABLES)


def without_rare_arguments(events: TimelineEvents, min_uses: float) -> TimelineEvents:
    """Keep the arguments that at least so many events share."""
    users = {name: events.tables[name] for name in _ARGUMENT_TABLES}
    uses = np.bincount(np.concatenate([table["args"] for table in users.values()]) + 1, minlength=1)
    rare = uses < min_uses
    lost = int(uses[1:][rare[1:]].sum())
    if not lost:
        return events
    tables = {
        name: t | {"args": np.where(rare[t["args"] + 1], NONE, t["args"])}
        for name, t in users.items()
    }
    which = "The" if math.isinf(min_uses) else "The rare"
    return events.with_tables(
        f"{which} arguments of {format_count(lost, 'event')} are left out.", **tables
    )


def downsample_events(events: TimelineEvents, share: float) -> TimelineEvents:
    """About this share of the events: the longest spans, and an even choice of the others.

    Among many ranks, representatives and outliers are the last to lose detail.
    """
    events = _merge_short_spans(events, share)
    every = math.ceil(1 / share)
    samples = events.tables["samples"]
    if len(samples["start"]) > _MIN_KEPT_EVENTS:
        whole = representative_rows(
            events.analysis, samples["track"], len(samples["start"]) // every
        )
        note = f"One in {every} samples is shown and stands for {every}"
        note += f"{_REPRESENTATIVES_EXCEPTION}." if whole.any() else "."
        steps = np.where(whole, 1, every)
        events = events.with_tables(note, samples=_every_nth_sample(samples, steps))
    for name, noun in _DOWNSAMPLED_TABLES.items():
        if (table := events.tables.get(name)) and len(table["start"]) > _MIN_KEPT_EVENTS:
            # A rank sends to its peers in turn, and an even stride would always pick the same.
            rows = np.arange(0, len(table["start"]), every)
            if name == "arrows":
                rows = rows[:-1] + np.random.default_rng(0).integers(every, size=len(rows) - 1)
            note = f"One in {every} {noun} is shown"
            if name != "wakeups":
                whole = np.flatnonzero(
                    representative_rows(events.analysis, table["track"], len(rows))
                )
                rows = np.union1d(rows, whole)
                note += _REPRESENTATIVES_EXCEPTION if len(whole) else ""
            events = events.with_tables(f"{note}.", **{name: take_rows(table, rows)})
    for name, noun in _KEEP_LONGEST_TABLES.items():
        count = len(events.tables[name]["start"]) if name in events.tables else 0
        if count > (limit := max(_MIN_KEPT_EVENTS, int(count * share))):
            rows = np.sort(np.argsort(-events.tables[name]["duration"], kind="stable")[:limit])
            note = f"The {limit:,} longest of {count:,} {noun} are kept."
            events = events.with_tables(note, **{name: take_rows(events.tables[name], rows)})
    frames = events.tables.get("frames")
    if frames and len(frames["start"]) > _MIN_KEPT_EVENTS:
        events = _downsample_frames(events, frames, every)
    readings = events.tables["readings"]
    if len(readings["start"]) > _MIN_KEPT_EVENTS:
        note = f"Counters show the lowest and highest of every {2 * every} readings."
        stacked = np.array([one["stacked"] for one in events.counters], bool)[readings["track"]]
        parts = (
            [_group_extremes(take_rows(readings, ~stacked), 2 * every)] if not stacked.all() else []
        )
        if stacked.any():
            # The extremes of parts would not add up to their whole.
            parts.append(_group_means(take_rows(readings, stacked), every))
            note += f" Stacked ones show the mean of every {every}."
        joined = {name: np.concatenate([part[name] for part in parts]) for name in readings}
        events = events.with_tables(note, readings=in_track_order(joined))
    return events


def _downsample_frames(events: TimelineEvents, frames: Columns, every: int) -> TimelineEvents:
    """Late and dropped frames all stay, unless they are the rule."""
    count = len(frames["start"])
    keep, flawed = np.arange(count) % every == 0, frames["status"] > 0
    note = f"One in {every} frames is shown"
    if 0 < flawed.sum() <= max(_MIN_KEPT_EVENTS, count // every):
        keep, note = keep | flawed, f"{note}, and all late and dropped ones"
    return events.with_tables(
        f"{note}.", frames=take_rows(frames | {"number": _positions_on_track(frames)}, keep)
    )


def _positions_on_track(table: Columns) -> Array:
    """Each row's position on its track."""
    result: Array = np.arange(len(table["track"])) - np.searchsorted(table["track"], table["track"])
    return result


def _group_starts(size: int | Array, *keys: Array) -> Array:
    """The first row of each group of up to `size` rows with equal, sorted keys."""
    position = np.arange(len(keys[0]))
    is_first = np.append(True, np.any([np.diff(key) != 0 for key in keys], axis=0))
    return np.flatnonzero((position - np.maximum.accumulate(position * is_first)) % size == 0)


def _every_nth_sample(samples: Columns, every: Array) -> Columns:
    order = np.lexsort((samples["metric"], samples["track"]))
    samples = take_rows(samples, order)
    firsts = _group_starts(every[order], samples["track"], samples["metric"])
    sums = {name: np.add.reduceat(samples[name], firsts) for name in ("weight", "duration")}
    return in_track_order(
        take_rows(samples, firsts)
        | sums
        | {"count": np.diff(np.append(firsts, len(samples["start"])))}
    )


def _group_extremes(readings: Columns, size: int) -> Columns:
    firsts = _group_starts(size, readings["track"])
    group = np.searchsorted(firsts, np.arange(len(readings["start"])), "right")
    by_value = np.lexsort((readings["value"], group))
    lasts = np.append(firsts[1:], len(group)) - 1
    return take_rows(readings, np.union1d(by_value[firsts], by_value[lasts]))


def _group_means(readings: Columns, size: int) -> Columns:
    firsts = _group_starts(size, readings["track"])
    counts = np.diff(np.append(firsts, len(readings["start"])))
    means = np.add.reduceat(np.nan_to_num(readings["value"]), firsts) / counts
    return take_rows(readings, firsts) | {"value": means.round(4)}


def _blocks_per_track(kept_spans: float, tracks: int) -> int:
    return int(np.clip(kept_spans / (4 * tracks), 8, _MAX_BLOCKS))


def most_blocks(events: TimelineEvents, share: float) -> int:
    """How many occupancy blocks `downsample_events` may add."""
    track = events.tables["spans"]["track"]
    tracks = len(group_starts(track))
    return tracks and tracks * _blocks_per_track(len(track) * share, tracks)


def _merge_short_spans(events: TimelineEvents, share: float) -> TimelineEvents:
    spans = events.tables["spans"]
    count = len(spans["start"])
    if count <= _MIN_KEPT_EVENTS:
        return events
    keep = longest_spans(events.analysis, spans, int(count * share))
    tracks = group_slices(spans["track"])
    bins = _blocks_per_track(count * share, len(tracks))
    last = int((spans["start"] + spans["duration"]).max())
    edges = np.unique(np.linspace(0, last + 1, bins + 1).astype(np.int64))
    if folded := events.tables.get("blocks"):
        edges = block_edges(events.analysis.run, bins)
    parts = [
        _occupancy_blocks(track, spans["start"][rows], spans["duration"][rows], keep[rows], edges)
        for track, rows in tracks
    ]
    blocks = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    blocks = join_blocks([blocks, folded], edges) if folded else blocks

    longest = seconds(int(spans["duration"][~keep].max()) / NS_PER_S)
    merged = format_count(int((~keep).sum()), "span")
    note = f"{merged} of {longest} or less are merged into occupancy blocks."
    details = _span_detail_tables(events, keep)
    if events.parallel:
        from reportgen.analysis.timeline.phases import merged_phases

        # Phases are the first thing seen, and pack far smaller than blocks do.
        bins = min(_MAX_BLOCKS, _PHASE_BINS_PER_BLOCK * bins)
        length = last // bins + 1
        mixed, details["mixes"] = merged_phases(
            events.analysis, spans, keep, np.arange(bins + 1) * length
        )
        spans = spans | {"mixed": mixed}
        events = replace(events, parallel=events.parallel | {"binLength": length})
        note += f" Their phases are shown as shares of each {seconds(length / NS_PER_S)}."
    if (leads := representative_tracks(events.analysis)[spans["track"]]).any():
        kept = "all" if keep[leads].all() else percent(keep[leads].mean())
        note += f" Representatives and outliers keep {kept} of their spans."
    spans = take_rows(spans, keep)
    if events.analysis.devices:
        blocks = with_device_time(events.analysis, spans, blocks, edges)
    return events.with_tables(note, spans=spans, blocks=blocks, **details)


def _span_detail_tables(events: TimelineEvents, keep: Array) -> dict[str, Columns]:
    """The tables that refer to spans, for those that stay."""
    flows = events.tables["flows"]
    new_rows = kept_rows(keep)
    flows = flows | {side: follow(flows[side], new_rows) for side in ("source", "target")}
    return {
        name: take_rows(table | {"span": new_rows[table["span"]]}, keep[table["span"]])
        for name, table in events.tables.items()
        if "span" in table
    } | {"flows": take_rows(flows, (flows["source"] != NONE) & (flows["target"] != NONE))}


def keep_representative_ranks(events: TimelineEvents) -> TimelineEvents:
    """Without the other ranks, for a page that has no room for even a coarse row of each."""
    analysis = events.analysis
    # Marks of the whole run have no track.
    stays = np.append(representative_tracks(analysis) | analysis.tracks["rank"].isna(), True)
    tables = _span_detail_tables(events, stays[events.tables["spans"]["track"]])
    for name, table in events.tables.items():
        if name == "readings":
            owner = np.array([one["track"] for one in events.counters], np.int64)[table["track"]]
            tables[name] = take_rows(table, representative_tracks(analysis)[owner])
        elif "track" in table and name not in ("wakeups", "frames"):
            to: Array = table["track"] + table.get("distance", 0)
            tables[name] = take_rows(table, stays[table["track"]] & stays[to])
    return events.with_tables("Only representatives and outliers have rows.", **tables)


def _occupancy_blocks(
    track: int, start: Array, duration: Array, keep: Array, edges: Array
) -> Columns:
    """`busy` is the time that merged spans cover, `bare` the part of it that no kept span does."""
    end = start + duration
    busy, kept, both = (
        IntervalSet(*union(start[rows], end[rows])).per_bin(edges)
        for rows in (~keep, keep, slice(None))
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
    return take_rows(blocks, (count > 0) | (blocks["busy"] > 0))


def window_for(events: TimelineEvents, share: float) -> str:
    """The --window from the start of the run that holds this share of its events."""
    run = events.analysis.run
    every = events.count // _MAX_PROBED_EVENTS + 1
    starts = np.concatenate(
        [table["start"][::every] for table in events.tables.values() if "start" in table]
    )
    first = run.extent[0] if run.extent else 0
    length = max(1, int(np.quantile(starts, min(1, share))))
    # Both ends are rounded down to the third digit of the length, to be easy to type.
    step = 10 ** max(0, len(str(length)) - 3)
    return ":".join(
        f"{Decimal(int(time) // step * step).scaleb(-9).normalize():f}s"
        for time in (first, first + length)
    )
