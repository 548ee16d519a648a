"""The model's tracks behind the places that packets name."""

from reportgen.model.schema import NONE, FactGroup, TrackKind
from reportgen.readers.common.protobuf import Message
from reportgen.readers.formats.chrome.events import PidTid
from reportgen.readers.formats.perfetto import rocm
from reportgen.readers.formats.perfetto.event_store import EventStore, TrackKey
from reportgen.readers.formats.perfetto.schema import decode_text


def track_name(track: Message) -> str:
    return decode_text(track.name or track.static_name or track.atrace_name)


def program_name(command: Message) -> str:
    """A process's name from its command line, whose arguments may hold secrets."""
    return decode_text(next(iter(command), b"")).partition(" ")[0]


class PerfettoTracks:
    """Makes a track when an event first needs it: a trace describes many that hold nothing."""

    def __init__(self, recording: EventStore) -> None:
        self._recording, self._builder = recording, recording.builder
        self.places = list(recording.places)
        self.pids = [recording.pid_of(place) for place in self.places]
        known = set(self.pids) - {None}
        self._only_pid = next(iter(known)) if len(known) == 1 else None
        self._gpu_pids = {
            place.ident: place.pid for place in reversed(self.places) if place.kind == "stream"
        }
        self.kinds: dict[int, TrackKind] = {}

    def rows(self) -> list[PidTid]:
        return [PidTid("" if pid is None else str(pid), str(n)) for n, pid in enumerate(self.pids)]

    def process_name(self, pid: int | None) -> str:
        if pid is None:
            return "Global tracks"
        recording = self._recording
        return recording.process_names.get(pid) or recording.thread_names.get((None, pid), "")

    def process(self, pid: int | None) -> int:
        pid = self._only_pid if pid is None else pid
        return self._builder.track(TrackKind.PROCESS, pid, self.process_name(pid))

    def thread(self, tid: int, pid: int | None = None, name: str = "") -> int:
        names = self._recording.thread_names
        pid = self._recording.pid_of(TrackKey("thread", tid, pid))
        name = names.get((pid, tid)) or name or names.get((None, tid), "")
        return self._track(TrackKind.THREAD, tid, name, self.process(pid))

    def owner(self, row: int) -> int:
        """The process or device whose counters a place holds, or NONE for the whole system."""
        place, pid = self.places[row], self.pids[row]
        if place.kind == "device":
            return self._device(place.ident, self._gpu_pids.get(place.ident))
        return NONE if pid is None else self.process(pid)

    def mark_track(self, row: int) -> int:
        place = self.places[row]
        lineage = self._recording.lineage(place.ident) if place.kind == "track" else []
        is_process = place.kind == "process" or (lineage and lineage[0].HasField("process"))
        is_global = place.kind == "system" or (place == TrackKey("track") and not lineage)
        return self.owner(row) if is_process or is_global else self.track(row)

    def track(self, row: int, agent: int | None = None) -> int:
        """The track for spans. `agent` is the device that a span's own arguments name."""
        place, pid = self.places[row], self.pids[row]
        name = place.name
        if place.kind == "thread":
            return self.thread(place.ident, pid)
        if place.kind in (TrackKind.STREAM, TrackKind.QUEUE):
            device = self._device(place.ident, pid)
            self._builder.fact(FactGroup.DEVICE, "System number", str(place.ident), device)
            return self._track(TrackKind(place.kind), name, name, device)
        if place.kind == "track" and (lineage := self._recording.lineage(place.ident)):
            own, name = lineage[0], track_name(lineage[0])
            if own.HasField("thread"):
                return self.thread(own.thread.tid, pid, name)
            if thread := rocm.THREAD.fullmatch(name):
                return self.thread(int(thread[1]), pid or self._only_pid, name)
            stream = rocm.STREAM.fullmatch(name)
            if stream and (agent is not None or stream["agent"]):
                device = self._device(int(stream["agent"]) if agent is None else agent, pid)
                name = (stream["name"] or stream["stream"]).replace("THREAD", "copies of thread")
                name = " ".join(name.lower().translate(dict.fromkeys(b'[]"')).split())
                return self._track(TrackKind.STREAM, name, name, device)
            groups = (one for one in reversed(lineage) if not one.HasField("process"))
            name = " / ".join(filter(None, map(track_name, groups)))
        return self._track(TrackKind.ASYNC, name or "async", name or "async", self.process(pid))

    def _device(self, number: int, pid: int | None) -> int:
        return self._builder.track(TrackKind.DEVICE, number, f"GPU {number}", self.process(pid))

    def _track(self, kind: TrackKind, ident: int | str, name: str, parent: int) -> int:
        track = self._builder.track(kind, ident, name, parent)
        self.kinds[track] = kind
        return track
