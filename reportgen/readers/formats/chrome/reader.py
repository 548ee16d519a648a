"""The steps from a Trace Event file to the model."""

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import FactGroup, Level
from reportgen.readers.formats.chrome.events import MISSING, TraceEvents
from reportgen.readers.formats.chrome.flows import FlowBindings, write_flows
from reportgen.readers.formats.chrome.frames import has_frames, write_frames
from reportgen.readers.formats.chrome.instants import INSTANT_PHASES, InstantWriter
from reportgen.readers.formats.chrome.intel import normalise_intel_trace
from reportgen.readers.formats.chrome.metadata import TraceMetadata
from reportgen.readers.formats.chrome.pairing import EventPairer, Intervals, pair_clang_includes
from reportgen.readers.formats.chrome.producers import ProducerConventions, producer_name
from reportgen.readers.formats.chrome.samples import TraceSamples
from reportgen.readers.formats.chrome.spans import ArgumentTable, SpanWriter
from reportgen.readers.formats.chrome.stream import EventStream
from reportgen.readers.formats.chrome.tracks import ChromeTracks, read_names
from reportgen.readers.source import Source

_TIMED_PHASES = {*"XBEbeSFstfCP", *INSTANT_PHASES}
_MINUTE_NS = 60 * 10**9
_DAY_NS = 1440 * _MINUTE_NS


def read(source: Source, builder: RunBuilder) -> None:
    stream = EventStream(source, builder)
    events, header = stream.read(), TraceMetadata(stream.header)
    _drop_unusable(events, builder)

    if header.overflowed or any(kind.name == "trace_buffer_overflowed" for kind in events.kinds):
        builder.incomplete("The tracer's buffer overflowed, so events are lost.")
    samples = TraceSamples(events, header.keys, builder)

    names = read_names(events)
    producer = normalise_intel_trace(events, names, builder)
    categories = {kind.category for kind in events.kinds}
    producer = producer or producer_name(header.keys, names, categories)
    if producer == "clang":
        pair_clang_includes(events)
    conventions = ProducerConventions(producer, names, categories)
    layout = ChromeTracks(builder, names, conventions, header.host, header.distributed("rank"))
    intervals = pair_intervals(EventPairer(events, builder, cut_off=not stream.closed))

    arguments, writer = ArgumentTable(events), SpanWriter(events, builder, layout, conventions)
    span_columns = writer.columns(intervals, arguments)
    bindings = FlowBindings(events, writer.bound_spans)
    # Before the spans are stored, which adds their stacks to those of the samples.
    limits = [*(samples.write(layout) or ()), *_extent(events, intervals)]
    if limits:
        builder.extent = min(limits), max(limits)
        builder.epoch_offset_ns = header.epoch_offset_ns(min(limits))
    if not (shows_frames := has_frames(events)):
        del intervals
        events.discard("X", "B", "E")
    spans = builder.set_spans(**span_columns)
    del span_columns
    write_flows(events, bindings, spans, layout, builder)
    if shows_frames:
        write_frames(
            events,
            intervals,
            builder,
            lambda row: (layout.process(row.pid), names.processes.get(row.pid, "")),
        )
    InstantWriter(events, builder, layout).write(spans, arguments)
    arguments.store(builder)

    if conventions.producer:
        builder.fact(FactGroup.SESSION, "Producer", conventions.producer)
    header.write_facts(builder, layout.devices)
    builder.world_size = header.distributed("world_size")
    builder.synthetic = header.flat.get("synthetic") is True


def _extent(events: TraceEvents, intervals: Intervals) -> tuple[int, ...]:
    """The first and the last time, or nothing."""
    last = max(events.time.max(initial=MISSING), intervals.end.max(initial=MISSING))
    first = events.time.min(initial=last, where=events.time != MISSING)
    return () if last == MISSING else (int(first), int(last))


def pair_intervals(pairing: EventPairer) -> Intervals:
    nested, complete, asynchronous = pairing.nested(), pairing.complete(), pairing.asynchronous()
    intervals = Intervals.joined(nested, complete, asynchronous)
    is_async = np.arange(len(intervals.event)) >= len(nested.event) + len(complete.event)
    pairing.finish_open(intervals, is_async)
    return intervals


def _drop_unusable(events: TraceEvents, builder: RunBuilder) -> None:
    """Clear the time of every unusable event, which hides it from later steps."""
    counts = np.bincount(events.kind, minlength=len(events.kinds)).tolist()
    for kind, count in zip(events.kinds, counts, strict=True):
        if kind.phase not in (*_TIMED_PHASES, "M", ""):
            builder.note(Level.INFO, f"Events of phase “{kind.phase[:8]}” are not read.", count)
        elif not kind.phase and kind.name:
            builder.skipped("Events without a phase were skipped.", count, len(events.kind))
    timed = np.array([kind.phase in _TIMED_PHASES for kind in events.kinds], bool)[events.kind]
    untimed = (timed & (events.time == MISSING)).sum()
    builder.skipped("Events without a usable timestamp were skipped.", untimed, timed.sum())
    events.time[~timed] = MISSING

    at_zero = events.time == 0
    if at_zero.any() and len(others := events.time[~at_zero & (events.time != MISSING)]):
        first, length = int(others.min()), int(others.max() - others.min())
        if first > _MINUTE_NS and first > 100 * length:
            # A span that begins at 0 explains the gap, unless that is longer than a day.
            begins = np.array([kind.phase in ("B", "b", "S") for kind in events.kinds], bool)
            explained = begins[events.kind[at_zero]] | (events.duration[at_zero] > first // 2)
            if first <= _DAY_NS and explained.any():
                return
            lost = at_zero if first > _DAY_NS else at_zero & (events.duration <= 0)
            message = (
                "Events at time 0, far from all others, have lost their time and were skipped."
            )
            builder.skipped(message, lost.sum(), timed.sum())
            events.time[lost] = MISSING
