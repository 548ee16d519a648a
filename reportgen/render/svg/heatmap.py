"""Heatmaps: a matrix as coloured cells, and functions over time as rows of cells."""

from itertools import groupby

import numpy as np
from markupsafe import Markup

from reportgen.model.columns import Array
from reportgen.render.svg.axes import TICK_SIZE, draw_empty_note, label_step, text_width
from reportgen.render.svg.canvas import (
    GRID,
    MUTED,
    Canvas,
    fit_text,
    labelled_ticks,
    number,
    rectangle,
)
from reportgen.sections.blocks import Heatmap
from reportgen.sections.blocks.listing import HeatStrip
from reportgen.units import format_value

_STRIP_ROW_HEIGHT = 20
_STRIP_SHADES = 10
_STRIP_NAME_HEIGHT = 16
# A label this near the right edge would be cut off.
_STRIP_LABEL_MARGIN = 24

# Steps of viridis. The dark theme turns them round, so that more always stands out more.
_COLOURS = (
    *("#f1e51d", "#addc30", "#5ec962", "#28ae80", "#21918c"),
    *("#2c728e", "#3b528b", "#472d7b", "#440154"),
)
_SIDE, _MAX_CELL_SIZE, _TOP = 420, 44, 36
_LEGEND_WIDTH, _LEGEND_STEP = 120, 16
# Values that span more than this factor get a logarithmic scale.
_WIDE_RANGE = 100


def strip_svg(strip: HeatStrip, width: float, *, has_names_above: bool = False) -> Markup:
    """With the names above their rows, the whole run fits a phone."""
    canvas = Canvas(width, strip.title)
    left, above = (0, _STRIP_NAME_HEIGHT) if has_names_above else (width * strip.LABELS, 0)
    step = (width - left) / strip.heat.shape[1]
    for row, (name, colour) in enumerate(zip(strip.names, strip.colours, strict=True)):
        top = row * (_STRIP_ROW_HEIGHT + above) + above
        if has_names_above:
            canvas.text(0, top - above / 2 + 1, fit_text(name, width))
        else:
            middle = top + _STRIP_ROW_HEIGHT / 2
            canvas.text(left - 8, middle, fit_text(name, left - 10), anchor="end")
        canvas.stroke(f"M{left:.1f} {top + _STRIP_ROW_HEIGHT - 0.5}H{width}", GRID)
        cells: dict[int, list[str]] = {}
        for column, heat in enumerate(strip.heat[row].tolist()):
            if heat > 0:
                cell = rectangle(left + column * step, top + 1, step - 1, _STRIP_ROW_HEIGHT - 3)
                cells.setdefault(max(1, round(heat * _STRIP_SHADES)), []).append(cell)
        for shade, paths in cells.items():
            canvas.fill("".join(paths), colour, opacity=shade / _STRIP_SHADES)
    bottom = len(strip.names) * (_STRIP_ROW_HEIGHT + above)
    for time, label in labelled_ticks(strip.start_s, strip.end_s, "s", 4 if has_names_above else 8):
        x = left + (time - strip.start_s) / (strip.end_s - strip.start_s) * (width - left)
        if left <= x <= width - _STRIP_LABEL_MARGIN:
            canvas.stroke(f"M{x:.1f} {bottom}v4", MUTED)
            anchor = "middle" if x >= _STRIP_LABEL_MARGIN else "start"
            canvas.text(x, bottom + 14, label, anchor=anchor, colour=MUTED)
    return canvas.finish(bottom + 24)


def _colour_bounds(values: Array) -> tuple[Array, bool]:
    """The bounds of the colours, and whether they are logarithmic."""
    low, high, positive = values.min(), values.max(), values[values > 0]
    if low >= 0 and len(positive) and high > _WIDE_RANGE * positive.min():
        return np.geomspace(positive.min(), high, len(_COLOURS) + 1), True
    return np.linspace(min(0, low), high, len(_COLOURS) + 1), False


