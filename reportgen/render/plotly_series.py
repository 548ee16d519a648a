"""Stacked bars, lines and waterfalls as plotly figures."""

from collections.abc import Sequence
from typing import Any

from reportgen.render.plotly_parts import (
    LOW_CHART,
    TALL_CHART,
    Figure,
    empty_figure,
    plain_text,
    unit_axis,
)
from reportgen.render.svg.axes import label_step, log_ticks
from reportgen.render.svg.lines import NO_POINTS, heights, is_drawn, size_ticks
from reportgen.render.svg.stacks import has_legend, stacked_values, waterfall_steps
from reportgen.sections.blocks import Line, LineChart, StackedChart, Waterfall
from reportgen.units import Unit, format_value

_DASHES = {"measured": "solid", "model": "dash", "ideal": "dot"}
_ROW, _TALLEST = 24, 480


def _legend(entries: int) -> dict[str, Any]:
    place = {"x": 0, "y": 1, "yanchor": "bottom"}
    legend = {"orientation": "h", "traceorder": "normal", "maxheight": 0.5, **place}
    return {"showlegend": entries > 0, "legend": legend}


def _label_axis(labels: Sequence[str], step: int, limit: int) -> dict[str, Any]:
    return {
        "tickvals": list(range(0, len(labels), step)),
        "ticktext": [plain_text(label, limit) for label in labels[::step]],
        "showgrid": False,
        "zeroline": False,
    }


def _rounded(value: float, factor: float) -> float | None:
    return float(f"{value / factor:.6g}") if is_drawn(value) else None


def stacked_figure(chart: StackedChart) -> Figure:
    values, count = stacked_values(chart), len(chart.labels)
    highest = float(values.sum(axis=0).max(initial=0))
    if highest <= 0:
        return empty_figure()
    factor, value_axis = unit_axis(highest, chart.unit)
    lying = chart.kind == "bars"
    along, across = ("x", "y") if lying else ("y", "x")
    places = [f"{plain_text(chart.axis, 40)} {plain_text(one, 100)}" for one in chart.labels]
    traces = [
        {
            "type": "bar",
            "orientation": "h" if lying else "v",
            "name": plain_text(series.name, 40),
            along: [_rounded(value, factor) for value in own],
            "marker": {"color": series.colour, "line": {"width": 0}},
            "hovertext": [
                f"{place}<br>{plain_text(series.name, 100)}: <b>{format_value(v, chart.unit)}</b>"
                for place, v in zip(places, own, strict=True)
            ],
            "hoverinfo": "text",
        }
        for series, own in zip(chart.series, values.tolist(), strict=True)
    ]
    rows = min(_TALLEST, _ROW * count)
    labels = _label_axis(chart.labels, label_step(count, rows / 15 if lying else 32), 36)
    labels |= {"title": {"text": plain_text(chart.axis, 60)}}
    layout = {
        "height": max(LOW_CHART, rows + 80) if lying else TALL_CHART,
        f"{along}axis": value_axis,
        f"{across}axis": labels | ({"autorange": "reversed"} if lying else {}),
        "barmode": "stack",
        "bargap": 0.25 if count <= 100 else 0,
        "hovermode": "closest",
        "margin": {"r": 24},
        **_legend(len(traces) * has_legend(chart)),
    }
    return {"data": traces, "layout": layout}


def _line_trace(line: Line, x_axis: str, unit: Unit, factor: float) -> dict[str, Any]:
    tips = [
        f"{plain_text(line.name, 100)}<br>{plain_text(x_axis, 40)} {round(x, 3):,.10g}: "
        f"<b>{format_value(y, unit)}</b>"
        for x, y in zip(line.x, line.y, strict=True)
    ]
    trace = {
        "type": "scatter",
        "mode": "lines+markers" if line.style == "measured" else "lines",
        "name": plain_text(line.name, 40),
        "showlegend": bool(line.name),
        "x": [x if is_drawn(x) else None for x in line.x],
        "y": [_rounded(y, factor) for y in line.y],
        "line": {"color": line.colour, "width": 1.8, "dash": _DASHES[line.style]},
        "hovertext": tips,
        "hoverinfo": "text",
    }
    if len(line.low):
        above, below = [], []
        for index, (y, low, high) in enumerate(zip(line.y, line.low, line.high, strict=True)):
            known = all(map(is_drawn, (y, low, high)))
            above.append(_rounded(high - y, factor) if known else None)
            below.append(_rounded(y - low, factor) if known else None)
            if known and low < high:
                tips[index] += f" ({format_value(low, unit)} to {format_value(high, unit)})"
        bars = {"array": above, "arrayminus": below, "symmetric": False}
        trace["error_y"] = {**bars, "color": line.colour, "thickness": 1, "width": 3}
    return trace


def line_figure(chart: LineChart) -> Figure:
    """`logAxes` says for each axis whether it starts out logarithmic, and its ticks if it is."""
    values, sizes = heights(chart, False), size_ticks(chart)
    if not values or not sizes:
        return empty_figure(NO_POINTS)
    factor, value_axis = unit_axis(max(map(abs, values)), chart.unit)
    positive = heights(chart, True)
    marks = log_ticks(min(positive), max(positive), chart.unit) if positive else []
    ticks = {"tickvals": [at / factor for at, _ in marks], "ticktext": [text for _, text in marks]}
    layout = {
        "height": 320,
        "xaxis": {
            "title": {"text": plain_text(chart.x_axis, 60)},
            "tickvals": [size for size, _ in sizes],
            "ticktext": [text for _, text in sizes],
            "tickangle": 0,
            "zeroline": False,
        },
        "yaxis": value_axis | {"title": {"text": plain_text(chart.y_axis, 60)}},
        "hovermode": "closest",
        **_legend(len(chart.lines)),
    }
    return {
        "data": [_line_trace(line, chart.x_axis, chart.unit, factor) for line in chart.lines],
        "layout": layout,
        "logAxes": {
            "xaxis": {"usually": chart.log_x, "ticks": {}},
            "yaxis": {"usually": chart.log_y, "ticks": ticks | {"ticksuffix": ""}},
        },
    }


def waterfall_figure(chart: Waterfall) -> Figure:
    steps = waterfall_steps(chart)
    factor, value_axis = unit_axis(max(abs(step.end) for step in steps), chart.unit)
    colours = [step.colour for step in steps]
    trace = {
        "type": "bar",
        "orientation": "h",
        "base": [min(step.start, step.end) / factor for step in steps],
        "x": [abs(step.end - step.start) / factor for step in steps],
        # The outline keeps the smallest steps visible.
        "marker": {"color": colours, "line": {"color": colours, "width": 1}},
        "text": [step.text for step in steps],
        "textposition": "outside",
        "cliponaxis": False,
        "hovertext": [f"{plain_text(step.label, 100)}<br><b>{step.text}</b>" for step in steps],
        "hoverinfo": "text",
    }
    labels = _label_axis([step.label for step in steps], 1, 48)
    layout = {
        "height": max(LOW_CHART, _ROW * len(steps) + 50),
        "xaxis": value_axis,
        "yaxis": labels | {"autorange": "reversed", "ticklabelstandoff": 6},
        "bargap": 0.3,
        "margin": {"r": 64},
    }
    return {"data": [trace], "layout": layout}
