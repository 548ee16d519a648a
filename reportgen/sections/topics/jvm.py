"""A JVM's pauses, locks, other waits, allocated classes and native calls."""

from dataclasses import replace

import pandas as pd

from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.topics.jvm import findings
from reportgen.analysis.topics.jvm.results import summary_metrics
from reportgen.analysis.topics.jvm.tables import (
    LOCK_KINDS,
    heap_over_time,
    share_over_time,
    stalls_of,
)
from reportgen.model.operations import Op
from reportgen.model.schema import NS_PER_S
from reportgen.model.symbols import module_label
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Charts,
    Column,
    Figure,
    Figures,
    SectionContent,
    Series,
    Table,
    Text,
    TimeChart,
)
from reportgen.sections.colours import BLUE, OPERATION_COLOURS, tint
from reportgen.sections.context import Context
from reportgen.sections.core.parts import Slot, SummaryPart, recorded_figure
from reportgen.units import percent, seconds

_GUIDE = (
    "Samples show only running Java code; this is what else a JVM's threads spend their time on. "
    "A pause for garbage collection stops them all. A thread that is blocked on a lock has work "
    "to do and cannot do it. One that parks, waits or sleeps usually has nothing to do, which is "
    "no flaw. A wait that has not ended when the recording does is not in it."
)
_PAUSES = (
    Column("collector", "Collector", "The collector, and the generation that it collects", "word"),
    Column("cause", "Cause", "Why the JVM started the collection"),
    Column("pauses", "Pauses", "How often all threads were stopped", "count"),
    Column("pause_s", "Time", "The pauses' summed length", "s"),
    Column("mean_s", "Mean", "The mean length of a pause", "s"),
    Column("max_s", "Longest", "The longest pause", "s"),
)
_WAITS = (
    Column("name", "Function", "The program's innermost function on the waiting stack", "name"),
    Column("place", "Line", "Where it waits, or calls the library that does", "word"),
    Column("kind", "Kind", "How it waits. An idle thread of a pool waits for a task", "word"),
    Column("class", "Waits for", "The class of the monitor, lock, condition or future"),
    Column("waits", "Waits", "How many waits were recorded", "count"),
    Column("threads", "Threads", "How many threads waited here", "count"),
    Column("wait_s", "Time", "The waits' length, summed over threads", "s"),
    Column("max_s", "Longest", "The longest wait", "s"),
)
_CLASSES = (
    Column("name", "Class", "The class of the allocated objects", "name"),
    Column("total_bytes", "Allocated", "An estimate from sampled allocations", "bytes"),
    Column("share", "Share", "Of all allocated bytes", "share", bar=True),
    Column("function", "Most of it in", "The program's function that allocates most of it", "name"),
)
_NATIVE = (
    Column("name", "Native method", "The Java method that leads into native code", "name"),
    Column("caller", "Called in", "The program's innermost function on the stack", "name"),
    Column("state", "Known to wait", "Whether it is a call that only waits", "word"),
    Column("samples", "Samples", "How often a thread was seen in it, running or not", "count"),
)
_SHOWN = 8
_NOTABLE_PAUSES = 0.01


def _stall_chart(context: Context, rows: pd.DataFrame, op: Op, caption: str) -> TimeChart | None:
    if (found := share_over_time(context.analysis, rows)) is None:
        return None
    series = Series(
        "Blocked" if op == Op.LOCK else "Paused", found[1].tolist(), OPERATION_COLOURS[op]
    )
    return TimeChart("share", "", found[0].tolist(), [series], caption=caption, fitted=True)


def _pause_chart(context: Context) -> TimeChart | None:
    caption = "The share of the time in which the collector held the program up."
    return _stall_chart(context, findings.collector_stalls(context.analysis), Op.MEMORY, caption)


def _heap_chart(context: Context) -> TimeChart | None:
    if (found := heap_over_time(context.analysis)) is None:
        return None
    edges, kept, garbage = (values.tolist() for values in found)
    series = [Series("Left by a collection", kept, BLUE), Series("Freed", garbage, tint(BLUE, 0.6))]
    caption = "The heap in use at the latest collection: what that left, and what it freed."
    return TimeChart("bytes", "Heap", edges, series, caption=caption)


