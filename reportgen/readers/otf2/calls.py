"""Enters and leaves, paired into calls."""

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, Level
from reportgen.readers.otf2.definitions import Definitions
from reportgen.readers.otf2.events import Events, Rows, in_order, joined, no_rows
from reportgen.readers.otf2.eztrace import real_calls, uses_ompt
from reportgen.readers.otf2.layout import Layout
from reportgen.readers.otf2.pairing import Brackets, nest_records
from reportgen.readers.otf2.records import UNDEFINED, Event
from reportgen.readers.otf2.regions import Regions, look_up
from reportgen.readers.otf2.untangling import Untangler

_COLUMNS = ("position", "location", "time", "region", "opens")
# The tools' own regions: EZTrace's shutdown, and the gaps between kernels.
_NO_WORK = ("EZTrace finalize", "COMPUTE IDLE")


def _records(events: Events, definitions: Definitions, regions: Regions) -> Rows:
    """Enters and leaves of both kinds, with `region` as a number of `regions`."""
    plain = events[Event.ENTER]
    parts = [plain if len(plain) else plain.having(opens=False)]
    region_of = {ident: context.region for ident, context in definitions.contexts.items()}
    for kind in (Event.CONTEXT_ENTER, Event.CONTEXT_LEAVE):
        region = look_up(events[kind]["context"], lambda ident: region_of.get(ident, UNDEFINED))
        parts.append(events[kind].having(region=region, opens=kind == Event.CONTEXT_ENTER))
    records = in_order(parts)
    records = Rows({name: records[name] for name in _COLUMNS})
    return records.having(
        region=look_up(records["region"], regions.number, np.int32), resumed=False
    )


def _tangled_locations(calls: Brackets) -> Array:
    region, location = calls.records["region"], calls.records["location"]
    differs = (region.take(calls.opener) != region.take(calls.closer)) & (calls.closer != NONE)
    return np.union1d(location[calls.opener[differs]], location[calls.strays])


def _of_location(rows: Rows, location: int) -> Rows:
    return rows.take(np.arange(*np.searchsorted(rows["location"], [location, location + 1])))


def pair_calls(
    events: Events, definitions: Definitions, layout: Layout, regions: Regions, builder: RunBuilder
) -> Brackets:
    records = _records(events, definitions, regions)
    if (no_work := regions.named(*_NO_WORK)).any():
        records = records.take(~no_work.take(records["region"]))
    if regions.is_eztrace:
        records = real_calls(records, events, layout, regions)
    calls = nest_records(records)
    # EZTrace leaves a task at every switch, so none is ever suspended.
    switches = no_rows(Event.TASK_SWITCH) if regions.is_eztrace else events[Event.TASK_SWITCH]
    tangled = _tangled_locations(calls)
    unpaired = 0
    if len(tangled):
        parts = [records.take(~np.isin(records["location"], tangled))]
        for location in tangled.tolist():
            untangler = Untangler()
            own = (_of_location(rows, location) for rows in (records, switches))
            parts.append(untangler.rewrite(*own))
            unpaired += untangler.unpaired
        records = joined(parts)
        calls = nest_records(records.take(np.argsort(records["position"], kind="stable")))

    still_open = calls.records["location"][calls.opener[calls.closer == NONE]]
    # OMPT's workers never leave their last barrier.
    if not uses_ompt(regions):
        unpaired += int((~events.locations["is_cut"][still_open]).sum())
    message = (
        "Enters and leaves did not pair up. A call without a leave ends with its caller or its "
        "thread, and a leave without an enter was ignored."
    )
    if regions.is_eztrace or len(events[Event.MEASUREMENT]):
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


def spans_of(calls: Brackets, events: Events, layout: Layout, regions: Regions) -> Rows:
    """A row for each call, whose `end` and `bytes` may still be changed."""
    spans = calls.records.take(calls.opener)
    location = spans["location"]
    variant = spans["region"] * 4 + spans["resumed"] * np.int32(2) + layout.is_stream.take(location)

    def frame(key: int) -> int:
        return regions.frame(key // 4, resumed=bool(key & 2), on_device=bool(key & 1))

    return Rows(
        spans.columns
        | {
            "track": layout.track.take(location),
            "end": calls.ends(events.locations["last"]),
            "frame": look_up(variant, frame, np.int32),
            "parent": calls.parent,
            "bytes": np.full(len(spans), UNDEFINED, np.int64),
            "unfinished": calls.closer == NONE,
        }
    )
