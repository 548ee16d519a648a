"""Charts as plotly figures. Plain dicts: graph_objects would cost more than the rest of a report.

The viewer adds what depends on the theme and on the width of the page.
"""

import html
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from unicodedata import bidirectional

from reportgen.render.svg.axes import NOTHING_TO_SHOW, label_step, log_ticks
from reportgen.render.svg.forest import BAND_OPACITY, ForestAxis, has_interval
from reportgen.render.svg.lines import NO_POINTS, is_drawn, size_ticks, y_values
from reportgen.render.svg.stacked_bars import has_legend, stacked_values, waterfall_steps
from reportgen.sections.blocks import (
    CategoryChart,
    Chart,
    ForestPlot,
    Line,
    LineChart,
    StackedChart,
    TimeChart,
    Waterfall,
)
from reportgen.sections.colours import GREY
from reportgen.sections.labels import distinct_labels, short_label
from reportgen.units import Unit, format_value, scale_for

PlotlyFigure = dict[str, Any]

LOW_CHART_HEIGHT, TALL_CHART_HEIGHT = 176, 260


_DASHES = {"measured": "solid", "model": "dash", "ideal": "dot"}
_MODES = {"measured": "lines+markers", "points": "markers"}
_ROW_HEIGHT, _MAX_PLOT_HEIGHT = 24, 480


# A panel's variants repeat the same few names.
@lru_cache(maxsize=1024)
def escape_label(text: str, limit: int) -> str:
    """A shortened and escaped label: plotly reads some HTML tags and entities in each."""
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


def empty_figure(text: str = NOTHING_TO_SHOW) -> PlotlyFigure:
    hidden, note = {"visible": False}, {"text": text, "showarrow": False}
    layout = {"height": 120, "xaxis": hidden, "yaxis": hidden, "annotations": [note]}
    return {"data": [], "layout": layout}


def _legend_layout(entries: int) -> dict[str, Any]:
    place = {"x": 0, "y": 1, "yanchor": "bottom"}
    legend = {"orientation": "h", "traceorder": "normal", "maxheight": 0.5, **place}
    return {"showlegend": entries > 0, "legend": legend}


def _label_axis(labels: Sequence[str], step: int, limit: int) -> dict[str, Any]:
    return {
        "tickvals": list(range(0, len(labels), step)),
        "ticktext": [escape_label(label, limit) for label in labels[::step]],
        "showgrid": False,
        "zeroline": False,
    }


def _scale_value(value: float, factor: float) -> float | None:
    return float(f"{value / factor:.6g}") if is_drawn(value) else None


def stacked_figure(chart: StackedChart) -> PlotlyFigure:
    values, count = stacked_values(chart), len(chart.labels)
    highest = float(values.sum(axis=0).max(initial=0))
    if highest <= 0:
        return empty_figure()
    factor, value_axis = unit_axis(highest, chart.unit)
    lying = chart.kind == "bars"
    along, across = ("x", "y") if lying else ("y", "x")
    places = [f"{escape_label(chart.axis, 40)} {escape_label(one, 100)}" for one in chart.labels]
    traces = [
        {
            "type": "bar",
            "orientation": "h" if lying else "v",
            "name": escape_label(series.name, 40),
            along: [_scale_value(value, factor) for value in own],
            "marker": {"color": series.colour, "line": {"width": 0}},
            "hovertext": [
                f"{place}<br>{escape_label(series.name, 100)}: <b>{format_value(v, chart.unit)}</b>"
                for place, v in zip(places, own, strict=True)
            ],
            "hoverinfo": "text",
        }
        for series, own in zip(chart.series, values.tolist(), strict=True)
    ]
    rows = min(_MAX_PLOT_HEIGHT, _ROW_HEIGHT * count)
    labels = _label_axis(chart.labels, label_step(count, rows / 15 if lying else 32), 36)
    labels |= {"title": {"text": escape_label(chart.axis, 60)}}
    layout = {
        "height": max(LOW_CHART_HEIGHT, rows + 80) if lying else TALL_CHART_HEIGHT,
        f"{along}axis": value_axis,
        f"{across}axis": labels | ({"autorange": "reversed"} if lying else {}),
        "barmode": "stack",
        "bargap": 0.25 if count <= 100 else 0,
        "hovermode": "closest",
        "margin": {"r": 24},
        **_legend_layout(len(traces) * has_legend(chart)),
    }
    return {"data": traces, "layout": layout}


