"""What sections are made of. Blocks hold finished numbers and know nothing of HTML or PDF."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeVar, dataclass_transform

import pandas as pd

from reportgen.analysis.findings import Finding
from reportgen.analysis.prose import Prose
from reportgen.model.columns import Array
from reportgen.sections.colours import Colours
from reportgen.sections.timeline.events import Events
from reportgen.units import Unit

T = TypeVar("T")

_ACCEPTABLE, _POOR = 0.8, 0.6


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def _record(cls: type[T]) -> type[T]:
    """A frozen dataclass without comparison: every generated method adds to start-up time."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)


class Link(str):
    """Words in a Text that lead to a section of the same page, with settings for the viewer."""

    section: str
    settings: Mapping[str, str]

    def __new__(cls, words: str, section: str, settings: Mapping[str, str] | None = None) -> Self:
        link = super().__new__(cls, words)
        link.section, link.settings = section, settings or {}
        return link


@_record
class Text:
    prose: Prose
    style: Literal["verdict", "note"] = "note"


@_record
class CleanHtml:
    html: str


@_record
class Figure:
    label: str
    # None for what was not recorded.
    value: str | None
    detail: str = ""


@_record
class Figures:
    items: Sequence[Figure]


@_record
class Findings:
    items: Sequence[Finding]


@_record
class RunCard:
    anchor: str
    name: str
    verdict: Prose


@_record
class RunCards:
    items: Sequence[RunCard]


@_record
class Definitions:
    title: str
    pairs: Sequence[tuple[str, str]]


@_record
class Column:
    key: str
    label: str
    help: str
    # A number's unit, or how text is set: a "name" is shortened, a "word" is never broken.
    kind: Unit | Literal["name", "text", "word", "level", "code"] = "text"
    # A share that is drawn as a bar too.
    bar: bool = False


@_record
class Table:
    """Optional columns of `rows`: `link` makes the first cell a link, `depth` indents it."""

    id: str
    title: str
    columns: Sequence[Column]
    rows: pd.DataFrame
    # How many rows stand in the PDF and in a page without scripts.
    shown: int = 15
    interactive: bool = True
    note: str = ""


@_record
class Series:
    name: str
    values: Sequence[float]
    colour: str


@_record
class CategoryChart:
    kind: Literal["pie", "bars", "columns"]
    unit: Unit
    labels: Sequence[str]
    values: Sequence[float]
    colours: Sequence[str]
    caption: str = ""
    # Its entry in a selector, where a panel offers several charts.
    choice: str = ""
    # False where shares of the sum would mean nothing.
    adds_up: bool = True


@_record
class TimeChart:
    """Each series has a value between each pair of neighbouring edges, which are seconds."""

    unit: Unit
    axis: str
    edges: Sequence[float]
    series: Sequence[Series]
    stacked: bool = True
    caption: str = ""
    choice: str = ""


@_record
class StackedChart:
    """Each series has a value for each label: "bars" lie, "columns" stand."""

    kind: Literal["bars", "columns"]
    unit: Unit
    # What the labels are, such as "Rank".
    axis: str
    labels: Sequence[str]
    series: Sequence[Series]
    caption: str = ""
    choice: str = ""


@_record
class Line:
    name: str
    x: Sequence[float]
    y: Sequence[float]
    colour: str
    # Measured lines have markers. The others are dashed ("model") or dotted ("ideal").
    style: Literal["measured", "model", "ideal"] = "measured"
    # The spread around each point, where it is known.
    low: Sequence[float] = ()
    high: Sequence[float] = ()


@_record
class LineChart:
    unit: Unit
    x_axis: str
    y_axis: str
    lines: Sequence[Line]
    log_x: bool = False
    log_y: bool = False
    caption: str = ""
    choice: str = ""


@_record
class Waterfall:
    """From one amount to another in signed steps."""

    unit: Unit
    start: tuple[str, float]
    steps: Sequence[tuple[str, float]]
    end: tuple[str, float]
    caption: str = ""
    choice: str = ""


Chart = CategoryChart | TimeChart | StackedChart | LineChart | Waterfall


@_record
class Control:
    key: str
    label: str
    # Value and label.
    options: Sequence[tuple[str, str]]
    default: str


@_record
class Controls:
    items: Sequence[Control]


@_record
class ChartPanel:
    id: str
    title: str
    # The charts on offer for each combination of the controls' values.
    variants: Mapping[tuple[str, ...], Sequence[Chart]]
    controls: Sequence[Control] = ()
    wide: bool = False
    choice_label: str = ""
    # Those of `controls` that stand in the panel itself.
    own_controls: Sequence[Control] = ()

    @property
    def default(self) -> Chart:
        return self.variants[tuple(control.default for control in self.controls)][0]


@_record
class Charts:
    panels: Sequence[ChartPanel]


@_record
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


@_record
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


@_record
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
        return "acceptable" if shown >= _ACCEPTABLE else "poor" if shown < _POOR else "fair"


@_record
class EfficiencyTree:
    """An efficiency and the factors that it is the product of."""

    title: str
    caption: str
    root: Factor


@_record
class TimelineRow:
    """A value for each of equal columns of time. A row without any is a run's heading."""

    label: str
    occupancy: Sequence[float]
    colours: Sequence[str]
    # In place of those two: colours, each with its shares, stacked from the base up.
    layers: Sequence[tuple[str, Sequence[float]]] = ()


# From a time in seconds on one row of a picture to a time on another.
Stroke = tuple[float, int, float, int]


@_record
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


@_record
class TimelineSource:
    """A run's events, which the HTML output packs as finely as its size allows."""

    events: Events
    colours: Colours


@_record
class Widget:
    """A part of the viewer, and what stands in its place on paper and without scripts."""

    name: str
    fallback: Sequence["Block"]


@_record
class Switch:
    """Blocks for each value of a control. Paper and pages without scripts show its default."""

    control: Control
    variants: Mapping[str, Sequence["Block"]]
    # False where the control stands elsewhere on the page.
    shows_control: bool = True

    @property
    def default(self) -> Sequence["Block"]:
        return self.variants.get(self.control.default, ())


Block = (
    Text
    | CleanHtml
    | Figures
    | Findings
    | RunCards
    | Definitions
    | Table
    | Controls
    | Charts
    | FlameGraph
    | TimelinePicture
    | Heatmap
    | EfficiencyTree
    | Widget
    | Switch
)


@_record
class Section:
    id: str
    title: str
    help: str
    blocks: Sequence[Block]
    # What its widgets read, under keys of the page's data.
    data: Mapping[str, Any] = field(default_factory=dict)


@_record
class Absent:
    """A section that has no data, and how to record some."""

    title: str
    command: str


@_record
class Page:
    """One run, or the overview of several."""

    anchor: str
    name: str
    subtitle: str
    sections: Sequence[Section]
    absent: Sequence[Absent] = ()
    diagnostics: int = 0
    has_warnings: bool = False
    # What the viewer's widgets read.
    data: Mapping[str, Any] = field(default_factory=dict)
    timeline: TimelineSource | None = None
