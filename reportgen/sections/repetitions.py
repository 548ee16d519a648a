"""Which runs get a page: of several repetitions, only the one of median time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from reportgen.analysis.identity import layout_of, other_labels, revision_of, size_of
from reportgen.analysis.report import Report, RunReport
from reportgen.model.labels import REPETITION
from reportgen.model.schema import Level
from reportgen.sections.blocks import Section, Text
from reportgen.sections.information import diagnostics_block
from reportgen.sections.overview import has_page

# So few runs were put together in order to be looked at one by one.
_FEW_RUNS = 8
_FIGURE = re.compile(r"\d[\d.,]*(?:\s[mµn]?s\b)?")
_NOTE = (
    "Of each revision and size, only the repetition of median time has a report of its own. "
    "To see another, build a report from it alone."
)


def _repetitions(report: Report) -> Iterator[list[RunReport]]:
    """Groups of runs that measure the same thing, the fastest first."""
    placed = set()
    for curve in report._study.curves if report._study else ():
        for members in curve.series.by_size.values():
            alike: dict[str, list[RunReport]] = {}
            for member in sorted(members, key=curve.series.time_of):
                # Where nothing states a revision, names that differ in words may stand for one.
                words = member.revision or re.sub(r"\d+", "", member.report.name)
                alike.setdefault(words, []).append(member.report)
            yield from alike.values()
            placed |= {member.report for member in members}
    groups: dict[object, list[RunReport]] = {}
    for run in report.runs:
        if run not in placed:
            groups.setdefault(_experiment(run) or run, []).append(run)
    for runs in groups.values():
        yield sorted(runs, key=lambda run: run.summary["elapsed_s"] or 0)


def _experiment(run: RunReport) -> tuple[object, ...] | None:
    """None where no label says that the run is one of a series."""
    analysed = run._details.analysed
    labels, revision = other_labels(analysed.run), revision_of(analysed.run)
    if labels.pop(REPETITION, None) is None and revision is None:
        return None
    return run.format, revision, size_of(analysed), layout_of(analysed), *sorted(labels.items())


def runs_with_pages(report: Report) -> set[RunReport]:
    runs: Sequence[RunReport] = report.runs
    if report._comparison:
        runs = report._comparison.lead.typical
    elif len(runs) > _FEW_RUNS:
        runs = [group[(len(group) - 1) // 2] for group in _repetitions(report)]
    return {run for run in runs if has_page(run, report.runs)}


def with_note_on_repetitions(overview: Section, report: Report, paged: set[RunReport]) -> Section:
    if any(run not in paged and has_page(run, report.runs) for run in report.runs):
        return replace(overview, blocks=[Text((_NOTE,)), *overview.blocks])
    return overview


def diagnostics_of(runs: Sequence[RunReport]) -> list[Section]:
    """A section for these runs, which have no page, if there are any."""
    if not runs:
        return []
    tables = [run.tables["diagnostics"] for run in runs]
    rows = pd.concat([rows for rows in tables if len(rows)] or tables[:1], ignore_index=True)
    recurs = rows["message"].map(lambda text: _FIGURE.sub("", text)).duplicated()
    rows = rows[(rows["level"] != Level.INFO) | ~recurs]
    guide = (
        "About the runs without a report of their own. A note that recurs stands once, with the "
        "figures of its first run."
    )
    return [
        Section("diagnostics", "Diagnostics", guide * bool(len(rows)), [diagnostics_block(rows)])
    ]
