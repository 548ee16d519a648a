"""What each line and instruction costs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.analysis.analysed import Analysed, shared
from reportgen.model.code_costs import OF_MEMORY, costs_by_key, stack_costs
from reportgen.model.columns import Array, column
from reportgen.model.profile import SAMPLES, Metric
from reportgen.model.schema import NONE

_MOST_METRICS = 3


@dataclass(frozen=True)
class Places:
    # A row for each place: its `function`, what tells it from the function's others, `in_loop`.
    about: pd.DataFrame
    # Per metric, in the same order: `self` and `total`.
    costs: dict[Metric, pd.DataFrame]


@shared
def _by_stack(analysed: Analysed) -> dict[Metric, Array]:
    """The metrics that listings show, the most telling one first."""
    costs = stack_costs(analysed.run)
    has_line = (
        column(analysed.run["frames"], "line", 0)[column(analysed.run["stacks"], "frame")] > 0
    )
    recorded = [metric for metric in analysed.metrics if metric in costs]
    # Some formats know lines for one of their metrics only.
    recorded = [metric for metric in recorded if costs[metric][has_line].any()] or recorded
    # Beside the events that were sampled, their count says nothing new.
    recorded = [metric for metric in recorded if metric != SAMPLES] or recorded
    shown = [*recorded[:_MOST_METRICS], *(metric for metric in OF_MEMORY if metric in costs)]
    return {metric: costs[metric] for metric in shown}


@shared
def function_costs(analysed: Analysed) -> dict[Metric, pd.DataFrame]:
    """Per metric: `self` and `total` by function."""
    run = analysed.run
    costs = costs_by_key(run, _by_stack(analysed), column(run["frames"], "function"))
    everyone = range(len(run["functions"]))
    return {metric: rows.reindex(everyone, fill_value=0.0) for metric, rows in costs.items()}


def _places(analysed: Analysed, **keys: Array) -> Places:
    """Frames are grouped by function and these keys, of which the last is NONE if unknown."""
    run = analysed.run
    frames = pd.DataFrame({"function": column(run["frames"], "function"), **keys})
    groups = frames.assign(in_loop=column(run["frames"], "in_loop", False)).groupby(list(frames))
    about = groups[["in_loop"]].any().reset_index()
    known = about[list(keys)[-1]].to_numpy() != NONE
    costs = costs_by_key(run, _by_stack(analysed), groups.ngroup().to_numpy())
    return Places(
        about[known].reset_index(drop=True),
        {metric: rows[known].reset_index(drop=True) for metric, rows in costs.items()},
    )


def _of_sites(analysed: Analysed, name: str) -> Array:
    """One of their columns, by frame."""
    sites = analysed.run["sites"]
    values = np.full(len(analysed.run["frames"]) + 1, NONE, np.int64)
    given = sites[name].cast(pa.int64(), safe=False).fill_null(NONE)
    values[column(sites, "frame")] = given.to_numpy()
    return values[:-1]


@shared
def line_costs(analysed: Analysed) -> Places:
    """By `file` and `line`."""
    frames = analysed.run["frames"]
    return _places(analysed, file=column(frames, "file", ""), line=column(frames, "line", NONE))


@shared
def instruction_costs(analysed: Analysed) -> Places:
    """By `address` in the binary."""
    return _places(analysed, address=_of_sites(analysed, "address"))


@shared
def offset_costs(analysed: Analysed) -> Places:
    """By `offset` from the function's start."""
    return _places(analysed, offset=_of_sites(analysed, "offset"))


def hottest(analysed: Analysed, places: Places, metric: Metric) -> pd.DataFrame:
    """The places with a cost of their own, the largest first: `self`, `share` and `of_function`."""
    rows = places.about.join(places.costs[metric]["self"])
    rows = rows[rows["self"] > 0].sort_values("self", ascending=False, kind="stable")
    whole = function_costs(analysed)[metric]["self"].to_numpy()
    return rows.assign(
        share=rows["self"] / whole.sum(), of_function=rows["self"] / whole[rows["function"]]
    )
