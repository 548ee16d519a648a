"""The tracks behind global process and thread ids, made when an event first needs them."""

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, TrackKind
from reportgen.readers.formats.nsys.tables import ExportTables, map_distinct

_ID_BITS = 24
_ID_MASK = (1 << _ID_BITS) - 1


def process_key(global_id: Array) -> Array:
    """The machine and process of global ids; NONE where they name no process."""
    return np.where(global_id < 0, NONE, global_id >> _ID_BITS)


def pid_of(key: int) -> int:
    return key & _ID_MASK


def is_main_thread(global_id: Array) -> Array:
    is_first: Array = global_id >> _ID_BITS & _ID_MASK == global_id & _ID_MASK
    return is_first | (global_id < 0)


class NsysTracks:
    def __init__(
        self,
        tables: ExportTables,
        builder: RunBuilder,
        host: str,
        ranks: dict[int, int],
        thread_names: dict[int, str],
    ) -> None:
        self._builder = builder
        self._host = builder.track(TrackKind.HOST, host, host) if host else NONE
        self.ranks = ranks
        named = tables.records("ThreadNames", "globalTid", "nameId")
        self._thread_names = {tid: tables.text(name) for tid, name in named}
        self._process_names = {
            ident >> _ID_BITS: str(name or "").rpartition("/")[2]
            for ident, name in tables.rows("PROCESSES", "globalPid", "name")
            if isinstance(ident, int)
        }
        self._given_names = thread_names
        # Tracks by process key, and by process key and device number.
        self.processes: dict[int, int] = {}
        self.devices: dict[tuple[int, int], int] = {}
        self._device_word = "PPU" if tables.is_asight else "GPU"

    def process(self, key: int) -> int:
        if key not in self.processes:
            main_thread = key << _ID_BITS | pid_of(key)
            name = self._process_names.get(key) or self._thread_names.get(main_thread, "")
            # Virtual machines of one capture may repeat an id.
            repeats = any(pid_of(other) == pid_of(key) for other in self.processes)
            ident = None if key == NONE else f"{pid_of(key)}@{key >> _ID_BITS}"
            ident = ident if repeats or key == NONE else str(pid_of(key))
            self.processes[key] = self._builder.track(
                TrackKind.PROCESS, ident, name, self._host, self.ranks.get(key)
            )
        return self.processes[key]

    def thread(self, ident: int) -> int:
        if ident < 0:
            return self._builder.track(TrackKind.THREAD, None, parent=self.process(NONE))
        # What the profiler did for a whole process has no thread.
        ident |= 0 if ident & _ID_MASK else pid_of(ident >> _ID_BITS)
        name, process = self._thread_name(ident), self.process(ident >> _ID_BITS)
        return self._builder.track(TrackKind.THREAD, ident & _ID_MASK, name, process)

    def main_thread(self, key: int) -> int:
        return self.thread(NONE if key == NONE else key << _ID_BITS | pid_of(key))

    def thread_label(self, ident: int) -> str:
        return f"{self._thread_name(ident)} {ident & _ID_MASK}".strip()

    def _thread_name(self, ident: int) -> str:
        return self._given_names.get(ident) or self._thread_names.get(ident, "")

    def threads(self, global_tid: Array) -> Array:
        return map_distinct(self.thread, global_tid)

    def is_known(self, global_id: Array) -> Array:
        """True for the ids of processes that have events. An export may name all of a machine."""
        return np.isin(process_key(global_id), list(self.processes))

    def process_level_track(self, kind: TrackKind, name: str, key: int) -> int:
        return self._builder.track(kind, name, name, self.process(key))

    def device(self, key: int, number: int) -> int:
        number = max(number, 0)
        name = f"{self._device_word} {number}"
        track = self._builder.track(TrackKind.DEVICE, number, name, self.process(key))
        self.devices[key, number] = track
        return track
