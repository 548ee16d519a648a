"""The first page: the headline, the bar of the run's time, what was measured, and the findings."""

from collections.abc import Sequence

from reportgen.analysis.core.rules import checked_rule_labels
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.labels import failure_messages
from reportgen.sections.blocks import Block, Findings, Picture, SectionContent, Text
from reportgen.sections.context import Context
from reportgen.sections.core.finding_pictures import general_picture
from reportgen.sections.core.measured import measured_facts
from reportgen.sections.core.parts import PictureBuilder
from reportgen.sections.core.time_bar import time_bar

_MAX_PICTURES = 3


def summary_section(context: Context) -> SectionContent:
    run = context.report
    blocks: list[Block] = [Text(run.sentences.headline, "verdict")]
    if run.sentences.caveats:
        warns = any(finding.invalidates for finding in run.findings) or run.summary["synthetic"]
        blocks.append(Text(run.sentences.caveats, "caveat" if warns else "plain"))
    if failure_messages(context.analysis.run):
        from reportgen.sections.core.logs import stderr_tail

        blocks += stderr_tail(context)
    bar, facts = time_bar(run), measured_facts(run)
    guide = (
        "The bar divides the run's time into parts that add up. Its blue and green parts are "
        "work. A saving is an estimate, and its finding says what it assumes."
    )
    blocks += [block for block in (bar, facts) if block]
    return SectionContent(guide if bar else "", blocks)


def finding_pictures(context: Context, builders: Sequence[PictureBuilder]) -> dict[int, Picture]:
    """For the first findings, by position. A picture that proves several stands once."""
    pictures: dict[int, Picture] = {}
    for position, finding in enumerate(context.report.findings[:_MAX_PICTURES]):
        # A cause may share its id with a topic's rule.
        own = () if finding.names_cause or finding.doubt else builders
        found = (build(context, finding) for build in (*own, general_picture))
        picture = next(filter(None, found), None)
        if picture and all(picture.caption != other.caption for other in pictures.values()):
            pictures[position] = picture
    return pictures


def _join_labels(labels: Sequence[str]) -> str:
    *others, last = labels or ["nothing"]
    comma = "," if " and " in " ".join([*others[-1:], last]) else ""
    return f"{', '.join(others)}{comma} and {last}" if others else last


def describe_no_findings(analysis: RunAnalysis) -> str:
    if not (labels := checked_rule_labels(analysis)):
        return "No findings, since this recording allows none of the checks."
    checked = _join_labels(labels)
    return f"No findings. As far as this recording allows, it was checked for {checked}."


def findings_section(context: Context, builders: Sequence[PictureBuilder]) -> SectionContent:
    findings, analysis = context.report.findings, context.analysis
    guide = (
        "Findings are ranked by the wall-clock time that a fix could save. Each saving is an "
        "estimate under the stated assumption, and savings do not add up. The rules look for "
        f"{_join_labels(checked_rule_labels(analysis))}."
    )
    if not findings:
        return SectionContent(guide, [Text((describe_no_findings(analysis),))])
    return SectionContent(guide, [Findings(findings, finding_pictures(context, builders))])
