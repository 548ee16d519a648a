"""A run as another clock would have recorded it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from reportgen.model.clocks.order import Clock
from reportgen.model.columns import Array, column, follow, not_null, null_where, with_columns
from reportgen.model.run import Run
from reportgen.model.schema import NONE, is_time


def _row_processes(run: Run, table: pa.Table, process_of: Array) -> Array:
    if "track" in table.column_names:
        return follow(column(table, "track"), process_of)
    # Diagnostics name their process.
    ranks = run["tracks"]["rank"].to_pylist()
    named = {f"rank {rank}": process_of[n] for n, rank in enumerate(ranks) if rank is not None}
    labels = table.to_pydict().get("process", [None] * len(table))
    return np.array([named.get(label, NONE) for label in labels], np.int64)


def apply_clock(run: Run, clock: Clock, process_of: Array) -> Run:
    """Moves all times to a clock. It is monotonic, so spans keep their order and nesting."""
    if run.parts:
        from reportgen.model.reduction.rewriting import retime_folded

        run = retime_folded(run, clock, process_of)
    tables: dict[str, pa.Table] = {}
    old: list[int] = []
    new: list[int] = []
    for name, table in run.tables.items():
        for field in filter(is_time, table.schema):
            if name == "folds" or not (known := not_null(table, field.name)).any():
                continue
            process, start = _row_processes(run, table, process_of), column(table, field.name, 0)
            end, moved = start, clock(process, start)
            moved_end = moved
            columns = {field.name: null_where(moved, ~known)}
            if "duration" in table.column_names:
                end = start + column(table, "duration", 0)
                moved_end = clock(process, end)
                columns["duration"] = null_where(moved_end - moved, ~not_null(table, "duration"))
            tables[name] = with_columns(tables.get(name, table), **columns)
            old += [int(start[known].min()), int(end[known].max())]
            new += [int(moved[known].min()), int(moved_end[known].max())]
    run = run.with_tables(**tables)
    if run.extent is None:
        return run
    # The recording may begin before its first event and end after its last.
    first = min(new) - max(0, min(old) - run.extent[0])
    last = max(new) + max(0, run.extent[1] - max(old))
    return replace(run, extent=(first, last)).with_origin(run.origin_ns + first)
