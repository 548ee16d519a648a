"""Valgrind's Massif: snapshots of the heap and the stacks, some with a tree of who holds what."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.schema import NONE, FactGroup, Level
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.common.memory import process_track
from reportgen.readers.common.text import SkippedLines, decode
from reportgen.readers.source import Source

SMALL_PLACES = "[below Massif's threshold]"
_UNITS = {"i": "instructions", "B": "bytes allocated and released"}
_NS_PER_MS = 10**6
_SETTING = re.compile(r"(desc|cmd|time_unit): ?(.*)")
_VALUE = re.compile(r"(snapshot|time|mem_heap_B|mem_heap_extra_B|mem_stacks_B)=(\d{1,18})\s*")
_NODE = re.compile(r"( *)n\d+: (\d{1,17}) (.*)")
_CODE = re.compile(r"0x([0-9A-Fa-f]{1,16}): (.*)")
_PLACE = re.compile(r"(?:in (.*)|(.*):(\d{1,9}))\)")
_MAX_TIME_MS = 2**62 // _NS_PER_MS


@dataclass
class _Snapshot:
    values: dict[str, int] = field(default_factory=dict)
    # Parent, frame and bytes. A parent is called by its children.
    nodes: list[tuple[int, int, int]] = field(default_factory=list)
    # The indentation and number of the nodes that may still get children.
    open_nodes: list[tuple[int, int]] = field(default_factory=list)

    def add_node(self, indent: int, frame: int, size: int) -> None:
        while self.open_nodes and self.open_nodes[-1][0] >= indent:
            self.open_nodes.pop()
        self.nodes.append((self.open_nodes[-1][1] if self.open_nodes else NONE, frame, size))
        self.open_nodes.append((indent, len(self.nodes) - 1))


def _parse_frame(builder: RunBuilder, text: str) -> int:
    """NONE for the line that sums up the places below the threshold."""
    if not (code := _CODE.fullmatch(text)):
        is_sum = text.startswith("in ") and "threshold" in text
        return NONE if is_sum else builder.frame(builder.function(text))
    name, _, last = code[2].rpartition(" (")
    place = _PLACE.fullmatch(last) if name else None
    binary, file, line = place.groups() if place else (None, None, None)
    name, path = name if place else code[2], binary or file or ""
    if is_unknown := name == "???":
        name = unknown_symbol(module_label(path), int(code[1], 16))
    function = builder.function(demangle(name), module_label(path), path, unresolved=is_unknown)
    return builder.frame(function, file, int(line) or None if line else None)


def _held_by_stack(builder: RunBuilder, snapshot: _Snapshot) -> Counter[int]:
    """The tree leads from allocating functions to their callers, so each path is turned round."""
    nodes = snapshot.nodes
    own = [size for _, _, size in nodes]
    for parent, _, size in nodes:
        if parent != NONE:
            own[parent] -= size
    held = Counter[int]()
    for number, size in enumerate(own):
        frames, node = [], number
        while size > 0 and node != NONE:
            node, frame, _ = nodes[node]
            frames += [] if frame == NONE else [frame]
        if size > 0:
            held[builder.stack(frames or [builder.frame(builder.function(SMALL_PLACES))])] += size
    rest = snapshot.values["mem_heap_B"] - held.total()
    if rest < 0:
        builder.repaired("Trees that hold more than their snapshot were left out.")
        return Counter({NONE: snapshot.values["mem_heap_B"]})
    if rest or not held:
        held[NONE] = rest
    return held


def _lines(source: Source, builder: RunBuilder) -> Iterator[tuple[int, str]]:
    lines = (line for chunk in source.line_chunks() for line in chunk.splitlines(keepends=True))
    for number, line in enumerate(lines, 1):
        # Without its end, a line may have lost digits too.
        if not line.endswith(b"\n") and not line.lstrip().startswith((b"heap_tree=empty", b"n0:")):
            builder.incomplete("The last line is cut off, and was skipped.")
        elif line.strip() and not line.startswith((b"#", b"heap_tree=")):
            yield number, decode(line, builder).rstrip()


def _parse_snapshots(
    source: Source, builder: RunBuilder, settings: dict[str, str]
) -> Iterator[_Snapshot]:
    frames = Memo[str, int](lambda text: _parse_frame(builder, text))
    skipped, snapshot = SkippedLines("Massif's"), None
    for number, line in _lines(source, builder):
        if snapshot and (node := _NODE.fullmatch(line)):
            # The root stands for the allocator itself.
            if node[1]:
                snapshot.add_node(len(node[1]), frames[node[3]], int(node[2]))
        elif value := _VALUE.fullmatch(line):
            if snapshot and value[1] in snapshot.values:
                yield snapshot
                snapshot = None
            snapshot = snapshot or _Snapshot()
            snapshot.values[value[1]] = int(value[2])
        elif setting := _SETTING.fullmatch(line):
            settings.setdefault(setting[1], setting[2])
        elif snapshot or "time_unit" in settings:
            skipped.add(number)
    if snapshot:
        yield snapshot
    skipped.report(builder)


def read(source: Source, builder: RunBuilder) -> None:
    settings: dict[str, str] = {}
    moments: dict[int, Counter[int]] = {}
    stacks: dict[int, int] = {}
    overhead = 0
    for snapshot in _parse_snapshots(source, builder, settings):
        values, is_timed = snapshot.values, settings.get("time_unit") == "ms"
        if "mem_heap_B" not in values or "time" not in values:
            builder.repaired("Snapshots without a time or a size were skipped.")
        elif is_timed and values["time"] > _MAX_TIME_MS:
            builder.repaired("Snapshots with an impossible time were skipped.")
        else:
            # Several snapshots may fall into one millisecond.
            moment = values["time"] * (_NS_PER_MS if is_timed else 1)
            moment = max(moment, next(reversed(moments), -1) + 1)
            moments[moment] = _held_by_stack(builder, snapshot)
            stacks[moment] = values.get("mem_stacks_B", 0)
            overhead = max(overhead, values.get("mem_heap_extra_B", 0))
    if moments:
        _write_snapshots(source, builder, settings, moments, stacks)
    if overhead:
        builder.fact(FactGroup.SESSION, "Allocator overhead, at most", f"{overhead:,} B")


def _write_snapshots(
    source: Source,
    builder: RunBuilder,
    settings: dict[str, str],
    moments: dict[int, Counter[int]],
    stacks: dict[int, int],
) -> None:
    command, unit = settings.get("cmd", ""), settings.get("time_unit", "")
    track = process_track(source, builder, command, r"massif\.out\.(\d+)")
    builder.fact(FactGroup.SESSION, "Producer", "Valgrind Massif")
    if command:
        builder.fact(FactGroup.LAUNCH, "Command", command)
    if (options := settings.get("desc", "(none)")) != "(none)":
        builder.fact(FactGroup.LAUNCH, "Massif options", options)
    if unit == "ms":
        builder.extent = (0, max(moments))
        builder.note(Level.INFO, "Times include Valgrind's own slowdown, which is large.")
    held = [(at, stack, "heap", size) for at in moments for stack, size in moments[at].items()]
    # Without --stacks=yes, Massif writes 0.
    if any(stacks.values()):
        held += [(at, NONE, "stack", size) for at, size in stacks.items()]
    rows = [
        (
            track,
            *((at, None, None) if unit == "ms" else (None, float(at), _UNITS.get(unit, "steps"))),
            stack,
            kind,
            size,
        )
        for at, stack, kind, size in held
    ]
    builder.set_rows("snapshots", rows)
