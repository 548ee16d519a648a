"""`analyse` and `compare`: from runs to a report, with a bundle's stored options as defaults."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from reportgen.analysis.compare.evidence import (
    RUN_CHECK_NAMES,
    Problem,
    check_inputs,
    check_runs,
    distinct_checks,
    invalid_check,
    invalidate_check,
)
from reportgen.analysis.core.alignment import Align, align_runs
from reportgen.analysis.core.checks import (
    DECIDED,
    Check,
    GateContext,
    GateSetting,
    checks_table,
    worst_outcome,
)
from reportgen.analysis.core.hotspots import AGGREGATES, Aggregate
from reportgen.analysis.core.rules import run_rules
from reportgen.analysis.core.style import DEFAULT_STYLE, Style
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.report import Notes
from reportgen.analysis.run_report import RunReport, analyse_each, with_findings, with_titles
from reportgen.api.arguments import checked_arguments
from reportgen.api.loading import PathLike, RunsOrInputs, as_runs
from reportgen.api.report import Report
from reportgen.entry_points import installed_plugins
from reportgen.errors import InputError
from reportgen.model.history import BuildHistory
from reportgen.model.labels import is_bare_time
from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.model.stored_runs import (
    StoredReport,
    StoredRun,
    side_of,
    stored_report,
    without_stored_baselines,
)
from reportgen.progress import Progress, no_progress
from reportgen.readers.grouping import printable
from reportgen.sections.catalogue import SECTION_IDS
from reportgen.units import format_exact_share, parse_share

if TYPE_CHECKING:
    from reportgen.analysis.compare.comparison import Comparison

_ALIGNMENT_OPTIONS = ("align", "align_on", "offsets")
_NOT_COMPARED = ("a run could not be compared with a baseline",)
_UNDECIDED = ("the evidence cannot decide, which fails under --fail-inconclusive",)


@checked_arguments()
def analyse(
    runs: RunsOrInputs,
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
    progress: Progress = no_progress,
) -> Report:
    """Compute every table and finding, and check the budgets.

    `runs` come from `load`, or are inputs that need none of its options.
    `notes` is the path of a Markdown file. `offsets` holds nanoseconds by a run's name or its
    position from 1. `style` comes from `house_style`, and `strict` refuses a plug-in that fails.
    The options are those of `reportgen build`. For the runs of one bundle, those that it was
    stored with are the defaults. `gate` is for the commands.
    """
    runs = as_runs(runs, "analyse", strict=strict)
    options = _drop_unset(
        title=title,
        notes=notes,
        aggregate=aggregate,
        scaling=scaling,
        align=align,
        align_on=align_on,
        offsets=offsets,
        budgets=_budget_list(budgets),
        per=per,
        warm_up=warm_up,
        style=style,
        strict=strict,
        accept=accept or None,
        gate=gate,
        progress=progress,
    )
    if stored := stored_report(runs):
        options = _merge_stored_options(stored, options)
        if sides := _stored_sides(runs):
            return compare(*sides, **options)
        options.pop("threshold", None)
        runs = _detach_from_bundle(runs)
    return _build_checked_report(runs, **options)


@checked_arguments(passed_to=analyse)
def compare(
    baseline: RunsOrInputs,
    candidate: RunsOrInputs,
    *,
    threshold: float | str = 0.1,
    revisions: Sequence[str] | None = None,
    budgets: Iterable[str] = (),
    per: str | None = None,
    warm_up: int | None = None,
    title: str | None = None,
    align: Align | None = None,
    accept: bool = False,
    checkout: PathLike | None = ".",
    gate: GateContext | None = None,
    **options: Any,
) -> Report:
    """Analyse both sides, and find what changed.

    A side is its repetitions: runs from `load`, or inputs that need none of its options.
    `threshold` is a share below 1, or a text such as "150%". `revisions` names the one to keep
    on each side. Budgets apply to the candidate. `accept` says that the candidate is meant to
    differ in what it runs and records. `checkout` is a folder in the git checkout that has the
    commits of the runs' labels, or None. The other options are those of `analyse`.
    """
    from reportgen.analysis.compare.alternation import complete_paired_comparison, judged_runs
    from reportgen.analysis.compare.comparison import compare_runs
    from reportgen.analysis.compare.instances import InstanceSelector
    from reportgen.analysis.compare.sides import Sides, label_sides
    from reportgen.readers.checkout import with_code_changes

    try:
        threshold = parse_share(str(threshold))
    except ValueError as error:
        raise InputError(f"threshold {error}") from error
    strict = options.get("strict", False)
    given = (
        without_stored_baselines(as_runs(baseline, "compare: the baseline", strict=strict)),
        without_stored_baselines(as_runs(candidate, "compare: the candidate", strict=strict)),
    )
    old, new = label_sides(*given, revisions)
    # A stored comparison has its own diff.
    checkout = None if stored_report([*given[0], *given[1]]) else checkout
    budgets = _budget_list(budgets)
    chosen = _drop_unset(
        title=title and printable(title),
        align=align,
        budgets=budgets,
        per=per,
        warm_up=warm_up,
        accept=accept or None,
    )
    align = align or "auto"
    is_unaligned = align == "auto" and not (options.get("align_on") or options.get("offsets"))
    title, align = title or "Performance comparison", "start" if align == "auto" else align

    def compare_sides(reports: Sequence[RunReport], share: float) -> "Comparison":
        sides = Sides(reports[: len(old)], reports[len(old) :])
        comparison = compare_runs(
            judged_runs(sides),
            share,
            InstanceSelector(per, warm_up),
            accept=accept,
            histories=gate.histories if gate else None,
        )
        return complete_paired_comparison(comparison, sides)

    runs = [*old, *(with_code_changes(old, new, Path(checkout)) if checkout else new)]
    report = _build_report(_detach_from_bundle(runs), title=title, align=align, **options)
    options.get("progress", no_progress)("Comparing", None)
    comparison = compare_sides(report.runs, threshold)
    if checkout and (since := comparison.last_good_commit):
        report = _with_diff_since(report, len(old), Path(checkout), since)
        if report.runs[-1] is not comparison.sides.runs[-1]:
            comparison = compare_sides(report.runs, threshold)
    after = judged_runs(comparison.sides).candidate
    others = {
        name: value for name, value in report.options.items() if name not in ("title", "align")
    }
    report = replace(
        report,
        tables={"comparison": comparison.table, "causes": comparison.causes, **report.tables},
        comparison=comparison,
        options=others | chosen | {"threshold": threshold},
    )
    if is_unaligned and (starts := comparison.first_instances):
        report = _align_at_instances(report, starts, str(comparison.lead.per))
    checks = _budget_checks(budgets, after, per, warm_up, comparison.checks)
    return _with_checks(report, comparison.checks, checks, gate or GateContext())


def _with_diff_since(report: Report, split: int, checkout: Path, since: str) -> Report:
    """For a slowdown that began before the baseline's last commit. The analysis is kept."""
    from reportgen.model.code_changes import code_changes
    from reportgen.readers.checkout import with_code_changes

    runs = [one.analysis.run for one in report.runs]
    longer = with_code_changes(runs[:split], runs[split:], checkout, since)
    wanted, present = code_changes(longer[-1]), code_changes(runs[-1])
    if not wanted or (present and present.base == wanted.base):
        return report
    candidate = (
        replace(one, analysis=one.analysis.with_run(run))
        for one, run in zip(report.runs[split:], longer, strict=True)
    )
    return replace(report, runs=[*report.runs[:split], *candidate])


