"""What this topic adds to a report."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.core.prose import Prose
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.memory import KEYS, KINDS, churn, leaks
from reportgen.analysis.topics.memory.pools import memory_pools, pool_with_highest_peak
from reportgen.analysis.topics.memory.tables import lines_table, memory_table, usage_table
from reportgen.analysis.topics.memory.wording import sentence
from reportgen.model.columns import column
from reportgen.model.memory_changes import LEVEL_SERIES, level_counter, turning_points
from reportgen.model.schema import NONE

# For one row of the timeline, and for all together.
_MIN_PARTS, _MAX_PARTS, _ALL_PARTS = 50, 4000, 50_000
_NOTABLE_BYTES_PER_S = 100e6


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {
        "memory": memory_table(analysis),
        "memory_lines": lines_table(analysis),
        "memory_usage": usage_table(analysis),
    }


def summary_metrics(analysis: RunAnalysis) -> dict[str, float | None]:
    peaks = (pool_with_highest_peak(analysis, kind) for kind in KINDS)
    return {key: int(pool.peak) if pool else None for key, pool in zip(KEYS, peaks, strict=True)}


def timeline_rows(analysis: RunAnalysis) -> pd.DataFrame:
    run, rows = analysis.run, []
    counters = run["counters"].select(["track", "name", "series"]).to_pandas().drop_duplicates()
    recorded = set(counters.itertuples(index=False, name=None))
    parts = int(np.clip(_ALL_PARTS // (len(memory_pools(analysis)) or 1), _MIN_PARTS, _MAX_PARTS))
    for pool in memory_pools(analysis):
        history, name = pool.history, level_counter(pool.kind, pool.device)
        if not (history and history.is_timed and run.extent):
            continue
        if (pool.process, name, LEVEL_SERIES) in recorded:
            continue
        if pool.kind != "device" or pool.device == NONE:
            name = f"{pool.kind.capitalize()} memory"
        kept = turning_points(history.x, history.level, parts)
        readings = {"time": history.x[kept].clip(*run.extent), "value": history.level[kept]}
        rows.append(pd.DataFrame(readings).assign(track=pool.process, name=name))
    if not rows:
        return pd.DataFrame()
    return pd.concat(rows).assign(series="In use", unit="bytes", cumulative=False)


def notable_sentence(analysis: RunAnalysis) -> Prose:
    """A JVM samples allocations in any recording, whatever was to be found out."""
    sampled = column(analysis.run["object_samples"], "total_bytes").sum(dtype=float)
    is_slight = 0 < sampled < _NOTABLE_BYTES_PER_S * (analysis.run.elapsed_s or 0)
    return () if is_slight and analysis.measures_time else sentence(analysis)


RESULTS = TopicResults(
    tables=tables,
    summary_metrics=summary_metrics,
    rules=rules_in(leaks, churn),
    timeline_rows=timeline_rows,
    sentence=notable_sentence,
)
