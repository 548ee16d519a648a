"""Frames, display refreshes, queues and stacked metrics as rows of the static picture."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast, get_args

import numpy as np

from reportgen.analysis.timeline.counters import column_means
from reportgen.analysis.timeline.events import TimelineEvents
from reportgen.analysis.timeline.frames import FrameOutcome
from reportgen.analysis.timeline.queues import queue_depths
from reportgen.model.columns import Array, group_slices
from reportgen.model.schema import NONE, NS_PER_S, TrackKind
from reportgen.readers.common.frame_pacing import VSYNC
from reportgen.sections.blocks import TimelinePicture, TimelineRow
from reportgen.sections.colours import FRAME_COLOURS, PALETTE, SLATE, tint
from reportgen.sections.timeline.ranks import representative_tracks
from reportgen.units import Unit, format_count, format_value, seconds, shorten

_MAX_SERIES, _MAX_QUEUES, _MAX_STACKS, _MAX_PARTS = 4, 4, 2, 8
_MAX_LABEL_LENGTH = 32
# What rounding leaves in a column without packets.
_NOISE = 1e-6
_OUTCOME_LEGEND = [
    ("frame on time", FRAME_COLOURS["cpu"]),
    ("late frame", FRAME_COLOURS["late"]),
    ("dropped frame", FRAME_COLOURS["dropped"]),
]
_QUEUE_LEGEND = ("queued packets", tint(SLATE, 0.3))


@dataclass(frozen=True)
class _RowGroup:
    rows: list[TimelineRow]
    legend: list[tuple[str, str]]
    caption: str


def format_counter_value(value: float, unit: str) -> str:
    """A value with its unit, which is one of the report's or as the input spells it."""
    if unit in get_args(Unit):
        return format_value(value, cast(Unit, unit))
    return f"{format_value(value, 'count')} {unit}".strip()


def _heading(text: str) -> TimelineRow:
    return TimelineRow(text, (), ())


def _label(name: str, top: str) -> str:
    return f"{shorten(name, _MAX_LABEL_LENGTH - len(top) - 3)} ≤ {top}"


def _omission_note(count: int, limit: int, noun: str) -> str:
    return f" {format_count(count - limit, noun)} left out." if count > limit else ""


def _column_maxima(start: Array, end: Array, value: Array, edges: Array) -> Array:
    """For each column the highest value of the intervals that touch it; they must not overlap."""
    highest = np.zeros(len(edges) - 1, value.dtype)
    column = np.clip(np.searchsorted(edges, start, "right") - 1, 0, len(highest) - 1)
    inside = (start >= edges[0]) & (start <= edges[-1])
    np.maximum.at(highest, column[inside], value[inside])
    before = np.searchsorted(start, edges[:-1], "right") - 1
    return np.maximum(
        highest, np.where((before >= 0) & (end[before] > edges[:-1]), value[before], 0)
    )


def _frame_rows(events: TimelineEvents, edges: Array) -> Iterator[_RowGroup]:
    if not events.frames:
        return
    table, tracks = events.tables["frames"], events.analysis.tracks
    series = sorted(group_slices(table["track"]), key=lambda one: one[1].start - one[1].stop)
    owners = [one["parent"] for one in events.frames["series"]]
    rows, outcomes = [], set()
    for track, own in sorted(series[:_MAX_SERIES], key=lambda one: one[0]):
        start, stated = table["start"][own], table["frameTime"][own]
        time = np.maximum(np.where(stated == NONE, table["duration"][own], stated), 1)
        end = np.minimum(start + time, np.append(start[1:], start[-1] + time[-1]))
        longest, outcome = (
            _column_maxima(start, end, v, edges) for v in (time, table["status"][own])
        )
        about = events.frames["series"][track - len(tracks)]
        is_only = owners.count(about["parent"]) == 1 and about["parent"] != NONE
        name = tracks["label"].iat[about["parent"]] if is_only else about["name"] or "frames"
        height = longest / (longest.max() or 1)
        # A short frame that was dropped must still be seen.
        height = np.where(outcome == FrameOutcome.ON_TIME, height, np.maximum(height, 0.3))
        label = _label(str(name), seconds(longest.max() / NS_PER_S))
        rows.append(
            TimelineRow(label, height.tolist(), [_OUTCOME_LEGEND[one][1] for one in outcome])
        )
        outcomes |= set(outcome[longest > 0].tolist())
    caption = " Frames show the longest frame time in each column, up to the value named."
    caption += _omission_note(len(series), _MAX_SERIES, "shorter sequence")
    yield _RowGroup(
        [_heading("Frames"), *rows],
        [_OUTCOME_LEGEND[outcome] for outcome in sorted(outcomes)],
        caption,
    )