def _build_checked_report(
    runs: list[Run],
    *,
    budgets: Iterable[str] = (),
    per: str | None = None,
    warm_up: int | None = None,
    accept: bool = False,
    gate: GateContext | None = None,
    **options: Any,
) -> Report:
    """Analyses runs that have no baseline, and checks their evidence and the budgets."""
    report, budgets, gate = _build_report(runs, **options), list(budgets), gate or GateContext()
    chosen = _drop_unset(budgets=budgets, per=per, warm_up=warm_up, accept=accept or None)
    report = replace(report, options={**report.options, **chosen})
    evidence = []
    if budgets or gate.is_gated:
        evidence = check_runs(report.runs, accept=accept) + check_inputs(report.runs)
    checks = _budget_checks(budgets, report.runs, per, warm_up, evidence)
    return _with_checks(report, evidence, checks, gate)


def _build_report(
    runs: list[Run],
    *,
    title: str | None = None,
    notes: PathLike | Notes | None = None,
    aggregate: Aggregate | None = None,
    scaling: Literal["strong", "weak"] | None = None,
    align: Align | None = None,
    align_on: str | None = None,
    offsets: Mapping[str | int, int] | None = None,
    style: Style | None = None,
    strict: bool = False,
    progress: Progress = no_progress,
) -> Report:
    """Returns the report without checks, which `analyse` and `compare` both start from."""
    if not runs:
        raise InputError("there is no run to analyse")
    title = title and printable(title)
    chosen = _drop_unset(
        title=title,
        aggregate=aggregate,
        scaling=scaling,
        align=align,
        align_on=align_on,
        offsets=offsets,
    )
    if (aggregate := aggregate or "sum") not in AGGREGATES:
        raise InputError(f"--aggregate {aggregate}: choose from {', '.join(AGGREGATES)}")
    alignment = align_runs(runs, align or "auto", align_on, offsets or {})
    runs = alignment.noted_in(runs)
    style, (cleaned, problems) = style or DEFAULT_STYLE, _load_notes(notes)
    for source, problem in (*problems, *style.problems):
        runs[0] = _with_notes_warning(runs[0], source, problem)
    if scaling not in (None, "strong", "weak"):
        raise InputError(f"--scaling {scaling}: choose from strong, weak")
    if scaling and len(runs) == 1:
        message = "A scaling study needs runs of several sizes, and there is only one run."
        runs[0] = runs[0].with_diagnostic(Level.WARNING, "--scaling", message)
    results, reports = [], _analyse_runs(runs, style.thresholds, strict=strict)
    for done, run in enumerate(runs):
        progress(f"Analysing {run.name}", done / len(runs) if len(runs) > 1 else None)
        results.append(next(reports))
    results = with_titles(results)
    tables = {"alignment": alignment.table(runs)} if any(run.extent for run in runs) else {}
    study = None
    if len(runs) > 1:
        from reportgen.analysis.scaling.study import build_study

        if study := build_study(results, scaling, style.thresholds):
            tables |= study.tables
    if not title:
        title = "Performance report" + (f": {results[0].title}" if len(runs) == 1 else "")
    return Report(
        title, results, tables, aggregate, cleaned, alignment, study, style=style, options=chosen
    )


