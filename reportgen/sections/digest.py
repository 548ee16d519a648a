"""The short summary of a report.

The first page, the brief, the mail, its subject and the Markdown trim and render one `Digest`, so
they cannot disagree on what comes first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from statistics import median
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from reportgen.analysis.compare.evidence import failures_in
from reportgen.analysis.core.checks import (
    Check,
    Outcome,
    describe_cause,
    describe_settings,
    sort_worst_first,
    summarise_checks,
)
from reportgen.analysis.core.prose import Name, Prose, to_plain_text
from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.findings.ranking import rank_findings
from reportgen.analysis.notable_runs import largest_gain, sort_by_gain
from reportgen.analysis.report import Report, headline_of
from reportgen.analysis.run_report import RunReport
from reportgen.model.labels import is_bare_time
from reportgen.model.schema import Level
from reportgen.sections.blocks import (
    Answers,
    Block,
    CategoryChart,
    Causes,
    ChartPanel,
    Charts,
    Facts,
    Figure,
    Figures,
    Picture,
    Switch,
    Text,
    TimeBar,
)
from reportgen.sections.catalogue import build_key_figures, is_profile, picture_builders
from reportgen.sections.colours import BLUE, Colours
from reportgen.sections.context import Context
from reportgen.sections.core.measured import measured_facts
from reportgen.sections.core.summary import describe_no_findings, finding_pictures
from reportgen.sections.core.time_bar import time_bar
from reportgen.sections.labels import number_duplicates
from reportgen.units import format_count, seconds, shorten

if TYPE_CHECKING:
    from reportgen.analysis.compare.comparison import Comparison
    from reportgen.analysis.core.style import Style
    from reportgen.analysis.scaling.study import ScalingStudy
    from reportgen.sections.gate.summary import GateSummary

_MAX_BARS, _MAX_RUN_NAME_LENGTH, _MAX_SOURCE_LENGTH = 10, 28, 80
_UNDER_THRESHOLDS = "No findings under the thresholds in force."


class Visuals(NamedTuple):
    """The key figures that were recorded, and the charts, each with the most important first."""

    figures: Sequence[Figure]
    charts: Sequence[ChartPanel]
    # What they cover, if that is not the whole report.
    note: Prose = ()
    # For the findings, by position.
    pictures: Mapping[int, Picture] = MappingProxyType({})


@dataclass(frozen=True, kw_only=True)
class Digest:
    """Every list is whole, and has its most important item first."""

    # None without checks.
    outcome: Outcome | None = None
    # The outcome in a few words, such as "No regression". Empty without checks.
    status: str = ""
    # The name and cause of each run that failed, where the headline does not tell of a failure.
    failed_runs: Sequence[tuple[str, str]] = ()
    headline: Prose
    # One clause, for a subject line.
    short_headline: str
    # What the runs show, where invalid evidence has taken the headline.
    verdict: Prose = ()
    # What must be read with the headline, and the sentences that give its figures.
    caveats: Prose = ()
    details: Prose = ()
    # Of a single run.
    bar: TimeBar | None = None
    facts: Facts | None = None
    # Of several runs that are neither compared nor a study: all, with the most to gain first.
    runs: Sequence[RunReport] = ()
    # The headlines of the compared sizes and programs that the headline leaves out.
    other_parts: Sequence[Prose] = ()
    # The functions and commits behind a comparison's change.
    causes: Causes | None = None
    # What was compared with what.
    basis: Prose = ()
    # What limits the result. `warnings` are about the inputs.
    cautions: Sequence[str] = ()
    warnings: Sequence[str] = ()
    checks: Sequence[Check] = ()
    checks_summary: str = ""
    gate_settings: Prose = ()
    # None where there is nothing to say, not even that none were found.
    findings: Sequence[Finding] | None
    findings_note: str = ""
    no_findings_text: str = "No findings."
    make_visuals: Callable[[], Visuals] = field(repr=False)
    make_gate_summary: Callable[[], GateSummary | None] = field(default=lambda: None, repr=False)

    @cached_property
    def gate_summary(self) -> GateSummary | None:
        """The outcome in plain words, with what to do about it. None without checks."""
        return self.make_gate_summary()

    @property
    def answer_blocks(self) -> list[Block]:
        """For the first screen of a comparison that did not pass."""
        gate = self.basis and self.outcome != "passed" and self.gate_summary
        return [Answers(gate.further_answers)] if gate and gate.further_answers else []

    @property
    def opening_blocks(self) -> list[Block]:
        """The headline of what the runs show, with its caveats."""
        caveats = [Text(self.caveats, "caveat")] if self.caveats else []
        return [Text(self.verdict or self.headline, "verdict"), *caveats]

    @property
    def descriptions(self) -> list[Prose]:
        """The sentences that follow the gate's answers, or open a summary that has none."""
        gate, is_comparison = self.gate_summary, bool(self.basis)
        if gate and (is_comparison or self.headline == gate.lead):
            return [self.verdict] if self.verdict else []
        return [words for words in (self.headline, self.verdict) if words]

    @property
    def reasoning(self) -> list[Prose]:
        """A comparison's full headline and its statistics, which a summary ends with."""
        gate = self.gate_summary
        is_told = gate is None or not self.basis or self.headline == gate.lead
        return [words for words in (() if is_told else self.headline, self.basis) if words]

    @property
    def open_cautions(self) -> list[str]:
        """Those that the gate's answers do not repeat."""
        answered = self.gate_summary and self.gate_summary.answered_caution
        return [caution for caution in self.cautions if caution != answered]

    @cached_property
    def visuals(self) -> Visuals:
        """Made on first use: they are the costly part, and text alone does without them."""
        return self.make_visuals()


