"""Render stages and counters, as GPU drivers write them."""

from typing import Any

from reportgen.readers.common.protobuf import Message
from reportgen.readers.formats.perfetto.clocks import SequenceState
from reportgen.readers.formats.perfetto.event_store import EventStore, TrackKey
from reportgen.readers.formats.perfetto.queues import STAGES, GpuQueues
from reportgen.readers.formats.perfetto.schema import decode_text

_SECOND = 22
# By Perfetto's number for a unit: the base unit, and how many of them it is.
_UNITS = {
    **{7 + power: ("bytes", 1024.0**power) for power in range(4)},
    **{13 + power: ("Hz", 1000.0**power) for power in range(4)},
    **{19 + power: ("s", 1000.0 ** (power - 3)) for power in range(4)},
    **{28 + power: ("W", 1000.0 ** (power - 1)) for power in range(3)},
    31: ("J", 1.0),
    34: ("°C", 1.0),
    37: ("%", 1.0),
}


class GpuEvents:
    def __init__(self, recording: EventStore, queues: GpuQueues) -> None:
        self._recording, self._submissions = recording, queues
        self._pids: dict[int, int] = {}
        self._queues: dict[int, str] = {}
        self._stages: dict[int, str] = {}
        self._counters: dict[int, tuple[str, str | None, float]] = {}

    def add_contexts(self, contexts: Message) -> None:
        self._pids.update((context.iid, context.pid) for context in contexts)

    def add_stage(self, stage: Message, time: int | None, sequence: SequenceState) -> None:
        if stage.HasField("specifications"):
            given = stage.specifications
            self.add_contexts([given.context] if given.HasField("context") else [])
            self._queues.update(enumerate(decode_text(one.name) for one in given.queues))
            self._stages.update(enumerate(decode_text(one.name) for one in given.stages))
        if not stage.HasField("duration") or not self._recording.is_usable(time):
            return
        interned = sequence.interned
        queue = interned["gpu_names"].get(stage.queue_iid) or self._queues.get(stage.queue)
        name = (
            decode_text(stage.name)
            or interned["names"].get(stage.name_iid)
            or interned["gpu_names"].get(stage.stage_iid)
            or self._stages.get(stage.stage, f"stage {stage.stage_iid or stage.stage}")
        )
        args: dict[str, Any] = {
            decode_text(one.name): decode_text(one.value) for one in stage.extra
        }
        for field, size in stage.launch.ListFields():
            args[field.name] = [size.x or 1, size.y or 1, size.z or 1]
        queue = queue or f"queue {stage.queue_iid or stage.queue}"
        place = TrackKey("stream", stage.gpu, self._pids.get(stage.context), queue)
        kind, start = ("X", STAGES, name), time or 0
        event = self._recording.event(kind, place, start, args, duration=stage.duration)
        if stage.HasField("submission"):
            self._submissions.add_stage(stage.submission, place, start, event)

    def add_counters(self, event: Message, time: int | None) -> None:
        for counter in event.described.counters:
            known, per = _UNITS.get(next(iter(counter.units), 0)), list(counter.per)
            if known and per == [_SECOND]:
                known = f"{known[0]}/s", known[1]
            elif per:
                known = None
            unit, factor = known or (None, 1.0)
            self._counters[counter.id] = (decode_text(counter.name), unit, factor)
        if event.values and self._recording.is_usable(time):
            for one in event.values:
                name, unit, factor = self._counters.get(one.id, (f"counter {one.id}", None, 1.0))
                value = (one.real if one.HasField("real") else one.whole) * factor
                self._recording.counter(TrackKey("device", event.gpu), time or 0, name, value, unit)
