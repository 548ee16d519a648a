"""Functions over time, as rows of cells."""

from markupsafe import Markup

from reportgen.render.svg.canvas import GRID, MUTED, Canvas, fit, labelled_ticks, rectangle
from reportgen.sections.blocks.listing import HeatStrip

_ROW = 20
_SHADES = 10
# A label this near the right edge would be cut off.
_LAST_LABEL = 24


def strip_svg(strip: HeatStrip, width: float) -> Markup:
    canvas = Canvas(width, strip.title)
    left = width * strip.LABELS
    step = (width - left) / strip.heat.shape[1]
    for row, (name, colour) in enumerate(zip(strip.names, strip.colours, strict=True)):
        top = row * _ROW
        canvas.text(left - 8, top + _ROW / 2, fit(name, left - 10), anchor="end")
        canvas.stroke(f"M{left:.1f} {top + _ROW - 0.5}H{width}", GRID)
        cells: dict[int, list[str]] = {}
        for column, heat in enumerate(strip.heat[row].tolist()):
            if heat > 0:
                cell = rectangle(left + column * step, top + 1, step - 1, _ROW - 3)
                cells.setdefault(max(1, round(heat * _SHADES)), []).append(cell)
        for shade, paths in cells.items():
            canvas.fill("".join(paths), colour, opacity=shade / _SHADES)
    bottom = len(strip.names) * _ROW
    for time, label in labelled_ticks(strip.start_s, strip.end_s, "s", 8):
        x = left + (time - strip.start_s) / (strip.end_s - strip.start_s) * (width - left)
        if left <= x <= width - _LAST_LABEL:
            canvas.stroke(f"M{x:.1f} {bottom}v4", MUTED)
            canvas.text(x, bottom + 14, label, anchor="middle", colour=MUTED)
    return canvas.finish(bottom + 24)
