"""The static picture of a timeline."""

from itertools import groupby

from markupsafe import Markup

from reportgen.render.svg.canvas import MUTED, Canvas, fit, labelled_ticks, polyline
from reportgen.sections.blocks import TimelinePicture

_LABELS, _RIGHT, _AXIS = 230, 24, 22
_ROW, _BAR, _LOWEST_BAR = 26, 20, 3


def timeline_svg(picture: TimelinePicture, width: float) -> Markup:
    canvas = Canvas(width, "Timeline")
    room, bottom = width - _LABELS - _RIGHT, _AXIS + len(picture.rows) * _ROW
    for time, text in labelled_ticks(picture.start_s, picture.end_s, "s", 8):
        if picture.start_s <= time <= picture.end_s:
            x = _LABELS + room * (time - picture.start_s) / (picture.end_s - picture.start_s)
            canvas.stroke(polyline([(x, _AXIS - 4), (x, bottom)]))
            canvas.text(x, 8, text, anchor="middle", colour=MUTED, size=11)
    boxes = []
    for number, row in enumerate(picture.rows):
        base = _AXIS + (number + 1) * _ROW
        if not row.occupancy:
            canvas.text(0, base - 9, fit(row.label, _LABELS, 13), size=13)
            continue
        canvas.text(
            _LABELS - 10, base - 10, fit(row.label, _LABELS - 14), anchor="end", colour=MUTED
        )
        canvas.stroke(polyline([(_LABELS, base), (_LABELS + room, base)]))
        heights = (share and max(_LOWEST_BAR, round(share * _BAR)) for share in row.occupancy)
        x, step = float(_LABELS), room / len(row.occupancy)
        for (height, colour), alike in groupby(zip(heights, row.colours, strict=True)):
            size = step * len(list(alike))
            if height:
                boxes.append((x, base - height, size + 0.1, height, colour))
            x += size
    canvas.boxes(boxes)
    return canvas.finish(canvas.legend(_LABELS, bottom + 18, picture.legend))
