"""What a page gives up, step by step, to stay within its size."""

from collections.abc import Callable, Mapping, Sequence

from reportgen.errors import OutputError
from reportgen.render.assets import link_modules, packed_plotly
from reportgen.render.packing import pack_json
from reportgen.render.page_data import has_charts, page_data
from reportgen.render.timeline_size import Timelines
from reportgen.sections.blocks import Page
from reportgen.sections.omissions import in_brief, with_omission

# From pages, the viewer's script and its packed data by name.
Render = Callable[[Sequence[Page], str, Mapping[str, str]], bytes]

# For a page's script elements and its notes on what was left out.
_BYTES_PER_PAGE = 4000
_LEAST_TIMELINE_PART = 40
_LARGER_LIMIT = "to fit the size limit. A larger --max-size keeps"


def fitted(render: Render, pages: Sequence[Page], max_size: int) -> bytes:
    data = {page.anchor: page_data(page) for page in pages}
    packed = {f"data-{anchor}": pack_json(values) for anchor, values in data.items()}
    timelines = Timelines({page.anchor: page.timeline for page in pages if page.timeline}, max_size)
    if any(map(has_charts, data.values())):
        packed["plotly"] = packed_plotly().result()[0]
    script = link_modules("main.js")
    if sum(map(len, packed.values())) + timelines.wanted < max_size:
        whole = {
            f"timeline-{anchor}": one.text for anchor, one in timelines.fitted(max_size).items()
        }
        if len(html := render(pages, script, packed | whole)) <= max_size:
            return html

    room = max_size - len(render(pages, script, {})) - _BYTES_PER_PAGE * len(pages)
    if room < 0:
        return _static(render, pages, max_size)
    by_anchor = {page.anchor: page for page in pages}
    # Timelines shrink first, but not to nothing.
    while sum(map(len, packed.values())) > room - min(
        timelines.wanted, room // _LEAST_TIMELINE_PART
    ):
        del packed[name := max(packed, key=lambda key: len(packed[key]))]
        anchor = pages[0].anchor if name == "plotly" else name.removeprefix("data-")
        what = "Interactive charts" if name == "plotly" else "This run's interactive views"
        by_anchor[anchor] = with_omission(
            by_anchor[anchor], f"{what} are left out {_LARGER_LIMIT} them."
        )
    for anchor, timeline in timelines.fitted(room - sum(map(len, packed.values()))).items():
        if timeline.text:
            packed[f"timeline-{anchor}"] = timeline.text
        if timeline.note:
            by_anchor[anchor] = with_omission(by_anchor[anchor], timeline.note, "timeline")
    if len(pages) > 1 and any(by_anchor[page.anchor] is not page for page in pages[1:]):
        note = "Some runs have less detail, to fit the size limit. Their own pages say more."
        by_anchor[pages[0].anchor] = with_omission(by_anchor[pages[0].anchor], note, "timeline")
    html = render(list(by_anchor.values()), script, packed)
    return html if len(html) <= max_size else _static(render, pages, max_size)


def _static(render: Render, pages: Sequence[Page], max_size: int) -> bytes:
    """Without the viewer, and with as much of the rest as fits."""
    brief = [in_brief(page) for page in pages]
    for kept, what in (
        (pages, "All interactive views"),
        (brief, "All details"),
        (brief[:1], "All details and runs"),
    ):
        first = with_omission(kept[0], f"{what} are left out {_LARGER_LIMIT} them.")
        if len(html := render([first, *kept[1:]], "", {})) <= max_size:
            return html
    raise OutputError(f"even its summary takes {len(html):,} bytes; raise --max-size")
