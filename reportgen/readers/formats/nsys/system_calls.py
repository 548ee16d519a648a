"""Calls of the operating system, and the threads that mostly wait in them."""

import numpy as np
import pandas as pd

from reportgen.model.columns import Array
from reportgen.model.operations import Op, classify
from reportgen.model.runtimes import may_block
from reportgen.model.schema import Level, TrackKind
from reportgen.readers.formats.nsys.call_chains import CallChains
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.tables import ColumnArrays, map_distinct, take_rows
from reportgen.readers.formats.nsys.tracks import is_main_thread, process_key

_MODULE = "OS runtime"
_LONG_NS = 1_000_000_000
_SHARE_OF_THREAD, _SHARE_OF_RUN = 0.5, 0.25
_IDLE_TRACK = "Waits of idle threads"
_IDLE_NOTE = (
    "Background threads that mostly wait, as in poll or sem_wait, are no hotspots. Their waits are "
    f"in the timeline's row “{_IDLE_TRACK}”, and in no table."
)


def _system_call_op(name: str) -> Op:
    op = classify(name, _MODULE)
    return Op.SYSTEM if op == Op.COMPUTE else op


def _idle_waits(capture: Capture, rows: ColumnArrays, working_threads: Array) -> Array:
    """Those of background threads, and of processes beside the traced ones, such as mpirun."""
    text, tid, duration = capture.tables.text, rows["globalTid"], rows["end"] - rows["start"]

    def blocks(name: int, is_long: bool) -> bool:
        return _system_call_op(text(name)) == Op.WAIT or bool(is_long and may_block(text(name)))

    waits = map_distinct(blocks, rows["nameId"], duration >= _LONG_NS).astype(bool)
    threads = pd.DataFrame({"start": rows["start"], "end": rows["end"], "wait": duration * waits})
    threads = threads.groupby(tid).agg({"start": "min", "end": "max", "wait": "sum"})
    ids = threads.index.to_numpy()
    first, last = capture.extent or (0, 0)
    needed = np.maximum(
        _SHARE_OF_THREAD * (threads["end"] - threads["start"]), _SHARE_OF_RUN * (last - first)
    )
    is_idle = (threads["wait"] >= needed).to_numpy()
    is_idle = is_idle & ~np.isin(ids, working_threads) & ~is_main_thread(ids)
    if len(working_threads):
        is_idle |= ~np.isin(process_key(ids), process_key(working_threads))
    found: Array = waits & np.isin(tid, ids[is_idle])
    return found


def write_system_calls(capture: Capture, working_threads: Array) -> None:
    """`working_threads` have traced calls of other kinds."""
    tables, layout = capture.tables, capture.layout
    rows = tables.events("OSRT_API", "end", "globalTid", "nameId", "callchainId")
    chains = CallChains(capture, "OSRT_CALLCHAINS")
    notices = [k for k in np.unique(rows["nameId"]).tolist() if " profiling " in tables.text(k)]
    rows = take_rows(rows, ~np.isin(rows["nameId"], notices))
    if not len(rows["start"]):
        return
    capture.cover(rows["start"], rows["end"])
    is_idle = _idle_waits(capture, rows, working_threads)

    def frame(name: int, idles: bool) -> int:
        text = tables.text(name)
        return capture.frame(text, _MODULE, Op.IDLE if idles else _system_call_op(text))

    def track(tid: int, process: int, idles: bool) -> int:
        if idles:
            return layout.process_level_track(TrackKind.ANNOTATION, _IDLE_TRACK, process)
        return layout.thread(tid)

    tid, args = rows["globalTid"], chains.as_arguments(rows["callchainId"])
    args[is_idle] = map_distinct(
        lambda one: capture.arguments({"Thread": layout.thread_label(one)}), tid[is_idle]
    )
    tracks = map_distinct(track, tid, process_key(tid), is_idle)
    capture.add_spans(rows, tracks, map_distinct(frame, rows["nameId"], is_idle), args=args)
    capture.builder.note(Level.INFO, _IDLE_NOTE, len(np.unique(tid[is_idle])))
    message = "Short calls of the operating system are not recorded; counts are lower bounds."
    capture.builder.note(Level.INFO, message)
