"""The static picture of a timeline."""

import math
from collections.abc import Callable, Iterator
from itertools import groupby

import numpy as np
from markupsafe import Markup

from reportgen.render.svg.axes import TICK_SIZE, Scale, make_scale, text_width
from reportgen.render.svg.canvas import (
    FONT_SIZE,
    INK,
    MUTED,
    Canvas,
    fit_text,
    labelled_ticks,
    number,
    polyline,
)
from reportgen.sections.blocks import TimelinePicture, TimelineRow

_LABEL_WIDTH, _RIGHT, _AXIS = 230, 24, 22
_ROW, _LOW_ROW, _MIN_ROW, _MIN_BAR_HEIGHT = 26, 17, 13, 3
_MAX_TALL_ROWS = 24
_HEAD, _HEAD_ANGLE = 5, 0.45

Box = tuple[float, float, float, float, str]


def _bars(row: TimelineRow, left: float, room: float, base: float, tall: int) -> Iterator[Box]:
    heights = (share and max(_MIN_BAR_HEIGHT, round(share * tall)) for share in row.occupancy)
    x, step = left, room / len(row.occupancy)
    for (height, colour), alike in groupby(zip(heights, row.colours, strict=True)):
        size = step * len(list(alike))
        if height:
            yield x, base - height, size + 0.1, height, colour
        x += size


def _draw_layers(
    canvas: Canvas, row: TimelineRow, left: float, room: float, base: float, tall: int
) -> None:
    """Each layer is drawn from the base up, the highest first, which leaves no seams."""
    tops = np.rint(np.cumsum([shares for _, shares in row.layers], axis=0) * tall).astype(int)
    xs = np.linspace(left, left + room, tops.shape[1] + 1)
    for index, (colour, _) in reversed(list(enumerate(row.layers))):
        own = tops[index] * (tops[index] > (tops[index - 1] if index else 0))
        if own.any():
            changes = np.flatnonzero(np.diff(own, prepend=0, append=0))
            heights = np.append(own, 0)[changes]
            steps = (f"H{xs[x]:.0f}V{base - up}" for x, up in zip(changes, heights, strict=True))
            canvas.fill(f"M{number(left)} {base}{''.join(steps)}z", colour)


def _arrow(x0: float, y0: float, x1: float, y1: float) -> str:
    angle = math.atan2(y1 - y0, x1 - x0)
    one, other = (
        (x1 - _HEAD * math.cos(angle + turn), y1 - _HEAD * math.sin(angle + turn))
        for turn in (_HEAD_ANGLE, -_HEAD_ANGLE)
    )
    return polyline([(x0, y0), (x1, y1)]) + polyline([one, (x1, y1), other])


def _draw_overlays(
    canvas: Canvas, picture: TimelinePicture, across: Scale, y_of: Callable[[int], float]
) -> None:
    def x_of(time: float) -> float:
        return across(min(max(time, picture.start_s), picture.end_s))

    arrows = (_arrow(x_of(a), y_of(row), x_of(b), y_of(to)) for a, row, b, to in picture.arrows)
    if picture.arrows:
        canvas.stroke("".join(arrows), INK, 0.7, kind="ink-line")
    steps = [[(x_of(a), y_of(row)), (x_of(b), y_of(row))] for a, row, b, _ in picture.path]
    if steps:
        canvas.stroke(
            polyline(end for step in steps for end in step), INK, 0.5, "2 2", kind="ink-line"
        )
        canvas.stroke("".join(map(polyline, steps)), INK, 3, kind="ink-line")


def timeline_svg(picture: TimelinePicture, width: float, max_height: int | None = None) -> Markup:
    canvas = Canvas(width, "Timeline")
    left = float(_LABEL_WIDTH)
    if any(row.layers for row in picture.rows):
        left = min(left, round(max(text_width(row.label, FONT_SIZE) for row in picture.rows)) + 20)
    pitch, tall = (_ROW, 20) if len(picture.rows) <= _MAX_TALL_ROWS else (_LOW_ROW, 14)
    if max_height and pitch * len(picture.rows) > max_height:
        pitch = max(_MIN_ROW, max_height // len(picture.rows))
        tall = pitch - 3
    room, bottom = width - left - _RIGHT, _AXIS + len(picture.rows) * pitch
    x_of = make_scale(picture.start_s, picture.end_s, left, left + room)
    for time, text in labelled_ticks(picture.start_s, picture.end_s, "s", 8):
        if picture.start_s <= time <= picture.end_s:
            canvas.stroke(polyline([(x_of(time), _AXIS - 4), (x_of(time), bottom)]))
            canvas.text(x_of(time), 8, text, anchor="middle", colour=MUTED, size=TICK_SIZE)
    boxes: list[Box] = []
    for position, row in enumerate(picture.rows, 1):
        base = _AXIS + position * pitch
        if not row.occupancy and not row.layers:
            canvas.text(0, base - 9, fit_text(row.label, _LABEL_WIDTH, 13), size=13)
            continue
        canvas.text(
            left - 10, base - tall / 2, fit_text(row.label, left - 14), anchor="end", colour=MUTED
        )
        canvas.stroke(polyline([(left, base), (left + room, base)]))
        if row.layers:
            _draw_layers(canvas, row, left, room, base, tall)
        else:
            boxes += _bars(row, left, room, base, tall)
    canvas.boxes(boxes)
    _draw_overlays(canvas, picture, x_of, lambda row: _AXIS + (row + 1) * pitch - tall / 2)
    return canvas.finish(canvas.legend(left, bottom + 18, picture.legend))
