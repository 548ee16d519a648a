"""The chain of work, across ranks, that decides when the run ends."""

from bisect import bisect_left

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.mpi.waits import all_waits, has_traced_waits, track_extents
from reportgen.model.columns import group_slices


@shared
def critical_path(analysed: Analysed) -> pd.DataFrame:
    """Stretches in time order: `track`, and `start` and `end` in nanoseconds."""
    stretches = _walk_back(analysed) if has_traced_waits(analysed) else []
    rows = np.array(stretches[::-1], np.int64).reshape(-1, 3)
    return pd.DataFrame(rows, columns=["track", "start", "end"])


def _walk_back(analysed: Analysed) -> list[tuple[int, int, int]]:
    threads, extent = analysed.main_threads, analysed.run.extent
    if extent is None or len(threads) < 2:
        return []
    waits = all_waits(analysed)
    start, length, cause = (waits[key].to_numpy() for key in ("start", "duration", "cause_track"))
    starts = np.ascontiguousarray(start).data
    unused = {key: [own.start, own.stop] for key, own in group_slices(waits["track"].to_numpy())}
    first, last = track_extents(analysed)
    process = analysed.tracks["process"].to_numpy()
    main_thread = dict(zip(process[threads].tolist(), threads.tolist(), strict=True))

    track, now = int(threads.iloc[int(last[threads].argmax())]), extent[1]
    stretches: list[tuple[int, int, int]] = []
    while now > extent[0]:
        own = unused.get(track, [0, 0])
        # A wait is passed only once, so even times that contradict each other end the walk.
        own[1] = row = bisect_left(starts, now, *own) - 1
        if row >= own[0]:
            since, before = int(start[row] + length[row]), int(cause[row])
        else:
            own[1] = own[0]
            before = main_thread.get(process[track], track)
            since = extent[0] if before == track else int(first[track])
        if since < now:
            until = stretches.pop()[2] if stretches and stretches[-1][0] == track else now
            stretches.append((track, since, until))
            now = since
        track = before
    return stretches
