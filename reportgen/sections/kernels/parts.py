"""What the sections on kernels, launches and transfers have in common."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.kernels.scopes import ALL, MOST_DEVICES, Scope, scopes
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Charts,
    Column,
    Control,
    Series,
    StackedChart,
    Switch,
    Table,
    Text,
)
from reportgen.sections.context import Context
from reportgen.sections.labels import told_apart
from reportgen.units import Unit, compact, seconds

# Every device's view is part of the page, so its tables are kept short.
_ROWS_OF_A_PART = 100
_MOST_TOLD_APART = 300

SPREAD = (
    Column("mean_s", "Mean", "The mean duration", "s"),
    Column("median_s", "Median", "Half of them are shorter", "s"),
    Column("p95_s", "p95", "95 % of them are shorter", "s"),
    Column("max_s", "Max", "The longest one", "s"),
)


def by_scope(context: Context, build: Callable[[Context, Scope], list[Block]]) -> list[Block]:
    """The blocks of all devices, and behind a switch those of single ranks and devices."""
    offered, count = scopes(context.analysed), len(context.analysed.busy_intervals)
    if not (whole := build(context, ALL)) or len(offered) == 1:
        return whole
    nothing: list[Block] = [Text(("Nothing of this kind was recorded here.",))]
    variants = {ALL.key: whole} | {
        scope.key: list(map(_shortened, build(context, scope))) or nothing for scope in offered[1:]
    }
    control = Control("gpu.scope", "Show", [(one.key, one.label) for one in offered], ALL.key)
    note = (
        f"Of the {count:,} devices, the {MOST_DEVICES // 2} most and the {MOST_DEVICES // 2} least "
        "busy can be shown alone. The JSON output has the kernels, transfers and streams of each."
    )
    return [Switch(control, variants), *[Text((note,))] * (count > MOST_DEVICES)]


def _shortened(block: Block) -> Block:
    if not isinstance(block, Table) or len(block.rows) <= _ROWS_OF_A_PART:
        return block
    note = f"The first {_ROWS_OF_A_PART} of {len(block.rows):,} rows. {block.note}".strip()
    return replace(block, rows=block.rows.head(_ROWS_OF_A_PART), note=note)


def rows_in(
    context: Context, scope: Scope, name: str, compute: Callable[[Analysed, Scope], pd.DataFrame]
) -> pd.DataFrame:
    """The report has the whole run's table already."""
    return compute(context.analysed, scope) if scope.devices else context.table(name)


def kernel_labels(context: Context, names: list[str], limit: int) -> list[str]:
    """Short names that tell a template's instance from the run's others, as the tables do."""
    kernels = context.table("kernels")
    known = kernels["name"].head(_MOST_TOLD_APART).tolist() if len(kernels) else []
    labels = dict(zip(known, told_apart(known, limit), strict=True))
    return [labels.get(name) or compact(name, limit) for name in names]


def with_share(rows: pd.DataFrame, key: str = "time_s", whole: float = 0) -> pd.DataFrame:
    return rows.assign(share=rows[key] / (whole or rows[key].sum() or float("nan")))


def side_by_side(*panels: ChartPanel | None) -> list[Block]:
    given = [panel for panel in panels if panel]
    return [Charts([replace(one, wide=len(given) == 1) for one in given])] if given else []


def round_label(text: str) -> str:
    """As in "1.5 ms" for "1.50 ms"."""
    number, _, unit = text.partition(" ")
    return f"{number.rstrip('0').rstrip('.') if '.' in number else number} {unit}"


def histogram_chart(
    classes: pd.DataFrame, key: str, series: tuple[str, str], axis: str, caption: str
) -> StackedChart:
    """Of the column `calls` or `time_s`. The series has a name and a colour."""
    labels = [round_label(seconds(limit)) for limit in classes["up_to_s"].tolist()]
    values = Series(series[0], classes[key].tolist(), series[1])
    unit: Unit = "s" if key == "time_s" else "count"
    return StackedChart("columns", unit, f"{axis}, up to", labels, [values], caption)
