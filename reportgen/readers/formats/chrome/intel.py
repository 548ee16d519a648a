"""Normalises the traces of Intel's OpenCL Intercept Layer and unitrace.

Neither marks its device work as PyTorch does. The Intercept Layer tells it by the form of the
thread id, and unitrace by the category `gpu_op` in a process named after the device.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.numbers import as_whole_number
from reportgen.model.operations import transfer_kind
from reportgen.model.schema import Level
from reportgen.readers.formats.chrome.arguments import parse_arguments
from reportgen.readers.formats.chrome.events import MISSING, PACKET, EventKind, PidTid, TraceEvents
from reportgen.readers.formats.chrome.producers import TrackNames

NormalisedEvent = tuple[EventKind, PidTid, dict[str, Any]]

_STAGE = re.compile(r"(.*) \((Queued|Submitted|Execution)\)", re.DOTALL)
_QUEUE_NUMBER = re.compile(r"-(\d+)|(\d+)\.1")
_TAGGED_CALL = re.compile(r"(cl\w+)\( (.*) \)", re.DOTALL)
_DEVICE_PROCESS = re.compile(r"(?:RANK \d+ )?DEVICE<.*?(?:#([\d.]+))?")
_COMMAND = re.compile(r"(?:clEnqueue|zeCommandListAppend)(\w+)")
_DIRECTIONS = {"Write": "HtoD", "Read": "DtoH", "Copy": "DtoD"}
# Level Zero names host, device, shared and malloc'ed memory by a letter.
_LEVEL_ZERO_COPY = re.compile(r"\(([HDM])2([HDM])\)")
_SIZE = re.compile(r"\[(\d{1,18})\]|\b(\d{1,18}) bytes")


def normalise_intel_trace(
    events: TraceEvents, names: TrackNames, builder: RunBuilder
) -> str | None:
    """Rewrite the events of either tool, and return its name. Other traces stay as they are."""
    if any(kind.name == "clintercept_start_time" for kind in events.kinds):
        _normalise_intercept_layer(events, names, builder)
        return "Intercept Layer for OpenCL"
    devices = {pid: _DEVICE_PROCESS.fullmatch(name) for pid, name in names.processes.items()}
    numbers = {pid: match[1] or pid for pid, match in devices.items() if match}
    if not numbers or not any(kind.category == "gpu_op" for kind in events.kinds):
        return None

    def restated(kind: EventKind, row: PidTid) -> NormalisedEvent:
        if kind.category == "gpu_op":
            return _device_command(kind, row, numbers.get(row.pid, row.pid))
        return kind, row, {}

    # Flow events link calls to their work; the ids of the spans link nothing.
    events.ident[events.having("X")] = MISSING
    _rewrite(events, restated)
    return "unitrace"


def _normalise_intercept_layer(events: TraceEvents, names: TrackNames, builder: RunBuilder) -> None:
    def restated(kind: EventKind, row: PidTid) -> NormalisedEvent:
        if stage := _STAGE.fullmatch(kind.name):
            # Here a row is `COUNT.QUEUE`, or else it is named after the kernel.
            queue = row.tid.rpartition(".")[2] if row.tid != stage[1] else "?"
            kind, work = kind._replace(name=stage[1]), _queue_row(row, queue, names)
            if stage[2] == "Execution":
                return _device_command(kind, work, "0")
            waiting = PidTid(row.pid, f"{work.tid} {stage[2]}")
            names.threads[waiting] = f"queue {queue}: {stage[2].lower()}"
            return kind._replace(category=PACKET), waiting, {"device": 0}
        if number := _QUEUE_NUMBER.fullmatch(row.tid):
            return _device_command(kind, _queue_row(row, number[1] or number[2], names), "0")
        if row.tid == kind.name:
            return _device_command(kind, _queue_row(row, "?", names), "0")
        call = _TAGGED_CALL.fullmatch(kind.name)
        return (kind._replace(name=call[1]), row, {"tag": call[2]}) if call else (kind, row, {})

    spans = events.having("X")
    ids = [as_whole_number(parse_arguments(text).get("id")) for text in events.arguments]
    events.ident[spans] = np.array([MISSING if n is None else n for n in ids])[events.args[spans]]
    # The ids say the same as these arrows, which are there only on request.
    events.time[events.having("s", "f")] = MISSING
    _rewrite(events, restated)
    message = "The Intercept Layer does not number devices, so all queues stand under one."
    builder.note(Level.INFO, message)


def _queue_row(row: PidTid, queue: str, names: TrackNames) -> PidTid:
    """One row for a queue, whichever way the trace spreads its commands."""
    own = PidTid(row.pid, f"queue {queue}")
    spellings = (PidTid(row.pid, tid) for tid in (f"-{queue}", f"{queue}.1"))
    names.threads[own] = next(filter(None, map(names.threads.get, spellings)), own.tid)
    return own


def _device_command(kind: EventKind, row: PidTid, device: str) -> NormalisedEvent:
    """A command on a device: a kernel, a transfer, or one that only orders the others."""
    args: dict[str, Any] = {"device": device, "stream": row.tid}
    command = _COMMAND.match(kind.name)
    if not command or re.search("Kernel|Task", command[1]):
        return kind._replace(category="kernel"), row, args
    if not (name := _transfer_name(command[1], kind.name)):
        return kind._replace(category="cuda_sync"), row, args
    if size := _SIZE.search(kind.name):
        args["bytes"] = int(size[1] or size[2])
    category = "gpu_memset" if name.startswith("Memset") else "gpu_memcpy"
    return kind._replace(category=category, name=name), row, args | {"command": kind.name}


def _transfer_name(command: str, whole: str) -> str | None:
    if re.search("Fill|Memset", command):
        return "Memset"
    if sides := _LEVEL_ZERO_COPY.search(whole):
        return f"Memcpy {sides[1]}to{sides[2]}".replace(" Mto", " Hto").replace("toM", "toH")
    if known := re.match(r"(Write|Read|Copy)(?:Buffer|Image)", command):
        return f"Memcpy {_DIRECTIONS[known[1]]}"
    if re.search("Memcpy|Copy|Map|Unmap|Migrate|Prefetch", command):
        return f"Memcpy {transfer_kind(whole)}".removesuffix(" copy")
    return None


def _rewrite(events: TraceEvents, restated: Callable[[EventKind, PidTid], NormalisedEvent]) -> None:
    """Give the spans of each kind and row their new kind, row and arguments."""
    spans, radix = events.having("X"), max(1, len(events.rows))
    codes, pairs = pd.factorize(events.kind[spans].astype(np.int64) * radix + events.row[spans])
    kinds = Interner[EventKind]({kind: number for number, kind in enumerate(events.kinds)})
    rows = Interner[PidTid]({row: number for number, row in enumerate(events.rows)})
    texts, new = Interner[bytes](), np.empty((3, len(pairs)), np.int32)
    for code, pair in enumerate(pairs.tolist()):
        kind, row, args = restated(events.kinds[pair // radix], events.rows[pair % radix])
        new[:, code] = kinds[kind], rows[row], texts[msgspec.json.encode(args)]
    events.kind[spans], events.row[spans] = new[0][codes], new[1][codes]
    # An annotation's own arguments stay; a command has none but its id.
    replaced = (new[2][codes] != texts[b"{}"]) | (events.ident[spans] != MISSING)
    events.args[spans[replaced]] = len(events.arguments) + new[2][codes][replaced]
    events.kinds, events.rows = list(kinds), list(rows)
    events.arguments += texts
