"""The invariants that analyses rely on. A broken one is a bug in a reader."""

import numpy as np

from reportgen.model.columns import column
from reportgen.model.run import Run
from reportgen.model.schema import NONE, SCHEMAS, referenced_table


class ModelError(ValueError):
    pass


def validate(run: Run) -> None:
    for name, schema in SCHEMAS.items():
        for field in schema:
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
