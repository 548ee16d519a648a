"""Function totals as the file states them, and call paths estimated from caller-callee pairs."""

import re
from collections.abc import Iterator, Mapping

from reportgen.model.builder import RunBuilder
from reportgen.model.lives import CUT_OFF
from reportgen.model.schema import NS_PER_S, FactGroup, Level, RunState
from reportgen.model.symbols import module_label
from reportgen.readers.call_graph import GraphNode, estimate_paths
from reportgen.readers.pstats.entries import BUILT_IN_FILES, Entry, Key, read_entries
from reportgen.readers.pstats.threads import blocked_share, mixes_threads, starts_workers
from reportgen.readers.source import Source
from reportgen.units import percent

# A dict whose first key is a tuple of three, or the mark of a sampling profiler.
_START = re.compile(rb"[{\xfb](?:[)\xa9]\x03|[(\xa8]\x03\0\0\0|[)\xa9]\x01.\x0b__sampled__)")
_MAX_BLOCKED_SHARE, _MAX_UNTIMED_SHARE = 0.5, 0.1
# `record` adds it after a late start.
_UNTIMED = ("~", 0, CUT_OFF)

# A function, its self and total seconds, and its calls.
Totals = tuple[int, float, float, float | None]


def recognises(source: Source) -> bool:
    return bool(_START.match(source.head)) or source.head == b"\xfb0"


def _add_frame(key: Key, builder: RunBuilder, is_sampled: bool) -> tuple[int, int]:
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


def _sum_lines(entries: Mapping[Key, Entry], functions: Mapping[Key, int]) -> Iterator[Totals]:
    """A recursive function has several lines on one stack, so their totals do not add up."""
    lines: dict[int, list[Entry]] = {}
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


def _write_notes(entries: Mapping[Key, Entry], builder: RunBuilder, is_sampled: bool) -> None:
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
