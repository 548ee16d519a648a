"""Collapsed stacks: `frame;frame;frame WEIGHT`, outermost first."""

import re

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.schema import Level, TrackKind
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.source import HEAD_BYTES, Source
from reportgen.readers.text import SkippedLines, decode

_WEIGHT = re.compile(rb"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_LARGEST = 2.0**64
_MARK = re.compile(r"_\[([kjiw01])\]$")
_PY_SPY_FRAME = re.compile(r"(.{1,500}?) \((.{1,1000}?)(?::(\d{1,9}))?\)")
_AUSTIN_FRAME = re.compile(r"(<[^<>]+>|.{1,1000}\.py[xw]?):([^:]+):(\d{1,9})")
_SOURCE_FILE = re.compile(r"<.+>|.+\.(?:py[xwci]?|so(?:\.\d+)*|[ch](?:pp|c)?|rs)")
_FROZEN_MODULE = re.compile(r"<frozen ([\w.]+)>")
_PROCESS = re.compile(rb'process (\d+):"?(.*?)"?|P(\d+)()')
_THREAD = re.compile(rb"thread \((\w+)\)(?:: (.*))?|T((?:\d+:)?[0-9a-f]+)()|\[(.*) tid=(\d+)\]")
_UNKNOWN = re.compile(r"\[unknown\].*|0x[0-9a-f]+|\[\S+\.so[\d.]*\]")


def _split(line: bytes) -> tuple[bytes, float] | None:
    parts = line.rsplit(None, 1)
    if len(parts) == 2 and _WEIGHT.fullmatch(parts[1]) and (weight := float(parts[1])) < _LARGEST:
        return parts[0], weight
    return None


def _content_lines(source: Source) -> list[bytes]:
    lines = source.text_head.splitlines()
    if len(source.head) == HEAD_BYTES:
        # One stack of long C++ names can be longer than the whole head.
        lines = lines[:-1] or next(source.line_chunks()).splitlines()
    return [line for line in map(bytes.strip, lines) if line and not line.startswith(b"#")]


def recognises(source: Source) -> bool:
    if b"\0" in source.text_head:
        return False
    lines = _content_lines(source)
    stacks = [parts[0] for line in lines if (parts := _split(line))]
    if any(b";" in stack for stack in stacks):
        return len(stacks) >= 0.5 * len(lines)
    # Without a single `;` only bare names set it apart from a log or a table of numbers.
    return 0 < len(stacks) == len(lines) and all(re.fullmatch(rb"[^\s\d]\S*", s) for s in stacks)


def _is_differential(source: Source) -> bool:
    """Whether every line ends in two weights."""
    stacks = [parts[0] for line in _content_lines(source) if (parts := _split(line))]
    return len(stacks) > 1 and all(_split(stack) for stack in stacks)


def read(source: Source, builder: RunBuilder) -> None:
    frames = Memo[bytes, int](lambda text: _frame(decode(text, builder), builder))
    skipped = SkippedLines("a stack and a weight")
    differential = _is_differential(source)
    weights: dict[tuple[int, int], float] = {}
    number = 0
    for chunk in source.line_chunks():
        if source.damage and not chunk.endswith(b"\n"):
            # The cut may have taken digits from the last weight.
            break
        for raw in chunk.splitlines():
            number += 1
            if not (line := raw.strip()) or line.startswith(b"#"):
                continue
            if not (parts := _split(line)):
                skipped.add(number)
                continue
            text, weight = parts
            if differential and (before := _split(text)):
                text = before[0]
            names = [name for name in text.split(b";") if name]
            track = _take_track(names, builder)
            key = (track, builder.stack([frames[name] for name in names or [b"[no stack]"]]))
            weights[key] = weights.get(key, 0) + weight
    skipped.report(builder)
    if differential:
        message = "Each line has two weights, as in a differential file. The second one is used."
        builder.note(Level.WARNING, message)
    builder.set_table(
        "profile",
        track=[track for track, _ in weights],
        stack=[stack for _, stack in weights],
        metric=[builder.metric("samples", "count", sampled=True)] * len(weights),
        self=list(weights.values()),
    )


def _take_track(names: list[bytes], builder: RunBuilder) -> int:
    """Remove the process and thread that py-spy, Austin and async-profiler put before a stack."""
    pid, command = None, b""
    while names and (match := _PROCESS.fullmatch(names[0])):
        if match[3] and not (len(names) > 1 and _THREAD.fullmatch(names[1])):
            break
        pid, command = (match[1] or match[3]).decode(), match[2] or b""
        del names[0]
    process = builder.track(TrackKind.PROCESS, pid, command.decode(errors="replace"))
    tid, name = None, b""
    match = _THREAD.fullmatch(names[0]) if names else None
    if match and (pid or not match[3]):
        tid, name = (match[1] or match[3] or match[6]).decode(), match[2] or match[5] or b""
        del names[0]
    return builder.track(TrackKind.THREAD, tid, name.decode(errors="replace"), process)


def _frame(text: str, builder: RunBuilder) -> int:
    mark = _MARK.search(text)
    name = text[: mark.start()] if mark else text
    kind = mark[1] if mark else ""
    path, line = "", None
    match = _PY_SPY_FRAME.fullmatch(name)
    if match and (match[3] or _SOURCE_FILE.fullmatch(match[2])):
        name, path, line = match[1], match[2], int(match[3] or 0) or None
    elif match := _AUSTIN_FRAME.fullmatch(name):
        name, path, line = match[2], match[1], int(match[3]) or None
    if frozen := _FROZEN_MODULE.fullmatch(path):
        # The interpreter's own start-up code, with a `main` that is not the program's.
        name = f"{frozen[1]}.{name}"
    name = demangle(name)
    module = "[kernel]" if kind == "k" else module_label(path)
    function = builder.function(name, module, path, unresolved=bool(_UNKNOWN.fullmatch(name)))
    return builder.frame(function, path or None, line, inlined=kind == "i")
