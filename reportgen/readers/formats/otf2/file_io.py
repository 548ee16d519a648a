"""Reads and writes of files."""

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE
from reportgen.readers.formats.otf2.definitions import Definitions
from reportgen.readers.formats.otf2.events import EventRows, concat_rows
from reportgen.readers.formats.otf2.pairing import match_ends
from reportgen.readers.formats.otf2.records import UNDEFINED, EventType
from reportgen.readers.formats.otf2.trace import Otf2Trace, mask_undefined

_MODES = ["read", "write", "flush"]
_LAYERS = {"posix io": "POSIX", "ISOC": "ISO C"}


def file_operations(trace: Otf2Trace) -> EventRows:
    """With the bytes that were moved, and an `end`; both are UNDEFINED without a completion."""
    begins, completed = trace.in_calls(EventType.IO_BEGIN), trace.events[EventType.IO_COMPLETE]
    ends = concat_rows([completed, trace.events[EventType.IO_CANCELLED].having(bytes=UNDEFINED)])
    end = match_ends(begins, ends, trace.layout.process, "handle", "request")
    moved = follow(end, ends["bytes"])
    if trace.definitions.is_eztrace:
        # It stores what these two return, which counts items. Take them to be read in full.
        in_items = follow(
            follow(begins["call"], trace.spans["region"]), _counts_items(trace), False
        )
        moved = np.where(in_items & (moved > 0), begins["bytes"], moved)
    duration = np.where(end == NONE, UNDEFINED, follow(end, ends["time"]) - begins["time"])
    rows = begins.having(bytes=moved, duration=duration)
    return rows.take((end < len(completed)) & (rows["mode"] >= 0) & (rows["mode"] < len(_MODES)))


def _counts_items(trace: Otf2Trace) -> Array:
    return trace.regions.named("fread", "fwrite")


def _file_and_layer(definitions: Definitions, ident: int) -> tuple[str | None, str | None]:
    if not (handle := definitions.handles.get(ident)):
        return None, None
    file = definitions.text(definitions.files.get(handle.file, handle.name))
    layer = definitions.text(definitions.io_paradigms.get(handle.paradigm, UNDEFINED))
    return file or None, _LAYERS.get(layer, layer) or None


def write_file_operations(trace: Otf2Trace, rows: EventRows, row_of: Array) -> None:
    codes, handles = pd.factorize(rows["handle"])
    described = [_file_and_layer(trace.definitions, handle) for handle in handles.tolist()]
    trace.builder.set_table(
        "file_operations",
        track=trace.layout.track[rows["location"]],
        time=rows["time"],
        duration=mask_undefined(rows["duration"]),
        span=follow(rows["call"], row_of),
        file=pa.array([file for file, _ in described], pa.string()).take(codes),
        layer=pa.array([layer for _, layer in described], pa.string()).take(codes),
        mode=pa.array(_MODES).take(rows["mode"]),
        bytes=mask_undefined(rows["bytes"]),
    )
