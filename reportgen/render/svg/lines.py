"""Lines through measured points, with models and ideals."""

import math
from collections.abc import Iterator
from itertools import groupby

from reportgen.render.svg.axes import (
    TICK_SIZE,
    AxisTick,
    Scale,
    draw_empty_note,
    draw_y_axis,
    drop_overlapping_labels,
    log_ticks,
    make_scale,
)
from reportgen.render.svg.canvas import MUTED, Canvas, circle, labelled_ticks, number, polyline
from reportgen.sections.blocks import Line, LineChart

NO_POINTS = "Nothing was recorded under this choice."
_DASHES = {"measured": "", "model": "6 4", "ideal": "1.5 3", "limit": "", "points": None}
_LEFT, _TOP, _HEIGHT, _SCATTER_HEIGHT = 62, 26, 190, 240
_POINT_RADIUS = 4.5


def is_drawn(value: float | None, log: bool = False) -> bool:
    return value is not None and math.isfinite(value) and (value > 0 or not log)


def y_values(chart: LineChart, log: bool) -> list[float]:
    """All values that the y axis must hold."""
    values = (value for line in chart.lines for value in (*line.y, *line.low, *line.high))
    return [value for value in values if is_drawn(value, log)]


def size_ticks(chart: LineChart) -> list[AxisTick]:
    """The measured sizes, and the furthest one that a model reaches."""
    sizes = {x for line in chart.lines if line.style == "measured" for x in line.x}
    every = [x for line in chart.lines for x in line.x if is_drawn(x)]
    if chart.is_scatter and (positive := [x for x in every if x > 0]):
        return log_ticks(min(positive), max(positive), "ratio")
    sizes |= {min(every), max(every)} if every else set()
    return [(x, f"{round(x, 3):,.10g}") for x in sorted(filter(is_drawn, sizes))]


def _unbroken_segments(line: Line, chart: LineChart) -> Iterator[list[int]]:
    """The positions of the points between gaps."""

    def shows(index: int) -> bool:
        return is_drawn(line.x[index], chart.log_x) and is_drawn(line.y[index], chart.log_y)

    return (list(part) for shown, part in groupby(range(len(line.x)), shows) if shown)


def _draw_points(canvas: Canvas, chart: LineChart, line: Line, x_of: Scale, y_of: Scale) -> None:
    for stretch in _unbroken_segments(line, chart):
        for index in stretch:
            dot = circle(x_of(line.x[index]), y_of(line.y[index]), _POINT_RADIUS)
            canvas.fill(dot, line.colour, tip=line.label_of(index), opacity=0.85)


def _draw_line(canvas: Canvas, chart: LineChart, line: Line, x_of: Scale, y_of: Scale) -> None:
    path, dots, spreads = "", "", ""
    for stretch in _unbroken_segments(line, chart):
        points = [(x_of(line.x[index]), y_of(line.y[index])) for index in stretch]
        path += polyline(points)
        for index, (x, y) in zip(stretch, points, strict=True):
            dots += circle(x, y, 3)
            if len(line.low) and is_drawn(line.low[index]) and is_drawn(line.high[index]):
                low, high = (
                    y_of(end) if is_drawn(end, chart.log_y) else _TOP + _HEIGHT
                    for end in (line.low[index], line.high[index])
                )
                spreads += f"M{number(x - 3)} {number(low)}h6m-3 0V{number(high)}m-3 0h6"
    if path:
        canvas.stroke(path, line.colour, 1.8, _DASHES[line.style] or "")
    if spreads:
        canvas.stroke(spreads, line.colour)
    if dots and line.style == "measured":
        canvas.fill(dots, line.colour, tip=line.name)


def draw_lines(canvas: Canvas, chart: LineChart) -> float:
    values = y_values(chart, chart.log_y)
    sizes = [mark for mark in size_ticks(chart) if is_drawn(mark[0], chart.log_x)]
    if not values or not sizes:
        return draw_empty_note(canvas, NO_POINTS)
    low, high = min(values), max(values)
    marks = (
        log_ticks(low, high, chart.unit)
        if chart.log_y
        else labelled_ticks(min(0, low), max(0, high), chart.unit)
    )
    canvas.text(0, 8, chart.y_axis, colour=MUTED, size=TICK_SIZE)
    height = _SCATTER_HEIGHT if chart.is_scatter else _HEIGHT
    y_of = draw_y_axis(canvas, marks, _LEFT, _TOP, height, chart.log_y)
    x_of = make_scale(sizes[0][0], sizes[-1][0], _LEFT + 12, canvas.width - 32, chart.log_x)
    bottom = _TOP + height
    for x, text in drop_overlapping_labels((x_of(size), text) for size, text in sizes):
        canvas.stroke(polyline([(x, _TOP), (x, bottom + 3)]))
        canvas.text(x, bottom + 13, text, anchor="middle", colour=MUTED, size=TICK_SIZE)
    middle = (_LEFT + canvas.width - 20) / 2
    canvas.text(middle, bottom + 29, chart.x_axis, anchor="middle", colour=MUTED, size=TICK_SIZE)
    for line in sorted(chart.lines, key=lambda line: line.style in ("measured", "points")):
        (_draw_points if line.style == "points" else _draw_line)(canvas, chart, line, x_of, y_of)
    named = [line for line in chart.lines if line.name]
    entries = [(line.name, line.colour) for line in named]
    return canvas.legend(0, bottom + 48, entries, [_DASHES[line.style] for line in named])
