"""Each wait of one rank for another, and how much of the MPI time could be looked into."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.call_paths import call_functions
from reportgen.analysis.topics.mpi.dependencies import (
    UNCLASSIFIED_WAIT,
    WAIT_KINDS,
    dependencies,
    track_ranks,
)
from reportgen.model.columns import Array, column, follow, group_slices
from reportgen.model.nesting import span_bounds
from reportgen.model.operations import MPI_OPS
from reportgen.model.schema import NONE, MeasureKind
from reportgen.model.sync_points import ALL_TO_ONE, collective_parts, latest_row_per_group
from reportgen.model.thread_lifetimes import thread_lifetimes


@cached_per_run
def is_blocking_dependency(analysis: RunAnalysis) -> Array:
    """True for each dependency whose call was still open when its gate opened."""
    needs = dependencies(analysis)
    start, end = span_bounds(analysis.run["spans"])
    slack = end[needs.waiter] - start[needs.last[needs.waiter_gate]]
    # A send that returns as the receive is posted did not need it.
    is_send = needs.kind == WAIT_KINDS.index(MeasureKind.LATE_RECEIVER)
    held: Array = np.where(is_send, slack > 0, slack >= 0)
    return held


def _longest_waits(analysis: RunAnalysis, considered: Array) -> pd.DataFrame:
    """A call waits once, for the latest of its partners."""
    needs, spans = dependencies(analysis), analysis.run["spans"]
    start, track = column(spans, "start"), column(spans, "track")
    optional = np.isin(needs.kind, [WAIT_KINDS.index(MeasureKind.LATE_RECEIVER), UNCLASSIFIED_WAIT])
    cause = needs.last[needs.waiter_gate]
    delay = start[cause] - start[needs.waiter]
    length = np.minimum(delay, column(spans, "duration")[needs.waiter])
    counts = considered & (is_blocking_dependency(analysis) | ~optional)
    rows = np.flatnonzero(counts & (length > 0) & (track[cause] != track[needs.waiter]))
    longest = latest_row_per_group(needs.waiter[rows], delay[rows], len(spans))
    rows = rows[longest[longest != NONE]]
    span, cause, rank = needs.waiter[rows], cause[rows], track_ranks(analysis)
    kinds = pd.Index([*(kind.value for kind in WAIT_KINDS), "other"])
    return pd.DataFrame(
        {
            "kind": pd.Categorical.from_codes(needs.kind[rows], kinds),
            "span": span,
            "track": track[span],
            "rank": rank[track[span]],
            "cause_span": cause,
            "cause_track": track[cause],
            "cause_rank": rank[track[cause]],
            "start": start[span],
            "duration": length[rows],
            "inferred": needs.inferred[rows],
        }
    )


@cached_per_run
def wait_events(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each wait state, by track and time. `start` and `duration` are nanoseconds.

    `span`, `track` and `rank` wait; `cause_span`, `cause_track` and `cause_rank` come late.
    `inferred` marks a wait whose partner, or one of whose partners, was not recorded.
    """
    return _longest_waits(analysis, dependencies(analysis).kind != UNCLASSIFIED_WAIT)


@cached_per_run
def all_waits(analysis: RunAnalysis) -> pd.DataFrame:
    """Return `wait_events` and, as the kind "other", the waiting that is no wait state."""
    return _longest_waits(analysis, np.ones(len(dependencies(analysis).kind), bool))


def has_traced_waits(analysis: RunAnalysis) -> bool:
    """Whether any call could be matched with its partners."""
    return bool((dependencies(analysis).kind != UNCLASSIFIED_WAIT).any())


@cached_per_run
def mpi_spans(analysis: RunAnalysis) -> Array:
    """True for the spans of MPI functions on threads."""
    run = analysis.run
    is_mpi = run.functions_of(*MPI_OPS)
    result: Array = is_mpi[run.span_functions] & (column(run["spans"], "stack") != NONE)
    return result


@cached_per_run
def blocking_calls(analysis: RunAnalysis) -> pd.DataFrame:
    """Each `span` that can wait for another rank: is it `matched`, `inferred` or neither?"""
    run, needs = analysis.run, dependencies(analysis)
    functions = call_functions(analysis)
    # A loop around a call that polls waits too, for a partner that the trace does not tell.
    can_block = functions["blocking_s"] | functions["name"].str.match("MPI_(?:Test|Im?probe)")
    blocks = np.isin(run.span_functions, can_block.index[can_block]) & mpi_spans(analysis)
    outer = column(run["spans"], "parent")[blocks]
    blocks[outer[outer != NONE]] = False

    matched, inferred = np.zeros((2, len(blocks)), bool)
    named = needs.kind != UNCLASSIFIED_WAIT
    matched[needs.waiter[named]] = True
    inferred[needs.waiter[named & needs.inferred]] = True
    if len(run["collectives"]):
        # Those who give to a reduction need nobody.
        parts = collective_parts(run)
        givers = column(run["collectives"], "done")[parts.is_of(*ALL_TO_ONE) & ~parts.is_root]
        matched[givers[givers != NONE]] = True
    span = np.flatnonzero(blocks)
    return pd.DataFrame(
        {"span": span, "matched": (matched & ~inferred)[span], "inferred": inferred[span]}
    )


@cached_per_run
def track_extents(analysis: RunAnalysis) -> tuple[Array, Array]:
    """By track: the start and end of its lifetime, or 0 without any spans."""
    lifetimes = thread_lifetimes(analysis.run).reindex(range(len(analysis.tracks)), fill_value=0)
    return lifetimes["first"].to_numpy(), lifetimes["last"].to_numpy()


def span_nodes(analysis: RunAnalysis, spans: Array) -> Array:
    """The call paths of spans, as nodes of the call tree."""
    stack = follow(spans, column(analysis.run["spans"], "stack"))
    return follow(stack, analysis.tree.node_of_stack)


def time_covered(intervals: pd.DataFrame, track: Array, start: Array | int, end: Array) -> Array:
    """How much of each stretch lies in `intervals` (`track`, `start`, `end`) of its own track.

    The intervals of one track are in order and do not overlap. A number is the start of all.
    """
    covered = np.zeros(len(track), np.int64)
    order = np.argsort(track, kind="stable")
    asked = dict(group_slices(track[order]))
    if not intervals["track"].is_monotonic_increasing:
        intervals = intervals.sort_values("track", kind="stable")
    first, last = intervals["start"].to_numpy(), intervals["end"].to_numpy()
    for key, own in group_slices(intervals["track"].to_numpy()):
        if key in asked:
            rows = order[asked[key]]
            total = np.cumsum(last[own] - first[own])
            so_far = []
            for times in (start[rows] if isinstance(start, np.ndarray) else start, end[rows]):
                index = np.searchsorted(first[own], times, "right") - 1
                to_come = np.maximum(last[own][index] - times, 0)
                so_far.append((total[index] - to_come) * (index >= 0))
            covered[rows] = so_far[1] - so_far[0]
    return covered
