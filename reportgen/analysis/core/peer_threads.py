"""The threads of a process that run the same code at the same time."""

import re

import numpy as np
import pandas as pd

from reportgen.analysis.core.activity import track_lifetimes
from reportgen.analysis.findings.finding import index_of_max
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.parallel import stands_for_untraced_code
from reportgen.model.columns import Array
from reportgen.model.profile import TIME
from reportgen.model.schema import NONE

# Threads are peers if this much of a thread's work is in functions that the busiest one runs too.
_SHARED_WORK = 0.6
_MAX_CATCH_ALLS = 5
# Words in a thread's name that say nothing of its job.
_GENERIC_WORDS = re.compile(
    r"(?i)0x[0-9a-f]+|main|master|worker|thread|pool|executor|open ?mp|omp|mpi|rank|[\W\d_]"
)


@cached_per_run
def peer_groups(analysis: RunAnalysis) -> "list[pd.Series[float]]":
    """For each process whose busiest thread has peers: their shared work, by track."""
    if len(analysis.threads) < 2 or analysis.work.empty:
        return []
    process = analysis.tracks["process"].to_numpy()[analysis.work["track"]]
    has_peers = analysis.work["track"].groupby(process).transform("nunique").to_numpy() > 1
    if analysis.has_mpi:
        has_peers &= ~analysis.work["function"].isin(_catch_all_functions(analysis)).to_numpy()
    if not has_peers.any():
        return []
    alive, by_process = (
        track_lifetimes(analysis.run),
        analysis.work[has_peers].groupby(process[has_peers]),
    )
    return [loads for _, work in by_process if len(loads := _peer_loads(analysis, work, alive)) > 1]


def _catch_all_functions(analysis: RunAnalysis) -> list[int]:
    """Return functions that hold untraced code. Threads in one may still do different jobs."""
    costliest = analysis.work_by_function.index[:_MAX_CATCH_ALLS]
    return [function for function in costliest if stands_for_untraced_code(analysis, function)]


def _shows_same_job(analysis: RunAnalysis, work: pd.DataFrame, busiest: int) -> Array:
    """True for the rows of `work` that can show a thread to have the busiest one's job.

    In a trace, threads with other names share wrappers, such as a message loop's, whatever they do.
    """
    if analysis.primary != TIME:
        return np.ones(len(work), bool)
    tree, names = analysis.tree, analysis.tracks["name"]
    jobs = names[work["track"].unique()].str.replace(_GENERIC_WORDS, "", regex=True)
    is_wrapper = np.zeros(len(analysis.functions), bool)
    is_wrapper[tree.function[tree.parent == NONE]] = True
    is_wrapper[tree.function[tree.parent[tree.parent != NONE]]] = True
    is_namesake = (jobs == jobs[busiest])[work["track"]].to_numpy()
    result: Array = is_namesake | ~is_wrapper[work["function"]]
    return result


def _peer_loads(
    analysis: RunAnalysis, work: pd.DataFrame, alive: pd.DataFrame
) -> "pd.Series[float]":
    """By track: the shared work of the busiest thread and of those that do the same beside it."""
    load = work.groupby("track")["self"].sum()
    busiest = index_of_max(load)
    own = work[work["track"] == busiest]
    main_functions = own.loc[own["self"] >= 0.005 * load[busiest], "function"]
    is_shared = work["function"].isin(main_functions) & _shows_same_job(analysis, work, busiest)
    shared = work[is_shared].groupby("track")["self"].sum()
    peers = shared.index[shared >= _SHARED_WORK * load[shared.index]]
    if busiest in alive.index:
        first, last = alive["first_s"].reindex(peers), alive["last_s"].reindex(peers)
        together = np.minimum(last, alive["last_s"][busiest]) - np.maximum(
            first, alive["first_s"][busiest]
        )
        peers = peers[together >= 0.5 * (last - first)]
    work = work[work["track"].isin(peers)]
    # What only one thread runs is serial work, which no schedule can spread.
    in_common = work[work["function"].duplicated(keep=False)].groupby("track")["self"].sum()
    return in_common if in_common.get(busiest, 0) >= 0.5 * load[busiest] else in_common[:0]
