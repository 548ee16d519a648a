"""Writes OTF2 archives byte by byte, in either order and with chunks of any size."""

import struct

from reportgen.model.schema import NONE

MPI, OPENMP, CUDA = 4, 3, 5
_SHORT = (12, 13, 16, 17, 20, 21)


class Archive:
    """Fields are ints, which are compressed, or bytes, which are written as they are."""

    def __init__(self, folder, ranks=0, order="little", chunk=1 << 20, clock=(10**9, 0, 0)):
        self.folder, self.order, self.chunk = folder, order, chunk
        self.definitions, self.events, self.local = [], {}, {}
        self.strings, self.regions = {}, {}
        self.define(5, *clock)
        self.define(12, 0, self.string("n0"), self.string("node"), None)
        for rank in range(ranks or 1):
            self.define(13, rank, self.string(f"MPI Rank {rank}"), b"\1", 0)
            self.location(rank, rank)
        if ranks:
            self.group(0, range(ranks), kind=4)
            self.communicator(0, range(ranks), "MPI_COMM_WORLD")

    def fields(self, *values):
        return b"".join(v if isinstance(v, bytes) else self._number(v) for v in values)

    def _number(self, value):
        if value is None:
            return b"\xff"
        size = ((value % 2**64).bit_length() + 7) // 8
        return bytes([size]) + (value % 2**64).to_bytes(size, self.order)

    def word(self, value):
        return value.to_bytes(8, self.order)

    def record(self, kind, *values):
        payload = self.fields(*values)
        size = bytes([len(payload)]) if len(payload) < 255 else b"\xff" + self.word(len(payload))
        return bytes([kind]) + size + payload

    def define(self, kind, *values):
        self.definitions.append(self.record(kind, *values))

    def string(self, text):
        if text not in self.strings:
            self.strings[text] = len(self.strings)
            self.define(10, self.strings[text], text.encode() + b"\0")
        return self.strings[text]

    def location(self, ident, group, name="thread", kind=1):
        self.define(14, ident, self.string(name), bytes([kind]), 1, group)
        self.events[ident], self.local[ident] = [], []

    def group(self, ident, members, kind=5, paradigm=MPI):
        self.define(18, ident, None, b"\0", len(members), *members, bytes([kind, paradigm]), 0)

    def communicator(self, ident, members, name="", **group):
        self.group(100 + ident, members, **group)
        self.define(22, ident, self.string(name), 100 + ident, None)

    def region(self, name, role=1, paradigm=1):
        if name not in self.regions:
            ident = self.regions[name] = len(self.regions)
            text, kinds = self.string(name), bytes([role, paradigm])
            self.define(15, ident, text, None, b"\0", None, 0, 0, text, kinds, 0)
        return self.regions[name]

    def metric(self, ident, name, unit="", mode=0, exponent=0, occurrence=2):
        kinds = bytes([0, mode, 4, 1])
        self.define(19, ident, self.string(name), None, kinds, exponent, self.string(unit))
        self.define(20, ident, b"\1", ident, bytes([occurrence, 0]))

    def event(self, location, time, kind, *values):
        body = (
            bytes([kind]) + self.fields(*values) if kind in _SHORT else self.record(kind, *values)
        )
        self.events[location].append(b"\5" + self.word(time) + body)

    def enter(self, location, time, name):
        self.event(location, time, 12, self.region(name))

    def leave(self, location, time, name):
        self.event(location, time, 13, self.region(name))

    def call(self, location, name, start, end, *inner):
        """Each of `inner` is an event's kind and fields; they lie in the middle of the call."""
        self.enter(location, start, name)
        for event in inner:
            self.event(location, (start + end) // 2, *event)
        self.leave(location, end, name)

    def clock_offset(self, location, time, offset):
        self.local[location].append(self.record(6, self.word(time), offset, struct.pack("d", 0)))

    def _file(self, name, records):
        header = b"\3" + (b"\x42" if self.order == "little" else b"\x23") + bytes(16)
        chunks = [header]
        for record in records:
            if len(chunks[-1]) + len(record) + 2 > self.chunk:
                chunks[-1:] = chunks[-1].ljust(self.chunk, b"\0"), header
            chunks[-1] += record
        (self.folder / name).write_bytes(b"".join(chunks) + b"\2\1")
        return header

    def write(self):
        (self.folder / "traces").mkdir(parents=True, exist_ok=True)
        header = self._file("traces.def", self.definitions)
        for location, events in self.events.items():
            self._file(f"traces/{location}.evt", events)
            self._file(f"traces/{location}.def", self.local[location])
        anchor = self.folder / "traces.otf2"
        start = header[:2] + b"OTF2\0\3\2\3\0\2" + self.word(self.chunk) * 2 + b"\1\1"
        anchor.write_bytes(start + bytes(16) + b"\0a test\0\0" + bytes(20) + b"\2\1\0")
        return anchor


def span_names(run):
    functions = run["functions"]["name"].to_pylist()
    return [functions[function] for function in run.span_functions]


def spans(run):
    """Each as its name, start and end."""
    times = zip(*(run["spans"][name].to_pylist() for name in ("start", "duration")), strict=True)
    return [(n, start, start + d) for n, (start, d) in zip(span_names(run), times, strict=True)]


def rows(run, table, *columns):
    """Sorted tuples, with the names of the spans and communicators that they refer to."""
    names = {"span": span_names(run), "done": span_names(run)}
    names["communicator"] = run["communicators"]["name"].to_pylist()

    def shown(column, value):
        return value if column not in names else None if value == NONE else names[column][value]

    found = [tuple(shown(c, row[c]) for c in columns) for row in run[table].to_pylist()]
    return sorted(found, key=lambda row: [(v is None, v) for v in row])
