"""The ranks that a timeline of many shows first."""

from typing import Any

import numpy as np

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.ranks import roles
from reportgen.analysis.scheduling import Columns
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, TrackKind

# With more ranks than this the viewer starts with representatives and outliers.
_MOST_LISTED = 128
# Of the room in a coarsened timeline, they may take this much.
_LEADING_PART = 0.8


@shared
def leading_tracks(analysed: Analysed) -> Array:
    """True for the tracks of representatives and outliers."""
    return analysed.tracks["rank"].isin(list(roles(analysed))).to_numpy(bool)


@shared
def rank_header(analysed: Analysed) -> dict[str, Any] | None:
    """See RankGroups in static/js/timeline/types.d.ts."""
    if not (shown := roles(analysed)):
        return None
    from reportgen.analysis.ranks.groups import grouping

    found, tracks = grouping(analysed), analysed.tracks
    assert found
    own = tracks["rank"][(tracks["kind"] == TrackKind.PROCESS) & tracks["rank"].notna()]
    rows = np.searchsorted(found.behaviour.ranks, own.to_numpy(np.int64))
    return {
        "track": own.index.tolist(),
        "group": np.where(found.is_outlier, NONE, found.group)[rows].tolist(),
        "role": [shown.get(rank, "") for rank in own],
        "startsNarrow": len(found.group) > _MOST_LISTED,
    }


def whole_tracks(analysed: Analysed, track: Array, room: int) -> Array:
    """True for the rows of a table that stay, if all those of leading ranks fit in `room`."""
    leads: Array = leading_tracks(analysed)[track] & (track != NONE)
    return leads if leads.sum() <= _LEADING_PART * room else np.zeros(len(track), bool)


def longest_spans(analysed: Analysed, spans: Columns, room: int) -> Array:
    """True for the spans that stay: the longest, and first those of leading ranks."""
    # A caller is at least as long as its callees and comes before them, so it outlasts them.
    duration, keep = spans["duration"], np.zeros(len(spans["duration"]), bool)
    leading = np.flatnonzero(leading_tracks(analysed)[spans["track"]])
    keep[leading] = _largest(duration[leading], int(_LEADING_PART * room))
    keep[~keep] = _largest(duration[~keep], room - int(keep.sum()))
    return keep


def _largest(values: Array, count: int) -> Array:
    """True for so many values, the earlier of equal ones first."""
    if not 0 < count < len(values):
        return np.full(len(values), count > 0)
    least = np.partition(values, -count)[-count]
    chosen: Array = values > least
    chosen[np.flatnonzero(values == least)[: count - chosen.sum()]] = True
    return chosen
