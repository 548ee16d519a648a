"""Timelines in as much detail as their part of the page's size allows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.ranks import roles
from reportgen.render.packing import pack_columns
from reportgen.sections.blocks import TimelineSource
from reportgen.sections.timeline.coarsen import (
    of_leading_ranks,
    thinned,
    window_for,
    without_rare_arguments,
)
from reportgen.sections.timeline.events import Events, take, viewer_data

# No real trace packs smaller than this.
_LEAST_BYTES_PER_EVENT = 0.5
_USUAL_BYTES_PER_EVENT = 7
_FEWEST_USES = (2, 20, math.inf)
_AIM = 0.92
_MOST_TRIES = 8
# A timeline that seems this many times too large is not even tried whole.
_HOPELESS = 2
_PROBES, _PROBE_ROWS = 32, 1024


@dataclass(frozen=True)
class PackedTimeline:
    # Empty if nothing fits.
    text: str
    note: str = ""


def _estimated_size(events: Events) -> int:
    """Without arguments and names, from evenly spaced stretches of the long tables."""
    size = 0
    for name, table in events.tables.items():
        columns = {key: values for key, values in table.items() if key != "args"}
        if (count := min(map(len, columns.values()), default=0)) > _PROBES * _PROBE_ROWS:
            firsts = np.linspace(0, count - _PROBE_ROWS, _PROBES).astype(np.int64)
            rows = (firsts[:, None] + np.arange(_PROBE_ROWS)).ravel()
            size += len(pack_columns({}, {name: take(columns, rows)})) * count // len(rows)
    return size


def _is_worth_trying(events: Events, limit: int) -> bool:
    if events.count * _USUAL_BYTES_PER_EVENT <= _HOPELESS * limit:
        return True
    least = events.count * _LEAST_BYTES_PER_EVENT
    return least <= limit and _estimated_size(events) <= _HOPELESS * limit


def _fit(source: TimelineSource, room: int, whole: str | None) -> PackedTimeline:
    """`whole` is the packed timeline with every event, unless that was too large to try."""
    full = source.events

    def packed(events: Events) -> str:
        return pack_columns(*viewer_data(events, source.colours))

    def described(events: Events, text: str) -> PackedTimeline:
        size = len(whole) if whole else full.count * _USUAL_BYTES_PER_EVENT
        window = window_for(full, _AIM * _AIM * room / size)
        advice = f"A part such as --window {window} has full detail, as has a larger --max-size."
        opening = "The timeline is coarsened to fit the size limit."
        others = "The other sections count every event."
        return PackedTimeline(text, " ".join([opening, *events.notes, others, advice]))

    events, size = full, len(whole) if whole else _estimated_size(full)
    size = size or full.count * _USUAL_BYTES_PER_EVENT
    for fewest in _FEWEST_USES if whole else _FEWEST_USES[-1:]:
        lighter = without_rare_arguments(full, fewest)
        is_new = whole and lighter.notes != events.notes
        if is_new and (size := len(text := packed(lighter))) <= room:
            return described(lighter, text)
        events = lighter
    share = 1.0
    for attempt in range(_MOST_TRIES):
        share *= _AIM ** (attempt + 1) * min(1, max(room, 1) / size)
        coarse = thinned(events, share)
        if (size := len(text := packed(coarse))) <= room:
            return described(coarse, text)
        if share * full.count < 1:
            break
    if leading := len(roles(full.analysed)):
        # A row for every rank takes room however coarse it is.
        theirs = leading / len(full.analysed.run.ranks)
        for share in (1, *(theirs / 3**step for step in range(_MOST_TRIES // 2))):
            few = of_leading_ranks(thinned(events, share) if share < 1 else events)
            if few.count * _LEAST_BYTES_PER_EVENT <= room and len(text := packed(few)) <= room:
                return described(few, text)
    return PackedTimeline(
        "",
        "The interactive timeline is left out to fit the size limit. A larger --max-size keeps it.",
    )


class Timelines:
    def __init__(self, sources: Mapping[str, TimelineSource], limit: int) -> None:
        self._sources = sources
        self._whole = {
            anchor: pack_columns(*viewer_data(source.events, source.colours))
            for anchor, source in sources.items()
            if _is_worth_trying(source.events, limit)
        }
        self._sizes = {anchor: len(self._whole.get(anchor, "")) or limit for anchor in sources}

    @property
    def wanted(self) -> int:
        return sum(self._sizes.values())

    def fitted(self, room: int) -> dict[str, PackedTimeline]:
        """Small timelines stay whole, and the others share what is left evenly."""
        result = {}
        for done, anchor in enumerate(sorted(self._sizes, key=self._sizes.__getitem__)):
            share, whole = room // (len(self._sizes) - done), self._whole.get(anchor)
            fits = whole is not None and len(whole) <= share
            result[anchor] = (
                PackedTimeline(whole)
                if whole and fits
                else _fit(self._sources[anchor], share, whole)
            )
            room -= len(result[anchor].text)
        return result
