"""What the program and its node use while it runs, from /proc and /sys."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from reportgen.model.schema import NS_PER_S
from reportgen.record.processes import STAT, ProcessTree

PATTERNS = (
    STAT,
    "proc/net/dev",
    "proc/self/mountstats",
    "sys/class/infiniband/*/ports/*/counters/port_rcv_data",
    "sys/class/infiniband/*/ports/*/counters/port_xmit_data",
    "proc/fs/lustre/llite/*/stats",
    "sys/kernel/debug/lustre/llite/*/stats",
)
_INTERFACE = re.compile(r"(?m)^ *([^\s:]+): *(\d+)(?: +\d+){7} +(\d+)")
# The fifth and sixth numbers are the bytes that went from and to the server.
_NFS = re.compile(
    r"(?m)^device (\S+) .* fstype nfs.*(?:\n\s.*)*?\n\s+bytes:(?:\s+\d+){4} (\d+) (\d+)"
)
_LUSTRE = re.compile(r"(?m)^(read|write)_bytes +\d+ samples \[bytes\] \d+ \d+ (\d+)")
# InfiniBand counts words of four bytes.
_RDMA_WORD = 4

# A row's name, its series, and the device.
CounterKey = tuple[str, str, str]


def _parse_totals(files: Mapping[str, str]) -> Iterator[tuple[CounterKey, int]]:
    for name, received, sent in _INTERFACE.findall(files.get("proc/net/dev", "")):
        if name != "lo":
            yield ("Network", "received", name), int(received)
            yield ("Network", "sent", name), int(sent)
    # An export that is mounted twice has the same numbers twice, under one key.
    for export, read, written in _NFS.findall(files.get("proc/self/mountstats", "")):
        yield ("NFS", "read", export), int(read)
        yield ("NFS", "written", export), int(written)
    for path, text in files.items():
        if "/infiniband/" in path and text.strip().isdecimal():
            yield (
                ("RDMA", "received" if "rcv" in path[-13:] else "sent", path),
                _RDMA_WORD * int(text),
            )
        elif "/llite/" in path:
            # Lustre leaves a line out until it has counted something.
            stated = {"read": 0, "write": 0} | dict(_LUSTRE.findall(text))
            mount = path.split("/")[-2]
            yield ("Lustre", "read", mount), int(stated["read"])
            yield ("Lustre", "written", mount), int(stated["write"])


class UsageSampler:
    def __init__(self, ticks_per_s: int, page_bytes: int) -> None:
        self._ticks_per_s, self._page_bytes = ticks_per_s, page_bytes
        self.rows: list[tuple[int, str, str, float, str]] = []
        self._last: tuple[int, int, dict[CounterKey, int]] | None = None

    def add(self, time_ns: int, files: Mapping[str, str], tree: ProcessTree) -> None:
        """A rate stands at the start of the interval that it was measured over."""
        totals, ticks = dict(_parse_totals(files)), tree.cpu_ticks
        if tree.program:
            resident = tree.resident_pages * self._page_bytes
            self.rows.append((time_ns, "Program memory", "resident", resident, "bytes"))
        if self._last and time_ns > self._last[0]:
            before, earlier_ticks, earlier = self._last
            length = (time_ns - before) / NS_PER_S
            # Where a process left the tree with its time, the interval is unknown.
            if tree.members and ticks >= earlier_ticks:
                cores = (ticks - earlier_ticks) / self._ticks_per_s / length
                self.rows.append((before, "Program CPU", "busy", round(cores, 3), "cores"))
            gains = Counter[tuple[str, str]]()
            for key in sorted(totals.keys() & earlier.keys()):
                gains[key[:2]] += max(totals[key] - earlier[key], 0)
            self.rows += [(before, *key, round(n / length), "bytes/s") for key, n in gains.items()]
        self._last = time_ns, ticks, totals

    def as_csv(self) -> str:
        text = io.StringIO()
        heading = ("time_ns", "name", "series", "value", "unit")
        csv.writer(text, lineterminator="\n").writerows([heading, *self.rows])
        return text.getvalue()