def _line_trace(line: Line, x_axis: str, unit: Unit, factor: float) -> dict[str, Any]:
    tips = [
        f"{escape_label(line.label_of(index), 100)}<br>{escape_label(x_axis, 40)} "
        f"{round(x, 3) or float(f'{x:.3g}'):,.10g}: <b>{format_value(y, unit)}</b>"
        for index, (x, y) in enumerate(zip(line.x, line.y, strict=True))
    ]
    trace = {
        "type": "scatter",
        "mode": _MODES.get(line.style, "lines"),
        "name": escape_label(line.name, 40),
        "showlegend": bool(line.name),
        "x": [x if is_drawn(x) else None for x in line.x],
        "y": [_scale_value(y, factor) for y in line.y],
        "line": {"color": line.colour, "width": 1.8, "dash": _DASHES.get(line.style, "solid")},
        "hovertext": tips,
        "hoverinfo": "text",
    }
    if line.style == "points":
        trace["marker"] = {"color": line.colour, "size": 10, "opacity": 0.85}
    if len(line.low):
        above, below = [], []
        for index, (y, low, high) in enumerate(zip(line.y, line.low, line.high, strict=True)):
            known = all(map(is_drawn, (y, low, high)))
            above.append(_scale_value(high - y, factor) if known else None)
            below.append(_scale_value(y - low, factor) if known else None)
            if known and low < high:
                tips[index] += f" ({format_value(low, unit)} to {format_value(high, unit)})"
        bars = {"array": above, "arrayminus": below, "symmetric": False}
        trace["error_y"] = {**bars, "color": line.colour, "thickness": 1, "width": 3}
    return trace


def line_figure(chart: LineChart) -> PlotlyFigure:
    """`logAxes` says for each axis whether it starts out logarithmic, and its ticks if it is."""
    values, sizes = y_values(chart, False), size_ticks(chart)
    if not values or not sizes:
        return empty_figure(NO_POINTS)
    factor, value_axis = unit_axis(max(map(abs, values)), chart.unit)
    positive = y_values(chart, True)
    marks = log_ticks(min(positive), max(positive), chart.unit) if positive else []
    ticks = {"tickvals": [at / factor for at, _ in marks], "ticktext": [text for _, text in marks]}
    layout = {
        "height": 400 if chart.is_scatter else 320,
        "xaxis": {
            "title": {"text": escape_label(chart.x_axis, 60)},
            "tickvals": [size for size, _ in sizes],
            "ticktext": [text for _, text in sizes],
            "tickangle": 0,
            "zeroline": False,
        },
        "yaxis": value_axis | {"title": {"text": escape_label(chart.y_axis, 60)}},
        "hovermode": "closest",
        **_legend_layout(len(chart.lines)),
    }
    return {
        "data": [_line_trace(line, chart.x_axis, chart.unit, factor) for line in chart.lines],
        "layout": layout,
        "logAxes": {
            "xaxis": {"usually": chart.log_x, "ticks": {}},
            "yaxis": {"usually": chart.log_y, "ticks": ticks | {"ticksuffix": ""}},
        },
    }


