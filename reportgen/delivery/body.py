"""A message's body in its two forms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reportgen._version import __version__
from reportgen.analysis.prose import plain
from reportgen.analysis.report import Report
from reportgen.delivery.parts import Part
from reportgen.delivery.plain_text import LONGEST_TEXT, paragraphs, wrapped
from reportgen.delivery.subject import status_of
from reportgen.render.templating import environment
from reportgen.sections.blocks import Text
from reportgen.units import shorten

_ACCENT = "#1f66ad"


@dataclass(frozen=True)
class Body:
    text: str
    html: str


def render_body(
    report: Report, parts: Sequence[Part], link: str | None, enclosures: Sequence[str]
) -> Body:
    """`enclosures` are sentences on what is attached and what is not."""
    title, status, style = shorten(report.title, LONGEST_TEXT), status_of(report), report._style
    heading = f"{status.words.upper()}: {title}" if status else title
    closing = [*style.footer.splitlines(), f"Made with reportgen {__version__}."]
    opening, *others = paragraphs(parts)
    text = [
        wrapped(heading),
        opening,
        *([f"The full report: {link}"] if link else []),
        *others,
        *(["\n".join(map(wrapped, enclosures))] if enclosures else []),
        "-- \n" + "\n".join(map(wrapped, closing)),
    ]
    html = (
        environment()
        .get_template("mail/body.html.j2")
        .render(
            title=title,
            status=status,
            preview=plain(parts[0].prose) if isinstance(parts[0], Text) else "",
            parts=parts,
            link=link,
            enclosures=enclosures,
            closing=closing,
            accent=style.accent or _ACCENT,
            clip=lambda words: shorten(words, LONGEST_TEXT),
        )
    )
    return Body("\n\n".join(text) + "\n", re.sub(r"\n\s+", "\n", html))
