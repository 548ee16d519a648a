"""Flame and icicle graphs."""

from markupsafe import Markup

from reportgen.render.svg.canvas import Canvas, fit_text, rectangle
from reportgen.sections.blocks import FlameGraph
from reportgen.units import compact, format_value

# Boxes are the same in both themes, so their text must not follow the theme.
_ON_LIGHT = "#141a24"
_ROW_HEIGHT, _MIN_ROW_HEIGHT, _LABEL_SIZE = 18, 13, 11
_MIN_LABEL_WIDTH = 34


def _text_colour_on(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return _ON_LIGHT if 0.3 * red + 0.59 * green + 0.11 * blue > 115 else "#ffffff"


def flame_svg(graph: FlameGraph, width: float, max_height: int | None = None) -> Markup:
    canvas = Canvas(width, graph.title)
    rows = int(graph.depth.max(initial=0)) + 1
    pitch = max(_MIN_ROW_HEIGHT, min(_ROW_HEIGHT, (max_height or _ROW_HEIGHT * rows) // rows))
    label_size = min(_LABEL_SIZE, pitch - 3)
    narrow = []
    for depth, left, share, name, colour, tip in zip(
        graph.depth.tolist(),
        graph.left.tolist(),
        graph.width.tolist(),
        graph.names,
        graph.colours,
        graph.tips or [""] * len(graph.names),
        strict=True,
    ):
        y = pitch * (depth if graph.root_on_top else rows - 1 - depth)
        x, size = left * width, share * width - 0.6
        if size < _MIN_LABEL_WIDTH:
            narrow.append((x, y, size, pitch - 1, colour))
            continue
        canvas.fill(
            rectangle(x, y, size, pitch - 1),
            colour,
            tip=f"{compact(name, 200)}: {tip or format_value(share, 'share')}",
        )
        canvas.text(
            x + 3,
            y + pitch / 2 - 0.5,
            fit_text(name, size - 11, label_size),
            colour=_text_colour_on(colour),
            size=label_size,
        )
    canvas.boxes(narrow)
    bottom = rows * pitch
    return canvas.finish(canvas.legend(0, bottom + 14, graph.legend) if graph.legend else bottom)
