"""From runs to a report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from reportgen.analysis.alignment import Align, align_runs
from reportgen.analysis.checks import Check, GateContext, checks_table
from reportgen.analysis.evidence import (
    OF_THE_RUNS,
    check_inputs,
    check_runs,
    distinct_checks,
    invalid_check,
    not_judged,
)
from reportgen.analysis.findings import find
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.hotspots import AGGREGATES, Aggregate
from reportgen.analysis.many_runs import analyse_each
from reportgen.analysis.report import Notes, Report, RunReport, with_findings
from reportgen.analysis.style import PLAIN, Style
from reportgen.api.loading import PathLike
from reportgen.api.rebuilding import detached, over_stored, stored_sides
from reportgen.entry_points import installed
from reportgen.errors import InputError
from reportgen.model.labels import is_bare_time
from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.model.stored import own_runs, stored_report
from reportgen.progress import Progress, silent
from reportgen.readers.grouping import printable
from reportgen.sections.catalogue import SECTION_IDS
from reportgen.shares import parse_share


def analyse(
    runs: Iterable[Run],
    *,
    title: str | None = None,
    notes: PathLike | Notes | None = None,
    aggregate: Aggregate | None = None,
    scaling: Literal["strong", "weak"] | None = None,
    align: Align | None = None,
    align_on: str | None = None,
    offsets: Mapping[str | int, int] | None = None,
    budgets: Iterable[str] = (),
    per: str | None = None,
    warm_up: int | None = None,
    style: Style | None = None,
    strict: bool = False,
    accept: bool = False,
    gate: GateContext | None = None,
    progress: Progress = silent,
) -> Report:
    """Compute every table and finding, and check the budgets.

    `notes` is the path of a Markdown file. `offsets` holds nanoseconds by a run's name or its
    position from 1. `style` comes from `house_style`, and `strict` refuses a plug-in that fails.
    The options are those of `reportgen build`. For the runs of one bundle, those that it was
    stored with are the defaults. `gate` is for the commands.
    """
    runs = list(runs)
    if not runs:
        raise InputError("there is no run to analyse")
    budgets = [budgets] if isinstance(budgets, str) else list(budgets)
    chosen = _given(
        title=title and printable(title),
        aggregate=aggregate,
        scaling=scaling,
        align=align,
        align_on=align_on,
        offsets=offsets,
        budgets=budgets,
        per=per,
        warm_up=warm_up,
        accept=accept or None,
    )
    if stored := stored_report(runs):
        given = chosen | _given(
            notes=notes, style=style, strict=strict, gate=gate, progress=progress
        )
        options = over_stored(stored, given)
        if sides := stored_sides(runs):
            return compare(*sides, **options)
        options.pop("threshold", None)
        return analyse(detached(runs), **options)
    if (aggregate := aggregate or "sum") not in AGGREGATES:
        raise InputError(f"--aggregate {aggregate}: choose from {', '.join(AGGREGATES)}")
    alignment = align_runs(runs, align or "auto", align_on, offsets or {})
    runs = alignment.noted_in(runs)
    style, (cleaned, problems) = style or PLAIN, _notes(notes)
    for source, problem in (*problems, *style.problems):
        runs[0] = _with_problem_of_notes(runs[0], source, problem)
    if scaling and len(runs) == 1:
        message = "A scaling study needs runs of several sizes, and there is only one run."
        runs[0] = runs[0].with_diagnostic(Level.WARNING, "--scaling", message)
    results, reports = [], _run_reports(runs, style.thresholds, strict=strict)
    for done, run in enumerate(runs):
        progress(f"Analysing {run.name}", done / len(runs) if len(runs) > 1 else None)
        results.append(next(reports))
    default = f"Performance report: {runs[0].name}" if len(runs) == 1 else "Performance report"
    tables = {"alignment": alignment.table(runs)} if any(run.extent for run in runs) else {}
    study = None
    if len(runs) > 1:
        from reportgen.analysis.scaling.study import study_of

        if study := study_of(results, scaling):
            if style.thresholds.given:
                from reportgen.analysis.findings.study import with_thresholds

                study = with_thresholds(study, style.thresholds)
            tables |= study.tables
    title = printable(title) if title else default
    report = Report(
        title, results, tables, aggregate, cleaned, alignment, study, _style=style, _options=chosen
    )
    gate = gate or GateContext()
    broken = (
        check_runs(results, accept=accept) + check_inputs(results)
        if budgets or gate.is_gated
        else []
    )
    return _with_checks(
        report, broken, _budget_checks(budgets, results, per, warm_up, broken), gate
    )


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, "", [], {})}


def _with_problem_of_notes(run: Run, source: str, problem: str) -> Run:
    from reportgen.model.redaction import is_redacted
    from reportgen.model.redaction.records import without_names

    if is_redacted(run):
        source, problem = "--notes", without_names(problem) or problem
    return run.with_diagnostic(Level.WARNING, source, problem)


def _notes(given: PathLike | Notes | None) -> tuple[Notes, list[tuple[str, str]]]:
    """The notes, and where and why something was left out of them."""
    if given is None or isinstance(given, Notes):
        return given or Notes(), []
    from reportgen.render.notes import read_notes

    notes, problems = read_notes(Path(given))
    return notes, [(printable(Path(given).name), problem) for problem in problems]


def _run_reports(runs: list[Run], thresholds: Thresholds, *, strict: bool) -> Iterator[RunReport]:
    reports = analyse_each(runs)
    if thresholds.given:
        reports = (
            report
            if is_bare_time(run)
            else with_findings(report, find(report._details.analysed, thresholds))
            for run, report in zip(runs, reports, strict=True)
        )
    if plugins := installed("rules", "sections"):
        from reportgen.analysis.plugins.running import with_plugins

        return with_plugins(reports, plugins, thresholds, SECTION_IDS, strict=strict)
    return reports


def compare(
    baseline: Iterable[Run],
    candidate: Iterable[Run],
    *,
    threshold: float | str = 0.1,
    revisions: Sequence[str] | None = None,
    budgets: Iterable[str] = (),
    per: str | None = None,
    warm_up: int | None = None,
    title: str | None = None,
    align: Align | None = None,
    accept: bool = False,
    gate: GateContext | None = None,
    **options: Any,
) -> Report:
    """Analyse both sides, each a list of repetitions, and find what changed.

    `threshold` is a share below 1, or a text such as "150%". `revisions` names the one to keep
    on each side. Budgets apply to the candidate. `accept` says that the candidate is meant to
    differ in what it runs and records. The other options are those of `analyse`.
    """
    from reportgen.analysis.compare.comparison import compare_runs
    from reportgen.analysis.compare.instances import Per
    from reportgen.analysis.compare.sides import Sides, as_sides

    try:
        threshold = parse_share(str(threshold))
    except ValueError as error:
        raise InputError(f"threshold {error}") from error
    old, new = as_sides(own_runs(list(baseline)), own_runs(list(candidate)), revisions)
    budgets = [budgets] if isinstance(budgets, str) else list(budgets)
    chosen = _given(
        title=title and printable(title),
        align=align,
        budgets=budgets,
        per=per,
        warm_up=warm_up,
        accept=accept or None,
    )
    align = align or "auto"
    is_free = align == "auto" and not (options.get("align_on") or options.get("offsets"))
    title, align = title or "Performance comparison", "start" if align == "auto" else align
    report = analyse(detached([*old, *new]), title=title, align=align, **options)
    options.get("progress", silent)("Comparing", None)
    before, after = report.runs[: len(old)], report.runs[len(old) :]
    comparison = compare_runs(Sides(before, after), threshold, Per(per, warm_up), accept=accept)
    others = {
        name: value for name, value in report._options.items() if name not in ("title", "align")
    }
    report = replace(
        report,
        tables={"comparison": comparison.table, **report.tables},
        _comparison=comparison,
        _options=others | chosen | {"threshold": threshold},
    )
    if is_free and (starts := comparison.first_instances):
        report = _aligned_at(report, starts, str(comparison.lead.per))
    checks = _budget_checks(budgets, after, per, warm_up, comparison.checks)
    return _with_checks(report, comparison.checks, checks, gate or GateContext())


def _aligned_at(report: Report, starts: Mapping[RunReport, int], name: str) -> Report:
    runs = [run._details.analysed.run for run in report.runs]
    shifts: dict[str | int, int] = {report.runs.index(run) + 1: -at for run, at in starts.items()}
    alignment = replace(
        align_runs(runs, "start", None, shifts),
        method=f"{name}:start",
        description=f"The runs are aligned on their first “{name}” after the warm-up.",
    )
    tables = {**report.tables, "alignment": alignment.table(runs)}
    return replace(report, tables=tables, _alignment=alignment)


def _budget_checks(
    budgets: Sequence[str],
    runs: Sequence[RunReport],
    per: str | None,
    warm_up: int | None,
    others: Sequence[Check],
) -> list[Check]:
    """No budget is kept by runs that one of the `others` has found not to be whole."""
    if not budgets:
        return []
    from reportgen.analysis.budgets.check import check_budget
    from reportgen.analysis.budgets.expression import parse_budget
    from reportgen.analysis.compare.instances import Per

    parsed = [parse_budget(printable(text)) for text in dict.fromkeys(budgets)]
    if any(check.name in OF_THE_RUNS and check.kind == "evidence" for check in others):
        return [not_judged(Check("budget", budget.text, "invalid", ())) for budget in parsed]
    return [check_budget(budget, runs, Per(per, warm_up)) for budget in parsed]


def _with_checks(
    report: Report, checks: Sequence[Check], budgets: Sequence[Check], gate: GateContext
) -> Report:
    unmatched = invalid_check("a baseline", ((problem,) for problem in gate.problems))
    if not (checks := distinct_checks([*checks, *unmatched, *budgets])):
        return report
    tables = {**report.tables, "checks": checks_table(checks)}
    return replace(report, tables=tables, _checks=checks, _gate=gate)
