"""Collapsed stacks: `frame;frame;frame WEIGHT`, outermost first."""

import re
from collections.abc import Iterable, Iterator

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.operations import Op
from reportgen.model.runtimes import pseudo_frames
from reportgen.model.runtimes.pseudo_frames import Owners, TrackName
from reportgen.model.schema import NONE, Level, TrackKind
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.common.text import SkippedLines, decode
from reportgen.readers.source import HEAD_BYTES, Source

_WEIGHT = re.compile(rb"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_MAX_WEIGHT = 2.0**64
_MARK = re.compile(r"_\[([kjiw01])\]$")
_PY_SPY_FRAME = re.compile(r"(.{1,500}?) \((.{1,1000}?)(?::(\d{1,9}))?\)")
_AUSTIN_FRAME = re.compile(r"(<[^<>]+>|.{1,1000}\.py[xw]?):([^:]+):(\d{1,9})")
_SOURCE_FILE = re.compile(r"<.+>|.+\.(?:py[xwci]?|so(?:\.\d+)*|[ch](?:pp|c)?|rs)")
_FROZEN_MODULE = re.compile(r"<frozen ([\w.]+)>")
_RBSPY_FRAME = re.compile(
    r"(.{1,500}?) - (?:\(unknown\)|unknown|(.{1,1000}\.rb|<internal:\w+>))(?::(\d{1,9}))?"
)
_AUSTIN_TRACK = re.compile(rb"P(\d+);T((?:\d+:)?[0-9a-f]+)(?:;|$)")
_PY_SPY_START = re.compile(rb'process \d+:"')
# py-spy escapes nothing in a command line, so only what follows shows where it ends.
_PY_SPY_PROCESS = re.compile(
    rb'(process \d+:".*?")(?:;(?=process \d+:"|thread \(|[^;"]+ \([^;"]+\)(?:;|\s+[\d.]+$|$))'
    rb"|(?=\s+[\d.]+$|$))"
    rb'|(process \d+:"[^"]*");',
    re.DOTALL,
)
_MAX_COMMAND_LINES = 1000
_UNKNOWN = re.compile(r"\[unknown\].*|0x[0-9a-f]+|\[\S+\.so[\d.]*\]|\?!\?")


def _split_weight(line: bytes) -> tuple[bytes, float] | None:
    parts = line.rsplit(None, 1)
    if (
        len(parts) == 2
        and _WEIGHT.fullmatch(parts[1])
        and (weight := float(parts[1])) < _MAX_WEIGHT
    ):
        return parts[0], weight
    return None


def _split_processes(text: bytes) -> tuple[bytes, bytes]:
    """py-spy's innermost process entry, if there is one, and what follows it."""
    process = b""
    while match := _PY_SPY_PROCESS.match(text):
        process, text = match[1] or match[2], text[match.end() :]
    return process, text


def _stack_lines(lines: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each stack's line number and text. A command line, as of `python -c`, may span lines."""
    held: list[bytes] = []
    first = 0
    for number, raw in enumerate(lines, 1):
        line = raw.strip()
        starts = line.startswith(b"process ") and _PY_SPY_START.match(line)
        if held and (starts or len(held) > _MAX_COMMAND_LINES):
            yield first, b""
            held = []
        if not (starts or held):
            if line and not line.startswith(b"#"):
                yield number, line
            continue
        first = first if held else number
        held.append(line)
        if b'"' not in line or not _split_weight(line):
            continue
        if not _PY_SPY_START.match(_split_processes(text := b" ".join(held))[1]):
            yield first, text
            held = []
    if held:
        yield first, b""


def _content_lines(source: Source) -> list[bytes]:
    lines = source.text_head.splitlines()
    if len(source.head) == HEAD_BYTES:
        # One stack of long C++ names can be longer than the whole head.
        lines = lines[:-1] or next(source.line_chunks()).splitlines()
    return [line for _, line in _stack_lines(lines)]


def recognises(source: Source) -> bool:
    if b"\0" in source.text_head:
        return False
    lines = _content_lines(source)
    stacks = [parts[0] for line in lines if (parts := _split_weight(line))]
    if any(b";" in stack for stack in stacks):
        return len(stacks) >= 0.5 * len(lines)
    # Without a single `;` only bare names set it apart from a log or a table of numbers.
    return 0 < len(stacks) == len(lines) and all(re.fullmatch(rb"[^\s\d]\S*", s) for s in stacks)


def _is_differential(source: Source) -> bool:
    """Whether every line ends in two weights."""
    stacks = [parts[0] for line in _content_lines(source) if (parts := _split_weight(line))]
    return len(stacks) > 1 and all(_split_weight(stack) for stack in stacks)


def _whole_lines(source: Source, builder: RunBuilder) -> Iterator[bytes]:
    for chunk in source.line_chunks():
        lines = chunk.splitlines()
        if lines and not chunk.endswith((b"\n", b"\r")):
            if source.damage:
                # The cut may have taken digits from the last weight.
                lines.pop()
            elif b";" in lines[-1] and not (_split_weight(lines[-1]) or lines[-1].startswith(b"#")):
                builder.incomplete("The file is cut off inside a line.")
        yield from lines


def read(source: Source, builder: RunBuilder) -> None:
    stacks = _StackParser(builder)
    skipped = SkippedLines("a stack and a weight")
    differential = _is_differential(source)
    weights: dict[tuple[int, int], float] = {}
    for number, line in _stack_lines(_whole_lines(source, builder)):
        if not (parts := _split_weight(line)):
            skipped.add(number)
            continue
        text, weight = parts
        if differential and (before := _split_weight(text)):
            text = before[0]
        key = stacks.track_and_stack(text)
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


class _StackParser:
    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._frames = Memo[bytes, int](lambda text: _parse_frame(decode(text, builder), builder))
        self._roots = Memo(self._root)
        self._tracks = Memo(self._track)
        self._may_name_track = Memo[bytes, bool](
            lambda text: (
                not text or text.startswith((b"process ", b"P")) or bool(self._threads[text])
            )
        )
        self._processes = Memo[bytes, TrackName | None](
            lambda text: pseudo_frames.parse_process(text.decode(errors="replace"))
        )
        self._threads = Memo[bytes, TrackName | None](
            lambda text: pseudo_frames.parse_thread(text.decode(errors="replace"))
        )

    def track_and_stack(self, text: bytes) -> tuple[int, int]:
        owners: Owners = None, None
        names = text.split(b";")
        if self._may_name_track[names[0]]:
            owners, names = self._split_owners(text)
        frames = [self._roots[names[0]], *map(self._frames.__getitem__, names[1:])] if names else []
        if NONE in frames:
            frames = [frame for frame in frames if frame != NONE]
        return self._tracks[owners], self._builder.stack(frames or [self._frames[b"[no stack]"]])

    def _split_owners(self, text: bytes) -> tuple[Owners, list[bytes]]:
        """The process and thread that stand before a stack, and the stack's entries."""
        entry, text = _split_processes(text)
        process, thread = self._processes[entry], None
        if austin := _AUSTIN_TRACK.match(text):
            process, thread = (TrackName(ident.decode(), "") for ident in austin.groups())
            text = text[austin.end() :]
        names = [name for name in text.split(b";") if name]
        while names and not thread:
            process, thread = self._processes[names[0]] or process, self._threads[names[0]]
            is_heading = process and pseudo_frames.is_group(names[0].decode(errors="replace"))
            if not (thread or self._processes[names[0]] or is_heading):
                break
            del names[0]
        return (process, thread), names

    def _root(self, text: bytes) -> int:
        """stackcollapse-perf starts a stack with the command's name."""
        builder, name = self._builder, text.decode(errors="replace")
        if pseudo_frames.is_idle_task(name):
            return builder.frame(builder.function(name, op=Op.IDLE))
        return self._frames[text]

    def _track(self, owners: Owners) -> int:
        (pid, command), (tid, name) = (owner or (None, "") for owner in owners)
        process = self._builder.track(TrackKind.PROCESS, pid, command)
        return self._builder.track(TrackKind.THREAD, tid, name, process)


def _parse_frame(text: str, builder: RunBuilder) -> int:
    """NONE for a marker, whose weight is its caller's."""
    if not text or pseudo_frames.is_marker(text):
        return NONE
    mark = _MARK.search(text)
    name = text[: mark.start()] if mark else text
    kind = mark[1] if mark else ""
    path, line = "", None
    match = _PY_SPY_FRAME.fullmatch(name)
    if " - " in name and (ruby := _RBSPY_FRAME.fullmatch(name)):
        name, path, line = ruby[1], ruby[2] or "", int(ruby[3] or 0) or None
    elif match and (match[3] or _SOURCE_FILE.fullmatch(match[2])):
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
