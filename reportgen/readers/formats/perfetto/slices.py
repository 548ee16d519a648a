"""The quick way for most packets: those with a slice's begin or end, or an instant.

A question to a decoded message costs more than decoding it. So the protobuf runtime cuts a whole
batch down to the fields that repeat, and each distinct remainder, a *shape*, is looked at once.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from reportgen.model.builder import Memo
from reportgen.readers.common.protobuf import Message, message_classes
from reportgen.readers.formats.chrome.events import MISSING
from reportgen.readers.formats.perfetto.clocks import BOOT, STATE_CLEARED, Clocks, SequenceState
from reportgen.readers.formats.perfetto.event_store import (
    FLOW_END,
    FLOW_STEP,
    MAX_TIME_NS,
    ROW,
    EventStore,
)
from reportgen.readers.formats.perfetto.rocm import CORRELATION
from reportgen.readers.formats.perfetto.schema import EVENT_DETAILS, fields_of, trace_classes
from reportgen.readers.formats.perfetto.track_events import (
    PHASES,
    TrackEvents,
    describe_event,
    event_arguments,
    place_of,
)

# Views of the messages in schema.py. A bool or an empty message keeps only that a field is there.
_VIEWS = {
    "Packets": "packets=1:*bytes",
    "Shapes": "packets=1:*Shape",
    "Shape": """timestamp=8:bool clock=58 sequence=10 flags=13 cleared=41 event=11:EventShape
        interned=12:Empty defaults=59:Empty deflated=50:bytes zstd=133:bytes""",
    "EventShape": """type=9 track=11 name=23:bytes name_iid=10 category_iids=3:*uint64
        categories=22:*bytes extra_tracks=31:*uint64 extra_values=12:*bool
        extra_double_values=46:*double delta_us=1:bool absolute_us=16:bool""",
    "Empty": "",
    "Details": "packets=1:*Detail",
    "Detail": "event=11:EventDetail",
    "EventDetail": re.sub(r"\b[A-Z]\w+", "bytes", EVENT_DETAILS),
    # A field that is not repeated merges all its occurrences, which makes columns of these.
    "Merged": "packets=1:Columns",
    "Columns": "timestamps=8:*uint64 event=11:EventColumns",
    "EventColumns": "extra_values=12:*int64",
}
# A packet whose track event is empty.
_NO_DETAILS = b"\x5a\x00"
# One with nothing but a flow, whose id fills the last eight bytes.
_ONE_FLOW = {b"\x5a\x0a\xf9\x02": FLOW_STEP, b"\x5a\x0a\x81\x03": FLOW_END}
_OF_PACKET = frozenset({"timestamp", "clock", "sequence", "flags", "event", "interned"})
_RARE_IN_EVENT = frozenset({"extra_tracks", "extra_double_values", "delta_us", "absolute_us"})
_MAX_REMEMBERED, _MAX_SHAPE_BYTES = 1 << 15, 1 << 10


# The packet's entries in each column, its sequence if it takes the quick way, its clock, whether it
# interns names, and its event's fields. A named tuple would be slower to unpack.
_Shape = tuple[int, int, SequenceState | None, int, bool, dict[str, Any]]


@cache
def _views() -> dict[str, Any]:
    return message_classes(_VIEWS)


def _known_fields(message: Message) -> bytes:
    message.DiscardUnknownFields()
    data: bytes = message.SerializeToString()
    return data


def _cut_down(data: bytes, view: str) -> Any:
    """Each packet with only the fields of this view."""
    views = _views()
    return views["Packets"].FromString(_known_fields(views[view].FromString(data))).packets[:]


class Slices:
    def __init__(
        self,
        recording: EventStore,
        clocks: Clocks,
        sequences: dict[int, SequenceState],
        track_events: TrackEvents,
        intern: Callable[[Message, SequenceState], None],
    ) -> None:
        self._recording, self._clocks, self._sequences = recording, clocks, sequences
        self._track_events, self._intern = track_events, intern
        self._shapes = Memo(self._parse_shape)
        self._decode_details = trace_classes()["Packet"].FromString

    def _parse_shape(self, data: bytes) -> _Shape:
        packet = _views()["Shape"].FromString(data)
        own, fields = fields_of(packet), fields_of(packet.event)
        timestamps, values = int("timestamp" in own), len(fields.get("extra_values", ()))
        is_plain = (
            timestamps
            and values <= 1
            and fields.get("type") in PHASES
            and not packet.flags & STATE_CLEARED
            and _OF_PACKET.issuperset(own)
            and _RARE_IN_EVENT.isdisjoint(fields)
        )
        sequence = self._sequences[packet.sequence] if is_plain else None
        return timestamps, values, sequence, packet.clock, "interned" in own, fields

    def take(self, batch: Message) -> Iterator[Message]:
        """Yields all other packets. Each must be added before the next is asked for."""
        data, packets = _known_fields(batch), batch.packets
        keys = _cut_down(data, "Shapes")
        columns = _views()["Merged"].FromString(data).packets
        timestamps, values = columns.timestamps[:], columns.event.extra_values[:]
        recording, track_events = self._recording, self._track_events
        time_of, thread_time_units = self._clocks.time, track_events.thread_time_units
        rows, pack = recording.rows, ROW.pack
        shapes, stamp, value = self._shapes, -1, -1
        for number, (key, details) in enumerate(zip(keys, _cut_down(data, "Details"), strict=True)):
            own_stamps, own_values, sequence, clock, interns, fields = shapes[key]
            stamp += own_stamps
            value += own_values
            if sequence is None:
                yield packets[number]
                continue
            if interns:
                self._intern(packets[number].interned, sequence)
            # The usual clock and counter are followed in place: a call costs as much as their sums.
            own = sequence.clocks.get(clock := clock or sequence.clock or BOOT)
            if own is not None and own.reading is not None:
                own.reading += timestamps[stamp]
                ticks, (since, offset) = own.reading * own.unit_ns, own.offsets[-1]
                time: int | None = ticks + (offset if ticks >= since else own.offset_at(ticks))
            else:
                time = time_of(clock, timestamps[stamp], sequence)
            if time is None or not 0 <= time < MAX_TIME_NS:
                recording.is_usable(time)
                continue
            cpu_time = MISSING
            if own_values and sequence.extra_tracks:
                uuid = sequence.extra_tracks[0]
                if unit_ns := thread_time_units.get(uuid):
                    totals = sequence.totals
                    total = totals[uuid] = totals.get(uuid, 0) + values[value]
                    if 0 <= (total := total * unit_ns) < MAX_TIME_NS:
                        cpu_time = int(total)
                else:
                    cpu_time = track_events.add_extra(uuid, values[value], time, sequence, MISSING)
            args = 0 if details == _NO_DETAILS else sequence.arguments.get(details)
            if args is None and details[:-8] not in _ONE_FLOW:
                self._add_detailed(key, fields, details, time, cpu_time, sequence)
                continue
            kind, row = sequence.described.get(key) or self._describe(key, fields, sequence)
            rows += pack(kind, row, args or 0, time, MISSING, cpu_time, MISSING)
            if args is None:
                recording.flow(int.from_bytes(details[-8:], "little"), _ONE_FLOW[details[:-8]])
        # A compressed packet is all in its shape.
        if len(shapes) > _MAX_REMEMBERED or max(map(len, keys)) > _MAX_SHAPE_BYTES:
            shapes.clear()

    def _describe(
        self, key: bytes, fields: dict[str, Any], sequence: SequenceState
    ) -> tuple[int, int]:
        """The numbers of an event's kind and of its place."""
        kind, place = describe_event(fields, sequence), place_of(fields, sequence)
        numbers = self._recording.kinds[kind], self._recording.places[place]
        _remember(sequence.described, key, numbers)
        return numbers

    def _add_detailed(
        self,
        key: bytes,
        fields: dict[str, Any],
        details: bytes,
        time: int,
        cpu_time: int,
        sequence: SequenceState,
    ) -> None:
        """An event with flows, or with arguments that are new."""
        detailed = fields_of(self._decode_details(details).track_event)
        given = event_arguments(detailed, sequence)
        if CORRELATION in given:
            self._track_events.add_slice(fields, time, given, cpu_time, sequence)
            self._track_events.add_flows(detailed)
            return
        args = self._recording.number_arguments(given)
        kind, row = sequence.described.get(key) or self._describe(key, fields, sequence)
        self._recording.rows += ROW.pack(kind, row, args, time, MISSING, cpu_time, MISSING)
        if not self._track_events.add_flows(detailed):
            _remember(sequence.arguments, details, args)


def _remember(known: dict[bytes, Any], key: bytes, value: object) -> None:
    if len(known) >= _MAX_REMEMBERED:
        known.clear()
    known[key] = value
