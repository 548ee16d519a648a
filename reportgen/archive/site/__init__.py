"""The index and the badge, from the entries alone. The same entries give the same bytes."""

from collections.abc import Sequence

from reportgen.archive import layout
from reportgen.archive.entry import Entry
from reportgen.archive.history import main_branch
from reportgen.archive.site.badge import render_badge
from reportgen.archive.site.page import render_index


def render_site(entries: Sequence[Entry], damaged: int) -> dict[str, bytes]:
    """By file name. `entries` are the oldest first, and `damaged` counts those left out."""
    main = main_branch([entry.branch for entry in entries])
    latest = next((entry for entry in reversed(entries) if entry.branch == main), None)
    return {
        layout.BADGE: render_badge(latest),
        layout.INDEX: render_index(entries, latest, damaged),
    }
