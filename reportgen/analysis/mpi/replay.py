"""How long a run would take on a network that costs nothing."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.mpi.delays import total_delays
from reportgen.analysis.mpi.dependencies import dependencies
from reportgen.analysis.mpi.waits import (
    blocking_calls,
    has_traced_waits,
    is_held,
    mpi_spans,
    time_covered,
    track_extents,
)
from reportgen.model.columns import Array, column, follow, sorted_with_rare_ties
from reportgen.model.nesting import bounds

# Each step depends on the one before, so the replay is a loop that must stay short.
MOST_STEPS = 3_000_000
# With more of the ranks' time in calls whose partners are unknown, the result would be a guess.
_MOST_UNMATCHED = 0.02


def ideal_time_ns(analysed: Analysed, start_ns: int, end_ns: int) -> float | None:
    """The length of a window if MPI calls took no time beyond waiting for their partners."""
    if end_ns <= start_ns or not has_traced_waits(analysed) or analysed.main_threads.empty:
        return None
    spans, needs = analysed.run["spans"], dependencies(analysed)
    threads = analysed.main_threads.to_numpy()
    track, (start, end) = column(spans, "track"), bounds(spans)
    inside = np.clip(end, start_ns, end_ns) - np.clip(start, start_ns, end_ns)
    calls = blocking_calls(analysed)
    unmatched = inside[calls["span"][~calls["matched"]]].sum()
    if unmatched > _MOST_UNMATCHED * (end_ns - start_ns) * len(threads):
        return None

    waits = is_held(analysed) & (end[needs.waiter] > start_ns)
    waits &= start[needs.last[needs.waiter_gate]] <= end_ns
    is_needed = np.bincount(needs.waiter_gate[waits], minlength=len(needs.last)) > 0
    opens = is_needed[needs.opener_gate]
    span = np.append(needs.opener[opens], needs.waiter[waits])
    if len(span) > MOST_STEPS:
        return None
    gate = np.append(needs.opener_gate[opens], needs.waiter_gate[waits])
    is_wait = np.arange(len(span)) >= opens.sum()
    time = np.where(is_wait, end[span], start[span])
    # The sort is stable, so among equals those that open come first.
    order = sorted_with_rare_ties(track[span], time, (start + end)[span])
    on, time, gate, is_wait = track[span][order], time[order], gate[order], is_wait[order]

    is_mpi = mpi_spans(analysed)
    outermost = is_mpi & ~follow(column(spans, "parent"), is_mpi, False)
    mpi = pd.DataFrame({"track": track, "start": start, "end": end})[outermost]

    def useful_until(tracks: Array, times: Array) -> Array:
        times = np.clip(times, start_ns, end_ns)
        in_mpi = time_covered(mpi, tracks, np.full(len(times), start_ns), times)
        useful: Array = times - start_ns - in_mpi
        return useful

    delays = total_delays(on, useful_until(on, time), gate, is_wait, len(analysed.tracks))
    if delays is None:
        return None
    finish = useful_until(threads, track_extents(analysed)[1][threads]) + delays[threads]
    return float(min(finish.max(), end_ns - start_ns))