def _budget_list(budgets: Iterable[str]) -> list[str]:
    return [budgets] if isinstance(budgets, str) else list(budgets)


def _drop_unset(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, "", [], {})}


def _with_notes_warning(run: Run, source: str, problem: str) -> Run:
    from reportgen.model.applied_options import is_redacted
    from reportgen.model.redaction.metadata import generic_message

    if is_redacted(run):
        source, problem = "--notes", generic_message(problem) or problem
    return run.with_diagnostic(Level.WARNING, source, problem)


def _load_notes(given: PathLike | Notes | None) -> tuple[Notes, list[tuple[str, str]]]:
    """Returns the notes, and the source and cause of each part left out of them."""
    if given is None or isinstance(given, Notes):
        return given or Notes(), []
    from reportgen.render.notes import read_notes

    notes, problems = read_notes(Path(given))
    return notes, [(printable(Path(given).name), problem) for problem in problems]


def _analyse_runs(runs: list[Run], thresholds: Thresholds, *, strict: bool) -> Iterator[RunReport]:
    reports = analyse_each(runs)
    if thresholds.given:
        reports = (
            report
            if is_bare_time(run)
            else with_findings(report, run_rules(report.analysis, thresholds))
            for run, report in zip(runs, reports, strict=True)
        )
    if plugins := installed_plugins("rules", "sections"):
        from reportgen.analysis.plugins.running import apply_plugins

        return apply_plugins(reports, plugins, thresholds, SECTION_IDS, strict=strict)
    return reports


