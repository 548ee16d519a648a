"""Collapsed stacks: `frame;frame;frame WEIGHT`, outermost first."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.limits import check_name
from reportgen.model.builder import Interner, Memo, RunBuilder
from reportgen.model.columns import Array, add_up, first_rows, joint_key, null_where, row_blocks
from reportgen.model.function_table import with_classes
from reportgen.model.name_search import NameFilter
from reportgen.model.operations import Op
from reportgen.model.runtimes import pseudo_frames
from reportgen.model.runtimes.pseudo_frames import Owners, TrackName
from reportgen.model.schema import NONE, Level, TrackKind
from reportgen.model.symbols import MANGLED_NAMES, demangle, module_label
from reportgen.readers.common.text import SkippedLines, decode
from reportgen.readers.formats.folded_tree import StackTexts
from reportgen.readers.source import HEAD_BYTES, Source

_WEIGHT = re.compile(rb"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_MAX_WEIGHT = 2.0**64
_BATCH_BYTES = 2 << 20
# Put before the idle task's name where it starts a stack. No entry holds it.
_IDLE_ROOT = b"\n"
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
# Any other entry is just its function's name.
_DECORATED = MANGLED_NAMES | NameFilter(
    search=(_MARK, " - "), fullmatch=(_PY_SPY_FRAME, _AUSTIN_FRAME, _UNKNOWN)
)


def _split_weight(line: bytes) -> tuple[bytes, float] | None:
    parts = line.rsplit(None, 1)
    if (
        len(parts) == 2
        and (parts[1].isdigit() or _WEIGHT.fullmatch(parts[1]))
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
        if not held and line[:1] not in b"p#":
            yield number, line
            continue
        starts = _PY_SPY_START.match(line)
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
    stacks = StackTexts(builder.source)
    batches = [
        (np.array(tracks, np.int32), stacks.add(texts), np.array(weights))
        for tracks, texts, weights in _batches(source, builder)
    ]
    parent, frame, node = stacks.tree(_store_frames(stacks.distinct_entries(), builder))
    builder.set_table("stacks", parent=parent, frame=frame)
    track, stack, weight = map(np.concatenate, zip(*batches, strict=True))
    track, stack, weight = add_up([(track, node[stack], weight)], keys=2)
    metric = np.full(len(track), builder.metric("samples", "count", sampled=True), np.int32)
    builder.set_table("profile", track=track, stack=stack, metric=metric, self=weight)


def _batches(
    source: Source, builder: RunBuilder
) -> Iterator[tuple[list[int], list[bytes], list[float]]]:
    """The lines' tracks, stacks and weights. The last batch may be empty."""
    starts = _StackStarts(builder)
    skipped = SkippedLines("a stack and a weight")
    differential = _is_differential(source)
    tracks, texts, weights, size = [], [], [], 0
    for number, line in _stack_lines(_whole_lines(source, builder)):
        if not (parts := _split_weight(line)):
            skipped.add(number)
            continue
        text, weight = parts
        if differential and (before := _split_weight(text)):
            text = before[0]
        if (track := starts.plain_track[text.partition(b";")[0]]) is None:
            track, text = starts.track_and_stack(text)
        tracks.append(track)
        texts.append(text)
        weights.append(weight)
        if (size := size + len(line)) > _BATCH_BYTES:
            yield tracks, texts, weights
            tracks, texts, weights, size = [], [], [], 0
            starts.plain_track.clear()
    yield tracks, texts, weights
    skipped.report(builder)
    if differential:
        message = "Each line has two weights, as in a differential file. The second one is used."
        builder.note(Level.WARNING, message)


class _StackStarts:
    """A stack's first entries may name its process and thread."""

    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._tracks = Memo(self._track)
        # By a stack's first entry. None unless that is an ordinary frame.
        self.plain_track = Memo(self._plain_track)
        self._processes = Memo[bytes, TrackName | None](
            lambda text: pseudo_frames.parse_process(text.decode(errors="replace"))
        )
        self._threads = Memo[bytes, TrackName | None](
            lambda text: pseudo_frames.parse_thread(text.decode(errors="replace"))
        )

    def _plain_track(self, first: bytes) -> int | None:
        name = first.decode(errors="replace")
        may_name_track = not name or name.startswith(("process ", "P"))
        if may_name_track or pseudo_frames.parse_thread(name) or pseudo_frames.is_idle_task(name):
            return None
        return self._tracks[None, None]

    def track_and_stack(self, text: bytes) -> tuple[int, bytes]:
        owners, names = self._split_owners(text)
        # stackcollapse-perf starts a stack with the command's name.
        if names and pseudo_frames.is_idle_task(names[0].decode(errors="replace")):
            names[0] = _IDLE_ROOT + names[0]
        return self._tracks[owners], b";".join(names)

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

    def _track(self, owners: Owners) -> int:
        (pid, command), (tid, name) = (owner or (None, "") for owner in owners)
        process = self._builder.track(TrackKind.PROCESS, pid, command)
        return self._builder.track(TrackKind.THREAD, tid, name, process)


