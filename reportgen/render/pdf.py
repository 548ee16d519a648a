"""The report as a PDF.

WeasyPrint runs in a child process: without a font it crashes, and must not take the rest along.
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from markupsafe import Markup

from reportgen.analysis.report import Report
from reportgen.errors import InputError, OutputError
from reportgen.render.assets import stylesheet
from reportgen.render.pdf_tables import shown_as_json
from reportgen.render.pdf_worker import MISSING_FONTS, MISSING_LIBRARIES
from reportgen.render.templating import build_date, render_template
from reportgen.sections.blocks import Page
from reportgen.sections.omissions import in_brief

PAPERS = ("A4", "Letter")
# Later runs keep only their first sections, or a long series would fill hundreds of pages.
_FULL_RUNS = 8
_INSTALL = (
    "Debian or Ubuntu: `sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 "
    "fonts-dejavu-core`; Fedora: `sudo dnf install pango dejavu-sans-fonts`; "
    "macOS: `brew install pango`"
)


def _brief(page: Page) -> Page:
    return replace(
        in_brief(page),
        subtitle=f"{page.subtitle} · in brief; the HTML report has all sections",
    )


def printed_pages(report: Report, pages: Sequence[Page]) -> Iterator[Page]:
    """A study's losses show best at its largest size, so the smaller runs are in brief."""
    smaller = {
        member.report
        for curve in (report._study.curves if report._study and not report._comparison else ())
        for member in curve.series.members
        if member.size < max(curve.series.by_size)
    }
    anchors = {f"run{number}" for number, run in enumerate(report.runs, 1) if run in smaller}
    full = 0
    for page in pages:
        is_full = full <= _FULL_RUNS and page.anchor not in anchors
        full += is_full
        yield page if is_full else _brief(page)


def _known_paper(paper: str) -> str:
    """The paper's name as CSS has it."""
    for known in PAPERS:
        if paper.lower() == known.lower():
            return known
    raise InputError(f"--paper {paper}: choose from {', '.join(PAPERS)}")


def render_pdf(report: Report, pages: Sequence[Page], paper: str = "A4") -> bytes:
    """A PDF/A-3b document, with the summaries and the tables that it shows attached as JSON."""
    printed = list(printed_pages(report, pages))
    html = print_html(report.title, printed, report, paper)
    return html_to_pdf(html, shown_as_json(report, printed))


def print_html(
    title: str, pages: Sequence[Page], report: Report | None = None, paper: str = "A4"
) -> str:
    # PDF/A forbids to ask the viewer to smooth an image.
    own = f"@page {{ size: {_known_paper(paper)}; }} html {{ image-rendering: crisp-edges; }}"
    return render_template(
        "print.html.j2",
        title=title,
        report=report,
        pages=pages,
        date=build_date(),
        on_paper=True,
        styles=Markup(stylesheet("base", "listing", "print") + own),
    )


def html_to_pdf(html: str, attachment: bytes | None = None) -> bytes:
    date = build_date()
    job = {
        "html": html.encode(errors="replace").decode(),
        "attachment": attachment and attachment.decode(),
        "epoch": date.timestamp() if date else 0,
    }
    # -P keeps the worker's folder, where html.py would hide the standard module, off the path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("pdf_worker.py"))]
    done = subprocess.run(command, input=json.dumps(job).encode(), capture_output=True, check=False)
    if done.returncode == 0:
        return done.stdout
    said = (done.stderr.decode(errors="replace").strip().splitlines() or ["no message"])[-1]
    if done.returncode == MISSING_LIBRARIES:
        raise OutputError(f"WeasyPrint or its Pango library is missing ({said[:200]}). {_INSTALL}")
    if done.returncode == MISSING_FONTS or done.returncode < 0:
        cause = (
            "no font is installed"
            if done.returncode > 0
            else "WeasyPrint crashed, as it does when no font is installed"
        )
        raise OutputError(f"{cause}. {_INSTALL}")
    raise OutputError(f"WeasyPrint failed: {said}")
