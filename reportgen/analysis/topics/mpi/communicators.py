"""Communicators under names that tell them apart."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.rank_ranges import rank_ranges
from reportgen.model.columns import Array


@cached_per_run
def members_of(analysis: RunAnalysis) -> list[Array]:
    """For each communicator its world ranks, in its own order."""
    lists = analysis.run["communicators"]["members"].combine_chunks()
    if not len(lists):
        return []
    ends = np.cumsum(lists.value_lengths().fill_null(0).to_numpy())
    return np.split(lists.flatten().to_numpy(), ends[:-1])


@cached_per_run
def communicators(analysis: RunAnalysis) -> pd.DataFrame:
    """By communicator: a unique `name`, its `size`, and its `members` as ranges."""
    rows: pd.DataFrame = analysis.run["communicators"].select(["name", "ident"]).to_pandas()
    rows = rows.fillna("")
    name = rows["name"].where(rows["name"] != "", ("communicator " + rows["ident"]).str.strip())
    repeat = name.groupby(name).cumcount() + 1
    name = name.where(~name.duplicated(keep=False), name + " #" + repeat.astype(str))
    members = members_of(analysis)
    size = np.array([len(ranks) for ranks in members], np.int64)
    ranks = np.concatenate([np.empty(0, np.int32), *members])
    ranges = rank_ranges(np.repeat(np.arange(len(size)), size), ranks)
    return pd.DataFrame({"name": name, "size": size, "members": ranges}, rows.index)
