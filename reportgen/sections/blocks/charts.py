"""Charts, and the controls that choose among them."""

from collections.abc import Mapping, Sequence
from typing import Literal

from reportgen.sections.blocks.decorator import block_dataclass
from reportgen.units import Unit


@block_dataclass
class Series:
    name: str
    values: Sequence[float]
    colour: str


@block_dataclass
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


@block_dataclass
class TimeChart:
    """Each series has a value between each pair of neighbouring edges, which are seconds."""

    unit: Unit
    axis: str
    edges: Sequence[float]
    series: Sequence[Series]
    stacked: bool = True
    caption: str = ""
    choice: str = ""
    # In place of seconds, where a recording has no clock.
    edge_unit: Unit = "s"
    tall: bool = False
    # Whether an axis of shares ends at the highest value, and not at 100 %.
    fitted: bool = False


@block_dataclass
class StackedChart:
    """Each series has a value for each label: "bars" are horizontal, "columns" vertical."""

    kind: Literal["bars", "columns"]
    unit: Unit
    # What the labels are, such as "Rank".
    axis: str
    labels: Sequence[str]
    series: Sequence[Series]
    caption: str = ""
    choice: str = ""


@block_dataclass
class Line:
    name: str
    x: Sequence[float]
    y: Sequence[float]
    colour: str
    # Measured lines have markers. The others are dashed ("model"), dotted ("ideal") or solid
    # ("limit"). "points" are markers without a line.
    style: Literal["measured", "model", "ideal", "limit", "points"] = "measured"
    # The spread around each point, where it is known.
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    # What each of "points" is called, where that is not the line's name.
    labels: Sequence[str] = ()

    def label_of(self, index: int) -> str:
        return self.labels[index] if self.labels else self.name


@block_dataclass
class LineChart:
    unit: Unit
    x_axis: str
    y_axis: str
    lines: Sequence[Line]
    log_x: bool = False
    log_y: bool = False
    caption: str = ""
    choice: str = ""

    @property
    def is_scatter(self) -> bool:
        """Whether x is a measured value, which gets round ticks, and not a chosen size."""
        return any(line.style == "points" for line in self.lines)


@block_dataclass
class Waterfall:
    """From one amount to another in signed steps."""

    unit: Unit
    start: tuple[str, float]
    steps: Sequence[tuple[str, float]]
    end: tuple[str, float]
    caption: str = ""
    choice: str = ""


@block_dataclass
class ForestRow:
    label: str
    # As shares of the baseline. A rise from 0 is infinite, and an unknown end is NaN.
    change: float
    low: float
    high: float
    colour: str
    # The change in a few characters, and all that a tooltip says.
    text: str
    detail: str
    is_summary: bool = False


@block_dataclass
class ForestPlot:
    """Changes with their intervals. A band marks those below the threshold."""

    rows: Sequence[ForestRow]
    threshold: float
    caption: str = ""
    choice: str = ""
    # Whether the axis holds the intervals whole, however small the changes are.
    fits_intervals: bool = False


Chart = CategoryChart | TimeChart | StackedChart | LineChart | Waterfall | ForestPlot


@block_dataclass
class Control:
    key: str
    label: str
    # Value and label.
    options: Sequence[tuple[str, str]]
    default: str


@block_dataclass
class Controls:
    items: Sequence[Control]


@block_dataclass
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


@block_dataclass
class Charts:
    panels: Sequence[ChartPanel]
