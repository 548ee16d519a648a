"""The time breakdown from the three sums that a tool such as TALP states."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.categories import TimeCategory
from reportgen.analysis.topics.openmp.time_breakdown import TimeBreakdown
from reportgen.model.schema import NONE, StatedKey

_NOTE = (
    "The input states sums for all parallel regions together. Their length is estimated from the "
    "time that workers were idle outside them."
)
_KINDS = {
    TimeCategory.IMBALANCE: StatedKey.OMP_IMBALANCE,
    TimeCategory.SCHEDULING: StatedKey.OMP_SCHEDULING,
}


def breakdown_from_sums(analysis: RunAnalysis) -> TimeBreakdown | None:
    rows = analysis.run["stated"].to_pandas()
    rows = rows[rows["region"] == ""].groupby(["track", "key"])["value"].first().unstack()
    rows = (
        rows.reindex(columns=[key.value for key in StatedKey]).astype(float).rename_axis("process")
    )
    ranks = analysis.run.rank_count or 1
    whole = rows.reindex([NONE]).iloc[0]
    rows = rows.dropna(subset=[StatedKey.OMP_IMBALANCE])
    if rows.empty:
        return None
    if len(rows) > 1:
        rows = rows.drop(NONE, errors="ignore")
    processes = np.where(rows.index == NONE, ranks, 1)
    size = (rows[StatedKey.CPUS] / processes).fillna(whole[StatedKey.CPUS] / ranks)
    size = size.where(size >= 1)
    times = rows[StatedKey.ELAPSED].fillna(whole[StatedKey.ELAPSED]) * processes
    elapsed = (times - rows[StatedKey.OMP_SERIAL] / (size - 1).where(size > 1)).clip(lower=0)
    count = rows[StatedKey.OMP_REGIONS].fillna(whole[StatedKey.OMP_REGIONS] / len(rows))
    columns = {"count": count, "team_size": size, "elapsed_s": elapsed, "region": 0, "segment": 0}
    lengths = pd.DataFrame(columns | {"thread_time_s": elapsed * size}).reset_index()
    kinds = {kind: key for kind, key in _KINDS.items() if rows[key].notna().any()}
    cells = pd.concat(
        pd.DataFrame({"kind": kind, "self_s": rows[key], "wall_s": rows[key] / size})
        for kind, key in kinds.items()
    )
    return TimeBreakdown(
        "sums",
        pd.DataFrame({"name": ["[all parallel regions]"], "level": 0}),
        pd.DataFrame({"region": [0], "name": None}),
        lengths,
        lengths,
        cells.reset_index().assign(segment=0, track=NONE, node=NONE),
        times,
        frozenset(kinds),
        sorted(set(size.dropna().round().astype(int))),
        notes=[_NOTE],
    )
