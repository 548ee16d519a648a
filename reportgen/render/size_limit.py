"""Keeps the HTML within --max-size: coarsens timelines, then drops views and details."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from reportgen.analysis.timeline.events import TimelineEvents
from reportgen.analysis.topics.ranks import roles
from reportgen.errors import OutputError
from reportgen.model.columns import take_rows
from reportgen.render.assets import link_modules, packed_plotly
from reportgen.render.packing import pack_columns, pack_json
from reportgen.render.page_data import has_charts, page_data
from reportgen.sections.blocks import Page, TimelineSource
from reportgen.sections.omissions import with_main_sections_only, with_omission
from reportgen.sections.timeline.coarsen import (
    count_with_arguments,
    downsample_events,
    keep_representative_ranks,
    most_blocks,
    window_for,
    without_rare_arguments,
)
from reportgen.sections.timeline.viewer_data import viewer_data
from reportgen.units import format_count

# No real trace packs smaller than this.
_MIN_BYTES_PER_EVENT = 0.5
_USUAL_BYTES_PER_EVENT, _BYTES_PER_BLOCK = 7, 20
_MIN_USES = (2, 20, math.inf)
_SAFETY_FACTOR = 0.92
_MAX_TRIES = 8
# A timeline that seems this many times too large is not even tried whole.
_MAX_OVERSIZE_FACTOR = 2
_PROBES, _PROBE_ROWS = 32, 1024

# From pages, the viewer's script and its packed data by name.
RenderPages = Callable[[Sequence[Page], str, Mapping[str, str]], bytes]

# For a page's script elements and its notes on what was left out.
_BYTES_PER_PAGE = 4000
_TIMELINE_RESERVE_DIVISOR = 40
# The overview and three runs. Further runs lose their detail before these lose any of their views.
_MIN_WHOLE_PAGES = 4
_SIZE_LIMIT_ADVICE = "to fit the size limit. A larger --max-size keeps"


@dataclass(frozen=True)
class PackedTimeline:
    # Empty if nothing fits.
    text: str
    note: str = ""


def _estimated_size(events: TimelineEvents) -> int:
    """The packed size without arguments and names, from evenly spaced rows of long tables."""
    size = 0
    for name, table in events.tables.items():
        columns = {key: values for key, values in table.items() if key != "args"}
        if (count := min(map(len, columns.values()), default=0)) > _PROBES * _PROBE_ROWS:
            firsts = np.linspace(0, count - _PROBE_ROWS, _PROBES).astype(np.int64)
            rows = (firsts[:, None] + np.arange(_PROBE_ROWS)).ravel()
            size += len(pack_columns({}, {name: take_rows(columns, rows)})) * count // len(rows)
    return size


def _is_worth_trying(events: TimelineEvents, limit: int) -> bool:
    if events.count * _USUAL_BYTES_PER_EVENT <= _MAX_OVERSIZE_FACTOR * limit:
        return True
    least = events.count * _MIN_BYTES_PER_EVENT
    return least <= limit and _estimated_size(events) <= _MAX_OVERSIZE_FACTOR * limit


def _coarsen_to_fit(source: TimelineSource, room: int, whole: str | None) -> PackedTimeline:
    """`whole` is the packed timeline with every event, unless that was too large to try."""
    full = source.events

    def pack(events: TimelineEvents) -> str:
        return pack_columns(*viewer_data(events, source.colours))

    def with_note(events: TimelineEvents, text: str) -> PackedTimeline:
        size = len(whole) if whole else full.count * _USUAL_BYTES_PER_EVENT
        window = window_for(full, _SAFETY_FACTOR * _SAFETY_FACTOR * room / size)
        advice = f"A part such as --window {window} has full detail, as has a larger --max-size."
        opening = "The timeline is coarsened to fit the size limit."
        others = "The other sections count every event."
        return PackedTimeline(text, " ".join([opening, *events.notes, others, advice]))

    events, size = full, len(whole) if whole else _estimated_size(full)
    size = size or full.count * _USUAL_BYTES_PER_EVENT
    for min_uses in _MIN_USES if whole else _MIN_USES[-1:]:
        lighter = without_rare_arguments(full, min_uses)
        is_new = whole and count_with_arguments(lighter) < count_with_arguments(events)
        if is_new and (size := len(text := pack(lighter))) <= room:
            return with_note(lighter, text)
        events = lighter
    # The blocks grow with the spans that stay, and would make a first try without them too large.
    share, fitting = 1.0, min(1, max(room, 1) / size)
    size += round(_BYTES_PER_BLOCK * most_blocks(events, fitting) / fitting)
    for attempt in range(_MAX_TRIES):
        share *= _SAFETY_FACTOR ** (attempt + 1) * min(1, max(room, 1) / size)
        coarse = downsample_events(events, share)
        if (size := len(text := pack(coarse))) <= room:
            return with_note(coarse, text)
        if share * full.count < 1:
            break
    if leading := len(roles(full.analysis)):
        # A row for every rank takes room however coarse it is.
        theirs = leading / len(full.analysis.run.ranks)
        for share in (1, *(theirs / 3**step for step in range(_MAX_TRIES // 2))):
            few = keep_representative_ranks(
                downsample_events(events, share) if share < 1 else events
            )
            if few.count * _MIN_BYTES_PER_EVENT <= room and len(text := pack(few)) <= room:
                return with_note(few, text)
    return PackedTimeline(
        "",
        "The interactive timeline is left out to fit the size limit. A larger --max-size keeps it.",
    )


class TimelinePacker:
    def __init__(self, sources: Mapping[str, TimelineSource], limit: int) -> None:
        self._sources = sources
        self._whole = {
            anchor: pack_columns(*viewer_data(source.events, source.colours))
            for anchor, source in sources.items()
            if _is_worth_trying(source.events, limit)
        }
        self._sizes = {anchor: len(self._whole.get(anchor, "")) or limit for anchor in sources}

    @property
    def wanted_bytes(self) -> int:
        return sum(self._sizes.values())

    def pack_within(self, room: int) -> dict[str, PackedTimeline]:
        """Small timelines stay whole, and the others share what is left evenly."""
        result = {}
        for done, anchor in enumerate(sorted(self._sizes, key=self._sizes.__getitem__)):
            share, whole = room // (len(self._sizes) - done), self._whole.get(anchor)
            fits = whole is not None and len(whole) <= share
            result[anchor] = (
                PackedTimeline(whole)
                if whole and fits
                else _coarsen_to_fit(self._sources[anchor], share, whole)
            )
            room -= len(result[anchor].text)
        return result


def _by_priority(pages: Sequence[Page]) -> list[Page]:
    return [pages[0], *sorted(pages[1:], key=lambda page: page.priority)]


def _with_details_of(pages: Sequence[Page], count: int) -> tuple[list[Page], str]:
    """The pages, of which only the `count` most important keep all sections, and a note on that."""
    if not (cut := {page.anchor for page in _by_priority(pages)[count:]}):
        return list(pages), ""
    own = f"This run's details are left out {_SIZE_LIMIT_ADVICE} them."
    note = f"The details of {format_count(len(cut), 'run')} are left out {_SIZE_LIMIT_ADVICE} them."
    first, *others = (
        with_omission(with_main_sections_only(page), own) if page.anchor in cut else page
        for page in pages
    )
    return [with_omission(first, note), *others], note


def _most_that_fit(least: int, most: int, fits: Callable[[int], bool]) -> int:
    """The largest count that fits, or else `least`."""
    if most <= least or fits(most):
        return most
    return least + bisect_left(range(least + 1, most), True, key=lambda count: not fits(count))


def render_within_size(
    render: RenderPages, pages: Sequence[Page], max_size: int
) -> tuple[bytes, list[str]]:
    """The HTML, and the warnings on what it lacks."""
    data = {page.anchor: page_data(page) for page in pages}
    packed = {f"data-{anchor}": pack_json(values) for anchor, values in data.items()}
    timelines = TimelinePacker(
        {page.anchor: page.timeline for page in pages if page.timeline}, max_size
    )
    if any(map(has_charts, data.values())):
        packed["plotly"] = packed_plotly().result()[0]
    script = link_modules("main.js")
    if sum(map(len, packed.values())) + timelines.wanted_bytes < max_size:
        whole = {
            f"timeline-{anchor}": one.text
            for anchor, one in timelines.pack_within(max_size).items()
        }
        if len(html := render(pages, script, packed | whole)) <= max_size:
            return html, []

    ranked = _by_priority(pages)

    def data_of(count: int) -> dict[str, str]:
        cut = {f"data-{page.anchor}" for page in ranked[count:]}
        return {name: text for name, text in packed.items() if name not in cut}

    @cache
    def room_with(count: int) -> int:
        static = render(_with_details_of(pages, count)[0], script, {})
        return max_size - len(static) - _BYTES_PER_PAGE * len(pages)

    def has_room(count: int, views: Mapping[str, str]) -> bool:
        # Timelines shrink first, but not to nothing.
        reserve = min(timelines.wanted_bytes, room_with(count) // _TIMELINE_RESERVE_DIVISOR)
        return sum(map(len, views.values())) <= room_with(count) - reserve

    # A run's static sections are worth more than its views, so they go only if they fill half.
    least = min(_MIN_WHOLE_PAGES, len(pages))
    count = _most_that_fit(
        least, len(pages), lambda n: has_room(n, data_of(least)) or 2 * room_with(n) >= max_size
    )
    if (room := room_with(count)) < 0:
        return _render_static(render, pages, max_size)
    kept, note = _with_details_of(pages, count)
    by_anchor, warnings = {page.anchor: page for page in kept}, [note] if note else []
    packed, first = data_of(count), pages[0].anchor
    lesser, reduced = [f"data-{page.anchor}" for page in ranked[least:count]], set[str]()

    def omit(anchor: str, message: str, section_id: str = "summary") -> None:
        by_anchor[anchor] = with_omission(by_anchor[anchor], message, section_id)
        if anchor == first:
            warnings.append(message)
        else:
            reduced.add(anchor)

    while not has_room(count, packed):
        del packed[name := lesser.pop() if lesser else max(packed, key=lambda k: len(packed[k]))]
        what = "Interactive charts" if name == "plotly" else "This run's interactive views"
        anchor = first if name == "plotly" else name.removeprefix("data-")
        omit(anchor, f"{what} are left out {_SIZE_LIMIT_ADVICE} them.")
    lacks_views = bool(reduced)
    for anchor, timeline in timelines.pack_within(room - sum(map(len, packed.values()))).items():
        if timeline.text:
            packed[f"timeline-{anchor}"] = timeline.text
        if timeline.note:
            omit(anchor, timeline.note, "timeline")
    if reduced:
        which = "1 run has" if len(reduced) == 1 else f"{len(reduced)} runs have"
        note = f"{which} less detail {_SIZE_LIMIT_ADVICE} it. A run's own page says what it lacks."
        omit(first, note, "summary" if lacks_views else "timeline")
    html = render(list(by_anchor.values()), script, packed)
    return (html, warnings) if len(html) <= max_size else _render_static(render, pages, max_size)


def _render_static(
    render: RenderPages, pages: Sequence[Page], max_size: int
) -> tuple[bytes, list[str]]:
    """The HTML without the viewer, with as much of the rest as fits."""

    def attempt(kept: Sequence[Page], what: str, note: str = "") -> tuple[bytes, list[str]]:
        message = f"{what} are left out {_SIZE_LIMIT_ADVICE} them."
        html = render([with_omission(kept[0], message), *kept[1:]], "", {})
        return html, [message, note] if note else [message]

    @cache
    def with_details_of(count: int) -> tuple[bytes, list[str]]:
        kept, note = _with_details_of(pages, count)
        return attempt(kept, "All interactive views", note)

    count = _most_that_fit(1, len(pages), lambda n: len(with_details_of(n)[0]) <= max_size)
    html, warnings = with_details_of(count)
    brief = [with_main_sections_only(page) for page in pages]
    for kept, what in ((brief, "All details"), (brief[:1], "All details and runs")):
        if len(html) > max_size:
            html, warnings = attempt(kept, what)
    if len(html) <= max_size:
        return html, warnings
    raise OutputError(f"even its summary takes {len(html):,} bytes; raise --max-size")
