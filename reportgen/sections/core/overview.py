"""Several runs side by side, and why some have a page."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from reportgen.analysis.core.input_tables import join_diagnostics
from reportgen.analysis.core.prose import Prose, to_plain_text
from reportgen.analysis.core.run_identity import other_labels, revision_of, size_of
from reportgen.analysis.notable_runs import MAX_RUN_PAGES, RunChoice, can_have_page
from reportgen.analysis.report import Report
from reportgen.analysis.run_report import RunReport
from reportgen.model.benchmarks import has_only_benchmarks
from reportgen.model.labels import REPETITION, is_from_table
from reportgen.sections.blocks import Block, Column, RunCard, RunCards, Section, Table, Text
from reportgen.sections.catalogue import make_section
from reportgen.sections.core.information import diagnostics_block
from reportgen.sections.core.time_bar import time_bar
from reportgen.units import format_count, seconds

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
_REASON = Column("reason", "Stands out", "What the run stands for, or how it differs from others")
_MAX_CARDS, _ROWS_WITHOUT_PAGES = 12, 12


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


def run_card(run: RunReport, anchor: str | None = None, reason: Prose = ()) -> RunCard:
    elapsed, (headline, caveats, _) = run.summary["elapsed_s"], run.sentences
    detail = " · ".join(filter(None, (run.format, elapsed and seconds(elapsed))))
    return RunCard(anchor, run.title, detail, headline, caveats, time_bar(run), reason)


def _describe_choice(report: Report, paged: int) -> Iterator[Block]:
    if 0 < paged < sum(can_have_page(run, report) for run in report.runs):
        which = "1 has a report of its own" if paged == 1 else f"{paged} have a report of their own"
        which += ", which is the most there can be" if paged == MAX_RUN_PAGES else ""
        yield Text(
            (
                f"Of the {len(report.runs):,} runs, {which}. Among similar runs, a typical one "
                "is chosen, and those that differ most. To see another, build a report from it "
                "alone. The JSON, the CSV files and the bundle hold every run in full.",
            )
        )


def _run_tables(rows: pd.DataFrame, paged: Sequence[int]) -> Iterator[Table]:
    """`paged` are the positions of the rows with a page, the most important first."""
    columns = _columns(rows)
    has_gaps = rows[[column.key for column in columns]].isna().to_numpy().any()
    note = "A dash means not recorded, or no finding with an estimate." if has_gaps else ""
    columns += [_REASON] if rows["reason"].any() else []
    # The viewer's table can sort and search, but has no links.
    is_long = len(rows) > (MAX_RUN_PAGES if paged else _ROWS_WITHOUT_PAGES)
    if is_long and (further := list(paged[_MAX_CARDS:])):
        title = f"{format_count(len(further), 'more run')} with a report"
        yield Table("paged-runs", title, columns, rows.iloc[further], len(further), False)
    shown, title = (
        len(rows) if paged else _ROWS_WITHOUT_PAGES,
        "All runs" * (is_long and bool(paged)),
    )
    yield Table("runs", title, columns, rows, shown, is_long, note)


def overview_section(
    report: Report, choice: RunChoice, anchors: Mapping[RunReport, str]
) -> Section:
    """`anchors` are those of the runs that have a page."""
    runs, labels = report.runs, _differing_labels(report.runs)
    rows = pd.DataFrame(_row(run, anchors.get(run), labels) for run in runs)
    paged = [run for run in choice.paged if run in anchors]
    note = list(_describe_choice(report, len(paged)))
    # Where every run has a card, none needs a reason, and they keep their order.
    is_chosen = bool(note) or len(paged) > _MAX_CARDS
    reasons = choice.reasons if is_chosen else {}
    paged = paged if is_chosen else [run for run in runs if run in anchors]
    rows["reason"] = [to_plain_text(reasons.get(run, ())) for run in runs]
    cards = [run_card(run, anchors[run], reasons.get(run, ())) for run in paged[:_MAX_CARDS]]
    blocks = [*note, RunCards(cards)] if cards else note
    if paged[_MAX_CARDS:]:
        blocks.append(Text((f"The {_MAX_CARDS} runs that matter most have a card.",)))
    blocks += _run_tables(rows, [runs.index(run) for run in paged])
    guide = "The table has a row for each run." + (
        " A run's name leads to its own report." if len(cards) and not note else ""
    )
    guide += " A card leads to its run's own report." if note else ""
    return make_section("summary", guide, blocks, title="Overview")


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
