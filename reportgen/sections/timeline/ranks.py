"""The ranks that a timeline of many shows first."""

from typing import Any

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.ranks import roles
from reportgen.model.columns import Array, Columns
from reportgen.model.schema import NONE, TrackKind

# With more ranks than this the viewer starts with representatives and outliers.
_MAX_LISTED = 128
# Of the room in a coarsened timeline, they may take this much.
_MAX_REPRESENTATIVE_SHARE = 0.8


@cached_per_run
def representative_tracks(analysis: RunAnalysis) -> Array:
    """True for the tracks of representatives and outliers."""
    return analysis.tracks["rank"].isin(list(roles(analysis))).to_numpy(bool)


@cached_per_run
def rank_header(analysis: RunAnalysis) -> dict[str, Any] | None:
    """See RankGroups in static/js/timeline/types.d.ts."""
    if not (shown := roles(analysis)):
        return None
    from reportgen.analysis.topics.ranks.groups import group_ranks

    found, tracks = group_ranks(analysis), analysis.tracks
    assert found
    own = tracks["rank"][(tracks["kind"] == TrackKind.PROCESS) & tracks["rank"].notna()]
    rows = np.searchsorted(found.behaviour.ranks, own.to_numpy(np.int64))
    return {
        "track": own.index.tolist(),
        "group": np.where(found.is_outlier, NONE, found.group)[rows].tolist(),
        "role": [shown.get(rank, "") for rank in own],
        "startsNarrow": len(found.group) > _MAX_LISTED,
    }


def representative_rows(analysis: RunAnalysis, track: Array, room: int) -> Array:
    """True for the rows of representatives and outliers, if all of them fit in `room`."""
    leads: Array = representative_tracks(analysis)[track] & (track != NONE)
    return leads if leads.sum() <= _MAX_REPRESENTATIVE_SHARE * room else np.zeros(len(track), bool)


def longest_spans(analysis: RunAnalysis, spans: Columns, room: int) -> Array:
    """True for the spans to keep: the longest, first those of representatives and outliers."""
    # A caller is at least as long as its callees and comes before them, so it outlasts them.
    duration, keep = spans["duration"], np.zeros(len(spans["duration"]), bool)
    leading = np.flatnonzero(representative_tracks(analysis)[spans["track"]])
    if not len(leading):
        return _largest_mask(duration, room)
    keep[leading] = _largest_mask(duration[leading], int(_MAX_REPRESENTATIVE_SHARE * room))
    keep[~keep] = _largest_mask(duration[~keep], room - int(keep.sum()))
    return keep


def _largest_mask(values: Array, count: int) -> Array:
    """True for so many values, the earlier of equal ones first."""
    if not 0 < count < len(values):
        return np.full(len(values), count > 0)
    least = np.partition(values, -count)[-count]
    chosen: Array = values > least
    chosen[np.flatnonzero(values == least)[: count - chosen.sum()]] = True
    return chosen
