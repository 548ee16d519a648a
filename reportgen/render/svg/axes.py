"""Ticks and plot areas that several charts share."""

import math
from collections.abc import Callable, Iterable, Sequence

from reportgen.render.svg.canvas import (
    CHARACTER_WIDTH,
    MUTED,
    Canvas,
    labelled_ticks,
    polyline,
    width_in_characters,
)
from reportgen.units import Unit, scale_for

AxisTick = tuple[float, str]
Scale = Callable[[float], float]

NOTHING_TO_SHOW = "Every value is 0 under this choice."
TICK_SIZE = 11
_MAX_LOG_TICKS = 8
# The leading digits of ticks, up to a ratio of the highest value to the lowest.
_LOG_DIGITS = ((10, (1, 1.5, 2, 3, 4, 6, 8)), (200, (1, 2, 5)))


def text_width(text: str, size: float = TICK_SIZE) -> float:
    return width_in_characters(text) * size * CHARACTER_WIDTH


def draw_empty_note(canvas: Canvas, text: str = NOTHING_TO_SHOW) -> float:
    canvas.text(canvas.width / 2, 30, text, anchor="middle", colour=MUTED)
    return 60


def log_ticks(low: float, high: float, unit: Unit) -> list[AxisTick]:
    """Round values around two positive ones, each in the unit that suits it."""
    if unit in ("bytes", "bytes/s"):
        first, last = math.floor(math.log2(low)), math.ceil(math.log2(high))
        step = math.ceil(max(1, last - first) / (_MAX_LOG_TICKS - 2))
        values = [2.0**power for power in range(first, max(last, first + 1) + step, step)]
    else:
        first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
        step = math.ceil(max(1, last - first) / _MAX_LOG_TICKS)
        digits = next((own for most, own in _LOG_DIGITS if high / low <= most), (1,))
        powers = range(first, last + step + 1, step)
        values = [float(f"{digit}e{power}") for power in powers for digit in digits]
        start = max(0, sum(value <= low for value in values) - 1)
        values = values[start : max(start + 2, sum(value < high for value in values) + 1)]
    scales = (scale_for(value, unit) for value in values)
    return [
        (value, f"{value / factor:,.10g} {suffix}".strip())
        for value, (factor, suffix) in zip(values, scales, strict=True)
    ]


def make_scale(low: float, high: float, start: float, end: float, log: bool = False) -> Scale:
    """From values to positions. A single value lies in the middle."""
    warp: Scale = math.log if log else float
    span = warp(high) - warp(low)
    return lambda value: start + (end - start) * ((warp(value) - warp(low)) / span if span else 0.5)


def drop_overlapping_labels(marks: Iterable[AxisTick], gap: float = 8) -> list[AxisTick]:
    """Those labels, centred on their positions, that do not touch the one before."""
    kept: list[AxisTick] = []
    for x, text in marks:
        if not kept or x - kept[-1][0] >= (text_width(text) + text_width(kept[-1][1])) / 2 + gap:
            kept.append((x, text))
    return kept


def label_step(count: int, most: float) -> int:
    """The stride between shown labels: a power of two, as counts of ranks mostly are."""
    return 1 << max(0, math.ceil(math.log2(max(1, count) / max(1, most))))


def draw_x_axis(
    canvas: Canvas, low: float, high: float, unit: Unit, left: float, right: float, bottom: float
) -> Scale:
    """Draw vertical grid lines with their values below."""
    marks = labelled_ticks(low, high, unit, 4)
    x_of = make_scale(marks[0][0], marks[-1][0], left, right)
    for value, _ in marks:
        canvas.stroke(polyline([(x_of(value), 0), (x_of(value), bottom)]))
    for x, text in drop_overlapping_labels((x_of(value), text) for value, text in marks):
        canvas.text(x, bottom + 11, text, anchor="middle", colour=MUTED, size=TICK_SIZE)
    return x_of


def left_margin(marks: Iterable[AxisTick], least: float) -> float:
    """Where a plot starts, so that the values to its left are not cut off."""
    return max(least, *(text_width(text) + 10 for _, text in marks))


def draw_y_axis(
    canvas: Canvas,
    marks: Sequence[AxisTick],
    left: float,
    top: float,
    height: float,
    log: bool = False,
) -> Scale:
    """Draw horizontal grid lines with their values to the left."""
    y_of = make_scale(marks[0][0], marks[-1][0], top + height, top, log)
    for value, text in marks:
        canvas.stroke(polyline([(left, y_of(value)), (canvas.width - 20, y_of(value))]))
        canvas.text(left - 6, y_of(value), text, anchor="end", colour=MUTED, size=TICK_SIZE)
    return y_of
