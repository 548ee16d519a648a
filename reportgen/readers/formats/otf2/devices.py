"""Copies to and from GPUs, and the calls that launch kernels."""

import numpy as np
import pandas as pd

from reportgen.model.columns import Array, follow
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, MessageKind
from reportgen.readers.formats.otf2.communicators import Communicators
from reportgen.readers.formats.otf2.events import EventRows
from reportgen.readers.formats.otf2.mpi import KINDS
from reportgen.readers.formats.otf2.records import EventType
from reportgen.readers.formats.otf2.regions import map_ids
from reportgen.readers.formats.otf2.trace import Otf2Trace
from reportgen.readers.formats.otf2.tracks import location_lists

# By whether the source, and then the target, is a device.
_DIRECTIONS = ("HtoH", "HtoD", "DtoH", "DtoD")


def _peer_locations(trace: Otf2Trace, communicators: Communicators, copies: EventRows) -> Array:
    lists = location_lists(trace.definitions)

    def location(key: int) -> int:
        defined, peer = communicators.defined[key >> 24], key & 0xFFFFFF
        if not defined or peer >= len((group := defined.groups[0]).members):
            return NONE
        everyone, index = lists.get(group.paradigm, []), group.members[peer]
        return (
            trace.layout.numbers.get(everyone[index], NONE) if 0 <= index < len(everyone) else NONE
        )

    return map_ids((copies["communicator"] << 24) + (copies["peer"] & 0xFFFFFF), location)


def transfers(trace: Otf2Trace, communicators: Communicators, copies: EventRows) -> EventRows:
    """Score-P records a copy as a put or get between a thread and a stream. It becomes a span."""
    layout, builder = trace.layout, trace.builder
    own, peer = copies["location"], _peer_locations(trace, communicators, copies)
    here, there = layout.is_stream[own], follow(peer, layout.is_stream, False)
    is_put = copies["kind"] == KINDS.index(MessageKind.PUT)
    direction = np.where(is_put, 2 * here + there, 2 * there + here)
    track = np.where(here, layout.track[own], follow(peer, layout.track))
    rows = copies.having(track=track, direction=direction).take((here | there) & (track != NONE))

    def frame(direction: int) -> int:
        return builder.frame(builder.function(f"Memcpy {_DIRECTIONS[direction]}", op=Op.TRANSFER))

    return rows.having(frame=map_ids(rows["direction"], frame), parent=NONE, unfinished=False)


def write_launches(trace: Otf2Trace, row_of: Array) -> None:
    """A launch and its kernel share the id of the call site, and keep their order."""
    definitions, layout = trace.definitions, trace.layout
    idents = [i for i, n in definitions.parameters.items() if definitions.text(n) == "callsite id"]
    rows = trace.in_calls(EventType.UNSIGNED_PARAMETER)
    rows = rows.take(np.isin(rows["parameter"], idents) & (rows["call"] != NONE))
    if not len(rows):
        return
    ends = pd.DataFrame(
        {
            "on_device": layout.is_stream[rows["location"]],
            "process": layout.process[rows["location"]],
            "site": rows["value"],
            "span": row_of[rows["call"]],
        }
    ).iloc[np.argsort(rows["time"], kind="stable")]
    ends["turn"] = ends.groupby(["on_device", "process", "site"]).cumcount()
    pairs = ends[~ends["on_device"]].merge(ends[ends["on_device"]], on=["process", "site", "turn"])
    trace.builder.set_table(
        "flows", source=pairs["span_x"], target=pairs["span_y"], kind=["launch"] * len(pairs)
    )
