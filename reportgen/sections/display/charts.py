"""The charts of one series of frames."""

from typing import Any

import pandas as pd

from reportgen.analysis.display.frames import BOUNDS, CPU, DISPLAY, GPU
from reportgen.analysis.display.over_time import MOST_STEPS, histogram, longest_per_step, rates
from reportgen.sections.blocks import CategoryChart, ChartPanel, Series, StackedChart, TimeChart
from reportgen.sections.colours import AMBER, BLUE, GREY, OTHER, PURPLE, RED

_COLOURS = {CPU: BLUE, GPU: AMBER, DISPLAY: GREY}
_LINES = (
    ("budget_s", "Budget", GREY),
    ("cpu_s", "CPU busy", _COLOURS[CPU]),
    ("gpu_s", "GPU busy", _COLOURS[GPU]),
    ("time_s", "Frame time", PURPLE),
)


def frame_time_panel(id: str, rows: pd.DataFrame) -> ChartPanel:
    edges, longest = longest_per_step(rows)
    longest["budget_s"] = longest["budget_s"].ffill()
    series = [
        Series(name, longest[key].fillna(0).tolist(), colour)
        for key, name, colour in _LINES
        if longest[key].notna().any()
    ]
    caption = "Each step is a frame."
    if rows["time_s"].count() > MOST_STEPS:
        caption = f"Each of {MOST_STEPS} steps shows its longest frame."
    if longest["time_s"].isna().any():
        caption += " The line is at 0 where nothing was drawn."
    busy = longest.loc[longest["time_s"].notna(), ["cpu_s", "gpu_s"]]
    if (busy.isna().any() & busy.notna().any()).any():
        caption += " A busy time is drawn at 0 where it was not recorded."
    chart = TimeChart("s", "Frame time", edges.tolist(), series, False, caption, tall=True)
    return ChartPanel(id, "Frame time", {(): [chart]}, wide=True)


def rate_panel(id: str, rows: pd.DataFrame, *, tall: bool) -> ChartPanel:
    edges, values = rates(rows)
    series = [Series("Frames per second", values.tolist(), PURPLE)]
    caption = "The rate while frames were drawn."
    chart = TimeChart(
        "ratio", "Frames per second", edges.tolist(), series, False, caption, tall=tall
    )
    return ChartPanel(id, "Frame rate", {(): [chart]})


def histogram_panel(id: str, rows: pd.DataFrame, budget_s: float) -> ChartPanel:
    edges, counts = histogram(rows["time_s"].dropna().to_numpy())
    numbers = [f"{edge * 1000:.6g}" for edge in edges]
    is_open = len(edges) > 1 and rows["time_s"].max() >= 2 * edges[-1] - edges[-2]
    labels = [*numbers[:-1], numbers[-1] + "+" * bool(is_open)]
    over = edges >= 1.25 * budget_s
    series = [
        Series(name, (counts * chosen).tolist(), colour)
        for name, chosen, colour in (("Frames", ~over, PURPLE), ("Well over budget", over, RED))
        if counts[chosen].any()
    ]
    caption = "How many frames take from a column's time up to the next column's."
    chart = StackedChart("columns", "count", "Frame time (ms)", labels, series, caption)
    return ChartPanel(id, "Distribution of frame times", {(): [chart]})


def bound_panel(id: str, series: "pd.Series[Any]", *, wide: bool) -> ChartPanel | None:
    shares = {one: series[f"{one.lower()}_bound_share"] for one in BOUNDS}
    if not (shares := {one: share for one, share in shares.items() if pd.notna(share)}):
        return None
    if (rest := 1 - sum(shares.values())) > 1e-9:
        shares["not known"] = rest
    labels = [one[0].upper() + one[1:] for one in shares]
    colours = [_COLOURS.get(one, OTHER) for one in shares]
    caption = "The share of frames whose time each one set; an estimate from the busy times."
    chart = CategoryChart("bars", "share", labels, list(shares.values()), colours, caption)
    return ChartPanel(id, "What limits the frames", {(): [chart]}, wide=wide)
