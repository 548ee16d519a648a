"""How much submitted work waits in each queue of a device."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.timeline.events import FLOW_KINDS, TimelineEvents
from reportgen.model.columns import Array, group_slices
from reportgen.model.intervals import time_per_bin
from reportgen.model.schema import TrackKind


def _packets(events: TimelineEvents) -> Iterator[tuple[int, Array, Array]]:
    """The starts and ends of each queue's packets, or of those that a stream's launches imply."""
    run, spans, flows = events.analysis.run, events.tables["spans"], events.tables["flows"]
    is_queue, device = run.tracks_of(TrackKind.QUEUE), run.ancestor(TrackKind.DEVICE)
    derived = run.tracks_of(TrackKind.STREAM) & ~np.isin(device, device[is_queue])
    # Most launches of a folded run are not here.
    derived &= not run.parts
    if not (is_queue.any() or derived.any()):
        return
    launches = flows["kind"] == FLOW_KINDS.index("launch")
    called = spans["start"].copy()
    called[flows["target"][launches]] = spans["start"][flows["source"][launches]]
    for track, own in group_slices(spans["track"]):
        start = spans["start"][own]
        if is_queue[track]:
            yield track, start, start + spans["duration"][own]
        elif derived[track] and (waited := called[own] < start).any():
            yield track, called[own][waited], start[waited]


def queue_depths(events: TimelineEvents, edges: Array) -> dict[int, Array]:
    """By track, the mean number of packets in its queue between each pair of edges."""
    return {
        track: time_per_bin(start, end, edges) / np.diff(edges)
        for track, start, end in _packets(events)
    }
