"""The report's tables for programs: JSON and CSV."""

import csv
import io
import math
from collections.abc import Mapping
from typing import Any

import msgspec
import pandas as pd

from reportgen._version import __version__
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.report import Report, headline_of
from reportgen.render.tables import plain_value, plain_values
from reportgen.render.templating import build_date

SCHEMA = 1
# A spreadsheet would run a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@")


def _encode_rows(table: pd.DataFrame) -> msgspec.Raw:
    """Encoded at once, since a dict for each of a million rows would take gigabytes."""
    keys, encode = list(table.columns), msgspec.json.Encoder(enc_hook=plain_value).encode
    rows = (encode(dict(zip(keys, row, strict=True))) for row in plain_values(table))
    return msgspec.Raw(b"[%b]" % b",".join(rows))


def _encode_tables(tables: Mapping[str, pd.DataFrame]) -> dict[str, msgspec.Raw]:
    return {name: _encode_rows(table) for name, table in tables.items()}


def render_json(report: Report) -> bytes:
    date, comparison = build_date(), report.comparison
    document = {
        "schema": SCHEMA,
        "generator": f"reportgen {__version__}",
        "created": date and date.isoformat(),
        "title": report.title,
        "passed": report.passed if report.checks else None,
        "outcome": report.outcome,
        "verdict": to_plain_text(headline_of(report)) or None,
        "gate_settings": [setting._asdict() for setting in report.gate.settings],
        "cautions": comparison.cautions if comparison else [],
        "runs": [
            {
                "name": run.name,
                "title": run.title,
                "format": run.format,
                "side": comparison and comparison.sides.side_of(run),
                "summary": run.summary,
                "tables": _encode_tables(run.tables),
            }
            for run in report.runs
        ],
        "tables": _encode_tables(report.tables),
    }
    return msgspec.json.encode(document, enc_hook=plain_value) + b"\n"


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return None if isinstance(value, float) and not math.isfinite(value) else value


def csv_tables(report: Report) -> dict[str, bytes]:
    """A file for each table. That of a run table holds all runs, named in its first column."""
    parts: dict[str, list[list[Any]]] = {}
    for run in report.runs:
        summary = pd.DataFrame([{"format": run.format, **run.summary}], dtype=object)
        for name, table in {"summary": summary, **run.tables}.items():
            rows = parts.setdefault(name, [["run", *table.columns]])
            rows += [[run.name, *row] for row in plain_values(table)]
    parts |= {
        name: [list(table.columns), *plain_values(table)] for name, table in report.tables.items()
    }
    files = {}
    for name, rows in parts.items():
        text = io.StringIO()
        csv.writer(text).writerows(map(_csv_cell, row) for row in rows)
        files[f"{name}.csv"] = text.getvalue().encode()
    return files