def _level_paths(levels: Array) -> dict[int, str]:
    """For each level a path in units of cells, with one stroke for equal neighbours."""
    paths: dict[int, list[str]] = {}
    pens: dict[int, tuple[int, int]] = {}
    for y, row in enumerate(levels.tolist()):
        x = 0
        for level, alike in groupby(row):
            length = len(list(alike))
            if level >= 0:
                last_x, last_y = pens.get(level, (0, 0))
                paths.setdefault(level, []).append(f"m{x - last_x} {y - last_y}h{length}")
                pens[level] = x + length, y
            x += length
    return {level: "".join(parts) for level, parts in paths.items()}


def _draw_legend(canvas: Canvas, heatmap: Heatmap, x: float, edges: Array, log: bool) -> float:
    bottom = _TOP + len(_COLOURS) * _LEGEND_STEP
    for level, colour in enumerate(_COLOURS):
        y = bottom - level * _LEGEND_STEP
        path = f"M{number(x + 7)} {y}v-{_LEGEND_STEP}"
        canvas.stroke(path, colour, 14, kind=f"heat heat{level}")
    for level in range(0, len(edges), 3):
        text = format_value(float(edges[level]), heatmap.unit)
        canvas.text(x + 20, bottom - level * _LEGEND_STEP, text, colour=MUTED, size=TICK_SIZE)
    notes = ["log scale"] if log else []
    if np.isnan(heatmap.values).any():
        notes.append("blank: none")
    for row, note in enumerate(notes, 1):
        canvas.text(x, bottom + 4 + 15 * row, note, colour=MUTED, size=TICK_SIZE)
    return bottom + 44


def heatmap_svg(heatmap: Heatmap, width: float) -> Markup:
    canvas = Canvas(width, heatmap.title)
    values = np.asarray(heatmap.values, float)
    known = np.isfinite(values)
    if not known.any():
        return canvas.finish(draw_empty_note(canvas, "Nothing was recorded."))
    rows, columns = values.shape
    row_labels = [fit_text(label, 130, TICK_SIZE) for label in heatmap.row_labels]
    column_labels = [fit_text(label, 90, TICK_SIZE) for label in heatmap.column_labels]
    left = max(map(text_width, (*row_labels, heatmap.row_axis))) + 10
    across = min(_MAX_CELL_SIZE, min(_SIDE, width - left - _LEGEND_WIDTH) / columns)
    down = across if rows == columns else min(_MAX_CELL_SIZE, _SIDE / rows)
    edges, log = _colour_bounds(values[known])
    levels = np.where(known, np.searchsorted(edges[1:-1], values), -1)
    place = f"translate({number(left)} {_TOP + down / 2:.2f}) scale({across:.4f} {down:.4f})"
    for level, path in sorted(_level_paths(levels).items()):
        canvas.stroke(path, _COLOURS[level], kind=f"heat heat{level}", transform=place)
    canvas.stroke(rectangle(left - 0.5, _TOP - 0.5, across * columns + 1, down * rows + 1))

    def label(x: float, y: float, text: str, anchor: str) -> None:
        canvas.text(x, y, text, anchor=anchor, colour=MUTED, size=TICK_SIZE)

    label(left + across * columns / 2, 7, heatmap.column_axis, "middle")
    label(left - 8, _TOP - 24, heatmap.row_axis, "end")
    most = across * columns / (max(map(text_width, column_labels)) + 6)
    for index in range(0, columns, label_step(columns, most)):
        label(left + (index + 0.5) * across, _TOP - 10, column_labels[index], "middle")
    for index in range(0, rows, label_step(rows, down * rows / 14)):
        label(left - 8, _TOP + (index + 0.5) * down, row_labels[index], "end")
    legend = _draw_legend(canvas, heatmap, left + across * columns + 22, edges, log)
    return canvas.finish(max(legend, _TOP + down * rows + 6))
