"""Samples, whose call paths are a tree of calling contexts."""

import numpy as np

from reportgen.model.schema import NONE
from reportgen.readers.formats.otf2.metrics import scale_factor
from reportgen.readers.formats.otf2.records import EventType
from reportgen.readers.formats.otf2.regions import map_ids
from reportgen.readers.formats.otf2.trace import Otf2Trace

_BY_TIME = 0


def _frame(trace: Otf2Trace, ident: int) -> int:
    context = trace.definitions.contexts[ident]
    function = trace.regions.function(trace.regions.number(context.region))
    file, line = trace.definitions.places.get(context.place, (NONE, 0))
    if line <= 0:
        return trace.builder.frame(function)
    return trace.builder.frame(function, trace.definitions.text(file) or None, line)


def _stack(trace: Otf2Trace, ident: int, stacks: dict[int, int]) -> int:
    contexts = trace.definitions.contexts
    path: dict[int, None] = {}
    while ident in contexts and ident not in stacks and ident not in path:
        path[ident] = None
        ident = contexts[ident].parent
    stack = stacks.get(ident, NONE)
    for inner in reversed(path):
        stack = stacks[inner] = trace.builder.stack([_frame(trace, inner)], stack)
    return stack


def _metric_and_weight(trace: Otf2Trace, ident: int) -> tuple[int, float]:
    generator = trace.definitions.generators.get(ident)
    if generator is None or generator.period <= 0:
        return trace.builder.metric("samples", "count", sampled=True), 1.0
    name = trace.definitions.text(generator.name)
    period = generator.period * scale_factor(generator.base, generator.exponent)
    if generator.mode != _BY_TIME:
        return trace.builder.metric(name or "events", "count", sampled=True), period
    # `time` is the name of what the calls measure.
    name = "timer" if name in ("", "time") else name
    return trace.builder.metric(name, "ns", sampled=True), period * 1e9


def write_samples(trace: Otf2Trace) -> None:
    """Must come before the spans are stored, which fixes the stacks."""
    rows = trace.events[EventType.SAMPLE]
    stacks: dict[int, int] = {}
    rows = rows.having(stack=map_ids(rows["context"], lambda ident: _stack(trace, ident, stacks)))
    message = "Samples with a calling context that is not defined were left out."
    trace.builder.repaired(message, (rows["stack"] == NONE).sum())
    rows = rows.take(rows["stack"] != NONE)
    generators, which = np.unique(rows["generator"], return_inverse=True)
    described = [_metric_and_weight(trace, ident) for ident in generators.tolist()]
    metric, weight = np.array(described).reshape(-1, 2)[which].T
    trace.builder.set_table(
        "samples",
        track=trace.layout.track[rows["location"]],
        time=rows["time"],
        stack=rows["stack"],
        metric=metric.astype(np.int32),
        weight=weight,
    )
