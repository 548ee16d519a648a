"""The timeline reduced to a few rows of columns, for paper and for pages without scripts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_shards import shard_of
from reportgen.analysis.timeline.counters import column_means
from reportgen.analysis.timeline.events import TimelineEvents
from reportgen.analysis.topics.ranks import roles
from reportgen.model.columns import Array, Columns, column, follow, group_slices
from reportgen.model.intervals import time_per_bin, union
from reportgen.model.nesting import span_at, span_bounds
from reportgen.model.schema import NONE, NS_PER_S, TrackKind
from reportgen.sections.blocks import TimelinePicture, TimelineRow
from reportgen.sections.colours import OPERATION_COLOURS, OTHER, SLATE, Colours
from reportgen.sections.timeline.platform_picture import format_counter_value, with_platform_rows
from reportgen.sections.timeline.ranks import representative_tracks
from reportgen.units import format_count, shorten

_COLUMNS = 280
_PROBES = 5
# So many fit on a page of the PDF.
_MAX_ROWS, _MIN_ROWS_EACH, _MAX_RUNS = 24, 2, 12
_NAMED_FUNCTIONS = 8
_MIN_BUSY_SHARE = 1e-4
_MAX_STREAMS, _MAX_COUNTERS = 6, 6
# Characters for its name and highest value, beside a row.
_MAX_COUNTER_LABEL_LENGTH = 27


@dataclass(frozen=True)
class _ActivityStrip:
    track: int
    occupancy: Array
    # What ran most in each column, or NONE.
    function: Array
    # Whether these are the samples of a thread that has a strip of spans too.
    is_second: bool


def _rows_of(tracks: Array, track: int) -> slice:
    return slice(*tracks.searchsorted(np.array([track, track + 1], tracks.dtype)).tolist())


def _track_events(events: TimelineEvents, kind: str, track: int) -> Columns:
    """The `start`, `end` and `name` of a track's samples, or of its spans with the folded ones."""
    if kind == "samples":
        rows = _rows_of(events.tables[kind]["track"], track)
        own = {name: values[rows] for name, values in events.tables[kind].items()}
        return own | {"end": own["start"] + own["duration"]}
    run = shard_of(events.analysis, track).run
    rows = _rows_of(column(run["spans"], "track"), track)
    start, end = (times - (run.extent or (0,))[0] for times in span_bounds(run["spans"][rows]))
    return {"start": start, "end": end, "name": run.span_functions[rows]}


def _strips(
    events: TimelineEvents,
    edges: Array,
    max_strips: int,
    kinds: Sequence[TrackKind] = (TrackKind.THREAD, TrackKind.STREAM),
) -> tuple[list[_ActivityStrip], int]:
    """The busiest threads and streams, and how many there are in all.

    Of many ranks, they are those of representatives and outliers, each rank's busiest first.
    """
    run = events.analysis.run
    is_work = run.tracks_of(*kinds)
    leads = representative_tracks(events.analysis) & is_work
    found, count = [], 0
    for kind in ("spans", "samples"):
        tracks = [track for track, _ in group_slices(events.tables[kind]["track"])]
        tracks += np.unique(column(run["folds"], "track")).tolist() if kind == "spans" else []
        for track in sorted(set(tracks)):
            count += int(is_work[track])
            if is_work[track] and (leads[track] or not leads.any()):
                own = _track_events(events, kind, track)
                start, end = union(own["start"], own["end"])
                found.append((int((end - start).sum()), track, kind))
    on_device = run.tracks_of(TrackKind.STREAM)
    process = run.ancestor(TrackKind.PROCESS)
    busiest = sorted(found, key=lambda entry: -entry[0])
    if leads.any():
        places = {rank: place for place, rank in enumerate(roles(events.analysis))}
        process = events.analysis.tracks["rank"].map(places).fillna(NONE).to_numpy(np.int64)
        busiest.sort(key=lambda entry: not on_device[entry[1]])
        owner = pd.Series([process[entry[1]] for entry in busiest])
        busiest = [busiest[at] for at in np.lexsort((owner, owner.groupby(owner).cumcount()))]
    if len(busiest) > max_strips and not leads.any():
        # Where rows are left out anyway, those that would look empty are not worth their room.
        busiest = [entry for entry in busiest if entry[0] >= _MIN_BUSY_SHARE * busiest[0][0]]
    busiest = busiest[:max_strips]
    idents = events.analysis.tracks["ident"].fillna("")

    def place(track: int) -> tuple[int, bool, int, str]:
        """Shorter ids first puts numbers in their order."""
        ident = str(idents.iat[track])
        return process[track], not on_device[track], len(ident), ident

    strips, traced = [], {track for _, track, kind, *_ in busiest if kind == "spans"}
    for _, track, kind in sorted(busiest, key=lambda entry: place(entry[1])):
        own = _track_events(events, kind, track)
        probes = np.linspace(
            edges[0], edges[-1], (len(edges) - 1) * _PROBES, endpoint=False
        ).astype(np.int64)
        latest = np.searchsorted(own["start"], probes + (edges[1] - edges[0]) / _PROBES) - 1
        name = own["name"][np.maximum(latest, 0)]
        if kind == "spans":
            whole = shard_of(events.analysis, track).run
            inside = span_at(
                whole["spans"], np.full(len(probes), track), probes + (run.extent or (0,))[0]
            )
            name = np.where(inside == NONE, name, whole.span_functions[inside])
        function = [
            Counter(names).most_common(1)[0][0] for names in name.reshape(-1, _PROBES).tolist()
        ]
        start, end = union(own["start"], own["end"])
        occupancy = time_per_bin(start, end, edges) / np.diff(edges)
        # What has no length still shows that something happened.
        occupancy[(occupancy == 0) & (np.histogram(start, edges)[0] > 0)] = 0.01
        is_second = kind == "samples" and track in traced
        strips.append(_ActivityStrip(track, occupancy, np.array(function), is_second))
    return strips, count


