"""The decoded trace that all parts of the reader work on."""

from dataclasses import dataclass

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, null_where
from reportgen.model.schema import NONE
from reportgen.readers.formats.otf2.definitions import Definitions
from reportgen.readers.formats.otf2.events import DecodedEvents, EventRows
from reportgen.readers.formats.otf2.pairing import NestedIntervals
from reportgen.readers.formats.otf2.records import EventType
from reportgen.readers.formats.otf2.regions import Regions
from reportgen.readers.formats.otf2.tracks import Otf2Tracks


@dataclass(frozen=True)
class Otf2Trace:
    builder: RunBuilder
    definitions: Definitions
    layout: Otf2Tracks
    regions: Regions
    events: DecodedEvents
    calls: NestedIntervals
    # A row for each of `calls`.
    spans: EventRows

    def in_calls(self, kind: EventType) -> EventRows:
        """Events with the `call` that each lies in."""
        rows = self.events[kind]
        return rows.having(call=self.calls.around(rows))

    def add_bytes(self, call: Array, size: Array) -> None:
        known = (call != NONE) & (size >= 0)
        total = self.spans["bytes"]
        total[call[known]] = np.maximum(total[call[known]], 0)
        np.add.at(total, call[known], size[known])


def mask_undefined(values: Array) -> Array:
    """With nulls for what is undefined."""
    return null_where(values, values < 0)


def attribute_values(events: DecodedEvents, definitions: Definitions, name: str) -> EventRows:
    """The `value`s of one attribute, each with the position of the event that it belongs to."""
    rows = events[EventType.ATTRIBUTES]
    idents = [i for i, string in definitions.attributes.items() if definitions.text(string) == name]
    rows = rows.take(np.isin(rows["attribute"], idents))
    return rows.having(position=rows["position"] + 1)