def waterfall_figure(chart: Waterfall) -> PlotlyFigure:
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
        "hovertext": [f"{escape_label(step.label, 100)}<br><b>{step.text}</b>" for step in steps],
        "hoverinfo": "text",
    }
    labels = _label_axis([step.label for step in steps], 1, 48)
    layout = {
        "height": max(LOW_CHART_HEIGHT, _ROW_HEIGHT * len(steps) + 50),
        "xaxis": value_axis,
        "yaxis": labels | {"autorange": "reversed", "ticklabelstandoff": 6},
        "bargap": 0.3,
        "margin": {"r": 64},
    }
    return {"data": [trace], "layout": layout}


def forest_figure(chart: ForestPlot) -> PlotlyFigure:
    axis, rows = ForestAxis.of(chart), list(enumerate(chart.rows))
    intervals = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [axis.place(row.low), axis.place(row.high)],
            "y": [y, y],
            "line": {"color": row.colour, "width": 1.6},
            "hoverinfo": "skip",
        }
        for y, row in rows
        if has_interval(row)
    ]
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": [axis.place(row.change) for row in chart.rows],
        "y": [y for y, _ in rows],
        "marker": {
            "color": [row.colour for row in chart.rows],
            "symbol": [axis.symbol(row) for row in chart.rows],
            "size": 9,
        },
        "hovertext": [
            f"{escape_label(row.label, 100)}<br><b>{escape_label(row.detail, 200)}</b>"
            for row in chart.rows
        ],
        "hoverinfo": "text",
    }
    band = {"x0": axis.place(-chart.threshold), "x1": axis.place(chart.threshold), "y0": 0, "y1": 1}
    style = {"fillcolor": GREY, "opacity": BAND_OPACITY, "line": {"width": 0}, "layer": "below"}
    beside = {"x": 1, "xref": "paper", "xanchor": "left", "showarrow": False}
    labels = _label_axis(distinct_labels([row.label for row in chart.rows], 56), 1, 56)
    layout = {
        "height": _ROW_HEIGHT * len(rows) + 50,
        "xaxis": {
            "range": [axis.low, axis.high],
            "tickvals": [at for at, _ in axis.ticks],
            "ticktext": [text for _, text in axis.ticks],
            "tickangle": 0,
            "zerolinecolor": GREY,
        },
        "yaxis": labels | {"range": [len(rows) - 0.5, -0.5], "ticklabelstandoff": 6},
        "shapes": [{"type": "rect", "yref": "paper", **band, **style}],
        "annotations": [{"y": y, "text": escape_label(row.text, 40), **beside} for y, row in rows],
        "showlegend": False,
        "hovermode": "closest",
        "margin": {"r": 7 * max(len(row.text) for row in chart.rows) + 14},
    }
    return {"data": [*intervals, points], "layout": layout}


def plotly_figure(chart: Chart) -> PlotlyFigure:
    """`data` and `layout`, and in `logAxis` the axis that the log switch applies to."""
    if isinstance(chart, TimeChart):
        return _time_figure(chart)
    if isinstance(chart, StackedChart):
        return stacked_figure(chart)
    if isinstance(chart, LineChart):
        return line_figure(chart)
    if isinstance(chart, Waterfall):
        return waterfall_figure(chart)
    if isinstance(chart, ForestPlot):
        return forest_figure(chart)
    if not any(chart.values):
        return empty_figure()
    return _pie_figure(chart) if chart.kind == "pie" else _bar_figure(chart)


def _hover_texts(chart: CategoryChart) -> list[str]:
    return [
        f"{escape_label(label, 100)}<br><b>{format_value(value, chart.unit)}</b>"
        for label, value in zip(chart.labels, chart.values, strict=True)
    ]


