"""Kernels: their time and durations, the host code that launches them, and input shapes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.analysis.core.prose import MAX_NAME_LENGTH, Name, Prose
from reportgen.analysis.core.row_statistics import shares_of
from reportgen.analysis.topics.gpu.kernels.launchers import launch_tree, launcher_name, launchers_in
from reportgen.analysis.topics.gpu.kernels.scopes import DeviceScope
from reportgen.analysis.topics.gpu.kernels.shapes import known_flops_share, operators_in
from reportgen.analysis.topics.gpu.kernels.totals import (
    MAIN_SHARE,
    KernelTotals,
    duration_histograms,
    kernels_in,
    sum_kernels,
)
from reportgen.model.operations import Op
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Column,
    Figure,
    Figures,
    SectionContent,
    Table,
    Text,
)
from reportgen.sections.colours import OPERATION_COLOURS
from reportgen.sections.context import Context
from reportgen.sections.core.functions import flame_graph
from reportgen.sections.topics.gpu.kernels import common
from reportgen.sections.topics.gpu.kernels.common import rows_in_scope
from reportgen.units import compact, format_count, format_value, percent, seconds

_LAUNCHERS = (
    Column("name", "Launched by", "An operator, annotation range or function on the host", "name"),
    Column("self_s", "Self", "Device time of the kernels and transfers it launched itself", "s"),
    Column("self_share", "Self %", "Self as a share of all device time", "share", bar=True),
    Column("total_s", "Total", "With what was launched by the code inside it", "s"),
    Column("total_share", "Total %", "Total as a share of all device time", "share", bar=True),
    Column("launches", "Launches", "The kernels and transfers in its total", "count"),
)
_SHAPES = (
    Column("name", "Operator", "An operator that launched device work", "name"),
    Column("inputs", "Inputs", "The type of its first input, and the shapes of its tensors"),
    Column("calls", "Calls", "Calls that launched something", "count"),
    Column("time_s", "Device time", "Of all that these calls launched", "s"),
    Column("flops_per_s", "FLOP/s", "Floating-point operations per second of device time", "count"),
    Column("origin", "FLOPs", "Stated by the trace, or worked out from the shapes", "word"),
    Column("tensor_core_share", "Tensor Cores", "Its device time on them, by name", "share"),
)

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
    *common.DURATION_COLUMNS,
)
_CONFIGURATION_COLUMNS = (
    _NAME,
    Column("grid", "Grid", "Its blocks, without trailing dimensions of 1", "word"),
    Column("block", "Block", "The threads of a block, without trailing dimensions of 1", "word"),
    _TIME,
    Column("registers", "Registers", "For each thread; on AMD devices, vector registers", "count"),
    Column("shared_memory_bytes", "Shared", "Shared memory (LDS) for each block", "bytes"),
    Column("configurations", "Variants", "How many different configurations it had", "count"),
    Column("cores", "Tensor Cores", "Whether it uses matrix units, if its name tells", "word"),
)
_MAX_HISTOGRAMS, _MAX_HISTOGRAMS_PER_SCOPE = 10, 3
_MAX_CHOICE_LENGTH = 36
_TRAILING_ONES = "(?:\N{MULTIPLICATION SIGN}1)+$"


def launcher_blocks(context: Context, scope: DeviceScope) -> list[Block]:
    rows = rows_in_scope(context, scope, "launchers", launchers_in)
    if not len(rows) or not rows["self_s"].any():
        return []
    tree = launch_tree(context.analysis, scope)
    rows, unknown = tree.with_shares(rows), tree.unattributed_s(rows)
    note = f"For {seconds(unknown)} of device time the input records no launching code."
    blocks: list[Block] = [
        Table(
            "launchers",
            "Device time by operator or range",
            _LAUNCHERS,
            rows,
            10,
            note=note if unknown > 0.001 * tree.whole_s else "",
        )
    ]
    analysis = context.analysis
    caption = (
        "Width is device time. "
        "Kernels and transfers are on top, standing on the host code that launched them."
    )
    flame = flame_graph(
        context, analysis.functions, tree.parent, tree.function, tree.share, caption
    )
    if flame.names:
        caption = flame.caption + (" So are Python functions." if tree.lacks_python else "")
        used = np.unique(tree.function[tree.share > 0]).tolist()
        stems = {analysis.name_of(one): launcher_name(analysis, one) for one in used}
        names = [stems[name] for name in flame.names]
        title = "Flame graph of device time"
        blocks.append(replace(flame, title=title, caption=caption, names=names))
    return blocks


def _flops_note(rows: pd.DataFrame) -> str:
    if not rows["flops_derived"].any():
        return ""
    return (
        "FLOPs that the trace does not state are worked out from the shapes, as two for each "
        "multiplication of the plain algorithm. "
        f"FLOPs are known for {percent(known_flops_share(rows))} of this time."
    )


def shape_blocks(context: Context, scope: DeviceScope) -> list[Block]:
    if not len(rows := rows_in_scope(context, scope, "operator_shapes", operators_in)):
        return []
    rows = rows.assign(inputs=rows["dtype"].str.cat(rows["shapes"], " ", na_rep="").str.strip())
    columns = list(_SHAPES)
    if rows["flops_derived"].nunique() > 1:
        rows["origin"] = rows["flops_derived"].map({True: "from shapes", False: "stated"})
    elif rows["flops_derived"].any():
        columns = [
            replace(c, label="Est. FLOP/s") if c.key == "flops_per_s" else c for c in columns
        ]
    title = "Operators by input shape"
    return [Table("operator-shapes", title, columns, rows, 10, note=_flops_note(rows))]


def _opening(context: Context, kernels: pd.DataFrame, totals: KernelTotals) -> Prose:
    top, time = kernels.iloc[0], seconds(totals.time_s)
    if len(kernels) == 1:
        return "The only kernel, ", Name(top["name"]), f", runs for {time}."
    if pd.isna(top["share"]):
        return (f"{format_count(len(kernels), 'kernel')} ran, all without a duration.",)
    rest = ""
    if 1 < totals.main_kernels < len(kernels):
        rest = f", and the first {totals.main_kernels} take {percent(MAIN_SHARE)}"
    lead = f"{format_count(len(kernels), 'kernel')} run for {time} in all. "
    (label,) = common.kernel_labels(context, [top["name"]], MAX_NAME_LENGTH)
    # The whole name gives a tooltip, unless its short form would stand for several kernels.
    name = top["name"] if label == compact(top["name"], MAX_NAME_LENGTH) else label
    return lead, Name(name), f" takes {percent(top['share'])} of that{rest}."


def _figures(totals: KernelTotals, count: int) -> list[Figure]:
    figures = [
        Figure("Kernel time", seconds(totals.time_s), "over all streams"),
        Figure(
            "Launches", format_value(totals.calls, "count"), f"of {format_count(count, 'kernel')}"
        ),
        Figure("Mean duration", seconds(totals.mean_s), f"longest {seconds(totals.max_s)}"),
    ]
    if (share := totals.tensor_core_share) is not None:
        figures.append(Figure("On Tensor Cores", format_value(share, "share"), "by kernel names"))
    return figures


def _histograms(context: Context, scope: DeviceScope, kernels: pd.DataFrame) -> list[Block]:
    repeated = kernels["name"][kernels["calls"] > 1] if len(kernels) > 1 else kernels["name"][:0]
    names = repeated.head(_MAX_HISTOGRAMS_PER_SCOPE if scope.devices else _MAX_HISTOGRAMS).tolist()
    classes = duration_histograms(context.analysis, scope, names)
    colour = OPERATION_COLOURS[Op.KERNEL]
    short = common.kernel_labels(context, names, _MAX_CHOICE_LENGTH)
    choices = ["All kernels", *(f"{n}. {label}" for n, label in enumerate(short, 1))]
    subjects = ["all kernels", *common.kernel_labels(context, names, MAX_NAME_LENGTH)]
    launches = [
        replace(
            common.histogram_chart(
                one, "calls", ("Launches", colour), "Duration", f"Launches of {subject}."
            ),
            choice=choice,
        )
        for one, choice, subject in zip(classes, choices, subjects, strict=True)
    ]
    caption = "The summed time of the launches in each class of duration."
    time = common.histogram_chart(classes[0], "time_s", ("Time", colour), "Duration", caption)
    return common.side_by_side(
        ChartPanel(
            "kernel-durations", "Durations", {(): launches}, choice_label="Of" if names else ""
        ),
        ChartPanel("kernel-time", "Time by duration", {(): [time]}),
    )


def _launch_configuration_table(kernels: pd.DataFrame) -> list[Block]:
    if kernels["configurations"].isna().all():
        return []
    note = "Of a kernel's configurations, the one in which it spent the most time."
    rows = kernels.assign(
        grid=kernels["grid"].str.replace(_TRAILING_ONES, "", regex=True),
        block=kernels["block"].str.replace(_TRAILING_ONES, "", regex=True),
        cores=kernels["tensor_cores"].map({True: "yes", False: "no"}),
    )
    return [
        Table(
            "kernel-settings", "Launch configurations", _CONFIGURATION_COLUMNS, rows, 8, note=note
        )
    ]


def _blocks(context: Context, scope: DeviceScope) -> list[Block]:
    if not len(kernels := common.rows_in_scope(context, scope, "kernels", kernels_in)):
        return []
    kernels, totals = kernels.assign(share=shares_of(kernels["time_s"])), sum_kernels(kernels)
    return [
        Text(_opening(context, kernels, totals), "verdict"),
        Figures(_figures(totals, len(kernels))),
        Table("kernels", "Time by kernel", _TIMES, kernels, 12),
        *(_histograms(context, scope, kernels) if totals.calls > 1 else ()),
        *_launch_configuration_table(kernels),
        *launcher_blocks(context, scope),
        *shape_blocks(context, scope),
    ]


def section(context: Context) -> SectionContent | None:
    blocks = common.blocks_by_scope(context, _blocks)
    return SectionContent(_GUIDE, blocks) if blocks else None
