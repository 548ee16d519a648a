"""Which functions are worth their text, and what is known of their frames."""

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.code_costs import costs_by_key, stack_costs
from reportgen.model.columns import Array, column
from reportgen.model.profile import Metric
from reportgen.model.run import Run
from reportgen.model.schema import NONE

_SMALLEST_SHARE = 0.0002
# A function's own cost counts for this much more than that of what it calls.
_OWN_WEIGHT = 10
# From this share on, it is worth a message if a function's binary is missing.
_HOT = 0.02


def _weights(run: Run, costs: dict[Metric, Array], key: Array) -> tuple[Array, Array]:
    """By key: its greatest share of any metric, with what it calls and without."""
    weight = np.zeros(int(key.max(initial=NONE)) + 1)
    share = weight
    for sums in costs_by_key(run, costs, key).values():
        own, total = sums["self"].to_numpy(), sums["total"].to_numpy()
        weight = np.maximum(weight, (own + total / _OWN_WEIGHT) / own.sum())
        share = np.maximum(share, own / own.sum())
    return weight, share


def weighed_frames(run: Run) -> pd.DataFrame:
    """The frames that have a cost, by number: the costliest function first, and so within it.

    Beside the model's columns: `offset`, `is_leaf`, `is_hot`, `is_shown`, and their function's
    `name`, `path`, `unresolved` and `defined`.
    """
    exact = {pa.uint64(): pd.UInt64Dtype(), pa.int64(): pd.Int64Dtype()}
    frames: pd.DataFrame = run["frames"].to_pandas(types_mapper=exact.get)
    frames["inlined"] = column(run["frames"], "inlined", False)
    functions = run["functions"].select(["name", "path", "unresolved", "line"])
    about = functions.to_pandas(types_mapper=exact.get).rename(columns={"line": "defined"})
    frames = frames.join(about, on="function")
    sites = run["sites"].to_pandas(types_mapper=exact.get).drop_duplicates("frame")
    frames["offset"] = sites.set_index("frame")["offset"]

    costs, function = stack_costs(run), frames["function"].to_numpy()
    frames["weight"], share = _weights(run, costs, np.arange(len(frames)))
    frames["is_leaf"] = share > 0
    rank, share = (values[function] for values in _weights(run, costs, function))
    frames = frames.assign(rank=rank, is_hot=share >= _HOT, is_shown=rank >= _SMALLEST_SHARE)
    order = ["rank", "function", "weight"]
    return frames[frames["weight"] > 0].sort_values(order, ascending=False, kind="stable")
