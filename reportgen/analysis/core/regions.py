"""Self and total values by region, which is a function or a function with its caller."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.analysis.core.hotspots import aggregate_values, stated_spreads
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, distinct_with_inverse, follow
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
        rows: pd.DataFrame,
        *,
        region_of_node: Array,
        function: Array,
        caller: Array | None = None,
    ) -> None:
        """`rows` have `self` and `total` by `track` and `region`. The last two are by region."""
        self._analysis, self.metric = analysis, metric
        self.function, self._caller = function, caller
        self._track, self._region = (rows[name].to_numpy() for name in ("track", "region"))
        self._rows = {name: rows[name].to_numpy() for name in ("self", "total")}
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
        top = np.argsort(-values, kind="stable")[: min(count, np.count_nonzero(values > 0))]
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
    rows = analysis.by_thread[metric].rename(columns={"function": "region"})
    functions = np.arange(len(analysis.functions))
    return RegionValues(
        analysis, metric, rows, region_of_node=analysis.tree.function, function=functions
    )


@cached_per_run
def _call_sites(analysis: RunAnalysis) -> tuple[Array, Array, Array]:
    """Pairs of caller and function as one number, each node's pair, and whether it is the first."""
    tree = analysis.tree
    caller = follow(tree.parent, tree.function).astype(np.int64)
    sites, site = distinct_with_inverse(caller * len(analysis.functions) + tree.function)
    return sites, site, tree.outermost(site)


def regions_by_call_site(analysis: RunAnalysis, metric: Metric) -> RegionValues:
    rows, radix = analysis.tree.values[metric], len(analysis.functions)
    sites, site, is_outermost = _call_sites(analysis)
    node = rows["node"].to_numpy()
    keys, key = distinct_with_inverse(rows["track"].to_numpy(np.int64) * len(sites) + site[node])
    track, region = np.divmod(keys, len(sites))
    own, total = (np.bincount(key, v) for v in (rows["self"], rows["total"] * is_outermost[node]))
    rows = pd.DataFrame({"track": track, "region": region, "self": own, "total": total}, copy=False)
    return RegionValues(
        analysis, metric, rows, region_of_node=site, function=sites % radix, caller=sites // radix
    )
