"""The sections of a comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from reportgen.analysis.compare.comparison import Comparison, Part
from reportgen.analysis.compare.wording import measure_label
from reportgen.analysis.identity import revision_of, size_of
from reportgen.analysis.report import Report, RunReport, headline_of
from reportgen.model.schema import Level
from reportgen.sections.blocks import (
    Block,
    Charts,
    Column,
    Control,
    FlameGraph,
    Section,
    Switch,
    Table,
    Text,
)
from reportgen.sections.checks import checks_block
from reportgen.sections.compare import summary, tables
from reportgen.sections.compare.flame import flame_graph
from reportgen.sections.information import diagnostics_block

_MOST_RUNS_SHOWN = 24
_AFTER_COMPARISON: dict[str, dict[str, Any]] = {
    "summary": {"id": "study", "title": "Across sizes"},
    "findings": {"id": "study-findings", "title": "Scaling findings"},
}
_GUIDES = {
    "summary": (
        "A point is one percent of the baseline's time. A change is a regression if it exceeds "
        "the threshold, matters to the run as a whole, and is beyond the noise of the repetitions."
    ),
    "functions": (
        "“Change” is a function's growth against itself, summed over threads. “Of the run” is "
        "what it did to the time of the whole run; a wait that only follows other work has none."
    ),
    "totals": (
        "These explain a change. Of them, only the run's time, your own figures and kernels can "
        "fail the checks; set a budget to hold any other."
    ),
    "runs": "The repetitions behind the means. Each side's run of median time has its own report.",
}


def _by_part(comparison: Comparison, build: Callable[[Part], list[Block]]) -> list[Block]:
    parts = [part for part in comparison.parts if part.is_judged]
    if len(comparison.parts) == 1:
        return build(parts[0]) if parts else []
    variants = {part.label: [_titled(block, part) for block in build(part)] for part in parts}
    if not any(variants.values()):
        return []
    options = [(label, label) for label in variants]
    shown = comparison.lead if comparison.lead.is_judged else parts[0]
    title = "Program" if any(part.program for part in parts) else "Size"
    return [Switch(Control("compared", title, options, shown.label), variants)]


def _titled(block: Block, part: Part) -> Block:
    """Paper has no control that would show the size or program."""
    if isinstance(block, Charts):
        return Charts([replace(one, title=one.title + part.at) for one in block.panels])
    if isinstance(block, Table | FlameGraph):
        return replace(block, title=block.title + part.at)
    return block


def comparison_sections(
    report: Report,
    anchors: Mapping[RunReport, str],
    timeline: Sequence[Section],
    with_study: Callable[[list[Section]], list[Section]],
) -> list[Section]:
    """`anchors` are those of the runs that have a page."""
    comparison = report._comparison
    assert comparison
    later = with_study([_runs_section(comparison, anchors)])
    if len(later) > 1:
        # A scaling study opens as a report does, but here it follows the comparison.
        later = [replace(one, **_AFTER_COMPARISON.get(one.id, {})) for one in later]
    notes = [run.tables["diagnostics"] for run in report.runs if run not in anchors]
    if notes := [rows for rows in notes if len(rows)]:
        rows = pd.concat(notes, ignore_index=True)
        rows = rows[(rows["level"] != Level.INFO) | ~rows.duplicated("message")]
        guide = "About the runs without a report of their own. A note that recurs stands once."
        later.append(Section("diagnostics", "Diagnostics", guide, [diagnostics_block(rows)]))
    return [*_change_sections(comparison, report), *timeline, *later]


def _change_sections(comparison: Comparison, report: Report) -> list[Section]:
    lead = comparison.lead
    opening = [
        Text(
            (*headline_of(report), " Mind the cautions below." * bool(comparison.cautions)),
            "verdict",
        ),
        Text(lead.basis),
        *map(Text, summary.caution_texts(comparison)),
        *summary.figures(lead),
        *summary.sizes_table(comparison),
        *checks_block(report),
        *_by_part(comparison, summary.waterfall),
    ]
    functions = _by_part(comparison, lambda part: flame_graph(part) + tables.function_tables(part))
    sections = [
        Section("summary", "Summary", _GUIDES["summary"], opening),
        Section("changes", "Where it changed", _GUIDES["functions"], functions),
        Section(
            "totals", "Other changes", _GUIDES["totals"], _by_part(comparison, tables.other_tables)
        ),
    ]
    return [section for section in sections if section.blocks]


def _runs_section(comparison: Comparison, anchors: Mapping[RunReport, str]) -> Section:
    lead = comparison.lead
    times = {
        run: time
        for part in comparison.parts
        if part.difference.measure == lead.difference.measure
        for run, time in zip(part.sides.runs, part.difference.times, strict=True)
    }
    rows = pd.DataFrame(
        {
            "name": run.name,
            "link": anchors.get(run),
            "format": run.format,
            "revision": revision_of(run._details.analysed.run),
            "size": size_of(run._details.analysed),
            "time": times.get(run),
        }
        for run in comparison.sides.runs
    )
    rows["revision"] = rows["revision"].where(~rows["revision"].isin(["baseline", "candidate"]))
    measure, label = lead.difference.measure, measure_label(lead.difference, lead.per)
    columns = [
        Column("name", "Run", "Its side, and its name from its file or folder"),
        Column("format", "Format", "The format of its input", "word"),
        Column("revision", "Revision", "From the file, --pattern or reportgen.toml", "word"),
        Column("size", "Size", "Ranks times threads, or as stated", "count"),
        Column(
            "time",
            label[0].upper() + label[1:],
            "What is compared",
            measure.unit if measure else "s",
        ),
    ]
    columns = [column for column in columns if rows[column.key].notna().any()]
    table = Table("runs", "", columns, rows, _MOST_RUNS_SHOWN, len(rows) > _MOST_RUNS_SHOWN)
    return Section("runs", "Runs", _GUIDES["runs"], [table])
