"""The checks of a report: regressions, budgets and faults of the evidence."""

from reportgen.analysis.core.checks import (
    checks_table,
    describe_settings,
    sort_worst_first,
    summarise_checks,
)
from reportgen.analysis.report import Report
from reportgen.sections.blocks import Block, Column, Section, Table, Text
from reportgen.sections.catalogue import make_section

_COLUMNS = (
    Column("outcome", "Result", "Whether the condition holds", "level"),
    Column("name", "Check", "What must not regress, a budget, or what the evidence lacks", "text"),
    Column("message", "Measured", "What was found", "text"),
)
_NOTES = {
    "inconclusive": "An inconclusive check does not fail the build.",
    "failed": "A failed check makes the command exit with 1.",
    "invalid": "An invalid check makes the command exit with 1: nothing shows that it would pass.",
}


def _settings_block(report: Report) -> list[Block]:
    sentence = describe_settings(report.gate.settings)
    return [Text(sentence)] if sentence else []


def checks_block(report: Report) -> list[Block]:
    if not report.outcome:
        return []
    rows = checks_table(sort_worst_first(report.checks))
    title, note = summarise_checks(report.checks).removesuffix("."), _NOTES.get(report.outcome, "")
    table = Table("checks", title, _COLUMNS, rows, len(rows), interactive=False, note=note)
    return [table, *_settings_block(report)]


def budgets_section(report: Report) -> Section:
    guide = "Every run must keep each budget. One on something that was not recorded is invalid."
    has_budgets = any(check.kind == "budget" for check in report.checks)
    return make_section(
        "budgets", guide, checks_block(report), title="" if has_budgets else "Checks"
    )
