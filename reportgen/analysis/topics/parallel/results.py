"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.core.declarations import Rating, Summary, TopicResults
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp import sorted_team_sizes
from reportgen.analysis.topics.parallel import is_parallel, samples_miss_time
from reportgen.analysis.topics.parallel.efficiency import (
    efficiencies,
    is_efficient,
    stated_regions_table,
)
from reportgen.analysis.topics.parallel.time_parts import time_parts
from reportgen.analysis.topics.parallel.usage import nodes_table, run_usage
from reportgen.analysis.topics.parallel.verdict import (
    efficiency_sentence,
    explain_missing_efficiency,
)


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    if not is_parallel(analysis):
        return {}
    return {"nodes": nodes_table(analysis), "region_efficiencies": stated_regions_table(analysis)}


def summary_metrics(analysis: RunAnalysis) -> Summary:
    if not is_parallel(analysis):
        return {}
    values = run_usage(analysis) | efficiencies(analysis).values
    known = {key: float(value) for key, value in values.items() if pd.notna(value)}
    return {**known, "team_sizes": sorted_team_sizes(analysis) or None}


def rating(analysis: RunAnalysis, summary: Summary) -> Rating | None:
    if summary["size"] == 1:
        return None
    if summary["parallel_efficiency"] is not None:
        return Rating(efficiency_sentence(analysis, summary), is_good=is_efficient(analysis))
    if samples_miss_time(analysis):
        return Rating(f" {explain_missing_efficiency(analysis)}", is_good=None)
    return None


RESULTS = TopicResults(
    tables=tables, summary_metrics=summary_metrics, time_parts=time_parts, rating=rating
)
