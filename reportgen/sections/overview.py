"""Several runs side by side."""

from collections.abc import Sequence

import pandas as pd

from reportgen.analysis.report import RunReport
from reportgen.sections.blocks import Column, RunCard, RunCards, Section, Table

_COLUMNS = (
    Column("name", "Run", "The run's name, from its file or folder"),
    Column("format", "Format", "The format of its input", "word"),
    Column("elapsed_s", "Elapsed", "From the first event to the last", "s"),
    Column("cpu_time_s", "CPU time", "Time on a processor, summed over threads", "s"),
    Column(
        "traced_time_s",
        "Traced",
        "Time inside spans or profiled functions, summed over threads",
        "s",
    ),
    Column("busy", "GPU busy", "The mean share of time in which a device worked", "share"),
    Column("processes", "Processes", "Processes in which something was measured", "count"),
    Column("threads", "Threads", "Threads on which something was measured", "count"),
    Column("findings", "Findings", "Things worth changing", "count"),
    Column("gain_s", "Top gain", "The estimated saving of the most valuable finding", "s"),
)


def overview_section(runs: Sequence[RunReport], anchors: Sequence[str]) -> Section:
    rows = pd.DataFrame(
        {
            **run.summary,
            "name": run.name,
            "format": run.format,
            "link": anchor,
            "busy": run.tables["devices"]["busy_share"].mean() if "devices" in run.tables else None,
            "findings": len(run.tables["findings"]),
            "gain_s": run.tables["findings"]["gain_s"].max(),
        }
        for run, anchor in zip(runs, anchors, strict=True)
    )
    cards = [
        RunCard(anchor, run.name, run._details.verdict)
        for run, anchor in zip(runs, anchors, strict=True)
    ]
    table = Table(
        "runs",
        "",
        _COLUMNS,
        rows,
        shown=len(rows),
        interactive=False,
        note="A dash means not recorded, or no finding with an estimate.",
    )
    guide = "One row for each run. A run's name leads to its own report."
    return Section("summary", "Overview", guide, [table, RunCards(cards)])
