"""Writes the same synthetic events as a Perfetto trace and as Chrome JSON, into one folder.

The packets are shaped like Chromium's. Each thread is a sequence with interned names, a default
track, an incremental clock and its CPU time on each event, and now and then clears all of that.
A slice is two events in both forms. Of the slices, two fifths have arguments, a quarter of those
with a running number, and a tenth are an end of a flow.
"""

import argparse
import json
import random
import struct
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

PID, THREADS, FUNCTIONS, TASKS, MAX_DEPTH = 4100, 8, 400, 300, 4
START_US = 86_400_000_000
EVENTS_PER_TURN, EVENTS_PER_STATE = 100, 20_000
CATEGORIES = ["toplevel", "cc", "blink", "v8", "gpu", "ipc"]
TYPES = {"B": 1, "E": 2, "I": 3}
BOOT_CLOCK, OWN_CLOCK = 6, 64
STATE_CLEARED, NEEDS_STATE = 1, 2
CATEGORY_TABLE, NAME_TABLE, KEY_TABLE, TEXT_TABLE = 1, 2, 3, 29

Event = dict[str, Any]
# A function's number, and what it calls.
Call = tuple[int, list["Call"]]


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def draw_call(rng: random.Random, depth: int = 0) -> Call:
    callees = rng.choice([0, 0, 1, 2, 3]) if depth < MAX_DEPTH else 0
    return rng.randrange(FUNCTIONS), [draw_call(rng, depth + 1) for _ in range(callees)]


class Thread:
    """Runs tasks on a simulated clock, which counts microseconds."""

    def __init__(self, tid: int) -> None:
        self.tid, self.rng = tid, random.Random(tid)
        self.now, self.cpu, self.flow = START_US, 0, 0
        self.numbers = count(tid << 32)

    def events(self) -> Iterator[Event]:
        tasks = [draw_call(self.rng) for _ in range(TASKS)]
        while True:
            yield from self.run(self.rng.choice(tasks))

    def event(self, phase: str) -> Event:
        busy = 1 + int(self.rng.expovariate(1 / 20))
        self.cpu += busy
        self.now += busy + self.rng.randrange(4)
        return {"ph": phase, "pid": PID, "tid": self.tid, "ts": self.now, "tts": self.cpu}

    def run(self, call: Call) -> Iterator[Event]:
        function, callees = call
        is_instant = not callees and function % 16 == 7
        event = self.event("I" if is_instant else "B")
        event["cat"] = CATEGORIES[function % len(CATEGORIES)]
        event["name"] = f"Component{function % 37}::Method{function}"
        if function % 10 < 3:
            line = 10 * function + self.rng.randrange(3)
            event["args"] = {"src_file": f"component/file_{function % 37}.cc", "line": line}
        elif function % 10 == 3:
            event["args"] = {"id": next(self.numbers), "bytes": self.rng.randrange(1 << 16)}
        elif function % 10 == 4:
            ended, self.flow = self.flow, 0 if self.flow else next(self.numbers)
            event |= {"bind_id": ended or self.flow, "flow_in" if ended else "flow_out": True}
        yield event
        if not is_instant:
            for callee in callees:
                yield from self.run(callee)
            yield self.event("E")


class Sequence:
    """Writes one thread's events as packets."""

    def __init__(self, tid: int) -> None:
        self.tid, self.written = tid, 0
        self.now, self.cpu = START_US, 0
        self.tables: dict[int, dict[str, int]] = {}
        self.interned = b""

    def packet(self, content: bytes, flags: int = NEEDS_STATE) -> bytes:
        # The service appends the writer's user, sequence and process.
        trusted = field(3, 1000) + field(10, self.tid - PID + 2) + field(79, PID)
        return field(1, content + field(13, flags) + trusted)

    def clear_state(self) -> bytes:
        self.tables, self.cpu = {}, 0
        track, cpu_track = (self.tid * 0x9E3779B97F4A7C15 % 2**63 + n for n in (0, 1))
        boot = field(1, BOOT_CLOCK) + field(2, self.now * 1000)
        own = field(1, OWN_CLOCK) + field(2, self.now) + field(3, 1) + field(4, 1000)
        defaults = field(58, OWN_CLOCK) + field(11, field(11, track) + field(31, cpu_track))
        thread = field(1, PID) + field(2, self.tid) + field(5, f"Worker {self.tid}")
        counter = field(1, 1) + field(4, 1000) + field(5, 1)
        descriptors = [
            field(1, PID) + field(3, field(1, PID) + field(6, "Synthetic")),
            field(1, track) + field(5, PID) + field(4, thread),
            field(1, cpu_track) + field(5, track) + field(8, counter),
        ]
        first = field(6, field(1, boot) + field(1, own)) + field(59, defaults)
        described = (self.packet(field(60, one)) for one in descriptors)
        return self.packet(first, STATE_CLEARED) + b"".join(described)

    def intern(self, table: int, text: str) -> int:
        known = self.tables.setdefault(table, {})
        if text not in known:
            known[text] = len(known) + 1
            self.interned += field(table, field(1, known[text]) + field(2, text))
        return known[text]

    def annotation(self, key: str, value: int | str) -> bytes:
        is_text = isinstance(value, str)
        content = field(17, self.intern(TEXT_TABLE, str(value))) if is_text else field(3, value)
        return field(4, field(1, self.intern(KEY_TABLE, key)) + content)

    def encode(self, event: Event) -> bytes:
        before = b"" if self.written % EVENTS_PER_STATE else self.clear_state()
        body = field(9, TYPES[event["ph"]]) + field(12, event["tts"] - self.cpu)
        if "name" in event:
            body += field(3, self.intern(CATEGORY_TABLE, event["cat"]))
            body += field(10, self.intern(NAME_TABLE, event["name"]))
        body += b"".join(self.annotation(*item) for item in event.get("args", {}).items())
        if "bind_id" in event:
            number = 48 if "flow_in" in event else 47
            body += varint(number << 3 | 1) + struct.pack("<Q", event["bind_id"])
        content = field(8, event["ts"] - self.now) + field(11, body)
        if self.interned:
            content += field(12, self.interned)
        self.now, self.cpu, self.interned = event["ts"], event["tts"], b""
        self.written += 1
        return before + self.packet(content)


def write_traces(folder: Path, event_count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tids = range(PID, PID + THREADS)
    threads, sequences = [Thread(tid).events() for tid in tids], [Sequence(tid) for tid in tids]
    events = (event for thread in cycle(threads) for event in islice(thread, EVENTS_PER_TURN))
    names = [("process_name", PID, "Synthetic"), *(("thread_name", t, f"Worker {t}") for t in tids)]
    metadata = [
        json.dumps({"ph": "M", "name": kind, "pid": PID, "tid": tid, "args": {"name": name}})
        for kind, tid, name in names
    ]
    # Renamed when complete, so that an interrupted run leaves nothing that could be measured.
    partial = folder / "trace.pftrace.partial"
    with partial.open("wb") as packets, (folder / "trace.json").open("w", encoding="ascii") as text:
        text.write('{"synthetic":true,"traceEvents":[\n' + ",\n".join(metadata))
        for event in islice(events, event_count):
            text.write(",\n" + json.dumps(event, separators=(",", ":")))
            packets.write(sequences[event["tid"] - PID].encode(event))
        text.write("\n]}\n")
    partial.replace(folder / "trace.pftrace")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets trace.pftrace and trace.json")
    parser.add_argument("--events", type=int, default=1_000_000, help="default: %(default)s")
    arguments = parser.parse_args()
    write_traces(arguments.folder, arguments.events)


if __name__ == "__main__":
    main()
