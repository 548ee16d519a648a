"""cProfile's and profile's files: exact function totals, and estimated call paths."""

import re
import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeGuard

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NS_PER_S, FactGroup, Level, RunState
from reportgen.model.symbols import module_label
from reportgen.model.thread_lifetimes import CUT_OFF
from reportgen.readers.common.call_graph import GraphNode, estimate_paths
from reportgen.readers.source import Source
from reportgen.units import percent

_KEEP_REFERENCE = 0x80
_MAX_DEPTH = 100
_END_OF_DICT = object()
_INT, _FLOAT = struct.Struct("<i"), struct.Struct("<d")


# File, line and name.
FunctionKey = tuple[str, int, str]

BUILT_IN_FILES = ("~", "")
_SAMPLED = ("__sampled__",)
# No count of calls or seconds comes near this; a damaged number easily does.
_MAX_VALUE = 1e15


_BUILT_IN = "~"
_THREADING = re.compile(r"(?:.*[/\\])?threading\.py")
# A new thread runs these first, under calls that a daemon thread never leaves.
_THREAD_SET_UP = ("_set_ident", "_set_native_id")
_STARTS_WORKER = re.compile(
    r"<built-in method (?:_thread\.start_(?:new|joinable)_thread|posix\.(?:fork|posix_spawn)"
    r"|_posixsubprocess\.fork_exec|_winapi\.CreateProcess)>"
)
_SETS_HANDLER = (_BUILT_IN, 0, "<built-in method _signal.signal>")
# These run no Python code but signal handlers.
_BLOCKS = re.compile(
    r"<built-in method (?:time\.sleep|select\.select|posix\.waitpid)>"
    r"|<method '\w+' of '(?:_thread\.(?:lock|RLock)|select\.\w+)' objects>"
)
_MAX_SIGNALS = 10

# A dict whose first key is a tuple of three, or the mark of a sampling profiler.
_START = re.compile(rb"[{\xfb](?:[)\xa9]\x03|[(\xa8]\x03\0\0\0|[)\xa9]\x01.\x0b__sampled__)")
_MAX_BLOCKED_SHARE, _MAX_UNTIMED_SHARE = 0.5, 0.1
# `record` adds it after a late start.
_UNTIMED = ("~", 0, CUT_OFF)

# A function, its self and total seconds, and its calls.
Totals = tuple[int, float, float, float | None]


class MarshalError(ValueError):
    pass


