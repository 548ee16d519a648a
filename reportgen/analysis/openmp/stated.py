"""Accounts from the three sums that a tool such as TALP states."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.openmp.accounts import Accounts
from reportgen.analysis.openmp.kinds import Kind
from reportgen.model.schema import NONE, Stated

_NOTE = (
    "The input states sums for all parallel regions together. Their length is estimated from the "
    "time that workers were idle outside them."
)
_KINDS = {Kind.IMBALANCE: Stated.OMP_IMBALANCE, Kind.SCHEDULING: Stated.OMP_SCHEDULING}


def from_sums(analysed: Analysed) -> Accounts | None:
    rows = analysed.run["stated"].to_pandas()
    rows = rows[rows["region"] == ""].groupby(["track", "key"])["value"].first().unstack()
    rows = rows.reindex(columns=[key.value for key in Stated]).astype(float).rename_axis("process")
    ranks = analysed.run.rank_count or 1
    whole = rows.reindex([NONE]).iloc[0]
    rows = rows.dropna(subset=[Stated.OMP_IMBALANCE])
    if rows.empty:
        return None
    if len(rows) > 1:
        rows = rows.drop(NONE, errors="ignore")
    processes = np.where(rows.index == NONE, ranks, 1)
    size = (rows[Stated.CPUS] / processes).fillna(whole[Stated.CPUS] / ranks)
    size = size.where(size >= 1)
    times = rows[Stated.ELAPSED].fillna(whole[Stated.ELAPSED]) * processes
    elapsed = (times - rows[Stated.OMP_SERIAL] / (size - 1).where(size > 1)).clip(lower=0)
    count = rows[Stated.OMP_REGIONS].fillna(whole[Stated.OMP_REGIONS] / len(rows))
    columns = {"count": count, "team_size": size, "elapsed_s": elapsed, "region": 0, "segment": 0}
    lengths = pd.DataFrame(columns | {"thread_time_s": elapsed * size}).reset_index()
    kinds = {kind: key for kind, key in _KINDS.items() if rows[key].notna().any()}
    cells = pd.concat(
        pd.DataFrame({"kind": kind, "self_s": rows[key], "wall_s": rows[key] / size})
        for kind, key in kinds.items()
    )
    return Accounts(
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
