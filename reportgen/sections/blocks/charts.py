"""Charts, and the controls that choose among them."""

from collections.abc import Mapping, Sequence
from typing import Literal

from reportgen.sections.blocks.record import record
from reportgen.units import Unit


@record
class Series:
    name: str
    values: Sequence[float]
    colour: str


@record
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


@record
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


@record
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


@record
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


@record
class LineChart:
    unit: Unit
    x_axis: str
    y_axis: str
    lines: Sequence[Line]
    log_x: bool = False
    log_y: bool = False
    caption: str = ""
    choice: str = ""


@record
class Waterfall:
    """From one amount to another in signed steps."""

    unit: Unit
    start: tuple[str, float]
    steps: Sequence[tuple[str, float]]
    end: tuple[str, float]
    caption: str = ""
    choice: str = ""


Chart = CategoryChart | TimeChart | StackedChart | LineChart | Waterfall


@record
class Control:
    key: str
    label: str
    # Value and label.
    options: Sequence[tuple[str, str]]
    default: str


@record
class Controls:
    items: Sequence[Control]


@record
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


@record
class Charts:
    panels: Sequence[ChartPanel]
