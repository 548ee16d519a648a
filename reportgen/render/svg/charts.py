"""Pies, bars and values over time."""

import math

import numpy as np
from markupsafe import Markup

from reportgen.render.svg.axes import Scale, draw_empty_note, draw_x_axis, draw_y_axis, left_margin
from reportgen.render.svg.canvas import (
    MUTED,
    Canvas,
    characters_that_fit,
    fit_text,
    labelled_ticks,
    number,
    polyline,
    rectangle,
    width_in_characters,
)
from reportgen.render.svg.forest import draw_forest
from reportgen.render.svg.lines import draw_lines
from reportgen.render.svg.stacked_bars import draw_stacked, draw_waterfall
from reportgen.sections.blocks import (
    CategoryChart,
    Chart,
    ForestPlot,
    LineChart,
    StackedChart,
    TimeChart,
    Waterfall,
)
from reportgen.sections.labels import distinct_labels
from reportgen.units import Unit, format_value

PHONE, NARROW, WIDE = 400, 520, 1060
PAPER_NARROW, PAPER_WIDE = 440, 900
# A third of a page. A taller picture that does not fit would leave half of one empty.
MAX_PAPER_HEIGHT = 440
_LEGEND_ROW = 18
_PLOT_LEFT, _PLOT_TOP, _PLOT_HEIGHT, _TALL_PLOT, _LOW_PLOT = 58, 26, 104, 154, 64


def chart_svg(chart: Chart, title: str, width: float) -> Markup:
    canvas = Canvas(width, title)
    if isinstance(chart, TimeChart):
        return canvas.finish(_draw_time_chart(canvas, chart))
    if isinstance(chart, StackedChart):
        return canvas.finish(draw_stacked(canvas, chart))
    if isinstance(chart, LineChart):
        return canvas.finish(draw_lines(canvas, chart))
    if isinstance(chart, Waterfall):
        return canvas.finish(draw_waterfall(canvas, chart))
    if isinstance(chart, ForestPlot):
        return canvas.finish(draw_forest(canvas, chart))
    if not any(chart.values):
        return canvas.finish(draw_empty_note(canvas))
    return canvas.finish(
        {"pie": _draw_pie, "bars": _draw_bars, "columns": _draw_columns}[chart.kind](canvas, chart)
    )


def _ring_segment(x: float, y: float, radius: float, start: float, end: float) -> str:
    """Angles are turns from the top. Arcs are drawn in halves, so a whole ring works too."""

    def point(turn: float, distance: float) -> str:
        angle = turn * math.tau
        return f"{number(x + distance * math.sin(angle))} {number(y - distance * math.cos(angle))}"

    inner, middle = round(radius * 0.58), (start + end) / 2
    out, back = f"A{radius} {radius} 0 0 1 ", f"A{inner} {inner} 0 0 0 "
    return (
        f"M{point(start, radius)}{out}{point(middle, radius)}{out}{point(end, radius)}"
        f"L{point(end, inner)}{back}{point(middle, inner)}{back}{point(start, inner)}z"
    )


def _draw_pie(canvas: Canvas, chart: CategoryChart) -> float:
    # On paper the names need the room more than the ring does.
    radius, whole = 78 if canvas.width >= NARROW else 54, sum(chart.values)
    height = max(2 * radius + 16, len(chart.labels) * _LEGEND_ROW + 8)
    left, value_right = 2 * radius + 18, canvas.width - (64 if chart.adds_up else 2)
    turn, y = 0.0, (height - (len(chart.labels) - 1) * _LEGEND_ROW) / 2
    for label, value, colour in zip(chart.labels, chart.values, chart.colours, strict=True):
        shown = format_value(value, chart.unit)
        if value:
            segment = _ring_segment(radius + 2, height / 2, radius, turn, turn + value / whole)
            canvas.fill(segment, colour, tip=f"{label}: {shown}")
        canvas.fill(rectangle(left, y - 5, 10, 10), colour)
        canvas.text(left + 16, y, fit_text(label, value_right - left - 72))
        canvas.text(value_right, y, shown, anchor="end")
        if chart.adds_up:
            canvas.text(
                canvas.width - 2,
                y,
                format_value(value / whole, "share"),
                anchor="end",
                colour=MUTED,
            )
        turn, y = turn + value / whole, y + _LEGEND_ROW
    if chart.adds_up:
        canvas.text(
            radius + 2,
            height / 2,
            format_value(whole, chart.unit),
            anchor="middle",
            size=radius // 12 + 9,
        )
    return height