class Unmarshaller:
    """Unlike `marshal.loads`, it survives damage, cut files and other versions' code."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer = b""
        self._position = 0
        self._references: list[Any] = []
        # Python 2 refers to earlier strings in a list of their own.
        self._interned: list[str] = []

    def dict_items(self) -> Iterator[tuple[Any, Any]]:
        """The entries of the outermost dict, one at a time."""
        code = self._take(1)[0]
        if code & ~_KEEP_REFERENCE != ord("{"):
            raise MarshalError("it is not a marshalled dict")
        if code & _KEEP_REFERENCE:
            self._references.append(None)
        yield from self._items(1)

    def _items(self, depth: int) -> Iterator[tuple[Any, Any]]:
        while (key := self._value(depth)) is not _END_OF_DICT:
            yield key, self._value(depth)

    def _take(self, count: int) -> bytes:
        if self._position + count > len(self._buffer):
            held = bytearray(self._buffer[self._position :])
            while len(held) < count:
                if (chunk := next(self._chunks, None)) is None:
                    raise MarshalError("it is cut off")
                held += chunk
            self._buffer, self._position = bytes(held), 0
        self._position += count
        return self._buffer[self._position - count : self._position]

    def _length(self) -> int:
        return int.from_bytes(self._take(4), "little")

    def _value(self, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise MarshalError("it is nested too deeply")
        code = self._take(1)[0]
        slot = len(self._references)
        if code & _KEEP_REFERENCE:
            self._references.append(None)
        value = self._content(chr(code & ~_KEEP_REFERENCE), depth + 1)
        if code & _KEEP_REFERENCE:
            self._references[slot] = value
        return value

    def _content(self, kind: str, depth: int) -> Any:
        match kind:
            case "r" | "R":
                index, known = self._length(), self._references if kind == "r" else self._interned
                if index >= len(known):
                    raise MarshalError("it refers to a value that it does not hold")
                return known[index]
            case "i":
                return _INT.unpack(self._take(4))[0]
            case "g":
                return _FLOAT.unpack(self._take(8))[0]
            case ")" | "(" | ">":
                count = self._take(1)[0] if kind == ")" else self._length()
                return tuple(self._value(depth) for _ in range(count))
            case "z" | "Z" | "a" | "A" | "u" | "t" | "s":
                count = self._take(1)[0] if kind in "zZ" else self._length()
                text = self._take(count).decode(errors="replace")
                if kind == "t":
                    self._interned.append(text)
                return text
            case "{":
                # Pairs, since damaged keys need not be hashable.
                return list(self._items(depth))
            case "l":
                count = _INT.unpack(self._take(4))[0]
                digits = struct.iter_unpack("<H", self._take(2 * abs(count)))
                return (
                    sum(d << 15 * i for i, (d,) in enumerate(digits)) if 0 <= count <= 8 else None
                )
            case "c":
                return self._code_name(depth)
            case "y":
                return self._take(16)
            case ":":
                return [self._value(depth) for _ in range(3)]
            case "0":
                return _END_OF_DICT
            case "N" | "T" | "F" | ".":
                return None
        raise MarshalError(f"it holds a value of the unexpected type {kind!r}")

    def _code_name(self, depth: int) -> str:
        """Pass over a code object, which `python -m profile` stores as the name of its root."""
        self._take(20)
        # Python 3.8 to 3.10 have a sixth number here, and one table fewer at the end.
        is_old = chr(self._take(1)[0] & ~_KEEP_REFERENCE) not in "sr"
        self._position -= 1
        self._take(4 if is_old else 0)
        fields = [self._value(depth) for _ in range(8)]
        self._take(4)
        for _ in range(1 if is_old else 2):
            self._value(depth)
        return f"<profile of {fields[6 if is_old else 5]}>"


class FunctionStats(NamedTuple):
    """Times are seconds. A sampling profiler writes samples in the place of calls."""

    # Those that were not recursive, and all.
    primitive_calls: float
    calls: float
    own: float
    total: float
    # Calls and their total time by caller. Only cProfile records that time.
    callers: dict[FunctionKey, tuple[float, float | None]]


def _is_key(value: Any) -> TypeGuard[FunctionKey]:
    return (
        type(value) is tuple
        and tuple(map(type, value)) == (str, int, str)
        and abs(value[1]) < 2**31
    )


def _are_numbers(values: Any) -> bool:
    return all(type(value) in (int, float) and abs(value) < _MAX_VALUE for value in values)


def _read_callers(pairs: list[Any]) -> dict[FunctionKey, tuple[float, float | None]]:
    callers: dict[FunctionKey, tuple[float, float | None]] = {}
    for key, value in pairs:
        if not _is_key(key):
            continue
        if type(value) is tuple and len(value) == 4 and _are_numbers(value):
            callers[key] = (max(0, value[0]), max(0, value[3]))
        elif _are_numbers([value]):
            callers[key] = (max(0, value), None)
    return callers


def read_entries(
    source: Source, builder: RunBuilder
) -> tuple[dict[FunctionKey, FunctionStats], bool]:
    """The entries, and whether a sampling profiler wrote them."""
    entries, is_sampled = {}, False
    try:
        for key, value in Unmarshaller(source.chunks()).dict_items():
            shaped = type(value) is tuple and len(value) == 5 and type(value[4]) is list
            if key == _SAMPLED:
                is_sampled = True
            elif _is_key(key) and shaped and _are_numbers(value[:4]):
                entries[key] = FunctionStats(
                    value[0], value[1], value[2], value[3], _read_callers(value[4])
                )
            else:
                builder.incomplete("Entries that are not function statistics were skipped.")
    except MarshalError as error:
        if not entries:
            raise source.error(f"not a usable pstats file: {error}") from error
        builder.incomplete(f"Only the first {len(entries)} functions could be read: {error}.")
    return entries, is_sampled


def _has_foreign_caller(key: FunctionKey, entry: FunctionStats, handles_signals: bool) -> bool:
    """Whether a call is recorded that no single thread can have made."""
    for (file, _, name), (calls, time) in entry.callers.items():
        # The call began, and another function's return ended it.
        if (calls, time) == (0, 0) and entry.calls > 0:
            return True
        if file != _BUILT_IN or time is None:
            continue
        # Python reports the calls of a built-in only where Python code makes them.
        if key[0] == _BUILT_IN:
            return True
        if calls > _MAX_SIGNALS and not handles_signals and _BLOCKS.fullmatch(name):
            return True
    return False


def _has_false_recursion(key: FunctionKey, entry: FunctionStats) -> bool:
    """Whether it is its own caller, and yet never ran inside itself."""
    # Several lambdas, comprehensions or generated functions can have one key.
    is_ambiguous = key[0].startswith("<") or key[2].startswith("<")
    calls, time = entry.callers.get(key, (0, None))
    return bool(calls and time) and entry.primitive_calls == entry.calls and not is_ambiguous


def _ran_in_new_thread(key: FunctionKey, entry: FunctionStats) -> bool:
    if key[2] not in ("_bootstrap", *_THREAD_SET_UP) or not _THREADING.fullmatch(key[0]):
        return False
    if key[2] in _THREAD_SET_UP:
        return entry.calls > sum(calls for calls, _ in entry.callers.values())
    # It is a thread's outermost function.
    return bool(entry.callers)


def mixes_threads(entries: Mapping[FunctionKey, FunctionStats]) -> bool:
    """Whether threads' calls are mixed: from 3.12 on, cProfile keeps one stack for all."""
    handles_signals = _SETS_HANDLER in entries
    return any(
        _has_foreign_caller(key, entry, handles_signals)
        or _has_false_recursion(key, entry)
        or _ran_in_new_thread(key, entry)
        for key, entry in entries.items()
    )


