"""Charts as plotly figures. Plain dicts: graph_objects would cost more than the rest of a report.

The viewer adds what depends on the theme and on the width of the page.
"""

import html
from typing import Any

from reportgen.render.plotly_parts import (
    LOW_CHART,
    TALL_CHART,
    Figure,
    empty_figure,
    plain_text,
    unit_axis,
)
from reportgen.render.plotly_series import line_figure, stacked_figure, waterfall_figure
from reportgen.sections.blocks import (
    CategoryChart,
    Chart,
    LineChart,
    StackedChart,
    TimeChart,
    Waterfall,
)
from reportgen.sections.labels import told_apart
from reportgen.units import format_value


def plotly_figure(chart: Chart) -> Figure:
    """`data` and `layout`, and in `logAxis` the axis that the log switch applies to."""
    if isinstance(chart, TimeChart):
        return _over_time(chart)
    if isinstance(chart, StackedChart):
        return stacked_figure(chart)
    if isinstance(chart, LineChart):
        return line_figure(chart)
    if isinstance(chart, Waterfall):
        return waterfall_figure(chart)
    if not any(chart.values):
        return empty_figure()
    return _pie(chart) if chart.kind == "pie" else _bars(chart)


def _tips(chart: CategoryChart) -> list[str]:
    return [
        f"{plain_text(label, 100)}<br><b>{format_value(value, chart.unit)}</b>"
        for label, value in zip(chart.labels, chart.values, strict=True)
    ]


def _pie(chart: CategoryChart) -> Figure:
    whole = sum(chart.values)
    amounts = [
        format_value(v / whole, "share") if chart.adds_up else format_value(v, chart.unit)
        for v in chart.values
    ]
    # Plotly merges slices with equal labels; zero-width spaces keep them apart.
    labels = [
        f"{plain_text(label, 34)}  <b>{html.escape(amount)}</b>" + "\u200b" * index
        for index, (label, amount) in enumerate(zip(chart.labels, amounts, strict=True))
    ]
    trace = {
        "type": "pie",
        "labels": labels,
        "values": list(chart.values),
        "marker": {"colors": list(chart.colours)},
        "hovertext": _tips(chart),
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


def _bars(chart: CategoryChart) -> Figure:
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
        "hovertext": _tips(chart),
        "hoverinfo": "text",
    }
    labelled = positions if chart.kind == "bars" else positions[:: max(1, len(positions) // 8)]
    labels = told_apart(chart.labels, 36)
    label_axis = {
        "tickvals": labelled,
        "ticktext": [plain_text(labels[i], 36) for i in labelled],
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
        height = max(LOW_CHART, 24 * len(positions) + 50)
    layout = {
        "height": height,
        f"{along}axis": value_axis,
        f"{across}axis": label_axis,
        "bargap": 0.3,
        "margin": {"r": 60},
    }
    return {"data": [trace], "layout": layout, "logAxis": f"{along}axis"}


def _over_time(chart: TimeChart) -> Figure:
    time_factor, time_axis = unit_axis(chart.edges[-1], chart.edge_unit)
    highest = max(max(map(abs, series.values)) for series in chart.series)
    factor, value_axis = unit_axis(highest, chart.unit)
    times = [round(edge / time_factor, 9) for edge in chart.edges]
    traces = []
    for series in chart.series:
        trace = {
            "type": "scatter",
            "mode": "lines",
            "name": plain_text(series.name, 40),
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
        "height": TALL_CHART if chart.tall else LOW_CHART,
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
