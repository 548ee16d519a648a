"""A report's outcome in a few words, for a subject line and the top of a message."""

import math
from dataclasses import dataclass

from reportgen.analysis.checks import Outcome, cause_of, worst_first
from reportgen.analysis.compare.comparison import Comparison
from reportgen.analysis.compare.entries import FIGURE
from reportgen.analysis.compare.gate import IMPROVED, NOISE, by_weight
from reportgen.analysis.compare.wording import noise_of, size_of_change
from reportgen.analysis.outcome import failures_in
from reportgen.analysis.prose import plain
from reportgen.analysis.report import Report, RunReport
from reportgen.analysis.scaling.study import Study
from reportgen.units import compact, counted, format_value, percent, seconds, shorten

_LONGEST_GIST, _LONGEST_TITLE, _LONGEST_NAME = 90, 100, 36


@dataclass(frozen=True)
class Status:
    words: str
    tone: Outcome


def status_of(report: Report) -> Status | None:
    """None where nothing was checked."""
    if report.outcome in ("invalid", "inconclusive"):
        return Status(report.outcome.capitalize(), report.outcome)
    failed = {check.kind for check in report._checks if not check.passed}
    if "regression" in failed:
        return Status("Regression and broken budget" if len(failed) > 1 else "Regression", "failed")
    if failed:
        return Status("Budget broken", "failed")
    if not report._checks:
        return None
    if not (report._comparison and report._comparison.checks):
        return Status("Within budget", "passed")
    row = report._comparison.lead.difference.time_row
    is_better = row is not None and row["verdict"] == IMPROVED
    return Status("Improvement" if is_better else "No regression", "passed")


def _change(comparison: Comparison) -> str:
    lead = comparison.lead
    difference, row = lead.difference, lead.difference.time_row
    failing = by_weight(difference.table[difference.table["fails"]])
    if lead.outcome == "inconclusive":
        first_check = worst_first(lead.checks)[0]
        if first_check is not lead.checks[0]:
            return f"{compact(first_check.name, _LONGEST_NAME)} {plain(first_check.message)}"
    if len(failing) and (row is None or not row["fails"]):
        # The run's time is not what failed, so it would mislead.
        first = failing.iloc[0]
        name = compact(first["name"], _LONGEST_NAME)
        if math.isfinite(first["change"]):
            return f"{name} {format_value(first['change'], 'change')}"
        return f"{name} {'changed' if first['scope'] == FIGURE else 'is new'}"
    opening = plain(size_of_change(difference, is_time=lead.is_time, per=lead.per, at=lead.at))
    is_noise = row is not None and noise_of(row) == NOISE
    return opening[0].lower() + opening[1:] + f", {NOISE}" * is_noise


def _scaling(study: Study) -> str:
    curve = [curve for curve in study.curves if curve.series.is_curve][-1]
    last = curve.points.iloc[-1]
    at = f"at size {curve.sizes[-1]:,}"
    at += f" ({shorten(curve.name, _LONGEST_NAME)})" if curve.name else ""
    if study.reading is None:
        return f"{seconds(last['time_s'])} {at}"
    efficiency = percent(last[f"{study.reading}_efficiency"])
    return f"{study.reading.capitalize()} scaling efficiency {efficiency} {at}"


def _run(run: RunReport) -> str:
    if failures_in([run]):
        return "The program failed"
    findings, elapsed = run._details.findings, run.summary["elapsed_s"]
    first = plain(findings[0].title) if findings else "No findings"
    return first if elapsed is None else f"{first} ({seconds(elapsed)} run)"


def _gist(report: Report) -> str:
    worst = worst_first(report._checks)[:1]
    if worst and (worst[0].kind == "evidence" or worst[0].outcome == "invalid"):
        return plain(cause_of(worst[0])).partition(". ")[0].removesuffix(".")
    broken = [check for check in report._checks if not check.passed]
    if broken and all(check.kind == "budget" for check in broken):
        return broken[0].name + f" and {len(broken) - 1} more" * (len(broken) > 1)
    if report._comparison:
        return _change(report._comparison)
    if report._study and report._study.curves:
        return _scaling(report._study)
    if len(report.runs) == 1:
        return _run(report.runs[0])
    findings = sum(len(run._details.findings) for run in report.runs)
    found = counted(findings, "finding") if findings else "no findings"
    return f"{counted(len(report.runs), 'run')}, {found}"


def subject_of(report: Report) -> str:
    """The verdict comes first, as a phone shows little more."""
    status, gist = status_of(report), shorten(_gist(report), _LONGEST_GIST)
    verdict = f"{status.words}: {gist}" if status else gist
    return f"{verdict} | {shorten(report.title, _LONGEST_TITLE)}"