def starts_workers(entries: Mapping[FunctionKey, FunctionStats]) -> bool:
    return any(_STARTS_WORKER.fullmatch(name) for _, _, name in entries)


def blocked_share(entries: Mapping[FunctionKey, FunctionStats]) -> float:
    """The part of the time that went to sleeps, locks and polls."""
    whole = sum(entry.own for entry in entries.values())
    blocked = sum(entry.own for key, entry in entries.items() if _BLOCKS.fullmatch(key[2]))
    return blocked / whole if whole > 0 else 0


def recognises(source: Source) -> bool:
    return bool(_START.match(source.head)) or source.head == b"\xfb0"


def _add_frame(key: FunctionKey, builder: RunBuilder, is_sampled: bool) -> tuple[int, int]:
    """Function and frame. A sampled key has the line that ran, any other its function's first."""
    file, line, name = key
    if file in BUILT_IN_FILES:
        function = builder.function(name, "built-in")
    elif is_sampled:
        function = builder.function(name, module_label(file), file)
        return function, builder.frame(function, file, line if line > 0 else None)
    else:
        function = builder.function(name, module_label(file), file, line or None)
    return function, builder.frame(function)


def _sum_lines(
    entries: Mapping[FunctionKey, FunctionStats], functions: Mapping[FunctionKey, int]
) -> Iterator[Totals]:
    """A recursive function has several lines on one stack, so their totals do not add up."""
    lines: dict[int, list[FunctionStats]] = {}
    for key, entry in entries.items():
        lines.setdefault(functions[key], []).append(entry)
    whole = sum(entry.own for entry in entries.values())
    for function, own_lines in lines.items():
        own, total = sum(one.own for one in own_lines), sum(one.total for one in own_lines)
        edges = [
            (functions.get(caller) == function, samples * one.total / one.calls)
            for one in own_lines
            if one.calls > 0
            for caller, (samples, _) in one.callers.items()
        ]
        if {is_recursive for is_recursive, _ in edges} == {True, False}:
            total = min(total, sum(time for is_recursive, time in edges if not is_recursive))
        yield function, own, max(own, min(total, whole)), None


