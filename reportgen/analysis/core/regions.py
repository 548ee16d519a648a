"""Self and total values by region, which is a function or a function with its caller."""

from typing import NamedTuple

import numpy as np

from reportgen.analysis.core.hotspots import aggregate_values, stated_spreads
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import (
    Array,
    Columns,
    columns_of,
    follow,
    joint_key,
    largest_rows,
    sum_by,
)
from reportgen.model.profile import Metric


class OtherRegions(NamedTuple):
    regions: int
    value: float


class RegionValues:
    """The values of one metric, on each worker and aggregated over the workers."""

    def __init__(
        self,
        analysis: RunAnalysis,
        metric: Metric,
        rows: Columns,
        *,
        region_of_node: Array,
        function: Array,
        caller: Array | None = None,
    ) -> None:
        """`rows` have `self` and `total` by `track` and `region`. The last two are by region."""
        self._analysis, self.metric = analysis, metric
        self.function, self._caller = function, caller
        self._track, self._region = rows["track"], rows["region"]
        self._rows = {name: rows[name] for name in ("self", "total")}
        self._aggregates = {
            name: aggregate_values(analysis, self._track, self._region, values)
            for name, values in self._rows.items()
        }
        if analysis.run.is_pooled:
            keys, totals = self._aggregates["total"]
            stated = stated_spreads(analysis, metric, region_of_node, "total").reindex(keys)
            totals |= {name: stated[name].to_numpy() for name in ("min", "max")}

    def caller_of(self, region: int) -> int | None:
        if self._caller is None or self._caller[region] < 0:
            return None
        return int(self._caller[region])

    def largest(self, value: str, aggregate: str, count: int) -> tuple[list[int], list[float]]:
        """Up to `count` regions and their values, the largest first."""
        regions, aggregates = self._aggregates[value]
        values = aggregates[aggregate]
        top = largest_rows(values, min(count, int((values > 0).sum())))
        return regions[top].tolist(), values[top].tolist()

    def count_unknown(self, value: str, aggregate: str) -> int:
        """The number of regions for which the input does not state this aggregate."""
        return int(np.isnan(self._aggregates[value][1][aggregate]).sum())

    def self_of_others(self, regions: list[int], aggregate: str) -> OtherRegions | None:
        """The self value of all other regions taken as one, or None if they have none."""
        own = self._rows["self"]
        rest = ~np.isin(self._region, regions) & (own > 0)
        if not rest.any():
            return None
        as_one = np.zeros(np.count_nonzero(rest), int)
        _, values = aggregate_values(self._analysis, self._track[rest], as_one, own[rest])
        count = int(np.count_nonzero(np.bincount(self._region[rest])))
        return OtherRegions(count, float(values[aggregate][0]))

    def by_worker(self, region: int, value: str) -> Array:
        """One region's value on each worker, in the order of `RunAnalysis.workers`."""
        worker_of, everyone, _ = self._analysis.workers
        rows = np.flatnonzero(self._region == region)
        sums = np.bincount(worker_of[self._track[rows]], self._rows[value][rows], len(worker_of))
        result: Array = sums[everyone]
        return result


def regions_by_name(analysis: RunAnalysis, metric: Metric) -> RegionValues:
    rows = columns_of(analysis.by_thread[metric])
    rows["region"], functions = rows["function"], np.arange(len(analysis.functions), dtype=np.int32)
    return RegionValues(
        analysis, metric, rows, region_of_node=analysis.tree.function, function=functions
    )


@cached_per_run
def _call_sites(analysis: RunAnalysis) -> tuple[Array, Array, Array]:
    """Each node's pair of caller and function, a node of each pair, and which are outermost."""
    tree = analysis.tree
    key = joint_key(follow(tree.parent, tree.function), tree.function)
    order = np.argsort(key).astype(np.int32)
    key = key[order]
    is_first = np.append(True, key[1:] != key[:-1])
    del key
    site = np.empty(len(order), np.int32)
    site[order] = np.cumsum(is_first, dtype=np.int32) - 1
    return site, order[is_first], tree.outermost(site)


def regions_by_call_site(analysis: RunAnalysis, metric: Metric) -> RegionValues:
    tree, rows = analysis.tree, columns_of(analysis.tree.values[metric])
    (site, example, is_outermost), node = _call_sites(analysis), rows.pop("node")
    rows = {
        "track": rows["track"],
        "region": site[node],
        "self": rows["self"],
        "total": rows["total"] * is_outermost[node],
    }
    rows = sum_by(rows, "track", "region")
    function, caller = tree.function[example], follow(tree.parent[example], tree.function)
    return RegionValues(
        analysis, metric, rows, region_of_node=site, function=function, caller=caller
    )
