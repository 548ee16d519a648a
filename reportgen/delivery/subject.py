"""A report's outcome in a few words, for a subject line and the top of a message."""

import math
from dataclasses import dataclass

from reportgen.analysis.compare.comparison import Comparison
from reportgen.analysis.compare.entries import FIGURE
from reportgen.analysis.compare.evidence import failures_in
from reportgen.analysis.compare.gate import IMPROVED, NOISE, sort_by_effect
from reportgen.analysis.compare.wording import describe_change, describe_noise
from reportgen.analysis.core.checks import Outcome, describe_cause, sort_worst_first
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.report import Report, RunReport
from reportgen.analysis.scaling.study import ScalingStudy
from reportgen.units import compact, format_count, format_value, percent, seconds, shorten

_MAX_GIST_LENGTH, _MAX_TITLE_LENGTH, _MAX_NAME_LENGTH = 90, 100, 36


@dataclass(frozen=True)
class MailStatus:
    words: str
    tone: Outcome


def status_of(report: Report) -> MailStatus | None:
    """None where nothing was checked."""
    if report.outcome in ("invalid", "inconclusive"):
        return MailStatus(report.outcome.capitalize(), report.outcome)
    failed = {check.kind for check in report.checks if not check.passed}
    if "regression" in failed:
        return MailStatus(
            "Regression and broken budget" if len(failed) > 1 else "Regression", "failed"
        )
    if failed:
        return MailStatus("Budget broken", "failed")
    if not report.checks:
        return None
    if not (report.comparison and report.comparison.checks):
        return MailStatus("Within budget", "passed")
    row = report.comparison.lead.difference.time_row
    is_better = row is not None and row["verdict"] == IMPROVED
    return MailStatus("Improvement" if is_better else "No regression", "passed")


def _change_gist(comparison: Comparison) -> str:
    lead = comparison.lead
    difference, row = lead.difference, lead.difference.time_row
    failing = sort_by_effect(difference.table[difference.table["fails"]])
    if lead.outcome == "inconclusive":
        first_check = sort_worst_first(lead.checks)[0]
        if first_check is not lead.checks[0]:
            return (
                f"{compact(first_check.name, _MAX_NAME_LENGTH)} "
                f"{to_plain_text(first_check.message)}"
            )
    if len(failing) and (row is None or not row["fails"]):
        # The run's time is not what failed, so it would mislead.
        first = failing.iloc[0]
        name = compact(first["name"], _MAX_NAME_LENGTH)
        if math.isfinite(first["change"]):
            return f"{name} {format_value(first['change'], 'change')}"
        return f"{name} {'changed' if first['scope'] == FIGURE else 'is new'}"
    opening = to_plain_text(
        describe_change(difference, is_time=lead.is_time, per=lead.per, at=lead.at)
    )
    is_noise = row is not None and describe_noise(row) == NOISE
    return opening[0].lower() + opening[1:] + f", {NOISE}" * is_noise


def _scaling_gist(study: ScalingStudy) -> str:
    curve = [curve for curve in study.curves if curve.series.is_curve][-1]
    last = curve.points.iloc[-1]
    at = f"at size {curve.sizes[-1]:,}"
    at += f" ({shorten(curve.name, _MAX_NAME_LENGTH)})" if curve.name else ""
    if study.reading is None:
        return f"{seconds(last['time_s'])} {at}"
    efficiency = percent(last[f"{study.reading}_efficiency"])
    return f"{study.reading.capitalize()} scaling efficiency {efficiency} {at}"


def _run_gist(run: RunReport) -> str:
    if failures_in([run]):
        return "The program failed"
    findings, elapsed = run.findings, run.summary["elapsed_s"]
    first = to_plain_text(findings[0].title) if findings else "No findings"
    return first if elapsed is None else f"{first} ({seconds(elapsed)} run)"


def _gist(report: Report) -> str:
    worst = sort_worst_first(report.checks)[:1]
    if worst and (worst[0].kind == "evidence" or worst[0].outcome == "invalid"):
        return to_plain_text(describe_cause(worst[0])).partition(". ")[0].removesuffix(".")
    broken = [check for check in report.checks if not check.passed]
    if broken and all(check.kind == "budget" for check in broken):
        return broken[0].name + f" and {len(broken) - 1} more" * (len(broken) > 1)
    if report.comparison:
        return _change_gist(report.comparison)
    if report.study and report.study.curves:
        return _scaling_gist(report.study)
    if len(report.runs) == 1:
        return _run_gist(report.runs[0])
    findings = sum(len(run.findings) for run in report.runs)
    found = format_count(findings, "finding") if findings else "no findings"
    return f"{format_count(len(report.runs), 'run')}, {found}"


def subject_of(report: Report) -> str:
    """The verdict comes first, as a phone shows little more."""
    status, gist = status_of(report), shorten(_gist(report), _MAX_GIST_LENGTH)
    verdict = f"{status.words}: {gist}" if status else gist
    return f"{verdict} | {shorten(report.title, _MAX_TITLE_LENGTH)}"
