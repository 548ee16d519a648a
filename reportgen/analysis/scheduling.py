"""When each thread ran, and on which core."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.analysed import Analysed
from reportgen.model.columns import Array, column
from reportgen.model.schema import NONE, NS_PER_S

Columns = dict[str, Array]
# A pause of this many periods between two samples is no accident of sampling.
_MISSED_PERIODS = 2


@dataclass(frozen=True)
class Scheduling:
    # `track`, `start`, `duration` and `core`.
    running: Columns
    # `track`, `start` and `duration`.
    off_cpu: Columns
    is_estimate: bool


def scheduling(analysed: Analysed) -> Scheduling:
    """From context switches where both ends of a stretch are known, else from pauses in samples."""
    switches = analysed.run["switches"]
    order = np.lexsort((column(switches, "time"), column(switches, "track")))
    track, time, is_in = (column(switches, name)[order] for name in ("track", "time", "running"))
    changes = (track[1:] == track[:-1]) & (is_in[1:] != is_in[:-1]) & (np.diff(time) > 0)
    stretches = {"track": track[:-1], "start": time[:-1], "duration": np.diff(time)}
    on = changes & is_in[:-1].astype(bool)
    running = {name: values[on] for name, values in stretches.items()}
    running["core"] = column(switches, "core", NONE)[order][:-1][on]
    off = {name: values[changes & ~on] for name, values in stretches.items()}
    metric, scale = analysed.primary, analysed.seconds_per_unit
    if len(off["track"]) or metric is None or not metric.sampled or not scale:
        return Scheduling(running, off, is_estimate=False)

    track, time, weight = analysed.timed_samples(metric)
    period = np.rint(weight[1:] * scale * NS_PER_S).astype(np.int64)
    paused = (track[1:] == track[:-1]) & (np.diff(time) >= _MISSED_PERIODS * np.maximum(period, 1))
    off = {"track": track[:-1], "start": time[:-1], "duration": np.diff(time) - period}
    return Scheduling(
        running, {name: values[paused] for name, values in off.items()}, is_estimate=True
    )
