"""Hotspots by parallel region and segment: as tables, and as the viewer reads them."""

from typing import Any

import pandas as pd

from reportgen.analysis.core.row_statistics import shares_of
from reportgen.analysis.topics.openmp.hotspots import VALUES, function_cells
from reportgen.model.columns import follow
from reportgen.sections.blocks import Column, Table
from reportgen.sections.context import Context
from reportgen.sections.core.hotspots import IN_LOOP_HELP
from reportgen.sections.core.parts import HotspotsPart
from reportgen.sections.topics.openmp.tables import segment_labels
from reportgen.units import compact

# The page stays quick; JSON and CSV output hold everything.
_MAX_ROWS = 30_000
_MAX_LABEL_LENGTH = 90
_VALUES = (
    Column("self_s", "Self", "In the function's own code, summed over threads", "s"),
    Column("self_share", "Self %", "Self as a share of the whole", "share", bar=True),
    Column("spin_s", "Spin", "The part of self that waits at barriers and for locks", "s"),
    Column("overhead_s", "Overhead", "The part of self that is the OpenMP runtime's work", "s"),
    Column("in_loop_s", "In loop", IN_LOOP_HELP, "s"),
)


def _recorded_columns(rows: pd.DataFrame) -> list[Column]:
    return [c for c in _VALUES if c.key not in rows or rows[c.key].notna().any()]


def hotspots_part(context: Context) -> HotspotsPart:
    tables = []
    for key, title in (("region", "parallel region"), ("segment", "segment")):
        rows = context.table(f"omp_{key}_functions")
        if rows.empty:
            continue
        names = [
            Column("name", "Function", "A function or traced region", "name"),
            Column("place", key.capitalize(), f"The {title} in which it ran", "name"),
        ]
        columns = [*names, *_recorded_columns(rows)]
        rows = rows.assign(
            place=segment_labels(rows["region"], rows[key]) if key == "segment" else rows[key],
            self_share=shares_of(rows["self_s"]),
        )
        tables.append(Table(f"top-by-{key}", f"Functions by {title}", columns, rows, 10, False))
    return HotspotsPart(tables)


def profile_part(context: Context) -> dict[str, Any]:
    cells = function_cells(context.analysis)
    if cells.empty:
        return {}
    rows = cells.nlargest(_MAX_ROWS, "self_s")
    hosts = context.analysis.tracks["label"].to_numpy(object)
    texts = rows[["region", "segment", "name", "module"]].assign(
        host=follow(rows["host"].to_numpy(), hosts, ""),
        label=[compact(name, _MAX_LABEL_LENGTH) for name in rows["name"]],
    )
    codes, strings = pd.factorize(texts.to_numpy(object).ravel())
    columns = _recorded_columns(rows)
    regions = {
        "strings": strings.tolist(),
        "texts": dict(zip(texts, codes.reshape(texts.shape).T.tolist(), strict=True)),
        "columns": [vars(column) for column in columns],
        "values": {c.key: rows[c.key].round(9).tolist() for c in columns if c.key in VALUES},
        "leftOut": len(cells) - len(rows),
    }
    return {"regions": regions}
