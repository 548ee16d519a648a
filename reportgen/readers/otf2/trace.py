"""What all parts of the reader work on."""

from dataclasses import dataclass

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, unless
from reportgen.model.schema import NONE
from reportgen.readers.otf2.definitions import Definitions
from reportgen.readers.otf2.events import Events, Rows
from reportgen.readers.otf2.layout import Layout
from reportgen.readers.otf2.pairing import Brackets
from reportgen.readers.otf2.records import Event
from reportgen.readers.otf2.regions import Regions


@dataclass(frozen=True)
class Trace:
    builder: RunBuilder
    definitions: Definitions
    layout: Layout
    regions: Regions
    events: Events
    calls: Brackets
    # A row for each of `calls`.
    spans: Rows

    def in_calls(self, kind: Event) -> Rows:
        """Events with the `call` that each lies in."""
        rows = self.events[kind]
        return rows.having(call=self.calls.around(rows))

    def add_bytes(self, call: Array, size: Array) -> None:
        known = (call != NONE) & (size >= 0)
        total = self.spans["bytes"]
        total[call[known]] = np.maximum(total[call[known]], 0)
        np.add.at(total, call[known], size[known])


def known(values: Array) -> Array:
    """With nulls for what is undefined."""
    return unless(values, values < 0)


def attribute_values(events: Events, definitions: Definitions, name: str) -> Rows:
    """The `value`s of one attribute, each with the position of the event that it belongs to."""
    rows = events[Event.ATTRIBUTES]
    idents = [i for i, string in definitions.attributes.items() if definitions.text(string) == name]
    rows = rows.take(np.isin(rows["attribute"], idents))
    return rows.having(position=rows["position"] + 1)
