"""Pauses for garbage collection and the waits of threads, as spans on tracks of their own."""

import json
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, TrackKind
from reportgen.model.schema.jvm import StallKind
from reportgen.readers.formats.jfr.events import Events, Thread
from reportgen.readers.formats.jfr.names import class_label

WAIT_KINDS = {
    "jdk.JavaMonitorEnter": StallKind.MONITOR,
    "jdk.ThreadPark": StallKind.PARK,
    "jdk.JavaMonitorWait": StallKind.WAIT,
    "jdk.ThreadSleep": StallKind.SLEEP,
    "jdk.ZAllocationStall": StallKind.ALLOCATION,
    **dict.fromkeys(("jdk.FileRead", "jdk.FileWrite", "jdk.FileForce"), StallKind.FILE),
    **dict.fromkeys(("jdk.SocketRead", "jdk.SocketWrite"), StallKind.SOCKET),
}
# A thread that parks on one of these wants a lock. On anything else it waits for work or a result.
_LOCK = re.compile(r"java\.util\.concurrent\.locks\.(?:Reentrant\w*Lock\$\w*Sync|StampedLock)")
_SPANS = {
    StallKind.PAUSE: ("GC pause", Op.MEMORY),
    StallKind.ALLOCATION: ("Allocation stall", Op.MEMORY),
    StallKind.MONITOR: ("Blocked on a monitor", Op.LOCK),
    StallKind.LOCK: ("Blocked on a lock", Op.LOCK),
    StallKind.PARK: ("Parked", Op.WAIT),
    StallKind.WAIT: ("Waiting for notify", Op.WAIT),
    StallKind.SLEEP: ("Sleeping", Op.WAIT),
    StallKind.FILE: ("File I/O", Op.IO),
    StallKind.SOCKET: ("Socket I/O", Op.IO),
}


def _frame_of(events: Events, *names: str) -> pd.DataFrame:
    return pd.DataFrame({name: events[name] for name in names})


class Stalls:
    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._waits: list[pd.DataFrame] = []
        self._collections: list[pd.DataFrame] = []
        self._pauses: list[pd.DataFrame] = []

    def add_waits(self, type: str, events: Events, track: Array, stack: Array) -> None:
        rows = _frame_of(events, "startTime", "duration")
        rows = rows.assign(track=track, stack=stack, kind=WAIT_KINDS[type].value)
        if classes := events.get("monitorClass") or events.get("parkedClass"):
            rows["subject"] = classes.map(class_label)
        if classes and WAIT_KINDS[type] == StallKind.PARK:
            is_lock = classes.map(lambda name: bool(_LOCK.fullmatch(class_label(name) or "")), bool)
            rows.loc[is_lock, "kind"] = StallKind.LOCK.value
        if owners := events.get("previousOwner"):
            rows["holder"] = owners.map(lambda one: one.name if isinstance(one, Thread) else "")
        self._waits.append(rows)

    def add_collections(self, events: Events, process: int) -> None:
        rows = _frame_of(events, "startTime", "sumOfPauses", "gcId").assign(track=process)
        subject, cause = events["name"].map(), events["cause"].map()
        self._collections.append(rows.assign(subject=subject, cause=cause))

    def add_pauses(self, events: Events, process: int) -> None:
        self._pauses.append(
            _frame_of(events, "startTime", "duration", "gcId").assign(track=process)
        )

    def _named_pauses(self) -> Iterator[pd.DataFrame]:
        """A concurrent collection has several short pauses, and may end in a later chunk."""
        keys = ["track", "gcId"]
        pauses = pd.concat(self._pauses) if self._pauses else None
        if self._collections:
            whole = pd.concat(self._collections).drop_duplicates(keys)
            if pauses is not None:
                pauses = pauses.merge(whole[[*keys, "subject", "cause"]], how="left")
                whole = whole[~whole.set_index(keys).index.isin(pauses.set_index(keys).index)]
            yield whole[whole["sumOfPauses"] > 0].rename(columns={"sumOfPauses": "duration"})
        if pauses is not None:
            yield pauses

    def store(self, first: int) -> None:
        """Waits that began before the recording's `first` moment count from there."""
        builder = self._builder
        pauses = (
            one.assign(stack=NONE, kind=StallKind.PAUSE.value) for one in self._named_pauses()
        )
        if not (parts := [part for part in (*self._waits, *pauses) if len(part)]):
            return
        texts = ["kind", "subject", "cause", "holder"]
        rows = pd.concat(parts).reindex(columns=["startTime", "duration", "track", "stack", *texts])
        rows[texts] = rows[texts].astype(object).fillna("")
        begun = rows["startTime"].to_numpy(np.int64)
        start = begun.clip(first)

        lanes = rows[["track"]].assign(is_pause=rows["kind"] == StallKind.PAUSE)
        tracks = [
            builder.track(TrackKind.ANNOTATION, None, "GC pauses" if is_pause else "Waits", track)
            for track, is_pause in lanes.drop_duplicates().itertuples(index=False, name=None)
        ]
        arguments, looks = Interner[str](), []
        for kind, subject, cause, holder in rows[texts].drop_duplicates().itertuples(index=False):
            words, op = _SPANS[kind]
            name = f"{words}: {subject.rpartition('.')[2]}" if subject else words
            details = {key: text for key, text in (("cause", cause), ("held by", holder)) if text}
            args = arguments[json.dumps(details)] if details else NONE
            looks.append((builder.frame(builder.function(name, "JVM", op=op)), args))
        frame, args_of_rows = np.array(looks)[rows.groupby(texts, sort=False).ngroup()].T
        builder.set_table("arguments", json=list(arguments))
        span = builder.set_linked_spans(
            track=np.array(tracks)[lanes.groupby(list(lanes), sort=False).ngroup()],
            start=start,
            duration=(rows["duration"].to_numpy(np.int64) - (start - begun)).clip(0),
            frame=frame,
            args=args_of_rows,
        )
        builder.set_table(
            "stalls",
            span=span,
            **{name: rows[name].to_numpy(np.int32) for name in ("track", "stack")},
            **{name: [text or None for text in rows[name].tolist()] for name in texts[:3]},
        )
