"""Context switches, from `--show-switch-events` records and from the sched_switch tracepoint."""

import re
from itertools import pairwise

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import Level
from reportgen.readers.perf_script.lines import Header, parse_who

TRACEPOINT = b"sched:sched_switch"
_RECORD = re.compile(rb"\s*PERF_RECORD_SWITCH(?:_CPU_WIDE)? (IN|OUT)\b")
# The plain payload, and the one that libtraceevent's plug-in prints.
_NEXT_THREAD = re.compile(rb"==> (?:next_comm=.* next_pid=(\d+)|.*:(\d+) \[-?\d+\])")
_IDLE = b"0"


class Switches:
    def __init__(self) -> None:
        # Thread id, time, core, and whether the thread runs from then on.
        self._rows: list[tuple[bytes | None, int, int | None, bool]] = []

    def add_record(self, header: Header) -> bool:
        """Whether this line was a switch."""
        match = _RECORD.match(header.rest)
        if match and header.time_ns is not None:
            who = parse_who(header.who)
            self._rows.append((who.tid, header.time_ns, who.core, match[1] == b"IN"))
        return match is not None

    def add_tracepoint(self, header: Header) -> None:
        match = _NEXT_THREAD.search(header.rest[:500])
        if match and header.time_ns is not None:
            who = parse_who(header.who)
            self._rows.append((who.tid, header.time_ns, who.core, False))
            self._rows.append((match[1] or match[2], header.time_ns, who.core, True))

    def store(self, builder: RunBuilder, tracks: dict[bytes | None, int]) -> None:
        """Keep the switches of sampled threads. One outside the samples' time moves to its edge."""
        first, last = builder.extent or (0, 0)
        # Every core has an idle thread, and all have the same id.
        rows = [
            (tracks[tid], min(max(time, first), last), core, running)
            for tid, time, core, running in self._rows
            if tid in tracks and tid != _IDLE and builder.extent
        ]
        builder.set_rows("switches", rows)
        ordered = sorted(rows, key=lambda row: row[:2])
        unpaired = sum((a[0], a[3]) == (b[0], b[3]) for a, b in pairwise(ordered))
        message = (
            "Context switches lack their other end, as when only one process is recorded. Gaps in "
            "the timeline's core rows are then unknown, not idle. Record with --switch-events."
        )
        builder.note(Level.WARNING, message, unpaired)
