"""Work on its way to a GPU: Vulkan's submissions, and the jobs of Linux's GPU scheduler."""

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from reportgen.model.builder import Interner
from reportgen.model.schema import Level
from reportgen.readers.common.protobuf import Message
from reportgen.readers.formats.perfetto.event_store import (
    FLOW_START,
    FLOW_STEP,
    EventStore,
    TrackKey,
)
from reportgen.readers.formats.perfetto.schema import decode_text

STAGES, CALLS, _PACKETS = "GPU stage", "GPU submission", "GPU packet"
_MAX_PROCESSES = 64
_QUEUED, _RUN, _DONE = range(3)
# By the kernel's event. Newer kernels have renamed them.
JOB_EVENTS = {
    "job_queued": _QUEUED,
    "job_run": _RUN,
    "job_done": _DONE,
    "old_job_queued": _QUEUED,
    "old_job_run": _RUN,
    "old_job_done": _DONE,
}


class _SubmitCall(NamedTuple):
    time: int
    returned: int
    pid: int
    queue: int
    event: int


class _JobEvent(NamedTuple):
    time: int
    stage: int
    # Its context and number, or its address, which later jobs use again.
    fence: tuple[int, int]
    ring: str
    device: int
    tid: int


class GpuQueues:
    def __init__(self, recording: EventStore) -> None:
        self._recording = recording
        # By the id of the submission, which each process counts for itself.
        self._calls = defaultdict[int, list[_SubmitCall]](list)
        self._stages: list[tuple[int, int, TrackKey, int]] = []
        self._jobs: list[_JobEvent] = []
        self._queues, self._devices = Interner[tuple[int, int]](), Interner[bytes]()

    def add_call(self, call: Message, time: int) -> None:
        recording, thread = self._recording, TrackKey("thread", call.tid, call.pid or None)
        event = recording.event(("X", CALLS, "vkQueueSubmit"), thread, time, duration=call.duration)
        queue = self._queues[call.pid, call.queue]
        self._calls[call.id].append(_SubmitCall(time, time + call.duration, call.pid, queue, event))

    def add_stage(self, submission: int, place: TrackKey, time: int, event: int) -> None:
        self._stages.append((time, submission, place, event))

    def add_job_event(self, kind: str, event: Message, time: int, tid: int) -> None:
        stage, fence = JOB_EVENTS[kind], (getattr(event, "context", 0), event.fence)
        ring = "" if stage == _DONE else decode_text(event.ring)
        device = self._devices[event.device] if getattr(event, "device", b"") else 0
        self._jobs.append(_JobEvent(time, stage, fence, ring, device, tid))

    def finish(self) -> None:
        """Packets come in no order of time, so links wait until all are read."""
        self._link_stages()
        self._write_jobs()

    def _chain(self, *events: int) -> None:
        key = ("queue", events)
        for position, event in enumerate(events):
            self._recording.flow(key, FLOW_STEP if position else FLOW_START, event)

    def _packet(self, name: str, work: TrackKey, queue: str, start: int, end: int) -> int:
        place = work._replace(kind="queue", name=queue)
        return self._recording.event(("X", _PACKETS, name), place, start, duration=end - start)

    def _link_stages(self) -> None:
        begun = set[int]()
        for calls in self._calls.values():
            calls.sort()
        for time, submission, place, event in sorted(self._stages, key=lambda stage: stage[0]):
            calls = self._calls.get(submission, [])
            end = bisect_right(calls, time, key=lambda call: call.time)
            earlier = (calls[n] for n in range(end - 1, max(-1, end - _MAX_PROCESSES), -1))
            if not (call := next((one for one in earlier if place.pid in (None, one.pid)), None)):
                continue
            self._chain(call.event, event)
            if call.event not in begun and call.returned < time:
                queue = f"Vulkan queue {call.queue}"
                packet = self._packet("Submission", place, queue, call.returned, time)
                self._chain(call.event, packet, event)
            begun.add(call.event)

    def _write_jobs(self) -> None:
        pending = defaultdict[tuple[int, int], dict[int, _JobEvent]](dict)
        free_from, cut = dict[tuple[int, str], int](), 0
        for event in sorted(self._jobs):
            if event.stage == _QUEUED:
                cut += bool(pending.pop(event.fence, None))
            pending[event.fence][event.stage] = event
            if event.stage == _DONE:
                known = pending.pop(event.fence)
                if not (run := known.get(_RUN)):
                    cut += 1
                    continue
                # A ring takes several jobs at once, and does them in order.
                start = max(run.time, free_from.get((run.device, run.ring), 0))
                free_from[run.device, run.ring] = event.time
                self._write_job(known.get(_QUEUED), run, start, event.time)
        message = "GPU jobs whose start or end was not recorded are left out."
        self._recording.builder.note(Level.INFO, message, cut + len(pending))

    def _write_job(self, queued: _JobEvent | None, run: _JobEvent, start: int, end: int) -> None:
        recording, name, ring = self._recording, f"{run.ring} job".strip(), run.ring or "ring"
        thread = TrackKey("thread", queued.tid) if queued else None
        place = TrackKey("stream", run.device, thread and recording.pid_of(thread), ring)
        work = recording.event(("X", STAGES, name), place, start, duration=end - start)
        way = []
        if queued and thread:
            call = ("X", CALLS, "drm_sched_job")
            way.append(recording.event(call, thread, queued.time, duration=0))
            self._chain(way[0], work)
            way.append(self._packet(name, place, f"{ring}: scheduler", queued.time, run.time))
        if run.time < start:
            way.append(self._packet(name, place, f"{ring}: hardware", run.time, start))
        self._chain(*way, work)
