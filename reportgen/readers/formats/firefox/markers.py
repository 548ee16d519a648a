"""Markers, which become marks and spans beside their thread's samples."""

import json
from collections import defaultdict
from math import isnan
from typing import Any

import numpy as np

from reportgen.model.builder import Interner, Memo, RunBuilder
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, TrackKind
from reportgen.readers.common.json_document import as_dict, dicts_in
from reportgen.readers.formats.firefox.tables import (
    MAX_MS,
    NS_PER_MS,
    Json,
    as_number,
    as_text,
    column_of,
    item_at,
    without_url_secrets,
)
from reportgen.units import shorten

_INSTANT, _INTERVAL, _START, _END = range(4)
_OLD_PHASES = {"start": _START, "end": _END}
# By the type of their markers: the processed form's table, and the metric.
ALLOCATIONS = {
    "JS allocation": ("jsAllocations", "sampled JS allocations"),
    "Native allocation": ("nativeAllocations", "sampled native allocations"),
}
_NO_EVENTS = (*ALLOCATIONS, "CompositorScreenshot")
# A preference's value can be anything that the user has set.
_UNSHOWN_FIELDS = frozenset({"type", "innerWindowID", "interval", "prefValue"})
_INDEXED_FORMATS = ("unique-string", "flow-id", "terminating-flow-id")
_MAX_TEXT_LENGTH = 300


def _clean(text: str) -> str:
    return shorten(without_url_secrets(text), _MAX_TEXT_LENGTH)


def _timing(data: Json, phase: Any, start: Any, end: Any, time: Any) -> tuple[Any, float, float]:
    """The phase, start and end. Old markers have one time, and the rest in their payload."""
    if phase is None:
        phase, start, end = _OLD_PHASES.get(as_text(data.get("interval"))), time, time
        if phase is None and "startTime" in data and "endTime" in data:
            phase, start, end = _INTERVAL, data["startTime"], data["endTime"]
    start, end = as_number(start, MAX_MS), as_number(end, MAX_MS)
    return phase or _INSTANT, end if phase == _END else start, end if phase == _INTERVAL else start


class Markers:
    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._texts = Memo(_clean)
        self._arguments = Interner[tuple[tuple[str, Any], ...]]()
        self._frames = Memo[str, int](
            lambda name: builder.frame(builder.function(name, op=Op.ANNOTATION))
        )
        # Track, time, name and arguments.
        self._marks: list[tuple[int, int, str, int]] = []
        # Track, start, end, frame and arguments. An end outside the recording is NaN.
        self._spans: list[tuple[int, float, float, int, int]] = []

    def add(
        self, table: object, thread: int, strings: list[Any], meta: Json, offset: float
    ) -> None:
        names, indexed = column_of(table, "name"), _indexed_fields(meta)
        keys = "data", "phase", "startTime", "endTime", "time"
        columns = [column_of(table, key, len(names)) for key in keys]
        opened: dict[str, list[tuple[float, int]]] = defaultdict(list)
        spans, skipped = [], 0
        for index, data, *times in zip(names, *columns, strict=True):
            data = as_dict(data)
            if (kind := as_text(data.get("type"))) in _NO_EVENTS:
                continue
            phase, start, end = _timing(data, *times)
            name = index if isinstance(index, str) else as_text(item_at(strings, index))
            if not name or isnan(start) or (phase == _INTERVAL and not end >= start):
                skipped += 1
                continue
            shown = self._shown_fields(data, indexed.get(kind, ()), strings)
            args = self._arguments[tuple(shown.items())] if shown else NONE
            name = (kind == "UserTiming" and as_text(shown.get("name"))) or self._texts[name]
            start, end = (start + offset) * NS_PER_MS, (end + offset) * NS_PER_MS
            if phase == _START:
                opened[name].append((start, args))
            elif phase == _END:
                began, first = opened[name].pop() if opened[name] else (np.nan, NONE)
                spans.append((began, start, name, args if first == NONE else first))
            elif phase == _INTERVAL:
                spans.append((start, end, name, args))
            else:
                self._marks.append((thread, round(start), name, args))
        spans += [(at, np.nan, name, args) for name, own in opened.items() for at, args in own]
        if spans:
            track = self._builder.track(TrackKind.ASYNC, None, "Markers", thread)
            self._spans += [(track, a, b, self._frames[name], args) for a, b, name, args in spans]
        self._builder.repaired("Markers without a name or a sound time were skipped.", skipped)

    def _shown_fields(self, data: Json, indexed: Any, strings: list[Any]) -> Json:
        shown: Json = {}
        for key, value in data.items():
            value = item_at(strings, value) if key in indexed and type(value) is int else value
            if key in _UNSHOWN_FIELDS:
                continue
            if isinstance(value, str):
                shown[key] = self._texts[value]
            elif isinstance(value, bool) or not isnan(as_number(value)):
                shown[key] = value
        return shown

    def store(self, sampled: list[int]) -> list[int]:
        """Returns the first and last time, with the samples'. Longer markers are cut to them."""
        builder = self._builder
        track, start, end, frame, args = np.array(self._spans, float).reshape(-1, 5).T
        # A marker is written as it ends, and may have begun long before the recording.
        written = np.rint(np.where(np.isnan(end), start, end)).astype(np.int64).tolist()
        times = [*sampled, *written, *(mark[1] for mark in self._marks)]
        if not sampled:
            times += np.rint(start[~np.isnan(start)]).astype(np.int64).tolist()
        if not times:
            return []
        first, last = min(times), max(times)
        texts = (json.dumps(dict(items), ensure_ascii=False) for items in self._arguments)
        builder.set_rows("arguments", ((text,) for text in texts))
        builder.set_rows("marks", self._marks)
        if self._spans:
            begins = np.rint(np.fmax(start, first)).astype(np.int64)
            builder.set_spans(
                track=track.astype(np.int32),
                start=begins,
                duration=np.maximum(np.rint(np.fmin(end, last)).astype(np.int64) - begins, 0),
                frame=frame.astype(np.int32),
                args=args.astype(np.int32),
                unfinished=np.isnan(end),
            )
        return [first, last]


def _indexed_fields(meta: Json) -> dict[str, list[Any]]:
    """By type of marker, the fields that hold a position in the table of strings."""
    return {
        as_text(schema.get("name")): [
            field.get("key")
            for field in dicts_in(schema.get("fields") or schema.get("data"))
            if field.get("format") in _INDEXED_FORMATS
        ]
        for schema in dicts_in(meta.get("markerSchema"))
    }
