"""Kernels: which take the time, how long each launch runs, and who launches them."""

from dataclasses import replace

import pandas as pd

from reportgen.analysis.kernels.scopes import Scope
from reportgen.analysis.kernels.totals import duration_histograms, kernels_in
from reportgen.analysis.prose import LONGEST_NAME, Name, Prose
from reportgen.model.operations import Op
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Column,
    Figure,
    Figures,
    Section,
    Table,
    Text,
)
from reportgen.sections.colours import OPERATION_COLOURS
from reportgen.sections.context import Context
from reportgen.sections.kernels import parts
from reportgen.sections.kernels.operators import launcher_blocks, shape_blocks
from reportgen.units import compact, counted, format_value, percent, seconds

_GUIDE = (
    "A kernel is a function that runs on a device. Times are summed over launches, streams and "
    "devices, so they can exceed the elapsed time. A p95 far above the median means that a kernel "
    "runs on inputs of several sizes, or is sometimes held up. A grid of fewer blocks than the "
    "device has multiprocessors cannot fill it."
)
_NAME = Column("name", "Kernel", "A function that ran on a device", "name")
_TIME = Column("time_s", "Time", "Summed over all launches", "s")
_TIMES = (
    _NAME,
    _TIME,
    Column("share", "Time %", "As a share of all kernel time", "share", bar=True),
    Column("calls", "Launches", "How often it ran", "count"),
    *parts.SPREAD,
)
_SETTINGS = (
    _NAME,
    Column("grid", "Grid", "Its blocks, without trailing dimensions of 1", "word"),
    Column("block", "Block", "The threads of a block, without trailing dimensions of 1", "word"),
    _TIME,
    Column("registers", "Registers", "For each thread; on AMD devices, vector registers", "count"),
    Column("shared_memory_bytes", "Shared", "Shared memory (LDS) for each block", "bytes"),
    Column("configurations", "Variants", "How many different configurations it had", "count"),
    Column("cores", "Tensor Cores", "Whether it uses matrix units, if its name tells", "word"),
)
_OWN_HISTOGRAMS, _OF_A_PART = 10, 3
_LONGEST_CHOICE = 36
_TRAILING_ONES = "(?:\N{MULTIPLICATION SIGN}1)+$"


def _opening(context: Context, kernels: pd.DataFrame) -> Prose:
    top, time = kernels.iloc[0], seconds(kernels["time_s"].sum())
    if len(kernels) == 1:
        return "The only kernel, ", Name(top["name"]), f", runs for {time}."
    if pd.isna(top["share"]):
        return (f"{counted(len(kernels), 'kernel')} ran, all without a duration.",)
    most = int((kernels["share"].cumsum() < 0.9).sum()) + 1
    rest = f", and the first {most} take 90 %" if 1 < most < len(kernels) else ""
    lead = f"{counted(len(kernels), 'kernel')} run for {time} in all. "
    (label,) = parts.kernel_labels(context, [top["name"]], LONGEST_NAME)
    # The whole name gives a tooltip, unless its short form would stand for several kernels.
    name = top["name"] if label == compact(top["name"], LONGEST_NAME) else label
    return lead, Name(name), f" takes {percent(top['share'])} of that{rest}."


def _figures(kernels: pd.DataFrame) -> list[Figure]:
    time, calls = kernels["time_s"].sum(), kernels["calls"].sum()
    figures = [
        Figure("Kernel time", seconds(time), "over all streams"),
        Figure("Launches", format_value(calls, "count"), f"of {counted(len(kernels), 'kernel')}"),
        Figure(
            "Mean duration", seconds(time / calls), f"longest {seconds(kernels['max_s'].max())}"
        ),
    ]
    if time and kernels["tensor_cores"].notna().any():
        share = kernels["share"][kernels["tensor_cores"].fillna(False)].sum()
        figures.append(Figure("On Tensor Cores", format_value(share, "share"), "by kernel names"))
    return figures


def _histograms(context: Context, scope: Scope, kernels: pd.DataFrame) -> list[Block]:
    repeated = kernels["name"][kernels["calls"] > 1] if len(kernels) > 1 else kernels["name"][:0]
    names = repeated.head(_OF_A_PART if scope.devices else _OWN_HISTOGRAMS).tolist()
    classes = duration_histograms(context.analysed, scope, names)
    colour = OPERATION_COLOURS[Op.KERNEL]
    short = parts.kernel_labels(context, names, _LONGEST_CHOICE)
    choices = ["All kernels", *(f"{n}. {label}" for n, label in enumerate(short, 1))]
    subjects = ["all kernels", *parts.kernel_labels(context, names, LONGEST_NAME)]
    launches = [
        replace(
            parts.histogram_chart(
                one, "calls", ("Launches", colour), "Duration", f"Launches of {subject}."
            ),
            choice=choice,
        )
        for one, choice, subject in zip(classes, choices, subjects, strict=True)
    ]
    caption = "The summed time of the launches in each class of duration."
    time = parts.histogram_chart(classes[0], "time_s", ("Time", colour), "Duration", caption)
    return parts.side_by_side(
        ChartPanel(
            "kernel-durations", "Durations", {(): launches}, choice_label="Of" * bool(names)
        ),
        ChartPanel("kernel-time", "Time by duration", {(): [time]}),
    )


def _settings(kernels: pd.DataFrame) -> list[Block]:
    if kernels["configurations"].isna().all():
        return []
    note = "Of a kernel's configurations, the one in which it spent the most time."
    rows = kernels.assign(
        grid=kernels["grid"].str.replace(_TRAILING_ONES, "", regex=True),
        block=kernels["block"].str.replace(_TRAILING_ONES, "", regex=True),
        cores=kernels["tensor_cores"].map({True: "yes", False: "no"}),
    )
    return [Table("kernel-settings", "Launch configurations", _SETTINGS, rows, 8, note=note)]


def _blocks(context: Context, scope: Scope) -> list[Block]:
    if not len(kernels := parts.rows_in(context, scope, "kernels", kernels_in)):
        return []
    kernels = parts.with_share(kernels)
    return [
        Text(_opening(context, kernels), "verdict"),
        Figures(_figures(kernels)),
        Table("kernels", "Time by kernel", _TIMES, kernels, 12),
        *(_histograms(context, scope, kernels) if kernels["calls"].sum() > 1 else ()),
        *_settings(kernels),
        *launcher_blocks(context, scope),
        *shape_blocks(context, scope),
    ]


def section(context: Context) -> Section | None:
    blocks = parts.by_scope(context, _blocks)
    return Section("kernels", "Kernels", _GUIDE, blocks) if blocks else None