def _label(analysis: RunAnalysis, track: int) -> str:
    role = roles(analysis).get(analysis.tracks["rank"].iat[track])
    place, process = (analysis.tracks[key].iat[track] for key in ("place", "process"))
    if analysis.tracks["kind"].iat[track] == TrackKind.ASYNC and len(analysis.run.ranks) > 1:
        place = f"{analysis.tracks['label'].iat[process]} › {analysis.tracks['label'].iat[track]}"
    return f"{role}: {place}" if role else str(place)


def _omission_note(analysis: RunAnalysis, count: int, noun: str) -> str:
    if count and roles(analysis):
        return (
            f" Only representatives and outliers are drawn: {format_count(count, noun)} left out."
        )
    return f" {format_count(count, f'quieter {noun}')} left out." if count else ""


def _legend_entries(
    analysis: RunAnalysis, strip: _ActivityStrip, colours: Colours | None
) -> list[tuple[str, str]]:
    """A legend entry for each column: its function if that is a costly one, else its class."""
    ops = follow(strip.function, column(analysis.run["functions"], "op"), None)
    if colours is None:
        return [(op, OPERATION_COLOURS[op]) for op in ops]
    if analysis.tracks["kind"].iat[strip.track] == TrackKind.STREAM:
        # A class may have the colour of a function, so its entry says where it applies.
        return [(f"{op} (streams)", OPERATION_COLOURS[op]) for op in ops]
    if analysis.tracks["kind"].iat[strip.track] == TrackKind.ASYNC:
        costly = pd.Series(analysis.run.span_functions).value_counts().index[:_NAMED_FUNCTIONS]
    else:
        costly = analysis.by_function[analysis.metrics[0]].index[:_NAMED_FUNCTIONS]
    named = {function: analysis.name_of(function) for function in costly}
    entries = {function: (name, colours.function(name)) for function, name in named.items()}
    return [
        entries.get(function, ("other functions", OTHER)) for function in strip.function.tolist()
    ]


def _with_streams(
    picture: TimelinePicture, events: TimelineEvents, edges: Array, colours: Colours
) -> TimelinePicture:
    strips, count = _strips(events, edges, _MAX_STREAMS, [TrackKind.STREAM])
    rows, legend = list(picture.rows), dict.fromkeys(picture.legend)
    for strip in strips:
        entries = _legend_entries(events.analysis, strip, colours)
        legend |= {entry: None for entry, on in zip(entries, strip.occupancy, strict=True) if on}
        label = _label(events.analysis, strip.track)
        rows.append(TimelineRow(label, strip.occupancy.tolist(), [colour for _, colour in entries]))
    note = _omission_note(events.analysis, count - len(strips), "stream")
    return replace(picture, rows=rows, legend=list(legend), caption=picture.caption + note)


