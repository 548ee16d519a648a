"""When the threads that feed a device were loading data, as far as names tell."""

import re
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.gpu.host import busiest_threads
from reportgen.analysis.kernels.work import device_work
from reportgen.model.columns import Array, column, group_slices
from reportgen.model.intervals import Cover, union
from reportgen.model.schema import NONE
from reportgen.model.trees import subtree_sums

_LOADING = re.compile(
    r"data[_ ]?load|IteratorGetNext|(?<![a-z])(?:load|get|next|fetch|read)[_ ]?(?:batch|data$)",
    re.IGNORECASE,
)
# A function with more of all calls in it is the training loop, whatever its name.
_MOST_LAUNCHES = 0.5


@dataclass(frozen=True)
class Loading:
    cover: Cover
    # The one that takes longest.
    function: int


def _loading_functions(analysed: Analysed, launches: Array) -> Array:
    named = np.array([bool(_LOADING.search(name)) for name in analysed.functions["name"]], bool)
    if not named.any() or not len(launches):
        return named
    tree, stack = analysed.tree, column(analysed.run["spans"], "stack")[launches]
    own = np.bincount(tree.node_of_stack[stack[stack != NONE]], minlength=len(tree.parent))
    inside = subtree_sums(tree.parent, own) * tree.is_outermost
    loads: Array = named & (
        np.bincount(tree.function, inside, len(named)) <= _MOST_LAUNCHES * len(launches)
    )
    return loads


@shared
def data_loading(analysed: Analysed) -> dict[int, Loading]:
    """By process. Threads that launch nothing load in the background, and hold nobody up."""
    run, launches = analysed.run, device_work(analysed).launch
    launches = launches[launches != NONE]
    if not (loads := _loading_functions(analysed, launches)).any():
        return {}
    spans, process_of = run["spans"], analysed.tracks["process"].to_numpy()
    track, feeds = column(spans, "track"), np.zeros(len(process_of), bool)
    feeds[track[launches]] = True
    launching = set(process_of[feeds].tolist())
    feeds[[t for p, t in busiest_threads(analysed).items() if p not in launching]] = True
    rows = np.flatnonzero(loads[run.span_functions] & feeds[track])
    rows = rows[np.argsort(process_of[track[rows]], kind="stable")]
    start, duration = column(spans, "start")[rows], column(spans, "duration")[rows]
    return {
        process: Loading(
            Cover(*union(start[own], start[own] + duration[own])),
            int(np.bincount(run.span_functions[rows[own]], duration[own] + 1).argmax()),
        )
        for process, own in group_slices(process_of[track[rows]])
    }
