"""Holding a new build to the archive's own baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from reportgen.analysis.checks import Check
from reportgen.analysis.compare.instances import Per
from reportgen.analysis.prose import plain
from reportgen.analysis.report import Report
from reportgen.analysis.style import Style
from reportgen.api import compare
from reportgen.archive.baseline import LAST
from reportgen.archive.choosing import SOURCE, baseline_builds, load_builds
from reportgen.archive.history import all_series, series_for
from reportgen.archive.kinds import Group
from reportgen.archive.store import Contents
from reportgen.errors import InputError
from reportgen.model.run import Run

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


@dataclass(frozen=True)
class Judgement:
    verdict: str = NOTHING_COMPARED
    change: float | None = None
    regressions: Sequence[str] = ()
    # Of the build's series, the comparison that fared worst.
    report: Report | None = None
    warnings: Sequence[str] = ()


def failures(checks: Sequence[Check]) -> list[str]:
    return [f"{one.kind} {one.name}: {plain(one.message)}" for one in checks if not one.passed]


def _change(report: Report) -> float | None:
    change = report._comparison.lead.difference.change if report._comparison else math.nan
    return round(change, 6) if math.isfinite(change) else None


def _compared(baseline: Sequence[Run], own: Sequence[Run], gate: Gate, style: Style) -> Report:
    per, warm_up = gate.per.name, gate.per.warm_up
    return compare(baseline, own, threshold=gate.threshold, per=per, warm_up=warm_up, style=style)


def judge(
    contents: Contents, runs: Sequence[Run], groups: Sequence[Group], gate: Gate, style: Style
) -> Judgement:
    """Each group against its own series."""
    known, reports, warnings = all_series(contents.entries), [], []
    for group in groups:
        own, series = [runs[position] for position in group.runs], series_for(group, known)
        builds = baseline_builds(series, own[0], gate.branch, gate.last) if series else []
        try:
            if baseline := load_builds(contents, builds, own[0]):
                notes = baseline[0]["diagnostics"].to_pylist()
                warnings += [n["message"] for n in notes if n["source"] == SOURCE][1:]
                report = _compared(baseline, own, gate, style)
                reports.append((report, f"{group.name}: " if len(groups) > 1 else ""))
        except InputError as error:
            if gate.is_required:
                raise
            warnings.append(f"{group.name} was not compared: {error}")
    if not reports:
        return Judgement("Not compared." if warnings else NOTHING_COMPARED, warnings=warnings)
    worst, name = max(reports, key=lambda pair: (not pair[0].passed, _change(pair[0]) or 0))
    headline = plain(worst._comparison.lead.headline) if worst._comparison else ""
    regressions = [name + text for report, name in reports for text in failures(report._checks)]
    return Judgement(name + headline, _change(worst), regressions, worst, warnings)