def finding_picture(context: Context, finding: Finding) -> TimeChart | None:
    # The samples show causes with the same ids.
    if finding.names_cause:
        return None
    if finding.id == findings.LOCK_CONTENTION.id:
        caption = "The share of the time in which a thread was blocked on this lock."
        rows = findings.waits_for_busiest_lock(context.analysis)
        return _stall_chart(context, rows, Op.LOCK, caption)
    return _pause_chart(context) if finding.id == findings.GARBAGE_COLLECTION.id else None


def _pause_figures(context: Context) -> list[Figure]:
    values = summary_metrics(context.analysis)
    detail = f"{percent(share)} of the run" if (share := values.get("gc_pause_share")) else ""
    return recorded_figure(values, "gc_pause_s", "GC pauses", "s", detail)


def summary_part(context: Context) -> SummaryPart:
    is_notable = (summary_metrics(context.analysis).get("gc_pause_share") or 0) >= _NOTABLE_PAUSES
    return SummaryPart({Slot.OTHER: _pause_figures(context) if is_notable else []})


def _with_places(rows: pd.DataFrame) -> pd.DataFrame:
    if rows.empty:
        return rows
    places = zip(rows["file"], rows["line"], strict=True)
    labels = [None if pd.isna(line) else f"{module_label(file)}:{line}" for file, line in places]
    classes = rows["class"].astype("string").str.replace(r".*\.", "", regex=True)
    return rows.assign(place=pd.Series(labels, rows.index, object), **{"class": classes})


def _threshold_note(context: Context) -> list[Text]:
    thresholds = context.analysis.run["virtual_machines"]["lock_threshold"].drop_null().to_pylist()
    if not (longest := max(thresholds, default=0)):
        return []
    note = f"Waits for a lock are missing if they took less than {seconds(longest / NS_PER_S)}."
    return [Text((note,))]


def _tables(context: Context) -> list[Table]:
    if len(native := context.table("native_calls")):
        native = native.assign(state=native["waiting"].map({True: "yes", False: "no"}))
    tables = (
        ("gc-pauses", "Garbage collection", _PAUSES, context.table("gc_pauses")),
        ("lock-waits", "Blocked on locks", _WAITS, _with_places(context.table("lock_waits"))),
        ("allocated-classes", "Allocated classes", _CLASSES, context.table("allocated_classes")),
        ("other-waits", "Other waits", _WAITS, _with_places(context.table("other_waits"))),
        ("native-calls", "In native code", _NATIVE, native),
    )
    return [
        Table(id, title, [c for c in columns if rows[c.key].notna().any()], rows, shown=_SHOWN)
        for id, title, columns, rows in tables
        if len(rows)
    ]


def section(context: Context) -> SectionContent | None:
    values = summary_metrics(context.analysis)
    figures = _pause_figures(context)
    if values.get("gc_pause_s"):
        figures += recorded_figure(values, "gc_pause_max_s", "Longest pause", "s")
    figures += recorded_figure(
        values, "lock_wait_s", "Blocked on locks", "s", "summed over threads"
    )
    figures += recorded_figure(values, "allocated_bytes", "Allocated", "bytes", "an estimate")
    caption = "The share of the time in which at least one thread was blocked on a lock."
    locks = _stall_chart(context, stalls_of(context.analysis, *LOCK_KINDS), Op.LOCK, caption)
    charts = (
        ("jvm-pauses", "Pauses over time", _pause_chart(context)),
        ("jvm-heap", "Heap over time", _heap_chart(context)),
        ("jvm-locks", "Lock contention over time", locks),
    )
    panels = [ChartPanel(id, title, {(): [chart]}) for id, title, chart in charts if chart]
    if len(panels) % 2:
        panels[-1] = replace(panels[-1], wide=True)
    blocks: list[Block] = [Figures(figures), *_threshold_note(context)] if figures else []
    blocks += [Charts(panels)] if panels else []
    blocks += _tables(context)
    return SectionContent(_GUIDE, blocks) if blocks else None
