"""What a PDF shows, as JSON to attach to it. Its size follows the PDF's, not the input's."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from reportgen._version import __version__
from reportgen.analysis.findings import findings_table
from reportgen.analysis.prose import plain
from reportgen.analysis.report import Report, headline_of
from reportgen.render.data import SCHEMA
from reportgen.render.tables import plain_value, plain_values, recorded_columns
from reportgen.sections.blocks import Block, Findings, Page, Switch, Table, Widget


def _printed(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Switch):
            yield from _printed(block.default)
        elif isinstance(block, Widget):
            yield from _printed(block.fallback)
        else:
            yield block


def _tables(page: Page) -> dict[str, Any]:
    """Each table's rows, and beside them its title, units and how many rows it leaves out."""
    tables: dict[str, Any] = {}
    about: dict[str, Any] = {}
    for section in page.sections:
        for block in _printed(section.blocks):
            if isinstance(block, Table):
                columns = [c for c in recorded_columns(block) if c.key in block.rows]
                keys = [column.key for column in columns]
                keys += ["depth"] if "depth" in block.rows and "depth" not in keys else []
                name, rows = block.id, block.rows.head(block.shown)[keys]
                description = {
                    "title": block.title or section.title,
                    "columns": {c.key: {"label": c.label, "kind": c.kind} for c in columns},
                    "rows_left_out": len(block.rows) - len(rows),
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


def shown_as_json(report: Report, pages: Sequence[Page]) -> bytes:
    comparison = report._comparison
    runs = {f"run{number}": run for number, run in enumerate(report.runs, 1)}
    overview = next((page for page in pages if page.anchor not in runs), None)
    document = {
        "schema": SCHEMA,
        "generator": f"reportgen {__version__}",
        "title": report.title,
        "passed": report.passed if report._checks else None,
        "outcome": report.outcome,
        "verdict": plain(headline_of(report)) or None,
        "runs": [
            {
                "name": run.name,
                "format": run.format,
                "side": comparison and comparison.sides.side_of(run),
                "summary": run.summary,
                **_tables(page),
            }
            for page in pages
            if (run := runs.get(page.anchor))
        ],
        **(_tables(overview) if overview else {"tables": {}, "about": {}}),
    }
    return msgspec.json.encode(document, enc_hook=plain_value) + b"\n"
