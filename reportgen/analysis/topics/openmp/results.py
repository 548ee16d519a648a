"""What this topic adds to a report: the tables of regions and their segments, and the rules."""

import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.categories import LOSSES
from reportgen.analysis.topics.openmp.findings import granularity, serial, waiting
from reportgen.analysis.topics.openmp.hotspots import functions_by
from reportgen.analysis.topics.openmp.time_breakdown import TimeBreakdown
from reportgen.analysis.topics.openmp.totals import segment_sums, team_usage, time_breakdown

_LOSSES = [kind.column for kind in LOSSES]


def _metrics(found: TimeBreakdown, sums: pd.DataFrame) -> pd.DataFrame:
    whole = sums[["elapsed_s", "count", "thread_time_s"]].astype(float)
    whole = whole.where(whole > 0)
    if found.source == "samples" and found.team_sizes:
        # Without a region's length, its threads' time is only that on the CPU.
        whole["thread_time_s"] = whole["thread_time_s"].where(whole["elapsed_s"].notna())
    columns = {
        "count": sums["count"].astype(float).round().astype("Int64"),
        "elapsed_s": sums["elapsed_s"],
        "mean_s": sums["elapsed_s"] / whole["count"],
        "gain_s": sums["lost_s"],
        "cpu_utilisation": sums["effective_s"] / whole["thread_time_s"],
        "imbalance_share": sums["imbalance_s"] / whole["elapsed_s"],
        **{key: sums[key] for key in (*_LOSSES, "spin_s", "overhead_s")},
        **{key: sums[key] for key in ("thread_time_s", "effective_s")},
    }
    return pd.DataFrame(columns)


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    """Times are summed over ranks. The largest potential gain comes first."""
    if not (found := time_breakdown(analysis)):
        return {}
    rows, instances = segment_sums(analysis), found.instances.groupby("region")
    sums = rows.groupby("region").sum(min_count=1).assign(count=instances["count"].sum(min_count=1))
    size = instances["team_size"].max().astype(float).round().astype("Int64")
    regions = pd.concat([found.regions, size, _metrics(found, sums)], axis=1, join="inner")

    segments = found.segments.dropna(subset=["name"])[["name", "region"]]
    segments["region"] = segments["region"].map(found.regions["name"])
    by_segment = _metrics(found, rows.groupby("segment").sum(min_count=1))
    segments = segments.join(by_segment, how="inner")
    order = ["gain_s", "thread_time_s"]
    usage = team_usage(analysis)
    return {
        "omp_regions": regions.sort_values(order, ascending=False, kind="stable"),
        "omp_segments": segments.sort_values(order, ascending=False, kind="stable"),
        "omp_region_functions": functions_by(analysis, "region"),
        "omp_segment_functions": functions_by(analysis, "region", "segment"),
        "omp_team_usage": pd.DataFrame() if usage is None else usage.reset_index(name="time_s"),
    }


RESULTS = TopicResults(
    tables=tables,
    rules=rules_in(serial, waiting, granularity),
)