def build_digest(report: Report) -> Digest:
    if report.comparison:
        digest = _comparison_digest(report.comparison, report.style)
    elif report.study and report.study.curves:
        digest = _study_digest(report.study)
    elif len(report.runs) > 1:
        digest = _multi_run_digest(report)
    else:
        digest = _single_run_digest(report)
    checks, gate_headline = sort_worst_first(report.checks), headline_of(report)
    tells_failure = len(report.runs) == 1 or report.outcome == "invalid"
    # The usual sentence would name checks that were relaxed or switched off.
    is_tuned = bool(report.style.thresholds.given)
    return replace(
        digest,
        outcome=report.outcome,
        status=_status(report),
        failed_runs=[] if tells_failure else failures_in(report.runs),
        headline=gate_headline or digest.headline,
        short_headline=_describe_worst_check(checks) or digest.short_headline,
        verdict=digest.headline if gate_headline and not report.comparison else (),
        cautions=[*digest.cautions, *(report.study.notes if report.study else ())],
        warnings=_warnings(report.runs),
        checks=checks,
        checks_summary=summarise_checks(checks) if checks else "",
        no_findings_text=_UNDER_THRESHOLDS if is_tuned else digest.no_findings_text,
        gate_settings=describe_settings(report.gate.settings),
        make_gate_summary=partial(_gate_summary, report, digest.causes),
    )


def _gate_summary(report: Report, causes: Causes | None) -> GateSummary | None:
    if not report.checks:
        return None
    from reportgen.sections.gate.summary import summarise_gate

    return summarise_gate(report, causes)


def _status(report: Report) -> str:
    if report.outcome is None:
        return ""
    if report.outcome in ("invalid", "inconclusive"):
        return report.outcome.capitalize()
    failed = {check.kind for check in report.checks if not check.passed}
    if "regression" in failed:
        return "Regression and broken budget" if "budget" in failed else "Regression"
    if failed:
        return "Budget broken" if "budget" in failed else "Failed as inconclusive"
    if not (report.comparison and report.comparison.checks):
        return "Within budget"
    from reportgen.analysis.compare.gate import IMPROVED

    if suite := report.comparison.suite:
        return "Improvement" if suite.results.counts[IMPROVED] else "No regression"
    row = report.comparison.lead.difference.time_row
    return "Improvement" if row is not None and row["verdict"] == IMPROVED else "No regression"


