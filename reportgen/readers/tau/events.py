"""User events that count bytes, given to the calls that moved them."""

import re
from collections.abc import Iterator

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import Level, Measure
from reportgen.readers.tau.names import split_name
from reportgen.readers.tau.paths import Cost
from reportgen.readers.tau.profile import path_of

_COLLECTIVES = {
    "broadcast": "bcast",
    "reduce": "reduce",
    "all-reduce": "allreduce",
    "reduce-scatter": "reduce_scatter",
    "scan": "scan",
    "gather": "gatherv?",
    "all-gather": "allgatherv?",
    "scatter": "scatterv?",
    "all-to-all": "alltoall[vw]?",
}
# Each event's measure, and the functions that can trigger it.
_EVENTS = {
    **{
        f"Message size for {event}": (Measure.BYTES_SENT, f"MPI_{calls}")
        for event, calls in _COLLECTIVES.items()
    },
    "Message size sent to all nodes": (Measure.BYTES_SENT, r"MPI_(?:I?[bsr]?send|Sendrecv\w*)"),
    "Message size received from all nodes": (Measure.BYTES_RECEIVED, r"MPI_(?:I?|Send)recv\w*"),
    "MPI-IO Bytes Read": (Measure.BYTES_READ, r"MPI_File_i?read\w*"),
    "MPI-IO Bytes Written": (Measure.BYTES_WRITTEN, r"MPI_File_i?write\w*"),
    "Bytes Read": (Measure.BYTES_READ, r"[pf]?readv?(?:64)?"),
    "Bytes Written": (Measure.BYTES_WRITTEN, r"[pf]?writev?(?:64)?"),
}


def measures(
    events: dict[str, float], costs: list[Cost], builder: RunBuilder
) -> Iterator[tuple[int, Measure, float]]:
    """Stack, kind and bytes."""
    for event, (kind, functions) in _EVENTS.items():
        # `event : a => b` is the part of an event that happened in timer b.
        within: dict[str, float] = {}
        for name, value in events.items():
            if name.startswith(f"{event} : "):
                timer = path_of(name.removeprefix(f"{event} : "))[-1]
                within[timer] = within.get(timer, 0) + value
        parts = [(value, [c for c in costs if c.timer == timer]) for timer, value in within.items()]
        if not parts and event in events:
            triggers = re.compile(functions, re.IGNORECASE).fullmatch
            parts = [(events[event], [c for c in costs if triggers(split_name(c.timer)[0])])]
        for value, places in parts:
            if value > 0 and (calls := sum(place.calls for place in places)):
                yield from ((place.stack, kind, value * place.calls / calls) for place in places)
                if len(places) > 1:
                    message = (
                        "TAU counts bytes by kind of operation. Where several calls or call paths "
                        "share a kind, their bytes are estimated from their numbers of calls."
                    )
                    builder.note(Level.INFO, message)
