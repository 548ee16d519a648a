"""Who allocated how much, and what was still held at the end."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.model.columns import Array, column, follow, recorded
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind

NO_FUNCTION = "[outside any function]"


def _still_held(run: Run) -> Array:
    """True for an allocation that is the last event at its address, in its address space."""
    events = run["allocations"]
    keys = {
        "process": follow(column(events, "track"), run.ancestor(TrackKind.PROCESS)),
        "kind": column(events, "kind"),
        "device": column(events, "device", NONE),
        "address": column(events, "address", 0),
    }
    in_time = pd.DataFrame(keys).iloc[np.argsort(column(events, "time", 0), kind="stable")]
    return ~in_time.duplicated(keep="last").sort_index().to_numpy()


def memory_table(analysed: Analysed) -> pd.DataFrame:
    run = analysed.run
    events = run["allocations"]
    size = column(events, "bytes")
    if not (size > 0).any():
        return pd.DataFrame()
    function = follow(column(events, "stack"), run.stack_functions)
    held = _still_held(run)
    rows = pd.DataFrame(
        {
            "kind": column(events, "kind"),
            "name": follow(function, analysed.functions["name"].to_numpy(object), NO_FUNCTION),
            "total_bytes": size,
            "total_count": 1,
            "unreleased_bytes": size * held,
            "unreleased_count": held.astype(np.int64),
            "unmatched": ~recorded(events, "address"),
        }
    )
    table = rows[size > 0].groupby(["kind", "name"]).sum().reset_index()
    # Without addresses, a release cannot be matched with its allocation.
    known = table.pop("unmatched") == 0
    for name in ("unreleased_bytes", "unreleased_count"):
        table[name] = table[name].astype("Int64").where(known)
    return table.sort_values("total_bytes", ascending=False, kind="stable", ignore_index=True)
