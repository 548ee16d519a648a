"""Stacked bars and waterfalls."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.model.columns import Array
from reportgen.render.svg.axes import (
    TICK_SIZE,
    draw_empty_note,
    draw_x_axis,
    draw_y_axis,
    label_step,
    left_margin,
    text_width,
)
from reportgen.render.svg.canvas import (
    FONT_SIZE,
    MUTED,
    Canvas,
    fit_text,
    labelled_ticks,
    polyline,
    rectangle,
)
from reportgen.sections.blocks import StackedChart, Waterfall
from reportgen.sections.colours import BLUE, GREY, ORANGE
from reportgen.units import format_signed, format_value

_ROW_HEIGHT, _MAX_PLOT_HEIGHT = 22, 384
_LEFT, _TOP, _HEIGHT, _LOW_HEIGHT = 62, 10, 170, 56


def stacked_values(chart: StackedChart) -> Array:
    """A row for each series, with 0 for what was not recorded."""
    values: Array = np.nan_to_num(np.array([series.values for series in chart.series], float))
    return values.reshape(len(chart.series), len(chart.labels))


def has_legend(chart: StackedChart) -> bool:
    """The title and caption of a histogram say what its one series is."""
    return len(chart.series) > 1 or chart.kind == "bars"


def _bar_segments(chart: StackedChart) -> Iterator[tuple[int, float, float, str]]:
    """The position of its label, where a piece starts and ends, and its colour."""
    values = stacked_values(chart)
    for series, own, tops in zip(chart.series, values, values.cumsum(axis=0), strict=True):
        for index in np.flatnonzero(own > 0).tolist():
            yield index, tops[index] - own[index], tops[index], series.colour


def draw_stacked(canvas: Canvas, chart: StackedChart) -> float:
    highest = float(stacked_values(chart).sum(axis=0).max(initial=0))
    if highest <= 0:
        return draw_empty_note(canvas)
    bottom = (_draw_horizontal if chart.kind == "bars" else _draw_vertical)(canvas, chart, highest)
    if not has_legend(chart) or (canvas.is_small and len(chart.series) == 1):
        return bottom
    return canvas.legend(0, bottom + 10, [(one.name, one.colour) for one in chart.series])


def _draw_horizontal(canvas: Canvas, chart: StackedChart, highest: float) -> float:
    labels = [fit_text(label, canvas.width * 0.36) for label in chart.labels]
    axis = "" if canvas.is_small else chart.axis
    left = max(text_width(label, FONT_SIZE) for label in (*labels, axis)) + 10
    row, top = min(canvas.row_height, _MAX_PLOT_HEIGHT / len(labels)), 18 if axis else 0
    bottom = top + len(labels) * row + 4
    x_of = draw_x_axis(canvas, 0, highest, chart.unit, left, canvas.width - 26, bottom)
    thickness = row * 0.72 if row > 4 else row + 0.1
    canvas.boxes(
        (
            x_of(start),
            top + (index + 0.5) * row - thickness / 2,
            x_of(end) - x_of(start),
            thickness,
            colour,
        )
        for index, start, end, colour in _bar_segments(chart)
    )
    canvas.text(left - 8, 6, axis, anchor="end", colour=MUTED, size=TICK_SIZE)
    for index in range(0, len(labels), label_step(len(labels), len(labels) * row / 12)):
        canvas.text(left - 8, top + (index + 0.5) * row, labels[index], anchor="end")
    return bottom + 22


def _draw_vertical(canvas: Canvas, chart: StackedChart, highest: float) -> float:
    marks = labelled_ticks(0, highest, chart.unit, 2 if canvas.is_small else 4)
    left = left_margin(marks, 0 if canvas.is_small else _LEFT)
    y_of = draw_y_axis(canvas, marks, left, _TOP, _LOW_HEIGHT if canvas.is_small else _HEIGHT)
    room, count = canvas.width - left - 20, len(chart.labels)
    step = room / count
    thickness = min(step * 0.8, 70) if step > 4 else step + 0.1
    canvas.boxes(
        (
            left + (index + 0.5) * step - thickness / 2,
            y_of(end),
            thickness,
            y_of(start) - y_of(end),
            colour,
        )
        for index, start, end, colour in _bar_segments(chart)
    )
    labels = [fit_text(label, max(step - 6, 90), TICK_SIZE) for label in chart.labels]
    for index in range(0, count, label_step(count, room / (max(map(text_width, labels)) + 5))):
        x = left + (index + 0.5) * step
        canvas.text(x, y_of(0) + 12, labels[index], anchor="middle", colour=MUTED, size=TICK_SIZE)
    canvas.text(
        left + room / 2, y_of(0) + 28, chart.axis, anchor="middle", colour=MUTED, size=TICK_SIZE
    )
    return y_of(0) + 36


@dataclass(frozen=True)
class WaterfallStep:
    label: str
    start: float
    end: float
    text: str
    colour: str


def waterfall_steps(chart: Waterfall) -> list[WaterfallStep]:
    def total(label: str, value: float) -> WaterfallStep:
        return WaterfallStep(label, 0, value, format_value(value, chart.unit), GREY)

    steps = [total(*chart.start)]
    for label, change in chart.steps:
        level, colour = steps[-1].end, ORANGE if change > 0 else BLUE
        steps.append(
            WaterfallStep(label, level, level + change, format_signed(change, chart.unit), colour)
        )
    return [*steps, total(*chart.end)]


def draw_waterfall(canvas: Canvas, chart: Waterfall) -> float:
    steps = waterfall_steps(chart)
    labels = [fit_text(step.label, canvas.width * 0.4) for step in steps]
    left, bottom = (
        max(text_width(label, FONT_SIZE) for label in labels) + 10,
        len(steps) * _ROW_HEIGHT + 4,
    )
    levels = [0, *(step.end for step in steps)]
    x_of = draw_x_axis(
        canvas, min(levels), max(levels), chart.unit, left, canvas.width - 68, bottom
    )
    for row, (label, step) in enumerate(zip(labels, steps, strict=True)):
        y, (low, high) = row * _ROW_HEIGHT + 13, sorted((x_of(step.start), x_of(step.end)))
        if row < len(steps) - 1:
            canvas.stroke(
                polyline([(x_of(step.end), y), (x_of(step.end), y + _ROW_HEIGHT)]), GREY, 0.6
            )
        box = rectangle(low, y - 7.5, max(1.5, high - low), 15)
        canvas.fill(box, step.colour, tip=f"{fit_text(step.label, 2000)}: {step.text}")
        canvas.text(left - 8, y, label, anchor="end")
        canvas.text(high + 6, y, step.text, size=TICK_SIZE)
    return bottom + 22
