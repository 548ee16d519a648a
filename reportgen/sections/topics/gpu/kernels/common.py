"""What the sections on kernels, launches and transfers have in common."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.gpu.kernels.scopes import (
    ALL_DEVICES,
    MAX_DEVICES,
    DeviceScope,
    device_scopes,
)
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
from reportgen.sections.labels import distinct_labels
from reportgen.units import Unit, compact, seconds

# Every device's view is part of the page, so its tables are kept short.
_MAX_ROWS_PER_SCOPE = 100
_MAX_DISTINCT_LABELS = 300

DURATION_COLUMNS = (
    Column("mean_s", "Mean", "The mean duration", "s"),
    Column("median_s", "Median", "Half of them are shorter", "s"),
    Column("p95_s", "p95", "95 % of them are shorter", "s"),
    Column("max_s", "Max", "The longest one", "s"),
)


def blocks_by_scope(
    context: Context, build: Callable[[Context, DeviceScope], list[Block]]
) -> list[Block]:
    """The blocks of all devices, and behind a switch those of single ranks and devices."""
    offered, count = device_scopes(context.analysis), len(context.analysis.devices)
    if not (whole := build(context, ALL_DEVICES)) or len(offered) == 1:
        return whole
    nothing: list[Block] = [Text(("Nothing of this kind was recorded here.",))]
    variants = {ALL_DEVICES.key: whole} | {
        scope.key: list(map(_limit_table_rows, build(context, scope))) or nothing
        for scope in offered[1:]
    }
    control = Control(
        "gpu.scope", "Show", [(one.key, one.label) for one in offered], ALL_DEVICES.key
    )
    if count <= MAX_DEVICES:
        return [Switch(control, variants)]
    note = (
        f"Of the {count:,} devices, the {MAX_DEVICES // 2} most and the {MAX_DEVICES // 2} least "
        "busy can be shown alone. The JSON output has the kernels, transfers and streams of each."
    )
    return [Switch(control, variants), Text((note,))]


def _limit_table_rows(block: Block) -> Block:
    if not isinstance(block, Table) or len(block.rows) <= _MAX_ROWS_PER_SCOPE:
        return block
    note = f"The first {_MAX_ROWS_PER_SCOPE} of {len(block.rows):,} rows. {block.note}".strip()
    return replace(block, rows=block.rows.head(_MAX_ROWS_PER_SCOPE), note=note)


def rows_in_scope(
    context: Context,
    scope: DeviceScope,
    name: str,
    compute: Callable[[RunAnalysis, DeviceScope], pd.DataFrame],
) -> pd.DataFrame:
    """A table for one scope. That of the whole run is taken from the report."""
    return compute(context.analysis, scope) if scope.devices else context.table(name)


def kernel_labels(context: Context, names: list[str], limit: int) -> list[str]:
    """Short names that tell a template's instance from the run's others, as the tables do."""
    kernels = context.table("kernels")
    known = kernels["name"].head(_MAX_DISTINCT_LABELS).tolist() if len(kernels) else []
    labels = dict(zip(known, distinct_labels(known, limit), strict=True))
    return [labels.get(name) or compact(name, limit) for name in names]


def side_by_side(*panels: ChartPanel | None) -> list[Block]:
    given = [panel for panel in panels if panel]
    return [Charts([replace(one, wide=len(given) == 1) for one in given])] if given else []


def strip_trailing_zeros(text: str) -> str:
    """As in "1.5 ms" for "1.50 ms"."""
    number, _, unit = text.partition(" ")
    return f"{number.rstrip('0').rstrip('.') if '.' in number else number} {unit}"


def histogram_chart(
    classes: pd.DataFrame, key: str, series: tuple[str, str], axis: str, caption: str
) -> StackedChart:
    """Of the column `calls` or `time_s`. The series has a name and a colour."""
    labels = [strip_trailing_zeros(seconds(limit)) for limit in classes["up_to_s"].tolist()]
    values = Series(series[0], classes[key].tolist(), series[1])
    unit: Unit = "s" if key == "time_s" else "count"
    return StackedChart("columns", unit, f"{axis}, up to", labels, [values], caption)