def _with_counters(
    picture: TimelinePicture, events: TimelineEvents, edges: Array
) -> TimelinePicture:
    """A row for each counter of a node, as the mean in each column. Alone, for any counter."""
    tracks, readings = events.analysis.tracks, events.tables["readings"]
    on_host = [*events.analysis.run.tracks_of(TrackKind.HOST), False]
    series = [
        (events.counters[key], own)
        for key, own in group_slices(readings["track"])
        if (on_host[events.counters[key]["track"]] or not picture.rows)
        and not events.counters[key]["stacked"]
    ]
    # Those that never change come last.
    series.sort(key=lambda one: bool(np.ptp(readings["value"][one[1]]) == 0))
    several = len({counter["track"] for counter, _ in series}) > 1
    rows, alike = list(picture.rows), Counter((one["track"], one["name"]) for one, _ in series)
    for counter, own in series[:_MAX_COUNTERS]:
        mean = column_means(readings, own, edges)
        peak = float(mean.max())
        top = format_counter_value(peak, counter["unit"])
        node = shorten(str(tracks["label"].iat[counter["track"]]).split(".")[0], 8)
        name = f"{node} {counter['name']}" if several else counter["name"]
        if alike[counter["track"], counter["name"]] > 1:
            name = f"{name} {counter['series']}" if len(alike) > 1 else counter["series"] or name
        label = f"{shorten(name, max(8, _MAX_COUNTER_LABEL_LENGTH - len(top)))} ≤ {top}"
        rows.append(TimelineRow(label, (), (), [(SLATE, (mean / (peak or 1)).tolist())]))
    what = "Grey rows are counters of nodes" if picture.rows else "Each row is a counter"
    note = f" {what}, from 0 to the value named." if series else ""
    if len(series) > _MAX_COUNTERS:
        note += f" {format_count(len(series) - _MAX_COUNTERS, 'more counter')} left out."
    return replace(picture, rows=rows, caption=(picture.caption + note).strip())


def timeline_picture(
    runs: Sequence[tuple[TimelineEvents, int]], colours: Colours
) -> TimelinePicture | None:
    """`runs` are events with their offset on the common axis."""
    if len(runs) > 1:
        return _activity_picture(runs, colours)
    events, picture = runs[0][0], None
    first, last = events.analysis.run.extent or (0, 0)
    view = events.parallel and events.parallel["firstView"]
    start, end = view or (0, max(1, last - first))
    edges = np.linspace(start, end, _COLUMNS + 1)
    if events.parallel:
        from reportgen.sections.timeline.phase_picture import phase_picture

        picture = phase_picture(events, edges)
        picture = picture and _with_streams(picture, events, edges, colours)
    if picture and view:
        note = " The time before MPI_Init returns and after MPI_Finalize is called is left out."
        picture = replace(picture, caption=picture.caption + note)
    picture = picture or _activity_picture(runs, colours)
    blank = TimelinePicture(start / NS_PER_S, end / NS_PER_S, [], [], "")
    if picture:
        return with_platform_rows(_with_counters(picture, events, edges), events, edges)
    picture = with_platform_rows(None, events, edges) or _with_counters(blank, events, edges)
    return picture if picture.rows else None


def _activity_picture(
    runs: Sequence[tuple[TimelineEvents, int]], colours: Colours
) -> TimelinePicture | None:
    shown = runs[:_MAX_RUNS]
    lengths = [round((events.analysis.run.elapsed_s or 0) * NS_PER_S) for events, _ in shown]
    first = min(offset for _, offset in shown)
    last = max(
        first + 1, *(offset + length for (_, offset), length in zip(shown, lengths, strict=True))
    )
    edges = np.linspace(0, last - first, _COLUMNS + 1)
    rows: list[TimelineRow] = []
    legend, left_out = Counter[tuple[str, str]](), 0
    for events, offset in shown:
        analysis = events.analysis
        view = (events, edges + (first - offset), max(_MIN_ROWS_EACH, _MAX_ROWS // len(shown)))
        strips, count = _strips(*view)
        if not count:
            strips, count = _strips(*view, [TrackKind.ASYNC])
        left_out += count - len(strips)
        if len(runs) > 1:
            rows.append(TimelineRow(analysis.run.title, (), ()))
        for strip in strips:
            entries = _legend_entries(analysis, strip, colours if len(runs) == 1 else None)
            legend.update(
                entry for entry, share in zip(entries, strip.occupancy, strict=True) if share > 0
            )
            label = _label(analysis, strip.track) + (": samples" if strip.is_second else "")
            rows.append(
                TimelineRow(label, strip.occupancy.tolist(), [colour for _, colour in entries])
            )
    if not legend:
        return None
    caption = "Height is the share of time in which a row was active; colour is what ran most."
    caption += _omission_note(shown[0][0].analysis, left_out, "row")
    caption += (
        f" The first {len(shown)} of {len(runs)} runs are shown." if len(shown) < len(runs) else ""
    )
    return TimelinePicture(
        first / NS_PER_S,
        last / NS_PER_S,
        rows,
        [entry for entry, _ in legend.most_common()],
        caption,
    )
