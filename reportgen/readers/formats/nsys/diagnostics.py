"""The program's output and the profiler's diagnostic messages."""

import re

import numpy as np

from reportgen.model.schema import NONE, Level
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.tracks import pid_of, process_key
from reportgen.readers.logs import log_row

_LEVELS = {1: Level.INFO, 2: Level.WARNING, 3: Level.ERROR}
_CAPTURE_CLOCK = 1
_STREAM = re.compile(r"std(?:out|err)(?=(?:\.\w+)?$)")
_SPARSE_STACKS = re.compile(r"(\d{1,6}) CPU IP samples collected for every CPU IP backtrace")
# Said of every library that the profiler traces by default and the program does not use.
_UNUSED_LIBRARY = re.compile(r"No .* collected\. Does the process use ")


def _process_key_of(ident: object) -> int:
    return int(process_key(np.array([ident]))[0]) if isinstance(ident, int) else NONE


def write_logs(capture: Capture) -> None:
    """Other files that the profiler keeps are its own settings."""
    tables, logs = capture.tables, []
    for ident, name, content in tables.records(
        "ProcessStreams", "globalPid", "filenameId", "contentId"
    ):
        if (stream := _STREAM.search(tables.text(name))) and (data := tables.strings.get(content)):
            logs.append(
                log_row(capture.layout.processes.get(_process_key_of(ident), NONE), stream[0], data)
            )
    capture.builder.set_rows("logs", logs)


def write_diagnostics(capture: Capture, has_samples: bool) -> None:
    builder, tables = capture.builder, capture.tables
    first, last = capture.extent or (0, -1)
    columns = ("timestamp", "timestampType", "severity", "text", "globalPid")
    for time, clock, severity, text, ident in tables.rows("DIAGNOSTIC_EVENT", *columns):
        message = " ".join(str(text or "").split())
        if not message or severity not in _LEVELS:
            continue
        key = _process_key_of(ident)
        rank = capture.layout.ranks.get(key)
        process = str(pid_of(key)) if key > 0 and pid_of(key) else None
        is_placed = clock == _CAPTURE_CLOCK and isinstance(time, int) and first <= time <= last
        builder.note(
            Level.INFO if _UNUSED_LIBRARY.match(message) else _LEVELS[severity],
            f"{tables.product}: {message}",
            process=process if rank is None else f"rank {rank}",
            time=time if is_placed else None,
        )
        if has_samples and (sparse := _SPARSE_STACKS.match(message)) and int(sparse[1]) > 1:
            builder.note(
                Level.INFO,
                f"Only one sample in {sparse[1]} has a call stack, so the callers' totals are too "
                "low; self counts are right. Record with --samples-per-backtrace=1 for all.",
            )
