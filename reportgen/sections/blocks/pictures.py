"""Flame graphs, matrices, efficiency trees and timelines."""

import math
from collections.abc import Sequence

from reportgen.analysis.timeline.events import TimelineEvents
from reportgen.analysis.topics.parallel import ACCEPTABLE
from reportgen.model.columns import Array
from reportgen.sections.blocks.decorator import block_dataclass
from reportgen.sections.colours import Colours
from reportgen.units import Unit

_POOR_EFFICIENCY = 0.6


@block_dataclass
class FlameGraph:
    """Boxes with their place as shares of the width."""

    title: str
    caption: str
    root_on_top: bool
    depth: Array
    left: Array
    width: Array
    names: Sequence[str]
    colours: Sequence[str]
    # What each colour stands for, such as a module or a change.
    legend: Sequence[tuple[str, str]]
    # What each box says on hover after its name, in place of its share.
    tips: Sequence[str] = ()


@block_dataclass
class Heatmap:
    """A matrix of at most 128 by 128 cells, with NaN where there is nothing."""

    title: str
    caption: str
    unit: Unit
    row_axis: str
    column_axis: str
    row_labels: Sequence[str]
    column_labels: Sequence[str]
    values: Array


@block_dataclass
class Factor:
    label: str
    # From 0 to 1, or None for what was not recorded.
    value: float | None
    help: str
    factors: Sequence["Factor"] = ()

    @property
    def is_recorded(self) -> bool:
        return self.value is not None and math.isfinite(self.value)

    @property
    def rating(self) -> str:
        if self.value is None or not self.is_recorded:
            return "not recorded"
        # The word must agree with the figure as it is printed.
        shown = round(self.value, 3)
        return (
            "acceptable" if shown >= ACCEPTABLE else "poor" if shown < _POOR_EFFICIENCY else "fair"
        )


@block_dataclass
class EfficiencyTree:
    """An efficiency and the factors that it is the product of."""

    title: str
    caption: str
    root: Factor


@block_dataclass
class TimelineRow:
    """A value for each of equal columns of time. A row without any is a run's heading."""

    label: str
    occupancy: Sequence[float]
    colours: Sequence[str]
    # In place of those two: colours, each with its shares, stacked from the base up.
    layers: Sequence[tuple[str, Sequence[float]]] = ()


# From a time in seconds on one row of a picture to a time on another.
Stroke = tuple[float, int, float, int]


@block_dataclass
class TimelinePicture:
    start_s: float
    end_s: float
    rows: Sequence[TimelineRow]
    # Name and colour.
    legend: Sequence[tuple[str, str]]
    caption: str
    arrows: Sequence[Stroke] = ()
    # The critical path, in the order of time.
    path: Sequence[Stroke] = ()


@block_dataclass
class TimelineSource:
    """A run's events, which the HTML output packs as finely as its size allows."""

    events: TimelineEvents
    colours: Colours
