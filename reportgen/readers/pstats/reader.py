"""Function totals as the file states them, and call paths estimated from caller-callee pairs."""

import re
from typing import Any, TypeGuard

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NS_PER_S, FactGroup, Level
from reportgen.model.symbols import module_label
from reportgen.readers.call_graph import GraphNode, estimate_paths
from reportgen.readers.pstats.unmarshal import MarshalError, Unmarshaller
from reportgen.readers.source import Source

Key = tuple[str, int, str]

# A dict whose first key is a tuple of three.
_START = re.compile(rb"[{\xfb](?:[)\xa9]\x03|[(\xa8]\x03\0\0\0)")
_BUILT_IN_FILES = ("~", "")
# No count of calls or seconds comes near this; a damaged number easily does.
_LARGEST = 1e15


def recognises(source: Source) -> bool:
    return bool(_START.match(source.head)) or source.head == b"\xfb0"


def _is_key(value: Any) -> TypeGuard[Key]:
    return (
        type(value) is tuple
        and tuple(map(type, value)) == (str, int, str)
        and abs(value[1]) < 2**31
    )


def _are_numbers(values: Any) -> bool:
    return all(type(value) in (int, float) and abs(value) < _LARGEST for value in values)


def _entries(source: Source, builder: RunBuilder) -> dict[Key, tuple[Any, ...]]:
    entries = {}
    try:
        for key, value in Unmarshaller(source.chunks()).dict_items():
            shaped = type(value) is tuple and len(value) == 5 and type(value[4]) is list
            if _is_key(key) and shaped and _are_numbers(value[:4]):
                entries[key] = value
            else:
                builder.repaired("Entries that are not function statistics were skipped.")
    except MarshalError as error:
        if not entries:
            raise source.error(f"not a usable pstats file: {error}") from error
        builder.repaired(f"Only the first {len(entries)} functions could be read: {error}.")
    return entries


def _frame(key: Key, builder: RunBuilder) -> tuple[int, int]:
    file, line, name = key
    if file in _BUILT_IN_FILES:
        function = builder.function(name, "built-in")
    else:
        function = builder.function(name, module_label(file), file, line or None)
    return function, builder.frame(function)


def _callers(pairs: list[Any], numbers: dict[Key, int]) -> dict[int, tuple[float, float | None]]:
    """Calls and total time by caller. The pure-Python profiler records only the calls."""
    callers: dict[int, tuple[float, float | None]] = {}
    for key, value in pairs:
        if not (_is_key(key) and key in numbers):
            continue
        if type(value) is tuple and len(value) == 4 and _are_numbers(value):
            callers[numbers[key]] = (max(0, value[0]), max(0, value[3]) * NS_PER_S)
        elif _are_numbers([value]):
            callers[numbers[key]] = (max(0, value), None)
    return callers


def read(source: Source, builder: RunBuilder) -> None:
    entries = _entries(source, builder)
    if not entries:
        return
    numbers = {key: number for number, key in enumerate(entries)}
    if negative := sum(min(value[2:4]) < 0 for value in entries.values()):
        builder.note(
            Level.WARNING, "Negative times, from the profiler's calibration, count as 0.", negative
        )
    functions, frames = zip(*(_frame(key, builder) for key in entries), strict=True)
    nodes = [
        GraphNode(
            frame,
            calls,
            max(0, own) * NS_PER_S,
            max(0, total) * NS_PER_S,
            _callers(callers, numbers),
        )
        for frame, (_, calls, own, total, callers) in zip(frames, entries.values(), strict=True)
    ]
    track, metric = builder.anonymous_thread(), builder.metric("time", "ns", sampled=False)
    builder.set_table(
        "totals",
        track=[track] * len(nodes),
        function=functions,
        metric=[metric] * len(nodes),
        self=[float(node.own) for node in nodes],
        total=[float(node.total) for node in nodes],
        calls=[float(node.calls) for node in nodes],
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
    builder.fact(FactGroup.SESSION, "Producer", "Python profiler")
    message = (
        "The file holds callers and callees but no call stacks. Function values are exact; "
        "flame graphs and call trees are estimates."
    )
    builder.note(Level.INFO, message)
