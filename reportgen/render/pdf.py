"""The report as a PDF.

WeasyPrint runs in a child process: without a font it crashes, and must not take the rest along.
"""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from markupsafe import Markup

from reportgen.errors import OutputError
from reportgen.render.assets import stylesheet
from reportgen.render.pdf_worker import MISSING_FONTS, MISSING_LIBRARIES
from reportgen.render.templating import build_date, environment
from reportgen.sections.blocks import Page
from reportgen.sections.omissions import in_brief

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


def print_html(title: str, pages: Sequence[Page]) -> str:
    return (
        environment()
        .get_template("print.html.j2")
        .render(
            title=title,
            pages=[
                page if number <= _FULL_RUNS else _brief(page) for number, page in enumerate(pages)
            ],
            date=build_date(),
            on_paper=True,
            styles=Markup(stylesheet("base", "print")),
        )
    )


def html_to_pdf(html: str) -> bytes:
    # -P keeps the worker's folder, where html.py would hide the standard module, off the path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("pdf_worker.py"))]
    done = subprocess.run(
        command, input=html.encode(errors="replace"), capture_output=True, check=False
    )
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