def _refresh_rows(events: TimelineEvents, edges: Array) -> Iterator[_RowGroup]:
    if VSYNC not in events.mark_names:
        return
    marks = events.tables["marks"]
    ticks = np.histogram(marks["start"][marks["name"] == events.mark_names.index(VSYNC)], edges)[0]
    # Closer together, they would be one bar.
    if 0 < np.count_nonzero(ticks) <= len(ticks) // 2:
        yield _RowGroup(
            [TimelineRow(VSYNC, ((ticks > 0) / 2).tolist(), [SLATE] * len(ticks))], [], ""
        )


def _queue_rows(events: TimelineEvents, edges: Array) -> Iterator[_RowGroup]:
    tracks = events.analysis.tracks
    depths = queue_depths(events, edges)
    leads = representative_tracks(events.analysis)
    order = sorted(depths, key=lambda track: (not leads[track], -depths[track].sum()))
    fullest = sorted(order[:_MAX_QUEUES])
    rows = []
    for track in fullest:
        top = max(1, int(np.ceil(depths[track].max() - _NOISE)))
        depth = np.where(depths[track] > _NOISE, depths[track] / top, 0)
        label = _label(str(tracks["place"].iat[track]), f"{top:,}")
        rows.append(TimelineRow(label, depth.tolist(), [_QUEUE_LEGEND[1]] * len(depth)))
    caption = " Queues show the mean number of packets in them, up to the value named."
    if (tracks["kind"].iloc[fullest] == TrackKind.STREAM).any():
        caption += " That of a stream is derived from its launches."
    caption += _omission_note(len(depths), _MAX_QUEUES, "queue" if leads.any() else "emptier queue")
    if rows:
        yield _RowGroup([_heading("Queues"), *rows], [_QUEUE_LEGEND], caption)


def _stacked_metric_rows(events: TimelineEvents, edges: Array) -> Iterator[_RowGroup]:
    if not any(counter["stacked"] for counter in events.counters):
        return
    readings = events.tables["readings"]
    stacks: dict[tuple[int, str, str], list[tuple[str, Array]]] = {}
    for key, own in group_slices(readings["track"]):
        if (counter := events.counters[key])["stacked"]:
            parts = stacks.setdefault((counter["track"], counter["name"], counter["unit"]), [])
            parts.append((counter["series"], column_means(readings, own, edges)))
    rows, colours = [_heading("Stacked metrics")], dict[str, str]()
    for (_, name, unit), parts in list(stacks.items())[:_MAX_STACKS]:
        if len(parts) > _MAX_PARTS:
            rest = np.sum([mean for _, mean in parts[_MAX_PARTS - 1 :]], axis=0)
            parts[_MAX_PARTS - 1 :] = [("other parts", rest)]
        top = np.sum([mean for _, mean in parts], axis=0).max() or 1
        for part, _ in parts:
            colours.setdefault(part, tint(PALETTE[len(colours) % len(PALETTE)], 0.2))
        layers = [(colours[part], (np.maximum(mean, 0) / top).tolist()) for part, mean in parts]
        rows.append(TimelineRow(_label(name, format_counter_value(top, unit)), (), (), layers))
    caption = " Stacked metrics reach from 0 to the value named."
    yield _RowGroup(
        rows, list(colours.items()), caption + _omission_note(len(stacks), _MAX_STACKS, "stack")
    )


def with_platform_rows(
    picture: TimelinePicture | None, events: TimelineEvents, edges: Array
) -> TimelinePicture | None:
    """The rows go below the others, whose positions arrows refer to."""
    for make in (_queue_rows, _frame_rows, _refresh_rows, _stacked_metric_rows):
        for part in make(events, edges):
            picture = picture or TimelinePicture(
                edges[0] / NS_PER_S, edges[-1] / NS_PER_S, [], [], ""
            )
            picture = replace(
                picture,
                rows=[*picture.rows, *part.rows],
                legend=[*picture.legend, *part.legend],
                caption=(picture.caption + part.caption).strip(),
            )
    return picture
