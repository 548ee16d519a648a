"""Pairs enters and leaves into calls, and stores them as the model's spans."""

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, Level
from reportgen.model.trees import distinct_paths
from reportgen.readers.formats.otf2.definitions import Definitions
from reportgen.readers.formats.otf2.events import (
    DecodedEvents,
    EventRows,
    concat_in_file_order,
    concat_rows,
    no_rows,
)
from reportgen.readers.formats.otf2.eztrace import drop_artificial_calls, uses_ompt
from reportgen.readers.formats.otf2.pairing import NestedIntervals, nest_records
from reportgen.readers.formats.otf2.records import UNDEFINED, EventType
from reportgen.readers.formats.otf2.regions import Regions, map_ids
from reportgen.readers.formats.otf2.task_nesting import NestingRepairer
from reportgen.readers.formats.otf2.trace import Otf2Trace, mask_undefined
from reportgen.readers.formats.otf2.tracks import Otf2Tracks

_COLUMNS = ("position", "location", "time", "region", "opens")
# The tools' own regions: EZTrace's shutdown, and the gaps between kernels.
_NO_WORK = ("EZTrace finalize", "COMPUTE IDLE")


def _in_model_order(track: Array, start: Array, duration: Array) -> bool:
    """By track, start and longest first."""
    same_track = track[1:] == track[:-1]
    tied = same_track & (start[1:] == start[:-1])
    is_wrong = (track[1:] < track[:-1]) | (same_track & (start[1:] < start[:-1]))
    return not (is_wrong | (tied & (duration[1:] > duration[:-1]))).any()


def store_spans(trace: Otf2Trace, transfers: EventRows) -> Array:
    """Returns the row that each call got."""
    builder, spans = trace.builder, concat_rows([trace.spans, transfers])
    columns = {name: spans[name] for name in ("track", "frame", "parent", "unfinished")}
    columns |= {"start": spans["time"], "duration": spans["end"] - spans["time"]}
    columns["bytes"] = mask_undefined(spans["bytes"])
    only_calls_on_threads = not (
        len(trace.events[EventType.SAMPLE])
        or trace.layout.is_stream.any()
        or trace.layout.is_metric.take(spans["location"]).any()
    )
    if only_calls_on_threads and _in_model_order(
        spans["track"], spans["time"], columns["duration"]
    ):
        # Finding the parents again from the times would take a quarter of the reading time.
        paths = distinct_paths(spans["parent"], spans["frame"], builder.source)
        builder.set_table("stacks", parent=paths.parent, frame=paths.label)
        builder.set_table("spans", stack=paths.of_item, **columns)
        return np.arange(len(spans), dtype=np.int32)
    return builder.set_linked_spans(**columns)


def _enter_leave_records(
    events: DecodedEvents, definitions: Definitions, regions: Regions
) -> EventRows:
    """Enters and leaves of both kinds, with `region` as a number of `regions`."""
    plain = events[EventType.ENTER]
    parts = [plain if len(plain) else plain.having(opens=False)]
    region_of = {ident: context.region for ident, context in definitions.contexts.items()}
    for kind in (EventType.CONTEXT_ENTER, EventType.CONTEXT_LEAVE):
        region = map_ids(events[kind]["context"], lambda ident: region_of.get(ident, UNDEFINED))
        parts.append(events[kind].having(region=region, opens=kind == EventType.CONTEXT_ENTER))
    records = concat_in_file_order(parts)
    records = EventRows({name: records[name] for name in _COLUMNS})
    return records.having(
        region=map_ids(records["region"], regions.number, np.int32), resumed=False
    )


def _misnested_locations(calls: NestedIntervals) -> Array:
    region, location = calls.records["region"], calls.records["location"]
    differs = (region.take(calls.opener) != region.take(calls.closer)) & (calls.closer != NONE)
    return np.union1d(location[calls.opener[differs]], location[calls.strays])


def _rows_of_location(rows: EventRows, location: int) -> EventRows:
    return rows.take(np.arange(*np.searchsorted(rows["location"], [location, location + 1])))


def pair_calls(
    events: DecodedEvents,
    definitions: Definitions,
    layout: Otf2Tracks,
    regions: Regions,
    builder: RunBuilder,
) -> NestedIntervals:
    records = _enter_leave_records(events, definitions, regions)
    if (no_work := regions.named(*_NO_WORK)).any():
        records = records.take(~no_work.take(records["region"]))
    if regions.is_eztrace:
        records = drop_artificial_calls(records, events, layout, regions)
    calls = nest_records(records)
    # EZTrace leaves a task at every switch, so none is ever suspended.
    switches = (
        no_rows(EventType.TASK_SWITCH) if regions.is_eztrace else events[EventType.TASK_SWITCH]
    )
    misnested = _misnested_locations(calls)
    unpaired = 0
    if len(misnested):
        parts = [records.take(~np.isin(records["location"], misnested))]
        for location in misnested.tolist():
            repairer = NestingRepairer()
            own = (_rows_of_location(rows, location) for rows in (records, switches))
            parts.append(repairer.rewrite(*own))
            unpaired += repairer.unpaired
        records = concat_rows(parts)
        calls = nest_records(records.take(np.argsort(records["position"], kind="stable")))

    still_open = calls.records["location"][calls.opener[calls.closer == NONE]]
    # OMPT's workers never leave their last barrier.
    if not uses_ompt(regions):
        unpaired += int((~events.locations["is_cut"][still_open]).sum())
    message = (
        "Enters and leaves did not pair up. A call without a leave ends with its caller or its "
        "thread, and a leave without an enter was ignored."
    )
    if regions.is_eztrace or len(events[EventType.MEASUREMENT]):
        builder.note(Level.INFO, message, unpaired)
    else:
        builder.repaired(message, unpaired)
    builder.note(
        Level.INFO,
        "Tasks were suspended inside a call. What such a call ran after that is listed under its "
        "name with “(resumed)”, so that each call counts once.",
        calls.records["resumed"].sum(),
    )
    return calls


def spans_of(
    calls: NestedIntervals, events: DecodedEvents, layout: Otf2Tracks, regions: Regions
) -> EventRows:
    """A row for each call, whose `end` and `bytes` may still be changed."""
    spans = calls.records.take(calls.opener)
    location = spans["location"]
    variant = spans["region"] * 4 + spans["resumed"] * np.int32(2) + layout.is_stream.take(location)

    def frame(key: int) -> int:
        return regions.frame(key // 4, resumed=bool(key & 2), on_device=bool(key & 1))

    return EventRows(
        spans.columns
        | {
            "track": layout.track.take(location),
            "end": calls.ends(events.locations["last"]),
            "frame": map_ids(variant, frame, np.int32),
            "parent": calls.parent,
            "bytes": np.full(len(spans), UNDEFINED, np.int64),
            "unfinished": calls.closer == NONE,
        }
    )
