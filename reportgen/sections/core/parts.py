"""What a kind of data adds to the summary and to the hotspots."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import pandas as pd

from reportgen.analysis.findings.finding import Finding
from reportgen.sections.blocks import Block, ChartPanel, Figure, Picture
from reportgen.sections.context import Context
from reportgen.units import Unit, format_value, percent

PictureBuilder = Callable[[Context, Finding], Picture | None]


class Slot(Enum):
    """The places of the summary's figures, in their order after the elapsed time."""

    RATE = auto()
    HOST = auto()
    DEVICE = auto()
    USAGE = auto()
    COUNTERS = auto()
    OTHER = auto()


@dataclass(frozen=True, eq=False, repr=False)
class SummaryPart:
    # These replace the general figures of their slot. Parts that share a slot all show.
    figures: Mapping[Slot, Sequence[Figure]] = field(default_factory=dict)
    # Before all others: with a device, the host's charts are not the point.
    device_panels: Sequence[ChartPanel | None] = ()
    # Before and after the chart of the host's utilisation.
    leading_panels: Sequence[ChartPanel | None] = ()
    panels: Sequence[ChartPanel | None] = ()
    # The next two are built after the chart of the costliest functions, which thus gets the
    # clearest colours. These charts are for a summary that has no other.
    fallback_panels: Callable[[], Sequence[ChartPanel]] = list
    # By the name of a node, the blocks that replace the summary's when that node is chosen.
    node_views: Callable[[], Mapping[str, Sequence[Block]]] = dict
    # With a help text of its own, the part is the whole summary.
    sole_help: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class HotspotsPart:
    # For paper and pages without scripts.
    tables: Sequence[Block]
    # What the viewer reads in their place, under keys of the page's data.
    data: Mapping[str, Any] = field(default_factory=dict)


def recorded_figure(
    values: Mapping[Any, Any], key: str, label: str, unit: Unit, detail: str = ""
) -> list[Figure]:
    """The figure of `values[key]`, or none if that was not recorded."""
    if pd.isna(values.get(key)):
        return []
    text = percent(values[key]) if unit == "share" else format_value(values[key], unit)
    return [Figure(label, text, detail)]


def cpi_figures(values: Mapping[Any, Any]) -> list[Figure]:
    return [
        *recorded_figure(values, "cpi", "CPI", "ratio", "cycles an instruction"),
        *recorded_figure(values, "instructions", "Instructions", "count"),
    ]
