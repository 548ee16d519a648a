"""Several runs side by side."""

from collections.abc import Sequence

import pandas as pd

from reportgen.analysis.identity import other_labels, revision_of, size_of
from reportgen.analysis.report import RunReport
from reportgen.model.labels import REPETITION, is_from_table
from reportgen.sections.blocks import Block, Column, RunCard, RunCards, Section, Table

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
    Column("findings", "Findings", "Things worth changing", "count"),
    Column("gain_s", "Top gain", "The estimated saving of the most valuable finding", "s"),
)
_MOST_CARDS, _SHOWN_WITHOUT_PAGES = 12, 12


def has_page(run: RunReport, runs: Sequence[RunReport]) -> bool:
    """Rows of a timings table are too little for a page: the overview shows all they hold."""
    return len(runs) == 1 or not is_from_table(run._details.analysed.run)


def _row(run: RunReport, anchor: str | None, labels: Sequence[str]) -> dict[str, object]:
    analysed, tables = run._details.analysed, run.tables
    own = analysed.run.labels
    row = {
        **run.summary,
        "name": run.name,
        "format": run.format,
        "revision": revision_of(analysed.run),
        "size": size_of(analysed),
        "labels": ", ".join(f"{key} {own[key]}" for key in labels if key in own) or None,
        "link": anchor,
        "busy": run.summary["gpu_utilisation"],
        "findings": len(tables["findings"]),
        "gain_s": tables["findings"]["gain_s"].max(),
    }
    is_measured = anchor or not is_from_table(analysed.run)
    return row if is_measured else row | dict.fromkeys(("processes", "findings", "gain_s"))


def _telling_labels(runs: Sequence[RunReport]) -> list[str]:
    labels = pd.DataFrame([other_labels(run._details.analysed.run) for run in runs])
    differing = [key for key in labels if key != REPETITION and labels[key].nunique() > 1]
    return [str(key) for key in differing[:3]]


def _columns(rows: pd.DataFrame) -> list[Column]:
    """Without those that are empty, or that only repeat another."""
    idle = {key for key in rows if rows[key].isna().all()}
    if rows["format"].nunique() == 1 and "size" not in idle:
        idle.add("format")
    idle |= {
        key for key in ("processes", "threads") if (rows[key].astype(float) == rows["size"]).all()
    }
    return [column for column in _COLUMNS if column.key in rows and column.key not in idle]


def overview_section(runs: Sequence[RunReport], anchors: Sequence[str | None]) -> Section:
    """A run without a page has no anchor."""
    pairs, labels = list(zip(runs, anchors, strict=True)), _telling_labels(runs)
    rows = pd.DataFrame(_row(run, anchor, labels) for run, anchor in pairs)
    cards = [RunCard(anchor, run.name, run._details.verdict) for run, anchor in pairs if anchor]
    columns = _columns(rows)
    has_gaps = rows[[column.key for column in columns]].isna().to_numpy().any()
    note = "A dash means not recorded, or no finding with an estimate." if has_gaps else ""
    # The viewer's table can sort and search, but has no links.
    shown = len(rows) if cards else _SHOWN_WITHOUT_PAGES
    blocks: list[Block] = [Table("runs", "", columns, rows, shown, len(rows) > shown, note)]
    if 0 < len(cards) <= _MOST_CARDS:
        blocks.append(RunCards(cards))
    guide = "One row for each run." + (" A run's name leads to its own report." if cards else "")
    return Section("summary", "Overview", guide, blocks)
