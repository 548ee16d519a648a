"""The report as a PDF, with the tables that it shows attached as JSON.

WeasyPrint runs in a child process: without a font it crashes, and must not take the rest along.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from markupsafe import Markup

from reportgen._version import __version__
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.findings.ranking import findings_table
from reportgen.analysis.report import Report, headline_of
from reportgen.errors import InputError, OutputError
from reportgen.render.assets import stylesheet
from reportgen.render.json_csv import SCHEMA
from reportgen.render.pdf_worker import MISSING_FONTS, MISSING_LIBRARIES
from reportgen.render.tables import plain_value, plain_values, recorded_columns
from reportgen.render.templating import build_date, render_template
from reportgen.sections.blocks import Block, Findings, Page, Switch, Table, Widget
from reportgen.sections.paper import printed_pages, runs_by_anchor, with_guides_once
from reportgen.sections.trivial_blocks import without_trivial_blocks

PAPERS = ("A4", "Letter")
_INNER_LINK = re.compile(r'<a\s[^>]*?href="#([^"]*)"[^>]*>(.*?)</a>', re.DOTALL)
_ELEMENT_ID = re.compile(r'<\w[^<>]*?\sid="([^"]*)"')
_INSTALL = (
    "Debian or Ubuntu: `sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 "
    "fonts-dejavu-core`; Fedora: `sudo dnf install pango dejavu-sans-fonts`; "
    "macOS: `brew install pango`"
)


def _printed_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Switch):
            yield from _printed_blocks(block.default)
        elif isinstance(block, Widget):
            yield from _printed_blocks(block.fallback)
        else:
            yield block


def _page_tables(page: Page) -> dict[str, Any]:
    """Each table's rows, and beside them its title, units and how many rows it leaves out."""
    tables: dict[str, Any] = {}
    about: dict[str, Any] = {}
    for section in page.sections:
        for block in _printed_blocks(section.blocks):
            if isinstance(block, Table):
                columns = [c for c in recorded_columns(block) if c.key in block.rows]
                keys = [column.key for column in columns]
                keys += ["depth"] if "depth" in block.rows and "depth" not in keys else []
                name, rows = block.id, block.rows.head(block.shown)[keys]
                description = {
                    "title": block.title or section.title,
                    "columns": {c.key: {"label": c.label, "kind": c.kind} for c in columns},
                    "rows_left_out": block.row_count - len(rows),
                }
            elif isinstance(block, Findings):
                name, rows = "findings", findings_table(list(block.items))
                description = {"title": section.title, "columns": {}, "rows_left_out": 0}
            else:
                continue
            while name in tables:
                name = f"{section.id}-{name}"
            tables[name] = [dict(zip(rows.columns, r, strict=True)) for r in plain_values(rows)]
            about[name] = description
    return {"tables": tables, "about": about}


def pdf_attachment_json(report: Report, pages: Sequence[Page]) -> bytes:
    """What a PDF shows, as JSON to attach to it. Its size follows the PDF's, not the input's."""
    comparison = report.comparison
    runs = runs_by_anchor(report)
    overview = next((page for page in pages if page.anchor not in runs), None)
    document = {
        "schema": SCHEMA,
        "generator": f"reportgen {__version__}",
        "title": report.title,
        "passed": report.passed if report.checks else None,
        "outcome": report.outcome,
        "verdict": to_plain_text(headline_of(report)) or None,
        "runs": [
            {
                "name": run.name,
                "title": run.title,
                "format": run.format,
                "side": comparison and comparison.sides.side_of(run),
                "summary": run.summary,
                **_page_tables(page),
            }
            for page in pages
            if (run := runs.get(page.anchor))
        ],
        **(_page_tables(overview) if overview else {"tables": {}, "about": {}}),
    }
    return msgspec.json.encode(document, enc_hook=plain_value) + b"\n"


def _paper_size(paper: str) -> str:
    """The paper's name as CSS has it."""
    for known in PAPERS:
        if paper.lower() == known.lower():
            return known
    raise InputError(f"--paper {paper}: choose from {', '.join(PAPERS)}")


def render_pdf(report: Report, pages: Sequence[Page], paper: str = "A4") -> bytes:
    """A PDF/A-3b document, with the summaries and the tables that it shows attached as JSON."""
    printed = {page.anchor: page for page in printed_pages(report, pages)}
    html = print_html(report.title, list(printed.values()), report, paper)
    # A run that is only a row on paper still has its summary attached.
    attached = [printed.get(page.anchor) or replace(page, sections=()) for page in pages]
    return html_to_pdf(html, pdf_attachment_json(report, attached))


def _without_dead_links(html: str) -> str:
    """A link to what is not printed, such as a run's name in a table, becomes plain text."""
    ids = set(_ELEMENT_ID.findall(html))
    return _INNER_LINK.sub(lambda link: link[0] if link[1] in ids else link[2], html)


def print_html(
    title: str, pages: Sequence[Page], report: Report | None = None, paper: str = "A4"
) -> str:
    # PDF/A forbids to ask the viewer to smooth an image.
    own = f"@page {{ size: {_paper_size(paper)}; }} html {{ image-rendering: crisp-edges; }}"
    html = render_template(
        "print.html.j2",
        title=title,
        report=report,
        pages=[without_trivial_blocks(one, on_paper=True) for one in with_guides_once(pages)],
        date=build_date(),
        on_paper=True,
        styles=Markup(stylesheet("base", "first-page", "listing", "causes", "print") + own),
    )
    return _without_dead_links(html)


def html_to_pdf(
    html: str, attachment: bytes | None = None, *, is_table_layout: bool = False
) -> bytes:
    """A table layout, as that of a mail, has its widths and colours in attributes."""
    date = build_date()
    job = {
        "html": html.encode(errors="replace").decode(),
        "attachment": attachment and attachment.decode(),
        "presentational_hints": is_table_layout,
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
