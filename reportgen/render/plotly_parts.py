"""What all plotly figures share."""

import html
from typing import Any
from unicodedata import bidirectional

from reportgen.render.svg.axes import NOTHING_TO_SHOW
from reportgen.sections.labels import short_label
from reportgen.units import Unit, scale_for

Figure = dict[str, Any]

LOW_CHART, TALL_CHART = 176, 260


def plain_text(text: str, limit: int) -> str:
    """Plotly reads some HTML tags and entities in every label."""
    label = html.escape(short_label(text, limit), quote=False)
    # A number after a right-to-left name would be drawn on its left, away from its unit.
    is_mixed = not label.isascii() and any(bidirectional(one) in ("R", "AL") for one in label)
    return f"{label}\N{LEFT-TO-RIGHT MARK}" if is_mixed else label


def unit_axis(highest: float, unit: Unit) -> tuple[float, dict[str, Any]]:
    """What to divide values by, and their axis."""
    factor, suffix = scale_for(highest, unit)
    return factor, {
        "ticksuffix": f" {suffix}".rstrip(),
        "rangemode": "tozero",
        "exponentformat": "none",
    }


def empty_figure(text: str = NOTHING_TO_SHOW) -> Figure:
    hidden, note = {"visible": False}, {"text": text, "showarrow": False}
    layout = {"height": 120, "xaxis": hidden, "yaxis": hidden, "annotations": [note]}
    return {"data": [], "layout": layout}
