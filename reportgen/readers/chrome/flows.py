"""Links between spans: from a launch to its device work, and along flow events."""

import numpy as np
import pyarrow as pa

from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.columns import Array, column, recorded
from reportgen.model.nesting import span_at
from reportgen.model.schema import NONE, Level
from reportgen.readers.chrome.events import Events
from reportgen.readers.chrome.layout import Layout

# PyTorch's arrows for launches. Correlation ids say the same and are more complete.
_LAUNCH_CATEGORIES = ("ac2g", "async", "async_cpu_to_gpu", "async_gpu")


def _launches(spans: pa.Table) -> tuple[Array, Array]:
    correlation = column(spans, "correlation", 0)
    on_thread, linked = column(spans, "stack") != NONE, recorded(spans, "correlation")
    calls, work = np.flatnonzero(linked & on_thread), np.flatnonzero(linked & ~on_thread)
    if not len(calls):
        return calls, calls
    calls = calls[np.argsort(correlation[calls], kind="stable")]
    found = calls[
        np.minimum(np.searchsorted(correlation[calls], correlation[work]), len(calls) - 1)
    ]
    matched = correlation[found] == correlation[work]
    return found[matched], work[matched]


def _arrows(
    events: Events, event: Array, spans: pa.Table, layout: Layout, builder: RunBuilder
) -> tuple[Array, Array]:
    categories = Interner[str]()
    category = np.array([categories[kind.category] for kind in events.kinds], np.int64)[
        events.kind[event]
    ]
    pids = Interner[str]()
    process = np.array([pids[row.pid] for row in events.rows], np.int64)[events.row[event]]
    scope = category * (len(pids) + 1) + np.where(
        np.isin(events.ident[event], events.local_idents), process + 1, 0
    )
    step = np.array(["stf".find(kind.phase) for kind in events.kinds], np.int8)[events.kind[event]]
    order = np.lexsort((step, events.time[event], events.ident[event], scope))
    event, scope, step = event[order], scope[order], step[order]

    tracks = np.array([layout.work_track(row) for row in events.rows], np.int32)[events.row[event]]
    binds_next = np.array([k.phase == "f" and k.binding != "e" for k in events.kinds], bool)
    span = span_at(spans, tracks, events.time[event], or_next=binds_next[events.kind[event]])
    ident = events.ident[event]
    joined = (
        (scope[1:] == scope[:-1]) & (ident[1:] == ident[:-1]) & (step[:-1] != 2) & (step[1:] != 0)
    )
    joined &= (span[:-1] != NONE) & (span[1:] != NONE)
    loose = ~(np.append(joined, False) | np.append(False, joined))
    builder.note(
        Level.INFO, "Flow events without a partner or a span to bind to were left out.", loose.sum()
    )
    joined &= span[:-1] != span[1:]
    return span[:-1][joined], span[1:][joined]


def write_flows(events: Events, spans: pa.Table, layout: Layout, builder: RunBuilder) -> None:
    calls, work = _launches(spans)
    event = events.having("s", "t", "f")
    if len(calls):
        repeats = np.array([kind.category in _LAUNCH_CATEGORIES for kind in events.kinds], bool)
        event = event[~repeats[events.kind[event]]]
    sources, targets = (
        _arrows(events, event, spans, layout, builder) if len(event) else (event, event)
    )
    kinds = [pa.repeat("launch", len(calls)), pa.repeat("flow", len(sources))]
    builder.set_table(
        "flows",
        source=np.concatenate([calls, sources]).astype(np.int32),
        target=np.concatenate([work, targets]).astype(np.int32),
        kind=pa.concat_arrays(kinds),
    )
