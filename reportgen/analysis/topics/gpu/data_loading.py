"""When the threads that feed a device were loading data, as far as names tell."""

import re
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, run_shards
from reportgen.analysis.topics.gpu.host_activity import busiest_threads
from reportgen.analysis.topics.gpu.kernels.device_work import device_shards, device_work
from reportgen.model.columns import Array, column, group_slices
from reportgen.model.interning import cached_by_name
from reportgen.model.intervals import IntervalSet, union
from reportgen.model.schema import NONE

_LOADING = re.compile(
    r"data[_ ]?load|IteratorGetNext|(?<![a-z])(?:load|get|next|fetch|read)[_ ]?(?:batch|data$)",
    re.IGNORECASE,
)
# A function with more of all calls in it is the training loop, whatever its name.
_MAX_LAUNCHES = 0.5


@dataclass(frozen=True)
class DataLoading:
    cover: IntervalSet
    # The one that takes longest.
    function: int


@cached_by_name
def _says_loading(name: str) -> bool:
    return bool(_LOADING.search(name))


def _loading_functions(analysis: RunAnalysis) -> Array:
    named = np.array([*map(_says_loading, analysis.functions["name"].tolist())], bool)
    if not named.any() or not analysis.devices:
        return named
    tree, launches = analysis.tree, 0
    own = np.zeros(len(tree.parent), np.int64)
    for work in map(device_work, device_shards(analysis)):
        stack = work.call_stack[work.call_stack != NONE]
        own += np.bincount(tree.node_of_stack[stack], minlength=len(own))
        launches += int((work.launch != NONE).sum())
    inside = tree.subtree_sums(own) * tree.is_outermost
    loads: Array = named & (
        np.bincount(tree.function, inside, len(named)) <= _MAX_LAUNCHES * launches
    )
    return loads


@cached_per_run
def data_loading(analysis: RunAnalysis) -> dict[int, DataLoading]:
    """By process. Threads that launch nothing load in the background, and hold nobody up."""
    if not (loads := _loading_functions(analysis)).any():
        return {}
    return dict(one for shard in run_shards(analysis) for one in _loading_in(shard, loads).items())


def _loading_in(shard: RunShard, loads: Array) -> dict[int, DataLoading]:
    analysis, run, launches = shard.analysis, shard.run, device_work(shard).launch
    spans, process_of = run["spans"], analysis.tracks["process"].to_numpy()
    track, feeds = column(spans, "track"), np.zeros(len(process_of), bool)
    feeds[track[launches[launches != NONE]]] = True
    launching = set(process_of[feeds].tolist())
    feeds[[t for p, t in busiest_threads(analysis).items() if p not in launching]] = True
    rows = np.flatnonzero(loads[run.span_functions] & feeds[track])
    rows = rows[np.argsort(process_of[track[rows]], kind="stable")]
    start, duration = column(spans, "start")[rows], column(spans, "duration")[rows]
    return {
        process: DataLoading(
            IntervalSet(*union(start[own], start[own] + duration[own])),
            int(np.bincount(run.span_functions[rows[own]], duration[own] + 1).argmax()),
        )
        for process, own in group_slices(process_of[track[rows]])
    }
