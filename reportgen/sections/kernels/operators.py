"""Device time by the host code that launched it, and by the shapes of an operator's inputs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.analysis.kernels.launchers import launch_tree, launcher_name, launchers_in
from reportgen.analysis.kernels.scopes import Scope
from reportgen.analysis.kernels.shapes import operators_in
from reportgen.sections.blocks import Block, Column, Table
from reportgen.sections.context import Context
from reportgen.sections.functions import flame_graph
from reportgen.sections.kernels.parts import rows_in
from reportgen.units import percent, seconds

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


def launcher_blocks(context: Context, scope: Scope) -> list[Block]:
    rows = rows_in(context, scope, "launchers", launchers_in)
    if not len(rows) or not rows["self_s"].sum():
        return []
    tree = launch_tree(context.analysed, scope)
    rows = rows.assign(
        self_share=rows["self_s"] / tree.whole_s, total_share=rows["total_s"] / tree.whole_s
    )
    unknown = tree.whole_s - rows["self_s"].sum()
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
    analysed = context.analysed
    flame = flame_graph(context, analysed.functions, tree.parent, tree.function, tree.share)
    if flame.names:
        caption = (
            "Width is device time. Kernels and transfers are on top, standing on the host code "
            "that launched them. " + flame.caption.partition("axis. ")[2]
        )
        caption += " So are Python functions." * tree.lacks_python
        used = np.unique(tree.function[tree.share > 0]).tolist()
        stems = {analysed.name_of(one): launcher_name(analysed, one) for one in used}
        names = [stems[name] for name in flame.names]
        title = "Flame graph of device time"
        blocks.append(replace(flame, title=title, caption=caption, names=names))
    return blocks


def _flops_note(rows: pd.DataFrame) -> str:
    if not rows["flops_derived"].any():
        return ""
    covered = rows["time_s"][rows["flops"].notna()].sum() / (rows["time_s"].sum() or 1)
    return (
        "FLOPs that the trace does not state are worked out from the shapes, as two for each "
        "multiplication of the plain algorithm. "
        f"FLOPs are known for {percent(covered)} of this time."
    )


def shape_blocks(context: Context, scope: Scope) -> list[Block]:
    if not len(rows := rows_in(context, scope, "operator_shapes", operators_in)):
        return []
    rows = rows.assign(inputs=rows["dtype"].str.cat(rows["shapes"], " ", na_rep="").str.strip())
    columns = list(_SHAPES)
    if rows["flops_derived"].nunique() > 1:
        rows["origin"] = rows["flops_derived"].map({True: "from shapes", False: "stated"})
    elif rows["flops_derived"].any():
        columns = [replace(c, label="Est. FLOP/s") if c.label == "FLOP/s" else c for c in columns]
    title = "Operators by input shape"
    return [Table("operator-shapes", title, columns, rows, 10, note=_flops_note(rows))]