def _align_at_instances(report: Report, starts: Mapping[RunReport, int], name: str) -> Report:
    runs = [run.analysis.run for run in report.runs]
    shifts: dict[str | int, int] = {report.runs.index(run) + 1: -at for run, at in starts.items()}
    alignment = replace(
        align_runs(runs, "start", None, shifts),
        method=f"{name}:start",
        description=f"The runs are aligned on their first “{name}” after the warm-up.",
    )
    tables = {**report.tables, "alignment": alignment.table(runs)}
    return replace(report, tables=tables, alignment=alignment)


def _budget_checks(
    budgets: Sequence[str],
    runs: Sequence[RunReport],
    per: str | None,
    warm_up: int | None,
    others: Sequence[Check],
) -> list[Check]:
    """Checks the budgets. All are invalid if one of `others` found the runs incomplete."""
    if not budgets:
        return []
    from reportgen.analysis.budgets.check import check_budget
    from reportgen.analysis.budgets.expression import parse_budget
    from reportgen.analysis.compare.instances import InstanceSelector

    parsed = [parse_budget(printable(text)) for text in dict.fromkeys(budgets)]
    if any(check.name in RUN_CHECK_NAMES and check.kind == "evidence" for check in others):
        return [invalidate_check(Check("budget", budget.text, "invalid", ())) for budget in parsed]
    return [check_budget(budget, runs, InstanceSelector(per, warm_up)) for budget in parsed]


def _with_checks(
    report: Report, checks: Sequence[Check], budgets: Sequence[Check], gate: GateContext
) -> Report:
    problems = (Problem(_NOT_COMPARED, (message,)) for message in gate.problems)
    unmatched = invalid_check("a baseline", problems)
    if not (checks := distinct_checks([*checks, *unmatched, *budgets])):
        return report
    if gate.fails_inconclusive and worst_outcome(checks) == "inconclusive":
        checks.append(Check("evidence", DECIDED, "failed", _UNDECIDED, _UNDECIDED))
    tables = {**report.tables, "checks": checks_table(checks)}
    return replace(report, tables=tables, checks=checks, gate=gate)


def _detach_from_bundle(runs: Iterable[Run]) -> list[Run]:
    """The runs, no longer tied to the report that they were stored with."""
    return [replace(run, report=None) if isinstance(run, StoredRun) else run for run in runs]


def _stored_sides(runs: Sequence[Run]) -> tuple[list[Run], list[Run]] | None:
    """The baseline and the candidate, if the bundle holds a comparison."""
    old, new = ([run for run in runs if side_of(run) == side] for side in ("baseline", "candidate"))
    return (old, new) if old and new and len(old) + len(new) == len(runs) else None


def _merge_stored_options(stored: StoredReport, given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the stored arguments and notes, overridden by those that were given."""
    options = dict(stored.options)
    if any(name in given for name in _ALIGNMENT_OPTIONS):
        options = {name: value for name, value in options.items() if name not in _ALIGNMENT_OPTIONS}
    options["gate"] = _merge_gate_context(options, given)
    if "threshold" in options:
        options["threshold"] = format_exact_share(options["threshold"])
    if stored.notes and "notes" not in given:
        from reportgen.render.notes import sanitise_notes

        options["notes"], _ = sanitise_notes(stored.notes, None)
    return options | {name: value for name, value in given.items() if name != "gate"}


def _merge_gate_context(options: dict[str, Any], given: Mapping[str, Any]) -> GateContext:
    """Takes the stored context out of `options`. A setting that is given again is replaced."""
    own = given.get("gate") or GateContext()
    names = {name.removesuffix("s").replace("_", "-") for name in given}
    names |= {setting.name for setting in own.settings}
    stored = [GateSetting(*one) for one in options.pop("gate_settings", ()) if one[0] not in names]
    problems = [*options.pop("gate_problems", ()), *own.problems]
    is_gated = options.pop("is_gated", False) or own.is_gated
    fails_inconclusive = options.pop("fails_inconclusive", False) or own.fails_inconclusive
    histories = msgspec.convert(options.pop("histories", {}), dict[str, BuildHistory])
    return GateContext([*stored, *own.settings], problems, is_gated, fails_inconclusive, histories)