class _Place(NamedTuple):
    """What an entry says of its function besides the name."""

    module: str = ""
    path: str = ""
    op: Op | None = None
    unresolved: bool = False


def _store_frames(entries: pa.Array, builder: RunBuilder) -> Array:
    """Stores the functions and frames as they first appear. Returns each entry's frame."""
    places = Interner[_Place]({_Place(): 0})
    place, line = np.zeros((2, len(entries)), np.int32)
    inlined = np.zeros(len(entries), bool)
    is_decorated = _DECORATED.candidates(entries)
    decorated, parsed = np.flatnonzero(is_decorated), [entries[:0]]
    for block in row_blocks(len(decorated)):
        rows = decorated[block]
        frames = [_parse_frame(text, builder) for text in entries.take(rows).to_pylist()]
        texts, about, line[rows], inlined[rows] = zip(*frames, strict=True)
        place[rows] = [places[one] for one in about]
        parsed.append(pa.array(texts, entries.type))
    changed = pa.concat_arrays(parsed)
    names = pc.replace_with_mask(entries, is_decorated, changed).cast(pa.string())
    check_name(pc.max(pc.utf8_length(names)).as_py() or 0, builder.source)

    # Entries differ, so only a name that was parsed out of one can be there twice.
    twin = pc.index_in(names, changed.cast(pa.string())).fill_null(NONE).to_numpy()
    name = np.where(twin == NONE, np.arange(len(names)), twin + len(names))
    function, firsts = _number_distinct(name, place)
    module, path, op, unresolved = zip(*places, strict=True)
    columns = {"module": module, "path": path, "op": op}
    functions = with_classes(
        name=names.take(firsts),
        unresolved=np.array(unresolved)[place[firsts]],
        **{key: pa.array(one, pa.string()).take(place[firsts]) for key, one in columns.items()},
    )
    builder.set_table("functions", **functions)
    frame, firsts = _number_distinct(function, line, inlined)
    builder.set_table(
        "frames",
        function=function[firsts],
        file=pa.array([one or None for one in path], pa.string()).take(place[firsts]),
        line=null_where(line[firsts], line[firsts] == 0),
        inlined=inlined[firsts],
    )
    return frame


def _number_distinct(*keys: Array) -> tuple[Array, Array]:
    """Each row's number, counted as they first appear, and each number's first row."""
    number = pd.factorize(joint_key(*keys))[0]
    return number, first_rows(number)


def _parse_frame(entry: bytes, builder: RunBuilder) -> tuple[str, _Place, int, bool]:
    """The function's name and place, the line or 0, and whether it is inlined."""
    if entry.startswith(_IDLE_ROOT):
        return entry.removeprefix(_IDLE_ROOT).decode(), _Place(op=Op.IDLE), 0, False
    text = decode(entry, builder)
    mark = _MARK.search(text)
    name = text[: mark.start()] if mark else text
    kind = mark[1] if mark else ""
    path, line = "", 0
    match = _PY_SPY_FRAME.fullmatch(name)
    if " - " in name and (ruby := _RBSPY_FRAME.fullmatch(name)):
        name, path, line = ruby[1], ruby[2] or "", int(ruby[3] or 0)
    elif match and (match[3] or _SOURCE_FILE.fullmatch(match[2])):
        name, path, line = match[1], match[2], int(match[3] or 0)
    elif match := _AUSTIN_FRAME.fullmatch(name):
        name, path, line = match[2], match[1], int(match[3])
    if frozen := _FROZEN_MODULE.fullmatch(path):
        # The interpreter's own start-up code, with a `main` that is not the program's.
        name = f"{frozen[1]}.{name}"
    name = demangle(name)
    module = "[kernel]" if kind == "k" else module_label(path)
    return name, _Place(module, path, None, bool(_UNKNOWN.fullmatch(name))), line, kind == "i"
