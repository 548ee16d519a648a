"""Holding a new build to the archive's own baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from reportgen.analysis.checks import OUTCOMES, Check, GateContext, GateSetting, worst_first
from reportgen.analysis.compare.instances import Per
from reportgen.analysis.prose import plain
from reportgen.analysis.report import Report, headline_of
from reportgen.analysis.style import Style
from reportgen.api import compare
from reportgen.archive.baseline import LAST
from reportgen.archive.choosing import (
    SOURCE,
    baseline_builds,
    load_builds,
    require_builds,
    series_of_candidate,
    why_unmatched,
)
from reportgen.archive.history import all_series
from reportgen.archive.kinds import Group
from reportgen.archive.store import Contents
from reportgen.errors import InputError
from reportgen.model.run import Run
from reportgen.shares import share_as_text

NOTHING_COMPARED = "The archive held no comparable run, so nothing was compared."


@dataclass(frozen=True)
class Gate:
    """The options of `compare` that decide whether a build regressed."""

    branch: str | None = None
    last: int = LAST
    threshold: float = 0.1
    per: Per = field(default_factory=Per)
    # Whether a comparison that cannot be made is an error.
    is_required: bool = False
    settings: Sequence[GateSetting] = ()


@dataclass(frozen=True)
class Judgement:
    verdict: str = NOTHING_COMPARED
    change: float | None = None
    # Those of all comparisons, and the ones that did not pass in words.
    checks: Sequence[Check] = ()
    reasons: Sequence[str] = ()
    # Why a series that should have a baseline was not compared.
    problems: Sequence[str] = ()
    # Of the build's series, the comparison that fared worst.
    report: Report | None = None
    warnings: Sequence[str] = ()


def failures(checks: Sequence[Check]) -> list[str]:
    found = (check for check in worst_first(checks) if check.outcome != "passed")
    return [f"{check.kind} {check.name}: {plain(check.message)}" for check in found]


def _change(report: Report) -> float | None:
    lead = report._comparison and report._comparison.lead
    change = lead.difference.change if lead and lead.is_judged else math.nan
    return round(change, 6) if math.isfinite(change) else None


def judge(
    contents: Contents,
    runs: Sequence[Run],
    groups: Sequence[Group],
    gate: Gate,
    style: Style,
    *,
    accept: bool,
) -> Judgement:
    """Each group against its own series."""
    known, reports, warnings, problems = all_series(contents.entries), [], [], []
    compare_with = partial(
        compare,
        threshold=share_as_text(gate.threshold),
        per=gate.per.name,
        warm_up=gate.per.warm_up,
        style=style,
        accept=accept,
        gate=GateContext(gate.settings),
    )
    require_builds(gate.last)
    for group in groups:
        own = [runs[position] for position in group.runs]
        try:
            series = series_of_candidate(group, own[0], known)
            builds = baseline_builds(series, own[0], gate.branch, gate.last) if series else []
            if baseline := load_builds(contents, builds, own[0]):
                notes = baseline[0]["diagnostics"].to_pylist()
                warnings += [n["message"] for n in notes if n["source"] == SOURCE][1:]
                name = f"{group.name}: " if len(groups) > 1 else ""
                reports.append((compare_with(baseline, own), name))
            elif problem := why_unmatched(group, own[0], series, known, gate.branch):
                problems.append(problem)
        except InputError as error:
            if gate.is_required:
                raise
            warnings.append(f"{group.name} was not compared: {error}")
            problems.append(f"{group.name} was not compared: {error}.")
    problems = [] if accept else problems
    if not reports:
        verdict = "Not compared." if warnings else NOTHING_COMPARED
        return Judgement(verdict, problems=problems, warnings=warnings)
    worst, name = max(reports, key=lambda pair: _severity(pair[0]))
    checks = [check for report, _ in reports for check in report._checks]
    reasons = [name + text for report, name in reports for text in failures(report._checks)]
    verdict = name + plain(headline_of(worst))
    return Judgement(verdict, _change(worst), checks, reasons, problems, worst, warnings)


def _severity(report: Report) -> tuple[int, float]:
    return OUTCOMES.index(report.outcome or "passed"), _change(report) or 0
