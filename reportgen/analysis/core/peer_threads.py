"""The threads of a process that run the same code at the same time."""

import re

import numpy as np
import pandas as pd

from reportgen.analysis.core.activity import track_lifetimes
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.parallel import stands_for_untraced_code
from reportgen.model.columns import (
    Array,
    Columns,
    columns_of,
    distinct_with_inverse,
    group_slices,
    take_rows,
)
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
    process_of = analysis.tracks["process"].to_numpy()
    process, working = process_of[analysis.work["track"]], process_of[analysis.work_by_track.index]
    has_peers = np.bincount(working - NONE)[process - NONE] > 1
    if analysis.has_mpi:
        has_peers &= ~analysis.work["function"].isin(_catch_all_functions(analysis)).to_numpy()
    if not has_peers.any():
        return []
    rows = np.flatnonzero(has_peers)
    rows = rows[np.argsort(process[rows], kind="stable")]
    work, alive = columns_of(analysis.work), track_lifetimes(analysis.run)
    by_process = (take_rows(work, rows[part]) for _, part in group_slices(process[rows]))
    return [loads for own in by_process if len(loads := _peer_loads(analysis, own, alive)) > 1]


def _catch_all_functions(analysis: RunAnalysis) -> list[int]:
    """Return functions that hold untraced code. Threads in one may still do different jobs."""
    costliest = analysis.work_by_function.index[:_MAX_CATCH_ALLS]
    return [function for function in costliest if stands_for_untraced_code(analysis, function)]


def _shows_same_job(analysis: RunAnalysis, work: Columns, busiest: int) -> Array:
    """True for the rows of `work` that can show a thread to have the busiest one's job.

    In a trace, threads with other names share wrappers, such as a message loop's, whatever they do.
    """
    if analysis.primary != TIME:
        return np.ones(len(work["track"]), bool)
    tree, names = analysis.tree, analysis.tracks["name"]
    tracks, which = distinct_with_inverse(work["track"])
    job, *jobs = (_GENERIC_WORDS.sub("", name) for name in names.array[[busiest, *tracks]])
    is_wrapper = np.zeros(len(analysis.run["functions"]), bool)
    is_wrapper[tree.function[tree.parent == NONE]] = True
    is_wrapper[tree.function[tree.parent[tree.parent != NONE]]] = True
    is_namesake = np.array([one == job for one in jobs])[which]
    result: Array = is_namesake | ~is_wrapper[work["function"]]
    return result


def _peer_loads(analysis: RunAnalysis, work: Columns, alive: pd.DataFrame) -> "pd.Series[float]":
    """By track: the shared work of the busiest thread and of those that do the same beside it."""
    tracks, thread = distinct_with_inverse(work["track"])
    function, cost = work["function"], work["self"]
    load = np.bincount(thread, cost)
    busiest = int(load.argmax())
    main_functions = function[(thread == busiest) & (cost >= 0.005 * load[busiest])]
    is_shared = np.isin(function, main_functions) & _shows_same_job(analysis, work, tracks[busiest])
    is_peer = np.bincount(thread, cost * is_shared) >= _SHARED_WORK * load
    first, last = alive.reindex(tracks).to_numpy().T
    if not np.isnan(first[busiest]):
        together = np.minimum(last, last[busiest]) - np.maximum(first, first[busiest])
        is_peer &= together >= 0.5 * (last - first)
    # What only one thread runs is serial work, which no schedule can spread.
    is_common = is_peer[thread] & (np.bincount(function, is_peer[thread])[function] > 1)
    in_common = np.bincount(thread, cost * is_common)
    is_peer = (in_common > 0) & (in_common[busiest] >= 0.5 * load[busiest])
    return pd.Series(in_common[is_peer], tracks[is_peer])
