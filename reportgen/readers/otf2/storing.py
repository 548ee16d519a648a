"""Calls as the model's spans."""

import numpy as np

from reportgen.model.columns import Array
from reportgen.model.trees import distinct_paths
from reportgen.readers.otf2.events import Rows, joined
from reportgen.readers.otf2.records import Event
from reportgen.readers.otf2.trace import Trace, known


def _in_model_order(track: Array, start: Array, duration: Array) -> bool:
    """By track, start and longest first."""
    same_track = track[1:] == track[:-1]
    tied = same_track & (start[1:] == start[:-1])
    is_wrong = (track[1:] < track[:-1]) | (same_track & (start[1:] < start[:-1]))
    return not (is_wrong | (tied & (duration[1:] > duration[:-1]))).any()


def store_spans(trace: Trace, transfers: Rows) -> Array:
    """Returns the row that each call got."""
    builder, spans = trace.builder, joined([trace.spans, transfers])
    columns = {name: spans[name] for name in ("track", "frame", "parent", "unfinished")}
    columns |= {"start": spans["time"], "duration": spans["end"] - spans["time"]}
    columns["bytes"] = known(spans["bytes"])
    only_calls_on_threads = not (
        len(trace.events[Event.SAMPLE])
        or trace.layout.is_stream.any()
        or trace.layout.is_metric.take(spans["location"]).any()
    )
    if only_calls_on_threads and _in_model_order(
        spans["track"], spans["time"], columns["duration"]
    ):
        # Finding the parents again from the times would take a quarter of the reading time.
        paths = distinct_paths(spans["parent"], spans["frame"], builder.source)
        builder.set_table("stacks", parent=paths.parent, frame=paths.label)
        builder.set_table("spans", stack=paths.of_item, **columns)
        return np.arange(len(spans), dtype=np.int32)
    return builder.set_linked_spans(**columns)