def _describe_worst_check(checks: Sequence[Check]) -> str:
    """The short headline, if doubtful evidence or budgets alone decide the outcome."""
    if checks and (checks[0].kind == "evidence" or checks[0].outcome == "invalid"):
        return to_plain_text(describe_cause(checks[0], is_short=True))
    broken = [check for check in checks if not check.passed]
    if not broken or any(check.kind != "budget" for check in broken):
        return ""
    from reportgen.analysis.check_labels import label_budget

    label = to_plain_text(label_budget(broken[0].name))
    if broken[1:]:
        return f"{label} and {len(broken) - 1} more"
    return f"{label} {to_plain_text(broken[0].message)}"


def _warnings(runs: Sequence[RunReport]) -> list[str]:
    tables = (rows for run in runs if len(rows := run.tables["diagnostics"]))
    texts = (
        f"{shorten(source, _MAX_SOURCE_LENGTH)}: {message}"
        for rows in tables
        for level, source, message in zip(
            rows["level"], rows["source"], rows["message"], strict=True
        )
        if level != Level.INFO
    )
    return list(dict.fromkeys(texts))


def _visuals_in(blocks: Iterable[Block], note: Prose = ()) -> Visuals:
    """Picks the figures and charts from blocks of the first page."""
    shown = [one for b in blocks for one in (b.default if isinstance(b, Switch) else [b])]
    figures = [one for block in shown if isinstance(block, Figures) for one in block.items]
    charts = [one for block in shown if isinstance(block, Charts) for one in block.panels]
    return Visuals([figure for figure in figures if figure.value is not None], charts, note)


def _run_visuals(report: Report, run: RunReport, note: Prose = ()) -> Visuals:
    context = Context(run, report.aggregate, Colours())
    pictures = finding_pictures(context, picture_builders(context)) if not report.runs[1:] else {}
    return _visuals_in(build_key_figures(context).blocks, note)._replace(pictures=pictures)


def _single_run_digest(report: Report) -> Digest:
    (run,) = report.runs
    short = to_plain_text(run.findings[0].title) if run.findings else "No findings"
    if (elapsed := run.summary["elapsed_s"]) is not None:
        short += f" ({seconds(elapsed)} run)"
    if not (has_findings := is_profile(run.analysis) or bool(run.findings)):
        short = format_count(run.summary["benchmarks"], "benchmark")
        short += f", {failed:,} failed" if (failed := run.summary["failed_benchmarks"]) else ""
    return Digest(
        headline=run.sentences.headline,
        caveats=run.sentences.caveats,
        bar=time_bar(run),
        facts=measured_facts(run),
        details=run.sentences.details,
        short_headline="The program failed" if failures_in([run]) else short,
        findings=run.findings if has_findings else None,
        no_findings_text=describe_no_findings(run.analysis),
        make_visuals=partial(_run_visuals, report, run),
    )


def _multi_run_headline(runs: Sequence[RunReport], timed: Sequence[RunReport]) -> Prose:
    """`runs` have the most to gain first, and `timed` the longest."""
    count, first = format_count(len(runs), "run"), Name(runs[0].title)
    flawed = sum(largest_gain(run) is not None for run in runs)
    if flawed == 1:
        return (f"Of the {count}, only ", first, " shows a flaw worth mending.")
    if flawed:
        which = f"All {count}" if flawed == len(runs) else f"{flawed:,} of the {count}"
        most = (", and ", first, " has the most to gain") if largest_gain(runs[0]) else ()
        return (f"{which} show a flaw worth mending", *most, ".")
    if not timed:
        return (f"The report covers {count}.",)
    among = "" if len(timed) == len(runs) else " with an elapsed time"
    longest, time = Name(timed[0].title), seconds(timed[0].summary["elapsed_s"])
    return (f"Of the {count}, the longest{among} is ", longest, f", with {time}.")


