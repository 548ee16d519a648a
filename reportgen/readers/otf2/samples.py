"""Samples, whose call paths are a tree of calling contexts."""

import numpy as np

from reportgen.model.schema import NONE
from reportgen.readers.otf2.metrics import power
from reportgen.readers.otf2.records import Event
from reportgen.readers.otf2.regions import look_up
from reportgen.readers.otf2.trace import Trace

_BY_TIME = 0


def _frame(trace: Trace, ident: int) -> int:
    context = trace.definitions.contexts[ident]
    function = trace.regions.function(trace.regions.number(context.region))
    file, line = trace.definitions.places.get(context.place, (NONE, 0))
    if line <= 0:
        return trace.builder.frame(function)
    return trace.builder.frame(function, trace.definitions.text(file) or None, line)


def _stack(trace: Trace, ident: int, stacks: dict[int, int]) -> int:
    contexts = trace.definitions.contexts
    path: dict[int, None] = {}
    while ident in contexts and ident not in stacks and ident not in path:
        path[ident] = None
        ident = contexts[ident].parent
    stack = stacks.get(ident, NONE)
    for inner in reversed(path):
        stack = stacks[inner] = trace.builder.stack([_frame(trace, inner)], stack)
    return stack


def _metric_and_weight(trace: Trace, ident: int) -> tuple[int, float]:
    generator = trace.definitions.generators.get(ident)
    if generator is None or generator.period <= 0:
        return trace.builder.metric("samples", "count", sampled=True), 1.0
    name = trace.definitions.text(generator.name)
    period = generator.period * power(generator.base, generator.exponent)
    if generator.mode != _BY_TIME:
        return trace.builder.metric(name or "events", "count", sampled=True), period
    # `time` is the name of what the calls measure.
    name = "timer" if name in ("", "time") else name
    return trace.builder.metric(name, "ns", sampled=True), period * 1e9


def write_samples(trace: Trace) -> None:
    """Must come before the spans are stored, which fixes the stacks."""
    rows = trace.events[Event.SAMPLE]
    stacks: dict[int, int] = {}
    rows = rows.having(stack=look_up(rows["context"], lambda ident: _stack(trace, ident, stacks)))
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