def _write_notes(
    entries: Mapping[FunctionKey, FunctionStats], builder: RunBuilder, is_sampled: bool
) -> None:
    paths = "The file holds callers and callees but no call stacks."
    estimates = "flame graphs and call trees are estimates"
    if is_sampled:
        message = (
            f"{paths} Times come from samples, and calls were not counted; {estimates}, as are "
            "the totals of functions that call each other."
        )
        builder.note(Level.INFO, message)
        return
    if mixes_threads(entries):
        builder.note(Level.INFO, f"{paths} Its {estimates}.")
        message = (
            "The file mixes the calls of several threads or greenlets, as cProfile does from "
            "Python 3.12 on, so it cannot tell which function took the time. Record again with "
            "py-spy, or with reportgen's record command."
        )
        builder.note(Level.WARNING, message, state=RunState.MIXED_THREADS)
        return
    builder.note(Level.INFO, f"{paths} Function values are exact; {estimates}.")
    if (untimed := entries.get(_UNTIMED)) and untimed.own:
        share = untimed.own / sum(entry.own for entry in entries.values())
        message = (
            f"{percent(share)} of the time, shown as {CUT_OFF}, went to calls that had begun "
            "before the late start. cProfile cannot name those."
        )
        builder.note(Level.WARNING if share > _MAX_UNTIMED_SHARE else Level.INFO, message)
    if starts_workers(entries):
        # A thread that mostly waits has probably left the work to the others.
        level = Level.WARNING if blocked_share(entries) > _MAX_BLOCKED_SHARE else Level.INFO
        message = (
            "The program started further threads or processes, whose work is not in the file: "
            "cProfile measured one thread. py-spy records them all."
        )
        builder.note(level, message)


def read(source: Source, builder: RunBuilder) -> None:
    entries, is_sampled = read_entries(source, builder)
    if not entries:
        return
    if negative := [key for key, entry in entries.items() if min(entry.own, entry.total) < 0]:
        message = "Negative times, from the profiler's calibration, count as 0."
        builder.note(Level.WARNING, message, len(negative))
    for key in negative:
        entry = entries[key]
        entries[key] = entry._replace(own=max(0, entry.own), total=max(0, entry.total))
    numbers = {key: number for number, key in enumerate(entries)}
    functions, nodes = {}, []
    for key, entry in entries.items():
        functions[key], frame = _add_frame(key, builder, is_sampled)
        callers = {
            numbers[caller]: (calls, time and time * NS_PER_S)
            for caller, (calls, time) in entry.callers.items()
            if caller in numbers
        }
        times = entry.own * NS_PER_S, entry.total * NS_PER_S
        nodes.append(GraphNode(frame, entry.calls, *times, callers))
    track, metric = builder.anonymous_thread(), builder.metric("time", "ns", sampled=False)
    totals: Iterator[Totals] = (
        _sum_lines(entries, functions)
        if is_sampled
        else ((functions[key], e.own, e.total, float(e.calls)) for key, e in entries.items())
    )
    builder.set_rows(
        "totals",
        [
            (track, function, metric, float(own) * NS_PER_S, float(total) * NS_PER_S, calls)
            for function, own, total, calls in totals
        ],
    )
    by_leaf = estimate_paths(nodes, builder)
    paths = {stack: own for stacks in by_leaf.values() for stack, own in stacks.items()}
    builder.set_table(
        "profile",
        track=[track] * len(paths),
        stack=list(paths),
        metric=[metric] * len(paths),
        self=list(paths.values()),
    )
    producer = "Python's sampling profiler" if is_sampled else "Python profiler"
    builder.fact(FactGroup.SESSION, "Producer", producer)
    _write_notes(entries, builder, is_sampled)
