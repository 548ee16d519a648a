"""The checks of a report: regressions and budgets."""

from collections.abc import Sequence

from reportgen.analysis.checks import Check, checks_table, failed_first, tally
from reportgen.sections.blocks import Block, Column, Section, Table

_COLUMNS = (
    Column("result", "Result", "Whether the condition holds", "level"),
    Column("name", "Check", "What must not regress, or a budget", "text"),
    Column("message", "Measured", "What was found", "text"),
)


def checks_block(checks: Sequence[Check]) -> list[Block]:
    if not checks:
        return []
    rows = checks_table(failed_first(checks))
    rows["result"] = rows["passed"].map({True: "passed", False: "failed"})
    title = tally(checks).removesuffix(".")
    note = "" if rows["passed"].all() else "A failed check makes the command exit with 1."
    return [Table("checks", title, _COLUMNS, rows, len(rows), interactive=False, note=note)]


def budgets_section(checks: Sequence[Check]) -> Section:
    guide = "Every run must keep each budget. A budget on something that was not recorded fails."
    return Section("budgets", "Budgets", guide, checks_block(checks))
