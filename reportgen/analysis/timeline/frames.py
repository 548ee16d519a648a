"""Frames as events, each from the start of its CPU work until it is on the screen."""

from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from reportgen.model.columns import Array, Columns, column, not_null
from reportgen.model.run import Run
from reportgen.model.schema import NONE


class FrameOutcome(IntEnum):
    ON_TIME = 0
    LATE = 1
    DROPPED = 2


def frame_events(run: Run) -> tuple[Columns, dict[str, Any]]:
    """The frames in the order of series and time, and what their columns refer to.

    Each series gets a track of its own, numbered after those of the run. `presented`, `gpuStart`,
    `gpuEnd` and `displayed` count from the frame's start. What was not recorded is NONE.
    """
    presents = run["presents"]
    presents = presents.filter(not_null(presents, "time")).sort_by("time")
    keys = pd.DataFrame(
        {"parent": column(presents, "track"), "name": column(presents, "series", "")}
    )
    track = keys.groupby(["parent", "name"], sort=False).ngroup().to_numpy(np.int64)
    start = column(presents, "time")

    def since_start(name: str) -> Array:
        return np.where(
            not_null(presents, name), np.maximum(column(presents, name, 0) - start, 0), NONE
        )

    def length(name: str) -> Array:
        result: Array = np.maximum(column(presents, name, NONE), NONE)
        return result

    gpu_start, presented, displayed = map(since_start, ("gpu_start", "presented", "displayed"))
    gpu = np.where(not_null(presents, "gpu_duration"), length("gpu_duration"), length("gpu_busy"))
    gpu_end = np.maximum(column(presents, "gpu_start", 0) + gpu - start, 0)
    gpu_end = np.where((gpu_start == NONE) | (gpu == NONE), NONE, gpu_end)
    reach = np.max([presented, gpu_end, displayed, length("cpu_busy")], axis=0)
    dropped, late = (column(presents, name, False) for name in ("dropped", "late"))
    cause, causes = pd.factorize(column(presents, "cause"))
    table = {
        "track": track + len(run["tracks"]),
        "start": start,
        "duration": np.where(reach == NONE, np.maximum(length("duration"), 0), reach),
        "frameTime": length("duration"),
        "budget": length("budget"),
        "cpuBusy": length("cpu_busy"),
        "gpuBusy": length("gpu_busy"),
        "presented": presented,
        "gpuStart": gpu_start,
        "gpuEnd": gpu_end,
        "displayed": displayed,
        "status": np.select(
            [dropped, late], [FrameOutcome.DROPPED, FrameOutcome.LATE], FrameOutcome.ON_TIME
        ),
        "skipped": column(presents, "skipped", False),
        "cause": cause,
    }
    order = np.argsort(track, kind="stable")
    header = {
        "series": keys.drop_duplicates().to_dict("records"),
        "causes": causes.tolist(),
    }
    return {name: values[order] for name, values in table.items()}, header
