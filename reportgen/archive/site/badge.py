"""The state of the main branch as a small picture for a README."""

from markupsafe import Markup

from reportgen.archive.entry import ArchiveEntry
from reportgen.archive.site.wording import format_build_time
from reportgen.render.svg.axes import text_width
from reportgen.units import format_value

_SUBJECT, _PADDING = "performance", 7
# Each has a contrast of at least 4.5 to white text.
_COLOURS = {
    "passed": "#2b7a3d",
    "accepted": "#1f66ad",
    "failed": "#b3261e",
    "invalid": "#b3261e",
    "inconclusive": "#935c00",
    None: "#5b6575",
}
_SVG = Markup(
    '<svg xmlns="http://www.w3.org/2000/svg" width="{whole}" height="20" role="img" '
    'aria-label="{subject}: {state}"><title>{subject}: {state}</title>'
    '<rect width="{whole}" height="20" rx="3" fill="{colour}"/>'
    '<path d="M3 0H{left}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3" fill="#3d4452"/>'
    '<g fill="#fff" font-family="Verdana, \'DejaVu Sans\', sans-serif" font-size="11" '
    'text-anchor="middle"><text x="{first}" y="14">{subject}</text>'
    '<text x="{second}" y="14">{state}</text></g></svg>\n'
)


def _state_text(entry: ArchiveEntry | None) -> str:
    if entry is None:
        return "no runs"
    if entry.state != "passed" and entry.has_regressed and (entry.change or 0) > 0:
        return f"{entry.state} {format_value(entry.change, 'change')}"
    has_time = len(entry.points) == 1 and entry.points[0].time
    return (
        f"{entry.state} · {format_build_time(entry)}"
        if has_time and entry.is_baseline_eligible
        else entry.state
    )


def render_badge(latest: ArchiveEntry | None) -> bytes:
    state = _state_text(latest)
    left, right = (round(text_width(text)) + 2 * _PADDING for text in (_SUBJECT, state))
    return _SVG.format(
        subject=_SUBJECT,
        state=state,
        colour=_COLOURS[latest.state if latest else None],
        whole=left + right,
        left=left,
        first=left / 2,
        second=left + right / 2,
    ).encode()
