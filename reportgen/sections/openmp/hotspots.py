"""Hotspots by parallel region and segment: as tables, and as the viewer reads them."""

from typing import Any

import pandas as pd

from reportgen.analysis.openmp.hotspots import VALUES, function_cells
from reportgen.model.columns import follow
from reportgen.sections.blocks import Column, Table
from reportgen.sections.context import Context
from reportgen.sections.hotspots import IN_LOOP
from reportgen.sections.openmp.columns import segment_labels
from reportgen.units import compact

# The page stays quick; JSON and CSV output hold everything.
_MOST_ROWS = 30_000
_LONGEST_LABEL = 90
_VALUES = (
    Column("self_s", "Self", "In the function's own code, summed over threads", "s"),
    Column("self_share", "Self %", "Self as a share of the whole", "share", bar=True),
    Column("spin_s", "Spin", "The part of self that waits at barriers and for locks", "s"),
    Column("overhead_s", "Overhead", "The part of self that is the OpenMP runtime's work", "s"),
    Column("in_loop_s", "In loop", IN_LOOP, "s"),
)


def _recorded(rows: pd.DataFrame) -> list[Column]:
    return [c for c in _VALUES if c.key not in rows or rows[c.key].notna().any()]


def region_hotspots(context: Context) -> list[Table]:
    tables = []
    for key, title in (("region", "parallel region"), ("segment", "segment")):
        rows = context.table(f"omp_{key}_functions")
        if rows.empty:
            continue
        names = [
            Column("name", "Function", "A function or traced region", "name"),
            Column("place", key.capitalize(), f"The {title} in which it ran", "name"),
        ]
        columns = [*names, *_recorded(rows)]
        rows = rows.assign(
            place=segment_labels(rows["region"], rows[key]) if key == "segment" else rows[key],
            self_share=rows["self_s"] / rows["self_s"].sum(),
        )
        tables.append(Table(f"top-by-{key}", f"Functions by {title}", columns, rows, 10, False))
    return tables


def region_data(context: Context) -> dict[str, Any] | None:
    cells = function_cells(context.analysed)
    if cells.empty:
        return None
    rows = cells.nlargest(_MOST_ROWS, "self_s")
    hosts = context.analysed.tracks["label"].to_numpy(object)
    texts = rows[["region", "segment", "name", "module"]].assign(
        host=follow(rows["host"].to_numpy(), hosts, ""),
        label=[compact(name, _LONGEST_LABEL) for name in rows["name"]],
    )
    codes, strings = pd.factorize(texts.to_numpy(object).ravel())
    columns = _recorded(rows)
    return {
        "strings": strings.tolist(),
        "texts": dict(zip(texts, codes.reshape(texts.shape).T.tolist(), strict=True)),
        "columns": [vars(column) for column in columns],
        "values": {c.key: rows[c.key].round(9).tolist() for c in columns if c.key in VALUES},
        "leftOut": len(cells) - len(rows),
    }
