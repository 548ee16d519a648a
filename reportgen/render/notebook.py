"""A report's first page as the output of a notebook's cell."""

from dataclasses import replace

from markupsafe import Markup

from reportgen.analysis.report import Report
from reportgen.render.assets import page_styles
from reportgen.render.templating import render_template
from reportgen.sections import build_pages

_CLOSING = 'reportgen.write(report, html="report.html") writes the whole report.'
# A frame keeps the notebook's styles out and ours in. Without scripts it cannot fit its content,
# so the reader can drag its corner. A viewer that strips frames keeps their text.
_FRAME = Markup(
    '<div style="display: flex; flex-direction: column; resize: vertical; overflow: hidden; '
    'padding-bottom: 10px"><iframe sandbox title="{title}" srcdoc="{page}" '
    'style="flex: 1 1 640px; min-height: 0; border: 1px solid #8884; border-radius: 6px">'
    "{text}</iframe></div>"
)


def render_notebook_cell(report: Report, text: str) -> str:
    style = replace(report.style, audience="brief", sections=None)
    (page,) = build_pages(replace(report, style=style))
    html = render_template(
        "notebook.html.j2",
        title=report.title,
        pages=[replace(page, closing=_CLOSING)],
        date=None,
        on_paper=False,
        styles=Markup(page_styles(style)),
    )
    cell = _FRAME.format(title=report.title, page=html, text=text)
    return cell.encode(errors="replace").decode()
