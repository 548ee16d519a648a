"""Several runs side by side, and which get a page: of repetitions, only the median one."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from reportgen.analysis.core.input_tables import join_diagnostics
from reportgen.analysis.core.run_identity import other_labels, revision_of, size_of
from reportgen.analysis.repetitions import repetition_groups
from reportgen.analysis.report import Report
from reportgen.analysis.run_report import RunReport
from reportgen.model.benchmarks import has_only_benchmarks
from reportgen.model.labels import REPETITION, is_from_table
from reportgen.sections.blocks import Block, Column, RunCard, RunCards, Section, Table, Text
from reportgen.sections.catalogue import make_section
from reportgen.sections.core.information import diagnostics_block
from reportgen.sections.core.time_bar import time_bar
from reportgen.units import seconds

_COLUMNS = (
    Column("name", "Run", "The run's name, from its file or folder"),
    Column("format", "Format", "The format of its input", "word"),
    Column("revision", "Revision", "The version of the program", "word"),
    Column("size", "Size", "Ranks times OpenMP threads, unless it was stated", "count"),
    Column("labels", "Labels", "The labels in which the runs differ"),
    Column("elapsed_s", "Elapsed", "From the first event to the last, or as stated", "s"),
    Column("cpu_time_s", "CPU time", "Time on a processor, summed over threads", "s"),
    Column(
        "traced_time_s",
        "Traced",
        "Time inside spans or profiled functions, summed over threads",
        "s",
    ),
    Column("busy", "GPU busy", "The mean share of time in which a device worked", "share"),
    Column("parallel_efficiency", "Parallel eff.", "The share of time in useful work", "share"),
    Column("processes", "Processes", "Processes in which something was measured", "count"),
    Column("threads", "Threads", "Threads on which something was measured", "count"),
    Column("benchmarks", "Benchmarks", "With those that failed or were skipped", "count"),
    Column("failed_benchmarks", "Failed", "Benchmarks that ended with an error", "count"),
    Column("findings", "Findings", "Things worth changing", "count"),
    Column("gain_s", "Top gain", "The estimated saving of the most valuable finding", "s"),
)
_MAX_CARDS, _ROWS_WITHOUT_PAGES = 12, 12
# So few runs were put together in order to be looked at one by one.
_FEW_RUNS = 8
_REPETITIONS_NOTE = (
    "Of each revision and size, only the repetition of median time has a report of its own. "
    "To see another, build a report from it alone."
)


def has_page(run: RunReport, runs: Sequence[RunReport]) -> bool:
    """Rows of a timings table are too little for a page: the overview shows all they hold."""
    return len(runs) == 1 or not is_from_table(run.analysis.run)


def _row(run: RunReport, anchor: str | None, labels: Sequence[str]) -> dict[str, object]:
    analysis, tables = run.analysis, run.tables
    own = analysis.run.labels
    row = {
        **run.summary,
        "name": run.title,
        "format": run.format,
        "revision": revision_of(analysis.run),
        "size": size_of(analysis),
        "labels": ", ".join(f"{key} {own[key]}" for key in labels if key in own) or None,
        "link": anchor,
        "busy": run.summary["gpu_utilisation"],
        "findings": len(tables["findings"]),
        "gain_s": tables["findings"]["gain_s"].max(),
    }
    is_measured = anchor or not is_from_table(analysis.run)
    is_measured = is_measured and not has_only_benchmarks(analysis.run)
    return row if is_measured else row | dict.fromkeys(("processes", "findings", "gain_s"))


def _differing_labels(runs: Sequence[RunReport]) -> list[str]:
    labels = pd.DataFrame([other_labels(run.analysis.run) for run in runs])
    differing = [key for key in labels if key != REPETITION and labels[key].nunique() > 1]
    return [str(key) for key in differing[:3]]


def _columns(rows: pd.DataFrame) -> list[Column]:
    """The columns, without those that are empty or only repeat another."""
    idle = {key for key in rows if rows[key].isna().all()}
    if rows["format"].nunique() == 1 and "size" not in idle:
        idle.add("format")
    idle |= {
        key for key in ("processes", "threads") if (rows[key].astype(float) == rows["size"]).all()
    }
    return [column for column in _COLUMNS if column.key in rows and column.key not in idle]


def run_card(run: RunReport, anchor: str | None = None) -> RunCard:
    elapsed, (headline, caveats, _) = run.summary["elapsed_s"], run.sentences
    detail = " · ".join(filter(None, (run.format, elapsed and seconds(elapsed))))
    return RunCard(anchor, run.title, detail, headline, caveats, time_bar(run))


def overview_section(runs: Sequence[RunReport], anchors: Sequence[str | None]) -> Section:
    """A run without a page has no anchor."""
    pairs, labels = list(zip(runs, anchors, strict=True)), _differing_labels(runs)
    rows = pd.DataFrame(_row(run, anchor, labels) for run, anchor in pairs)
    cards = [run_card(run, anchor) for run, anchor in pairs if anchor]
    columns = _columns(rows)
    has_gaps = rows[[column.key for column in columns]].isna().to_numpy().any()
    note = "A dash means not recorded, or no finding with an estimate." if has_gaps else ""
    # The viewer's table can sort and search, but has no links.
    shown = len(rows) if cards else _ROWS_WITHOUT_PAGES
    blocks: list[Block] = [Table("runs", "", columns, rows, shown, len(rows) > shown, note)]
    if cards:
        blocks.insert(0, RunCards(cards[:_MAX_CARDS]))
    if cards[_MAX_CARDS:]:
        blocks.insert(1, Text((f"Only the first {_MAX_CARDS} runs have a card.",)))
    guide = "The table has a row for each run." + (
        " A run's name leads to its own report." if cards else ""
    )
    return make_section("summary", guide, blocks, title="Overview")


def runs_with_pages(report: Report) -> set[RunReport]:
    runs: Sequence[RunReport] = report.runs
    if report.comparison:
        runs = report.comparison.lead.typical
    elif len(runs) > _FEW_RUNS:
        runs = [group[(len(group) - 1) // 2] for group in repetition_groups(report)]
    return {run for run in runs if has_page(run, report.runs)}


def with_note_on_repetitions(overview: Section, report: Report, paged: set[RunReport]) -> Section:
    if any(run not in paged and has_page(run, report.runs) for run in report.runs):
        return replace(overview, blocks=[Text((_REPETITIONS_NOTE,)), *overview.blocks])
    return overview


def diagnostics_of_pageless_runs(runs: Sequence[RunReport]) -> list[Section]:
    """A section for these runs, which have no page, if there are any."""
    if not runs:
        return []
    tables = [run.tables["diagnostics"] for run in runs]
    rows = join_diagnostics(tables, ignores_figures=True)
    guide = (
        "About the runs without a report of their own. A note that recurs stands once, with the "
        "figures of its first run."
    )
    return [make_section("diagnostics", guide if len(rows) else "", [diagnostics_block(rows)])]
