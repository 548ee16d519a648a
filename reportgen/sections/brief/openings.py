"""How a brief opens for a run, several runs, a scaling study and a comparison."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from reportgen.analysis.core.prose import Name
from reportgen.analysis.core.rules import Finding, rank_findings
from reportgen.analysis.report import Report, RunReport, headline_of
from reportgen.sections.blocks import (
    Block,
    CategoryChart,
    ChartPanel,
    Charts,
    Figure,
    Figures,
    Log,
    Page,
    Section,
    Switch,
    Text,
)
from reportgen.sections.catalogue import build_summary
from reportgen.sections.colours import BLUE, Colours
from reportgen.sections.context import Context
from reportgen.sections.labels import number_duplicates
from reportgen.sections.page_header import overview_page_header, run_page_header, with_study
from reportgen.units import format_count, seconds, shorten

_MAX_FIGURES, _MAX_CHARTS, _MAX_BARS = 5, 2, 10


class BriefOpening(NamedTuple):
    frame: Page
    summary: Section
    # None where none were looked for.
    findings: Sequence[Finding] | None
    about_findings: str = ""


def opening_of(report: Report) -> BriefOpening:
    if report.comparison:
        return _comparison_opening(report)
    if report.study and report.study.curves:
        study, empty = report.study, Section("summary", "", "", [])
        summary = with_study(report, [empty], Colours())[0]
        summary = _summary(summary.title, _without_notes(summary.blocks))
        return BriefOpening(
            overview_page_header(report), summary, study.findings if study.reading else None
        )
    if len(report.runs) > 1:
        return _multi_run_opening(report)
    context = Context(report.runs[0], report.aggregate, Colours())
    summary = _summary("Summary", _without_notes(build_summary(context).blocks))
    return BriefOpening(run_page_header(context, "run1"), summary, report.runs[0].findings)


def _without_notes(blocks: Iterable[Block]) -> list[Block]:
    plain = [one for b in blocks for one in (b.default if isinstance(b, Switch) else [b])]
    plain = [block for block in plain if not isinstance(block, Log)]
    return [block for block in plain if not (isinstance(block, Text) and block.style == "note")]


def _trim_block(block: Block) -> Block:
    if isinstance(block, Figures):
        return Figures([one for one in block.items if one.value is not None][:_MAX_FIGURES])
    if isinstance(block, Charts):
        panels = block.panels[:_MAX_CHARTS]
        return Charts([replace(panel, wide=len(panels) == 1) for panel in panels])
    return block


def _summary(title: str, blocks: Iterable[Block]) -> Section:
    return Section("summary", title, "", [_trim_block(block) for block in blocks])


def _comparison_opening(report: Report) -> BriefOpening:
    from reportgen.sections.compare import summary

    assert report.comparison
    lead, parts = report.comparison.lead, report.comparison.parts
    blocks: list[Block] = [Text(headline_of(report), "verdict"), Text(lead.basis)]
    if len(parts) > 1:
        noun = "programs" if any(part.program for part in parts) else "sizes"
        blocks.append(Text((f"The full report has all {len(parts)} {noun} that were compared.",)))
    blocks += [*summary.figures(lead), *summary.waterfall(lead)]
    findings = lead.typical[1].findings if lead.is_judged else []
    about = "These are about the candidate, and may hold for the baseline too."
    return BriefOpening(
        overview_page_header(report), _summary("Summary", blocks), findings or None, about
    )


def _elapsed_time_blocks(runs: Sequence[RunReport]) -> list[Block]:
    """`runs` have an elapsed time, the longest first."""
    times = [run.summary["elapsed_s"] for run in runs]
    middle = (times[len(times) // 2] + times[(len(times) - 1) // 2]) / 2
    figures = [
        Figure("Runs", f"{len(runs):,}", "with an elapsed time"),
        Figure("Shortest", seconds(times[-1]), shorten(runs[-1].name, 28)),
        Figure("Median", seconds(middle)),
        Figure("Longest", seconds(times[0]), shorten(runs[0].name, 28)),
    ]
    labels = number_duplicates(run.name for run in runs[:_MAX_BARS])
    caption = f"The {len(labels)} longest of {len(runs):,} runs." * (len(runs) > len(labels))
    colours = [BLUE] * len(labels)
    chart = CategoryChart("bars", "s", labels, times[:_MAX_BARS], colours, caption, adds_up=False)
    return [Figures(figures), Charts([ChartPanel("elapsed", "Elapsed time", {(): [chart]})])]


def _top_findings(runs: Sequence[RunReport]) -> list[Finding]:
    """The ranked findings. One that several runs share appears once, where it saves most."""
    owners = {id(finding): run for run in runs for finding in run.findings}
    best: dict[tuple[str, str], Finding] = {}
    for finding in rank_findings([finding for run in runs for finding in run.findings]):
        title = (Name(owners[id(finding)].name), ": ", *finding.title)
        best.setdefault((finding.id, finding.place), replace(finding, title=title))
    return list(best.values())


def _multi_run_opening(report: Report) -> BriefOpening:
    timed = [run for run in report.runs if run.summary["elapsed_s"]]
    timed.sort(key=lambda run: -run.summary["elapsed_s"])
    verdict: list[str] = [f"The report covers {format_count(len(report.runs), 'run')}."]
    if any(run.summary["synthetic"] for run in report.runs):
        verdict.append(" It holds synthetic data.")
    lead = timed[0] if timed else report.runs[0]
    verdict += [f" The {'longest' if timed else 'first'} is ", Name(lead.name), ". "]
    blocks: list[Block] = [Text((*verdict, *lead.verdict), "verdict")]
    if len(timed) > 1:
        blocks += _elapsed_time_blocks(timed)
    else:
        own = build_summary(Context(lead, report.aggregate, Colours())).blocks
        blocks += [Text(("The figures and charts are those of ", Name(lead.name), "."))]
        blocks += _without_notes(own)[1:]
    return BriefOpening(
        overview_page_header(report), _summary("Overview", blocks), _top_findings(report.runs)
    )
