"""What all plotly figures share."""

import html
from typing import Any

from reportgen.render.svg.axes import NOTHING_TO_SHOW
from reportgen.sections.labels import short_label
from reportgen.units import Unit, scale_for

Figure = dict[str, Any]

LOW_CHART, TALL_CHART = 176, 260


def plain_text(text: str, limit: int) -> str:
    """Plotly reads some HTML tags and entities in every label."""
    return html.escape(short_label(text, limit), quote=False)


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
