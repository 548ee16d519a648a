"""The state that the reader's parts share, and the spans that they collect."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.columns import Array, null_where
from reportgen.model.operations import Op
from reportgen.model.schema import NONE
from reportgen.readers.formats.nsys.tables import ColumnArrays, ExportTables
from reportgen.readers.formats.nsys.tracks import NsysTracks

_OPTIONAL = {"args": NONE, "correlation": NONE, "bytes": NONE, "unfinished": False}


@dataclass
class Capture:
    tables: ExportTables
    builder: RunBuilder
    layout: NsysTracks
    # The first and last time of the program's own events.
    extent: tuple[int, int] | None = None
    _parts: list[ColumnArrays] = field(default_factory=list)
    _count: int = 0
    _arguments: Interner[str] = field(default_factory=Interner)

    def frame(self, name: str, module: str, op: Op | None = None) -> int:
        return self.builder.frame(self.builder.function(name or "[unnamed]", module, op=op))

    def arguments(self, values: dict[str, Any]) -> int:
        return self._arguments[json.dumps(values, ensure_ascii=False)] if values else NONE

    def cover(self, start: Array, end: Array | None = None) -> None:
        if len(start):
            first, last = int(start.min()), int((start if end is None else end).max())
            known = self.extent or (first, last)
            self.extent = min(first, known[0]), max(last, known[1])

    def add_spans(self, rows: ColumnArrays, track: Array, frame: Array, **optional: Array) -> Array:
        """Numbers them, for `store_spans`. Of two equal spans the earlier added is the outer."""
        count = len(track)
        part = {"track": track, "frame": frame, "start": rows["start"], "end": rows["end"]}
        filled = {name: np.broadcast_to(value, count) for name, value in _OPTIONAL.items()}
        self._parts.append(part | filled | optional)
        self.cover(rows["start"], rows["end"])
        self._count += count
        return np.arange(self._count - count, self._count)

    def store_spans(self) -> Array:
        """The row of the model that each span got."""
        parts, self._parts = self._parts, []

        def joined(name: str, dtype: type = np.int64) -> Array:
            return np.concatenate([part.pop(name) for part in parts], dtype=dtype, casting="unsafe")

        start, correlation, size = joined("start"), joined("correlation"), joined("bytes")
        self.builder.set_table("arguments", json=list(self._arguments))
        return self.builder.set_linked_spans(
            track=joined("track", np.int32),
            start=start,
            duration=joined("end") - start,
            frame=joined("frame", np.int32),
            args=joined("args", np.int32),
            correlation=null_where(correlation, correlation <= 0),
            bytes=null_where(size, size < 0),
            unfinished=joined("unfinished", bool),
        )
