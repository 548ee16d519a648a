"""What this topic adds to a report."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.memory import KEYS, KINDS
from reportgen.analysis.memory.churn import allocation_churn
from reportgen.analysis.memory.leaks import leaks_and_growth
from reportgen.analysis.memory.pools import highest, pools
from reportgen.analysis.memory.table import lines_table, memory_table, usage_table
from reportgen.analysis.memory.wording import headline, sentence
from reportgen.model.schema import NONE
from reportgen.model.turnover import LEVEL_SERIES, level_counter, turning_points

__all__ = ["RULES", "figures", "headline", "sentence", "tables", "timeline_rows"]

RULES: dict[str, Rule] = {
    "leaks and steady growth": leaks_and_growth,
    "allocation churn": allocation_churn,
}
# For one row of the timeline, and for all together.
_FEWEST_PARTS, _MOST_PARTS, _ALL_PARTS = 50, 4000, 50_000


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    return {
        "memory": memory_table(analysed),
        "memory_lines": lines_table(analysed),
        "memory_usage": usage_table(analysed),
    }


def figures(analysed: Analysed) -> dict[str, float | None]:
    peaks = (highest(analysed, kind) for kind in KINDS)
    return {key: int(pool.peak) if pool else None for key, pool in zip(KEYS, peaks, strict=True)}


def timeline_rows(analysed: Analysed) -> pd.DataFrame:
    run, rows = analysed.run, []
    counters = run["counters"].select(["track", "name", "series"]).to_pandas().drop_duplicates()
    recorded = set(counters.itertuples(index=False, name=None))
    parts = int(np.clip(_ALL_PARTS // (len(pools(analysed)) or 1), _FEWEST_PARTS, _MOST_PARTS))
    for pool in pools(analysed):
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
