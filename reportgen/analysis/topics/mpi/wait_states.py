"""Wait states summed by rank and call path, from a trace or as a profile states them."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.dependencies import WAIT_KINDS, track_ranks
from reportgen.analysis.topics.mpi.wait_causes import (
    call_path,
    function_names,
    largest_part,
    startup_parts,
    stated_measures,
)
from reportgen.analysis.topics.mpi.waits import (
    blocking_calls,
    has_traced_waits,
    span_nodes,
    wait_events,
)
from reportgen.model.columns import column, follow
from reportgen.model.schema import NONE, NS_PER_S

PATH_SEPARATOR = " > "
_KEYS = ["kind", "rank", "node", "inferred"]


def sum_waits(waits: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Rows of `located_waits` summed by `keys`, with the main `cause_rank` and `cause_share`."""
    sums = waits.groupby(keys, observed=True)[["time_s", "count", "startup_s"]].sum(min_count=1)
    causes = largest_part(waits[waits["cause_rank"] != NONE], keys, "cause_rank", "time_s")
    causes = causes.reindex(sums.index)
    sums = sums.assign(cause_rank=causes["cause_rank"].astype("Int64"), cause_share=causes["share"])
    sums = sums.astype({"count": "Int64"}).reset_index()
    return sums.sort_values("time_s", ascending=False, kind="stable")


@cached_per_run
def located_waits(analysis: RunAnalysis) -> pd.DataFrame:
    """`kind`, `rank`, `track`, `node`, `inferred`, `cause_rank`, `time_s`, `startup_s`, `count`."""
    if has_traced_waits(analysis):
        waits = wait_events(analysis)
        return waits[["kind", "rank", "track", "inferred", "cause_rank"]].assign(
            node=span_nodes(analysis, waits["span"].to_numpy()),
            time_s=waits["duration"] / NS_PER_S,
            startup_s=startup_parts(analysis, waits) / NS_PER_S,
            count=1,
        )
    stated = stated_measures(analysis, *WAIT_KINDS)
    stated = stated[stated["time_s"] > 0]
    rank = follow(stated["track"].to_numpy(), track_ranks(analysis))
    return stated.assign(rank=rank, inferred=False, cause_rank=NONE, startup_s=np.nan, count=np.nan)


def with_call_paths(analysis: RunAnalysis, rows: pd.DataFrame) -> pd.DataFrame:
    """The `function`, `caller` and `call_path` of each row's `node`."""
    nodes, position = np.unique(rows["node"].to_numpy(), return_inverse=True)
    names = function_names(analysis, np.arange(len(analysis.functions)))
    paths = [names[call_path(analysis, node)].tolist() or [""] for node in nodes.tolist()]
    places = {
        "function": [path[-1] for path in paths],
        "caller": [path[-2] if len(path) > 1 else None for path in paths],
        "call_path": [PATH_SEPARATOR.join(path) for path in paths],
    }
    return rows.assign(**{key: np.array(texts, object)[position] for key, texts in places.items()})


def wait_states(analysis: RunAnalysis) -> pd.DataFrame:
    """A row names only the rank that caused most of it, so its size is linear in the ranks."""
    waits = located_waits(analysis)
    if waits.empty:
        return pd.DataFrame()
    rows = with_call_paths(analysis, sum_waits(waits, _KEYS))
    rows = rows.assign(
        kind=rows["kind"].astype(str), rank=rows["rank"].astype("Int64").mask(rows["rank"] == NONE)
    )
    about = ["count", "caller", "call_path", "cause_rank", "cause_share", "inferred"]
    return rows[["kind", "rank", "function", "time_s", *about, "startup_s"]]


@cached_per_run
def wait_coverage(analysis: RunAnalysis) -> pd.DataFrame:
    """By function that can block: how much of its time could be searched for waits."""
    calls = blocking_calls(analysis)
    if calls.empty or not has_traced_waits(analysis):
        return pd.DataFrame()
    span = calls["span"].to_numpy()
    time = column(analysis.run["spans"], "duration")[span] / NS_PER_S
    times = {
        "time_s": time,
        "matched_s": time * calls["matched"],
        "inferred_s": time * calls["inferred"],
        "not_analysed_s": time * ~(calls["matched"] | calls["inferred"]),
    }
    sums = pd.DataFrame(times).groupby(analysis.run.span_functions[span]).sum()
    sums = sums.groupby(function_names(analysis, sums.index.to_numpy())).sum()
    sums = sums.rename_axis("function").reset_index()
    return sums.sort_values("time_s", ascending=False, kind="stable")
