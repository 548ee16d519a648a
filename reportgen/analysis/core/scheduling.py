"""When each thread ran, on which core, and who woke it."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import Columns, column, group_slices
from reportgen.model.schema import NONE, NS_PER_S

# A pause of this many periods between two samples is no accident of sampling.
_MISSED_PERIODS = 2


@dataclass(frozen=True)
class Scheduling:
    # `track`, `start`, `duration` and `core`.
    running: Columns
    # `track`, `start` and `duration`.
    off_cpu: Columns
    is_estimate: bool


def scheduling(analysis: RunAnalysis) -> Scheduling:
    """From context switches where both ends of a stretch are known, else from pauses in samples."""
    switches = analysis.run["switches"]
    order = np.lexsort((column(switches, "time"), column(switches, "track")))
    track, time, is_in = (column(switches, name)[order] for name in ("track", "time", "running"))
    changes = (track[1:] == track[:-1]) & (is_in[1:] != is_in[:-1]) & (np.diff(time) > 0)
    stretches = {"track": track[:-1], "start": time[:-1], "duration": np.diff(time)}
    on = changes & is_in[:-1].astype(bool)
    running = {name: values[on] for name, values in stretches.items()}
    running["core"] = column(switches, "core", NONE)[order][:-1][on]
    off = {name: values[changes & ~on] for name, values in stretches.items()}
    metric, scale = analysis.primary, analysis.seconds_per_unit
    if len(off["track"]) or metric is None or not metric.sampled or not scale:
        return Scheduling(running, off, is_estimate=False)

    track, time, weight = analysis.timed_samples(metric)
    # No pause is longer than the run, whatever period a damaged sample claims.
    longest = time.max(initial=0) - time.min(initial=0)
    period = np.rint(np.clip(weight[1:] * scale * NS_PER_S, 0, longest)).astype(np.int64)
    paused = (track[1:] == track[:-1]) & (np.diff(time) >= _MISSED_PERIODS * np.maximum(period, 1))
    off = {"track": track[:-1], "start": time[:-1], "duration": np.diff(time) - period}
    return Scheduling(
        running, {name: values[paused] for name, values in off.items()}, is_estimate=True
    )


def wakeups(analysis: RunAnalysis) -> Columns:
    """In the order of time: `start`, `waker`, `woken`, and the `delay` until that thread ran.

    The delay is NONE unless the thread's next switch puts it on a core.
    """
    table, switches = analysis.run["wakeups"].sort_by("time"), analysis.run["switches"]
    woken, time = column(table, "track"), column(table, "time")
    order = np.lexsort((column(switches, "time"), column(switches, "track")))
    track, at, is_in = (column(switches, name)[order] for name in ("track", "time", "running"))
    own_switches = dict(group_slices(track))
    delay = np.full(len(time), NONE, np.int64)
    by_thread = np.argsort(woken, kind="stable")
    for thread, group in group_slices(woken[by_thread]):
        if own := own_switches.get(thread):
            rows = by_thread[group]
            following = own.start + np.searchsorted(at[own], time[rows])
            rows, following = rows[following < own.stop], following[following < own.stop]
            delay[rows] = np.where(is_in[following], at[following] - time[rows], NONE)
    return {"start": time, "waker": column(table, "waker"), "woken": woken, "delay": delay}