def _draw_bars(canvas: Canvas, chart: CategoryChart) -> float:
    labels = distinct_labels(
        chart.labels, characters_that_fit(canvas.width * 0.44, like=chart.labels)
    )
    # Capitals are wider.
    widest = max(7 * width_in_characters(one) + 2 * sum(map(str.isupper, one)) for one in labels)
    left = min(canvas.width * 0.52, widest) + 14
    bottom = len(labels) * canvas.row_height + 4
    right, highest = canvas.width - 62, max(chart.values)

    def to_scale(value: float) -> float:
        return left + (right - left) * value / highest

    # Each bar has its value, so a small chart does without an axis.
    x_of = (
        to_scale
        if canvas.is_small
        else draw_x_axis(canvas, 0, highest, chart.unit, left, right, bottom)
    )
    thickness = round(0.7 * canvas.row_height)
    for row, (label, value, colour) in enumerate(
        zip(labels, chart.values, chart.colours, strict=True)
    ):
        y, shown = (row + 0.5) * canvas.row_height + 2, format_value(value, chart.unit)
        canvas.text(left - 8, y, label, anchor="end")
        canvas.fill(
            rectangle(left, y - thickness / 2, x_of(value) - left, thickness),
            colour,
            tip=f"{chart.labels[row]}: {shown}",
        )
        canvas.text(x_of(value) + 5, y, shown, colour=MUTED, size=11)
    return bottom if canvas.is_small else bottom + 22


def _plot_top(canvas: Canvas) -> float:
    """A small chart's caption says what its axis is."""
    return 8 if canvas.is_small else _PLOT_TOP


def _draw_value_axis(
    canvas: Canvas, highest: float, unit: Unit, lowest: float = 0, height: float = _PLOT_HEIGHT
) -> tuple[float, Scale]:
    """Draw horizontal grid lines. Returns where they start, and the height of a value."""
    marks = labelled_ticks(lowest, highest, unit, 2 if canvas.is_small else 4)
    left = left_margin(marks, 0 if canvas.is_small else _PLOT_LEFT)
    return left, draw_y_axis(canvas, marks, left, _plot_top(canvas), height)


def _draw_columns(canvas: Canvas, chart: CategoryChart) -> float:
    left, y_of = _draw_value_axis(canvas, max(chart.values), chart.unit)
    room = canvas.width - left - 20
    step = room / len(chart.values)
    canvas.boxes(
        (left + index * step, y_of(value), step * 0.85, y_of(0) - y_of(value), colour)
        for index, (value, colour) in enumerate(zip(chart.values, chart.colours, strict=True))
    )
    for x, label, anchor in ((0, chart.labels[0], "start"), (room, chart.labels[-1], "end")):
        canvas.text(
            left + x,
            y_of(0) + 12,
            fit_text(label, room / 2 - 10),
            anchor=anchor,
            colour=MUTED,
            size=11,
        )
    return y_of(0) + 24


def _draw_time_chart(canvas: Canvas, chart: TimeChart) -> float:
    values = np.array([series.values for series in chart.series])
    tops = values.cumsum(axis=0) if chart.stacked else values
    highest = 1 if chart.unit == "share" and not chart.fitted else float(tops.max())
    height = _LOW_PLOT if canvas.is_small else _TALL_PLOT if chart.tall else _PLOT_HEIGHT
    left, y_of = _draw_value_axis(canvas, highest, chart.unit, min(0, float(tops.min())), height)
    base = _plot_top(canvas) + height
    first, last = chart.edges[0], chart.edges[-1]

    def x_of(time: float) -> float:
        return left + (canvas.width - left - 20) * (time - first) / (last - first)

    canvas.text(0, 8, chart.axis, colour=MUTED, size=11)
    xs = np.repeat([x_of(edge) for edge in chart.edges], 2)[1:-1]
    below = [(xs[0], y_of(0)), (xs[-1], y_of(0))]
    for series, top in zip(chart.series, tops, strict=True):
        steps = list(zip(xs, map(y_of, np.repeat(top, 2)), strict=True))
        if chart.stacked:
            canvas.fill(polyline([*steps, *reversed(below)]) + "z", series.colour, opacity=0.75)
            below = steps
        else:
            canvas.stroke(polyline(steps), series.colour, 1.5)
    for time, text in labelled_ticks(first, last, chart.edge_unit, int(canvas.width / 100)):
        if first <= time <= last:
            canvas.text(x_of(time), base + 12, text, anchor="middle", colour=MUTED, size=11)
    if len(chart.series) == 1:
        return base + 22
    return canvas.legend(left, base + 32, [(series.name, series.colour) for series in chart.series])
