"""The summary's chart of what the devices ran."""

import pandas as pd

from reportgen.model.operations import Op, classify_kernel
from reportgen.sections.blocks import CategoryChart, ChartPanel
from reportgen.sections.colours import OPERATION_COLOURS
from reportgen.sections.context import Context
from reportgen.sections.topics.gpu.kernels.transfers import direction_label

_MAX_BARS = 5


def costliest_work_panel(context: Context) -> ChartPanel | None:
    """Kernels, and transfers by direction: either can be what fills a device's time."""
    work, whole = list[tuple[float, str, str]](), 0.0
    if len(kernels := context.table("kernels")):
        top, whole = kernels.head(_MAX_BARS), kernels["time_s"].sum()
        work += zip(top["time_s"], top["name"], map(classify_kernel, top["name"]), strict=True)
    if len(transfers := context.table("transfers")):
        whole += transfers["time_s"].sum()
        for time, kind in zip(transfers["time_s"], transfers["kind"], strict=True):
            work.append((time, direction_label(kind), Op.TRANSFER))
    rows = pd.DataFrame(work, columns=["time_s", "name", "op"])
    if not len(rows := rows[rows["time_s"] > 0]):
        return None
    rows = rows.nlargest(_MAX_BARS, "time_s")
    caption = f"Shares of the time in kernels{' and transfers' * bool(len(transfers))}."
    shares, colours = (rows["time_s"] / whole).tolist(), rows["op"].map(OPERATION_COLOURS).tolist()
    chart = CategoryChart("bars", "share", rows["name"].tolist(), shares, colours, caption)
    return ChartPanel("costliest-kernels", "Where the GPU's time went", {(): [chart]})
