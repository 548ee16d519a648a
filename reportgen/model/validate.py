"""The invariants that analyses rely on. A broken one is a bug in a reader."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen import limits
from reportgen.model.columns import column
from reportgen.model.run import Run
from reportgen.model.schema import NONE, SCHEMAS, referenced_table
from reportgen.model.trees import depths

_NAME_COLUMNS = ("name", "module", "path", "file", "ident", "key")


class ModelError(ValueError):
    pass


def validate(run: Run) -> None:
    for name, schema in SCHEMAS.items():
        for field in schema if len(run[name]) else ():
            if target := referenced_table(field):
                rows = column(run[name], field.name)
                # A parent comes before its children, which also rules out cycles.
                limit = np.arange(len(rows)) if target == name else len(run[target])
                if ((rows < NONE) | (rows >= limit)).any():
                    raise ModelError(f"{name}.{field.name} points outside {target}")
    spans = run["spans"]
    if (column(spans, "duration") < 0).any():
        raise ModelError("a span has a negative duration")
    track_step, start_step = np.diff(column(spans, "track")), np.diff(column(spans, "start"))
    if ((track_step < 0) | ((track_step == 0) & (start_step < 0))).any():
        raise ModelError("spans are not sorted by track and start")


def check_limits(run: Run, label: str) -> None:
    """Refuse a valid run that is past a limit."""
    highest = column(run["tracks"], "rank", NONE).max(initial=NONE)
    limits.check_count(max(run.world_size or 0, int(highest) + 1), label, "ranks")
    if len(run["stacks"]) > limits.current_limits().depth:
        limits.check_depth(depths(column(run["stacks"], "parent")).max() + 1, label)
    longest = limits.current_limits().name
    for name, schema in SCHEMAS.items():
        for key in _NAME_COLUMNS if len(run[name]) else ():
            if key in schema.names and schema.field(key).type == pa.string():
                texts = run[name][key]
                if texts.nbytes > longest:
                    limits.check_name(pc.max(pc.binary_length(texts)).as_py() or 0, label)
