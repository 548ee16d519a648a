"""What each line and instruction costs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.code_costs import MEMORY_METRICS, costs_by_key, stack_costs
from reportgen.model.columns import Array, column
from reportgen.model.profile import SAMPLES, Metric
from reportgen.model.schema import NONE

_MAX_METRICS = 3


@dataclass(frozen=True)
class LocationCosts:
    # A row for each place: its `function`, what tells it from the function's others, `in_loop`.
    about: pd.DataFrame
    # Per metric, in the same order: `self` and `total`.
    costs: dict[Metric, pd.DataFrame]


@dataclass(frozen=True)
class CostsInFunction:
    """The `self` or `total` of one metric, at each of a function's places."""

    values: Array
    # The function's, which its places need not add up to.
    whole: float

    @cached_property
    def shares(self) -> Array:
        return self.values / self.whole

    def share_outside(self, places: list[int]) -> float:
        return float(1 - self.values[places].sum() / self.whole)

    def exceeds(self, other: "CostsInFunction", share: float) -> bool:
        """Whether these places cost more than the other's, by more than this share."""
        return bool(self.values.sum() > other.values.sum() * (1 + share))


@cached_per_run
def _costs_by_stack(analysis: RunAnalysis) -> dict[Metric, Array]:
    """The metrics that listings show, the most telling one first."""
    costs = stack_costs(analysis.run)
    has_line = (
        column(analysis.run["frames"], "line", 0)[column(analysis.run["stacks"], "frame")] > 0
    )
    recorded = [metric for metric in analysis.metrics if metric in costs]
    # Some formats know lines for one of their metrics only.
    recorded = [metric for metric in recorded if costs[metric][has_line].any()] or recorded
    # Beside the events that were sampled, their count says nothing new.
    recorded = [metric for metric in recorded if metric != SAMPLES] or recorded
    shown = [*recorded[:_MAX_METRICS], *(metric for metric in MEMORY_METRICS if metric in costs)]
    return {metric: costs[metric] for metric in shown}


@cached_per_run
def function_costs(analysis: RunAnalysis) -> dict[Metric, pd.DataFrame]:
    """Per metric: `self` and `total` by function."""
    run = analysis.run
    costs = costs_by_key(run, _costs_by_stack(analysis), column(run["frames"], "function"))
    everyone = range(len(run["functions"]))
    return {metric: rows.reindex(everyone, fill_value=0.0) for metric, rows in costs.items()}


@cached_per_run
def run_costs(analysis: RunAnalysis) -> dict[Metric, float]:
    """Per metric: the cost of all functions."""
    return {metric: rows["self"].sum() for metric, rows in function_costs(analysis).items()}


def has_min_share(analysis: RunAnalysis, function: int, share: float) -> bool:
    """Whether a function's own cost is at least this share of any metric."""
    costs = function_costs(analysis)
    return any(
        costs[metric]["self"][function] >= share * whole
        for metric, whole in run_costs(analysis).items()
    )


def _location_costs(analysis: RunAnalysis, **keys: Array) -> LocationCosts:
    """Frames are grouped by function and these keys, of which the last is NONE if unknown."""
    run = analysis.run
    frames = pd.DataFrame({"function": column(run["frames"], "function"), **keys})
    groups = frames.assign(in_loop=column(run["frames"], "in_loop", False)).groupby(list(frames))
    about = groups[["in_loop"]].any().reset_index()
    known = about[list(keys)[-1]].to_numpy() != NONE
    costs = costs_by_key(run, _costs_by_stack(analysis), groups.ngroup().to_numpy())
    return LocationCosts(
        about[known].reset_index(drop=True),
        {metric: rows[known].reset_index(drop=True) for metric, rows in costs.items()},
    )


def _site_column(analysis: RunAnalysis, name: str) -> Array:
    """One of their columns, by frame."""
    sites = analysis.run["sites"]
    values = np.full(len(analysis.run["frames"]) + 1, NONE, np.int64)
    given = sites[name].cast(pa.int64(), safe=False).fill_null(NONE)
    values[column(sites, "frame")] = given.to_numpy()
    return values[:-1]


@cached_per_run
def line_costs(analysis: RunAnalysis) -> LocationCosts:
    """Return the costs by `file` and `line`."""
    frames = analysis.run["frames"]
    return _location_costs(
        analysis, file=column(frames, "file", ""), line=column(frames, "line", NONE)
    )


@cached_per_run
def instruction_costs(analysis: RunAnalysis) -> LocationCosts:
    """Return the costs by `address` in the binary."""
    return _location_costs(analysis, address=_site_column(analysis, "address"))


@cached_per_run
def offset_costs(analysis: RunAnalysis) -> LocationCosts:
    """Return the costs by `offset` from the function's start."""
    return _location_costs(analysis, offset=_site_column(analysis, "offset"))


def costs_in_function(
    analysis: RunAnalysis, places: LocationCosts, function: int, metric: Metric
) -> tuple[CostsInFunction, CostsInFunction]:
    """Return `self` and `total`, in the order of the function's rows in `places.about`."""
    rows = places.about["function"].to_numpy() == function
    costs, whole = places.costs[metric], function_costs(analysis)[metric]
    own, total = (
        CostsInFunction(costs[value].to_numpy()[rows], whole[value].to_numpy()[function])
        for value in ("self", "total")
    )
    return own, total


def hottest_locations(analysis: RunAnalysis, places: LocationCosts, metric: Metric) -> pd.DataFrame:
    """The places with a cost of their own, the largest first: `self`, `share` and `of_function`."""
    rows = places.about.join(places.costs[metric]["self"])
    rows = rows[rows["self"] > 0].sort_values("self", ascending=False, kind="stable")
    whole = function_costs(analysis)[metric]["self"].to_numpy()
    return rows.assign(
        share=rows["self"] / whole.sum(), of_function=rows["self"] / whole[rows["function"]]
    )
