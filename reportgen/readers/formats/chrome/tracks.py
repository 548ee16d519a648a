"""The tracks behind a trace's process and thread ids."""

import re
from collections import Counter

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NONE, TrackKind
from reportgen.readers.formats.chrome.events import PACKET, PidTid, TraceEvents
from reportgen.readers.formats.chrome.producers import (
    ProducerConventions,
    SpanClass,
    SpanRole,
    TrackNames,
)


def read_names(events: TraceEvents) -> TrackNames:
    names = TrackNames({}, {})
    is_metadata = np.array([kind.phase == "M" for kind in events.kinds], bool)
    for position in np.flatnonzero(is_metadata[events.kind]).tolist():
        row, what = events.rows[events.row[position]], events.kinds[events.kind[position]].name
        name = str(events.args_of(position).get("name") or "").strip()
        if name and what == "process_name":
            names.processes[row.pid] = name
        elif name and what == "thread_name":
            # PyTorch repeats the id: "thread 25772 (python)".
            names.threads[row] = re.sub(r"^thread -?\d+ \((.+)\)$", r"\1", name)
    return names


class ChromeTracks:
    """Makes a track when an event first needs it: metadata also names rows that hold nothing."""

    def __init__(
        self,
        builder: RunBuilder,
        names: TrackNames,
        conventions: ProducerConventions,
        host: str | None,
        rank: int | None,
    ) -> None:
        self._builder, self._names, self._rank = builder, names, rank
        self._conventions = conventions
        self._host = builder.track(TrackKind.HOST, host, host) if host else NONE
        self._main_pid: str | None = None
        self._work_tracks: dict[PidTid, int] = {}
        self.devices: dict[str, int] = {}
        self.queues: set[int] = set()

    def choose_main_process(self, host_spans_by_pid: Counter[str]) -> None:
        """The process that devices belong to."""
        real = [pid for pid, _ in host_spans_by_pid.most_common() if pid != "0"]
        self._main_pid = next(iter(real or host_spans_by_pid), None)

    def process(self, pid: str | None) -> int:
        # PyTorch writes one process a file, and uses other pids for devices and its own rows.
        if self._conventions.is_kineto and not (pid and pid.isdecimal() and int(pid[:9]) > 15):
            pid = self._main_pid
        name = self._names.processes.get(pid or "", "")
        return self._builder.track(TrackKind.PROCESS, pid, name, self._host, self._rank)

    def thread(self, row: PidTid) -> int:
        name = self._names.threads.get(row, "")
        return self._builder.track(TrackKind.THREAD, row.tid, name, self.process(row.pid))

    def work_track(self, row: PidTid) -> int:
        """The thread, stream or queue that holds this row's spans, or NONE."""
        return self._work_tracks.get(row, NONE)

    def async_track(self, row: PidTid, category: str) -> int:
        label = category.rpartition(",")[2] or "async"
        return self._builder.track(TrackKind.ASYNC, label, label, self.process(row.pid))

    def span_track(self, row: PidTid, meaning: SpanClass, category: str) -> int:
        name = self._names.threads.get(row, "")
        if meaning.role == SpanRole.HOST:
            track = self._work_tracks[row] = self.thread(row)
            return track
        if meaning.role == SpanRole.HOST_ANNOTATION:
            label = name or (row.tid if category == "Trace" else category)
            return self._builder.track(TrackKind.ANNOTATION, label, label, self.process(row.pid))
        device = self._device(meaning.device)
        if category == PACKET:
            return self._queue(row, name, device)
        stream = row.tid.removeprefix("stream ")
        if self._conventions.producer == "TensorFlow timeline" and row.pid in self._names.processes:
            name = stream = self._names.processes[row.pid].split()[0].rpartition("/")[2]
        name = name or f"stream {stream}"
        if meaning.role == SpanRole.DEVICE_ANNOTATION:
            suffix = {"cuda_sync": " waits", "gpu_user_annotation": " ranges"}.get(category, "")
            return self._builder.track(TrackKind.ANNOTATION, stream + suffix, name + suffix, device)
        track = self._builder.track(TrackKind.STREAM, stream, name, device)
        self._work_tracks.setdefault(row, track)
        return track

    def _queue(self, row: PidTid, name: str, device: int) -> int:
        track = self._builder.track(TrackKind.QUEUE, row.tid, name or f"queue {row.tid}", device)
        self.queues.add(track)
        self._work_tracks.setdefault(row, track)
        return track

    def _device(self, ident: str) -> int:
        name = f"GPU {ident}" if ident.isdigit() else ident
        self.devices[ident] = self._builder.track(
            TrackKind.DEVICE, ident, name, self.process(self._main_pid)
        )
        return self.devices[ident]
