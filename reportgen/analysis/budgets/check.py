"""Holding runs to a budget."""

from collections.abc import Sequence

from reportgen.analysis.budgets.expression import Budget
from reportgen.analysis.budgets.lookup import NotRecordedError, Value, look_up
from reportgen.analysis.checks import Check
from reportgen.analysis.compare.instances import Per
from reportgen.analysis.evidence import is_stopped
from reportgen.analysis.prose import Name, Prose
from reportgen.analysis.report import RunReport
from reportgen.units import Unit, format_value

_NOUNS: dict[Unit, str] = {
    "s": "a time",
    "bytes": "a size",
    "bytes/s": "a rate of bytes",
    "share": "a share",
    "count": "a count",
    "J": "an energy",
    "W": "a power",
}


def _misfit(budget: Budget, value: Value) -> str | None:
    if value.unit and budget.unit and value.unit != budget.unit:
        return f"the value is {_NOUNS[value.unit]}, but the limit is {_NOUNS[budget.unit]}."
    if value.unit == "share" and budget.unit is None and budget.limit > 1:
        return f"a share lies between 0 and 1; write {budget.limit:g}% for a percentage."
    return None


def check_budget(budget: Budget, runs: Sequence[RunReport], per: Per) -> Check:
    """Every run must keep it, and the message is about the worst."""

    def where(run: RunReport) -> Prose:
        return (" in ", Name(run.name)) if len(runs) > 1 else ()

    found = []
    for run in runs:
        try:
            value = look_up(budget, run, per)
        except NotRecordedError as error:
            return Check(
                "budget", budget.text, "invalid", ("not recorded", *where(run), f": {error}")
            )
        if misfit := _misfit(budget, value):
            return Check(
                "budget", budget.text, "invalid", ("not checked", *where(run), f": {misfit}")
            )
        found.append((value, run))
    value, run = (max if budget.is_ceiling else min)(found, key=lambda pair: pair[0].number)
    unit = value.unit or budget.unit or "count"
    measured, limit = (format_value(number, unit) for number in (value.number, budget.limit))
    if measured == limit and value.number != budget.limit:
        measured, limit = f"{value.number:.9g}", f"{budget.limit:.9g}"
    broken = sum(not budget.holds_for(one.number) for one, _ in found)
    message = (measured, *where(run), f", against a limit of {limit}")
    if broken and len(runs) > 1:
        message += (f"; {broken} of {len(runs)} runs break it",)
    if not broken and budget.is_ceiling and budget.text.startswith("elapsed_s"):
        for stopped in filter(is_stopped, runs):
            cause = ": the program was stopped, so the time that it needs is unknown."
            return Check("budget", budget.text, "invalid", ("not checked", *where(stopped), cause))
    return Check("budget", budget.text, "failed" if broken else "passed", message)
