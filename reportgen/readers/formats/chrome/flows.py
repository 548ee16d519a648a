"""Links between spans: from a launch through queues to its device work, and along flow events."""

import numpy as np
import pyarrow as pa

from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.columns import Array, column, not_null
from reportgen.model.nesting import span_at
from reportgen.model.schema import NONE, Level
from reportgen.readers.formats.chrome.events import MISSING, TraceEvents
from reportgen.readers.formats.chrome.tracks import ChromeTracks

# PyTorch's arrows for launches. Correlation ids say the same and are more complete.
_LAUNCH_CATEGORIES = ("ac2g", "async", "async_cpu_to_gpu", "async_gpu")
_KINDS = ("launch", "queue", "sync", "flow")
_LAUNCH, _QUEUE, _SYNC, _FLOW = range(len(_KINDS))


def _queue_links(spans: pa.Table, is_packet: Array) -> tuple[Array, Array]:
    """Spans with the id of a packet, in a chain: the call, its packets by time, then their work."""
    correlation, linked = column(spans, "correlation", 0), not_null(spans, "correlation")
    chain = np.flatnonzero(linked & np.isin(correlation, correlation[is_packet & linked]))
    stage = np.where(column(spans, "stack")[chain] != NONE, 0, np.where(is_packet[chain], 1, 2))
    times = (column(spans, name)[chain] for name in ("duration", "start"))
    order = np.lexsort((*times, stage, correlation[chain]))
    chain, stage = chain[order], stage[order]
    # All work follows the last packet, since one packet may start several kernels.
    latest = np.maximum.accumulate(np.where(stage < 2, np.arange(len(chain)), 0))
    sources, targets = chain[latest[:-1]], chain[1:]
    joined = (stage[1:] > 0) & (correlation[sources] == correlation[targets])
    return sources[joined], targets[joined]


def _launch_links(spans: pa.Table, is_packet: Array) -> tuple[Array, Array]:
    correlation = column(spans, "correlation", 0)
    on_thread, linked = column(spans, "stack") != NONE, not_null(spans, "correlation") & ~is_packet
    calls, work = np.flatnonzero(linked & on_thread), np.flatnonzero(linked & ~on_thread)
    if not len(calls):
        return calls, calls
    calls = calls[np.argsort(correlation[calls], kind="stable")]
    found = calls[
        np.minimum(np.searchsorted(correlation[calls], correlation[work]), len(calls) - 1)
    ]
    matched = correlation[found] == correlation[work]
    return found[matched], work[matched]


def _flow_event_links(
    events: TraceEvents, event: Array, spans: pa.Table, layout: ChromeTracks, builder: RunBuilder
) -> tuple[Array, Array, Array]:
    """Sources, targets and kinds."""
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
    sources, targets = span[:-1][joined], span[1:][joined]
    kinds = np.array([_flow_kind(name) for name in categories])[category[order][1:][joined]]
    on_queue = np.isin(column(spans, "track")[[sources, targets]], list(layout.queues))
    return sources, targets, np.where(on_queue.any(axis=0), _QUEUE, kinds)


def _flow_kind(category: str) -> int:
    """unitrace draws arrows from a call to its work, and from there to the call that waited."""
    return _LAUNCH if "Flow_H2D_" in category else _SYNC if "Flow_D2H_" in category else _FLOW


class FlowBindings:
    """Flows that events state with `bind_id`. Made before the positions of events change."""

    def __init__(self, events: TraceEvents, own_spans: Array) -> None:
        timed = events.time[events.bindings[:, 0]] != MISSING
        event, self._flow, self._enters, self._leaves = events.bindings[timed].T
        self._span, self._time = own_spans[timed], events.time[event]
        self._rows, self._row = events.rows, events.row[event]

    def arrows(self, spans: pa.Table, layout: ChromeTracks) -> tuple[Array, Array]:
        """Each `flow_in` comes from the latest `flow_out`. An instant counts as its span."""
        span, bare = self._span.copy(), self._span == NONE
        tracks = np.array([layout.work_track(row) for row in self._rows], np.int32)
        span[bare] = span_at(spans, tracks[self._row[bare]], self._time[bare])
        order = np.lexsort((self._enters - self._leaves, self._time, self._flow))
        span, flow = span[order], self._flow[order]
        latest = np.maximum.accumulate(np.where(self._leaves[order], np.arange(len(order)), NONE))
        target = np.flatnonzero(self._enters[order][1:] & (latest[:-1] != NONE)) + 1
        source = latest[target - 1]
        joined = (flow[source] == flow[target]) & (span[source] != span[target])
        joined &= (span[source] != NONE) & (span[target] != NONE)
        return span[source[joined]], span[target[joined]]


def write_flows(
    events: TraceEvents,
    bindings: FlowBindings,
    spans: pa.Table,
    layout: ChromeTracks,
    builder: RunBuilder,
) -> None:
    is_packet = np.isin(column(spans, "track"), list(layout.queues))
    calls, work = _launch_links(spans, is_packet)
    parts = [(calls, work, np.full(len(calls), _LAUNCH))]
    sources, queued = _queue_links(spans, is_packet) if layout.queues else (calls[:0], calls[:0])
    parts.append((sources, queued, np.full(len(sources), _QUEUE)))
    event = events.having("s", "t", "f")
    if len(calls):
        repeats = np.array([kind.category in _LAUNCH_CATEGORIES for kind in events.kinds], bool)
        event = event[~repeats[events.kind[event]]]
    if len(event):
        sources, targets, kinds = _flow_event_links(events, event, spans, layout, builder)
        # A packet comes by one way. A further arrow to it is what it waits for, such as a signal.
        kinds[(kinds == _QUEUE) & np.isin(targets, queued)] = _SYNC
        parts.append((sources, targets, kinds))
    sources, targets = bindings.arrows(spans, layout)
    parts.append((sources, targets, np.full(len(sources), _FLOW)))
    source, target, kind = (
        np.concatenate(side).astype(np.int32) for side in zip(*parts, strict=True)
    )
    builder.set_table("flows", source=source, target=target, kind=pa.array(_KINDS).take(kind))