def _pie_figure(chart: CategoryChart) -> PlotlyFigure:
    whole = sum(chart.values)
    amounts = [
        format_value(v / whole, "share") if chart.adds_up else format_value(v, chart.unit)
        for v in chart.values
    ]
    # Plotly merges slices with equal labels; zero-width spaces keep them apart.
    labels = [
        f"{escape_label(label, 34)}  <b>{html.escape(amount)}</b>" + "\u200b" * index
        for index, (label, amount) in enumerate(zip(chart.labels, amounts, strict=True))
    ]
    trace = {
        "type": "pie",
        "labels": labels,
        "values": list(chart.values),
        "marker": {"colors": list(chart.colours)},
        "hovertext": _hover_texts(chart),
        "hoverinfo": "text",
        "textinfo": "none",
        "title": {
            "text": format_value(whole, chart.unit) if chart.adds_up else "",
            "font": {"size": 15},
        },
        "hole": 0.58,
        "sort": False,
        "direction": "clockwise",
    }
    return {"data": [trace], "layout": {"height": 250, "showlegend": True}}


def _bar_figure(chart: CategoryChart) -> PlotlyFigure:
    factor, value_axis = unit_axis(max(chart.values), chart.unit)
    positions = list(range(len(chart.values)))
    along, across = ("x", "y") if chart.kind == "bars" else ("y", "x")
    trace: dict[str, Any] = {
        "type": "bar",
        "orientation": "h" if chart.kind == "bars" else "v",
        along: [value / factor for value in chart.values],
        across: positions,
        "marker": {
            "color": chart.colours[0] if len(set(chart.colours)) == 1 else list(chart.colours)
        },
        "hovertext": _hover_texts(chart),
        "hoverinfo": "text",
    }
    labelled = positions if chart.kind == "bars" else positions[:: max(1, len(positions) // 8)]
    labels = distinct_labels(chart.labels, 36)
    label_axis = {
        "tickvals": labelled,
        "ticktext": [escape_label(labels[i], 36) for i in labelled],
        "showgrid": False,
        "zeroline": False,
    }
    height = 290
    if chart.kind == "bars":
        trace |= {
            "text": [format_value(v, chart.unit) for v in chart.values],
            "textposition": "outside",
            "cliponaxis": False,
        }
        label_axis |= {"autorange": "reversed", "ticklabelstandoff": 6}
        height = max(LOW_CHART_HEIGHT, 24 * len(positions) + 50)
    layout = {
        "height": height,
        f"{along}axis": value_axis,
        f"{across}axis": label_axis,
        "bargap": 0.3,
        "margin": {"r": 60},
    }
    return {"data": [trace], "layout": layout, "logAxis": f"{along}axis"}


def _time_figure(chart: TimeChart) -> PlotlyFigure:
    time_factor, time_axis = unit_axis(chart.edges[-1], chart.edge_unit)
    highest = max(max(map(abs, series.values)) for series in chart.series)
    factor, value_axis = unit_axis(highest, chart.unit)
    times = [round(edge / time_factor, 9) for edge in chart.edges]
    traces = []
    for series in chart.series:
        trace = {
            "type": "scatter",
            "mode": "lines",
            "name": escape_label(series.name, 40),
            "x": times,
            # The last edge repeats the last value, to close its step.
            "y": [round(value / factor, 3) for value in (*series.values, series.values[-1])],
            "line": {"shape": "hv", "color": series.colour, "width": 0 if chart.stacked else 1.5},
        }
        if chart.stacked:
            red, green, blue = bytes.fromhex(series.colour[1:])
            trace |= {"stackgroup": "all", "fillcolor": f"rgba({red},{green},{blue},0.75)"}
        traces.append(trace)
    value_axis |= {"title": {"text": chart.axis}} | (
        {"range": [0, 100]} if chart.unit == "share" and not chart.fitted else {}
    )
    layout = {
        "height": TALL_CHART_HEIGHT if chart.tall else LOW_CHART_HEIGHT,
        "xaxis": time_axis | {"rangemode": "normal", "showgrid": False, "hoverformat": ".4~g"},
        "yaxis": value_axis,
        "showlegend": len(traces) > 1,
        "legend": {
            "orientation": "h",
            # The tools for zooming lie on the right.
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "traceorder": "normal",
        },
        "hovermode": "x unified",
    }
    return {"data": traces, "layout": layout, "logAxis": "yaxis"}