def _multi_run_digest(report: Report) -> Digest:
    runs = report.runs
    timed = [run for run in runs if run.summary["elapsed_s"]]
    timed.sort(key=lambda run: -run.summary["elapsed_s"])
    lead = (timed or runs)[0]
    ranked = sort_by_gain(runs)
    is_synthetic = any(run.summary["synthetic"] for run in runs)
    findings, total = _distinct_findings(runs), sum(len(run.findings) for run in runs)
    found = format_count(total, "finding") if total else "no findings"
    has_profiles = any(is_profile(r.analysis) and not is_bare_time(r.analysis.run) for r in runs)
    repeats = "A finding that recurs is listed once, where it saves most."

    def make_visuals() -> Visuals:
        if len(timed) > 1:
            return _elapsed_time_visuals(timed)
        note = ("The figures and charts are those of ", Name(lead.title), ".")
        return _run_visuals(report, lead, note)

    # A study without curves ranks the layouts of one size.
    ranking = report.study.verdict if report.study else ()
    return Digest(
        headline=ranking or _multi_run_headline(ranked, timed),
        caveats=("This report holds synthetic data.",) if is_synthetic else (),
        short_headline=f"{format_count(len(runs), 'run')}, {found}",
        runs=ranked,
        findings=findings if findings or has_profiles else None,
        findings_note=repeats if len(findings) < total else "",
        make_visuals=make_visuals,
    )


def _distinct_findings(runs: Sequence[RunReport]) -> list[Finding]:
    """The ranked findings, titled with their run. One that recurs stands where it saves most."""
    named = [
        replace(finding, title=(Name(run.title), ": ", *finding.title))
        for run in runs
        for finding in run.findings
    ]
    best: dict[tuple[str, str], Finding] = {}
    for finding in rank_findings(named):
        best.setdefault((finding.id, finding.place), finding)
    return list(best.values())


def _elapsed_time_visuals(runs: Sequence[RunReport]) -> Visuals:
    """`runs` have an elapsed time, the longest first."""
    times = [run.summary["elapsed_s"] for run in runs]
    figures = [
        Figure("Runs", f"{len(runs):,}", "with an elapsed time"),
        Figure("Shortest", seconds(times[-1]), shorten(runs[-1].title, _MAX_RUN_NAME_LENGTH)),
        Figure("Median", seconds(median(times))),
        Figure("Longest", seconds(times[0]), shorten(runs[0].title, _MAX_RUN_NAME_LENGTH)),
    ]
    labels = number_duplicates(run.title for run in runs[:_MAX_BARS])
    caption = f"The {_MAX_BARS} longest of {len(runs):,} runs." if len(runs) > _MAX_BARS else ""
    colours = [BLUE] * len(labels)
    chart = CategoryChart("bars", "s", labels, times[:_MAX_BARS], colours, caption, adds_up=False)
    return Visuals(figures, [ChartPanel("elapsed", "Elapsed time", {(): [chart]})])


def _study_digest(study: ScalingStudy) -> Digest:
    from reportgen.sections.scaling import section

    return Digest(
        headline=study.headline,
        details=study.verdict,
        short_headline=section.short_headline(study),
        # Without knowing whether the scaling is strong or weak, no rule can judge it.
        findings=study.findings if study.reading else None,
        make_visuals=lambda: _visuals_in(
            section.figures_and_charts(study), section.omitted_curves_note(study)
        ),
    )


def _comparison_digest(comparison: Comparison, style: Style) -> Digest:
    from reportgen.sections.compare import causes, summary

    lead = comparison.lead
    others = [part for part in comparison.parts if part is not lead]
    short = comparison.suite and comparison.suite.short_headline(lead)
    findings = lead.typical[1].findings if lead.is_judged else []
    return Digest(
        headline=lead.headline,
        short_headline=to_plain_text(short) if short else summary.short_headline(lead),
        other_parts=[
            one.headline for one in others if one.outcome != "passed" or not one.is_of_suite
        ],
        causes=causes.leading_causes(comparison, style),
        basis=lead.basis,
        cautions=comparison.cautions,
        findings=findings or None,
        findings_note="These are about the new version, and may be older than this change.",
        make_visuals=lambda: _visuals_in(
            [*summary.key_blocks(comparison), *summary.waterfall(lead)]
        ),
    )
