"""The sections of a comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from reportgen.analysis.compare.alternation import PairedComparison
from reportgen.analysis.compare.comparison import Comparison, ComparisonPart
from reportgen.analysis.compare.wording import measure_label
from reportgen.analysis.core.input_tables import join_diagnostics
from reportgen.analysis.core.run_identity import revision_of, size_of
from reportgen.analysis.core.style import Style
from reportgen.analysis.report import Report
from reportgen.analysis.run_report import RunReport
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
from reportgen.sections.catalogue import make_section
from reportgen.sections.compare import causes, suite, summary, tables
from reportgen.sections.compare.flame import differential_flame_graph
from reportgen.sections.core.checks import checks_block
from reportgen.sections.core.information import diagnostics_block
from reportgen.sections.digest import Digest

_MAX_RUNS_SHOWN = 24
# Of a large suite of profiles, those that fared worst have charts and tables of their own.
_MAX_DETAILED_PARTS = 40
# The ids that the opening sections of a scaling study take when it follows a comparison.
_STUDY_IDS = {"summary": "study", "findings": "study-findings"}
_GUIDES = {
    "summary": (
        "Percentages are of the baseline's time. A change is a regression if it exceeds "
        "the threshold, matters to the run as a whole, and is beyond the noise of the repetitions."
    ),
    "benchmarks": (
        "Each benchmark is judged by itself, and the most notable come first. A rate or a CPU time "
        "that only follows the time counts once, with the time. The geometric mean decides nothing."
    ),
    "functions": (
        "“Change” is a function's growth against itself, summed over threads. “Of the run” is "
        "what it did to the time of the whole run; a wait that only follows other work has none. "
        "A function that only follows the speed of the machine reads “as the rest”."
    ),
    "totals": (
        "These explain a change. Of them, only the run's time, counts of work, your own figures "
        "and kernels can fail the checks; set a budget to hold any other."
    ),
    "runs": "The repetitions behind the means. Each side's run of median time has its own report.",
}


def _detailed_parts(comparison: Comparison) -> list[ComparisonPart]:
    """The judged parts, and the profiles of benchmarks in the shape of parts."""
    parts = [part for part in comparison.parts if part.is_judged]
    if isinstance(comparison, PairedComparison) and comparison.profile:
        return [comparison.profile]
    if not (own := comparison.suite):
        return parts
    by_label = {part.label: part for part in parts}
    notable = list(dict.fromkeys(own.rows["part"]))[:_MAX_DETAILED_PARTS]
    return [
        *(
            replace(
                by_label[one.rows["part"].iat[0]],
                label=one.label,
                at=f" for {one.label}",
                sides=one.sides,
                difference=one.difference,
            )
            for one in own.profiles
        ),
        *(by_label[label] for label in notable if label in by_label),
        *(part for part in parts if not (part.is_of_suite or part.label in notable)),
    ]


def _blocks_by_part(
    comparison: Comparison, build: Callable[[ComparisonPart], list[Block]]
) -> list[Block]:
    parts = _detailed_parts(comparison)
    if len(comparison.parts) == len(parts) == 1:
        return build(parts[0])
    variants = {
        part.label: [_with_part_in_title(block, part) for block in blocks]
        for part in parts
        if (blocks := build(part)) or not part.has_benchmarks
    }
    if not any(variants.values()):
        return []
    options = [(label, label) for label in variants]
    shown = comparison.lead.label if comparison.lead.label in variants else options[0][0]
    title = "Program" if any(part.program for part in parts) else "Size"
    control = Control("compared", "Benchmark" if comparison.suite else title, options, shown)
    return [Switch(control, variants)]


def _profile_notes(comparison: Comparison, part: ComparisonPart) -> list[Block]:
    linked = comparison.suite.profiles if comparison.suite else ()
    return [suite.profile_note(one) for one in linked if one.difference is part.difference]


def _with_part_in_title(block: Block, part: ComparisonPart) -> Block:
    """The block with the size or program in its title, since the PDF has no control for it."""
    if isinstance(block, Charts):
        return Charts([replace(one, title=one.title + part.at) for one in block.panels])
    if isinstance(block, Table | FlameGraph):
        return replace(block, title=block.title + part.at)
    if isinstance(block, Switch):
        variants = block.variants.items()
        titled = {key: [_with_part_in_title(one, part) for one in own] for key, own in variants}
        return replace(block, variants=titled)
    return block


def _has_flame_graph(blocks: Sequence[Block]) -> bool:
    return any(
        _has_flame_graph(one.default) if isinstance(one, Switch) else isinstance(one, FlameGraph)
        for one in blocks
    )


def comparison_sections(
    report: Report,
    digest: Digest,
    anchors: Mapping[RunReport, str],
    timeline: Sequence[Section],
    with_study: Callable[[list[Section]], list[Section]],
) -> list[Section]:
    """`anchors` are those of the runs that have a page."""
    comparison = report.comparison
    assert comparison
    later = with_study([_runs_section(comparison, anchors)])
    if len(later) > 1:
        later = [
            make_section(_STUDY_IDS[one.id], one.help, one.blocks) if one.id in _STUDY_IDS else one
            for one in later
        ]
    notes = [run.tables["diagnostics"] for run in report.runs if run not in anchors]
    if any(map(len, notes)):
        rows = join_diagnostics(notes, ignores_figures=False)
        guide = "About the runs without a report of their own. A note that recurs stands once."
        later.append(make_section("diagnostics", guide, [diagnostics_block(rows)]))
    return [*_change_sections(comparison, digest, report.style), *timeline, *later]


def _change_sections(comparison: Comparison, digest: Digest, style: Style) -> list[Section]:
    functions = _blocks_by_part(
        comparison,
        lambda part: [
            *_profile_notes(comparison, part),
            *causes.further_causes(part, style, digest.causes),
            *differential_flame_graph(part),
            *tables.function_tables(part),
        ],
    )
    drawn = {
        label
        for switch in functions
        if isinstance(switch, Switch) and switch.control.key == "compared"
        for label, blocks in switch.variants.items()
        if _has_flame_graph(blocks)
    }

    def other_tables(part: ComparisonPart) -> list[Block]:
        """A benchmark's scaled profile has no totals of its own."""
        if isinstance(comparison, PairedComparison) and part is comparison.profile:
            return tables.other_tables(comparison.lead)
        return [] if _profile_notes(comparison, part) else tables.other_tables(part)

    own = comparison.suite
    reminder = " Mind the cautions below." if comparison.cautions else ""
    opening = [
        Text((*digest.headline, reminder), "verdict"),
        *digest.answer_blocks,
        Text(digest.basis),
        # The notes of a scaling study stand in its own section.
        *(Text((f"⚠ Caution: {one[0].lower()}{one[1:]}",)) for one in comparison.cautions),
        *summary.key_blocks(comparison),
        *([digest.causes] if digest.causes else ()),
        *(suite.profile_links(own, drawn) if own else ()),
        *summary.sizes_table(comparison),
        *checks_block(digest),
        *_blocks_by_part(comparison, summary.waterfall),
    ]
    sections = [
        make_section("summary", _GUIDES["summary"], opening),
        make_section("suite", _GUIDES["benchmarks"], suite.tables(own, drawn) if own else []),
        make_section("changes", _GUIDES["functions"], functions),
        make_section(
            "totals",
            _GUIDES["totals"],
            _blocks_by_part(comparison, other_tables),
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
            "name": run.title,
            "link": anchors.get(run),
            "format": run.format,
            "revision": revision_of(run.analysis.run),
            "size": size_of(run.analysis),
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
    table = Table("runs", "", columns, rows, _MAX_RUNS_SHOWN, len(rows) > _MAX_RUNS_SHOWN)
    return make_section("runs", _GUIDES["runs"], [table])
