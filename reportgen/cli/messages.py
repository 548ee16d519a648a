"""What the commands print."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.units import counted, format_value, seconds

if TYPE_CHECKING:
    from reportgen.analysis.report import Report, RunReport

_MOST_RUNS, _MOST_WARNINGS = 10, 20


def _diagnostics(run: RunReport) -> Iterator[tuple[str, str]]:
    """Lines name no process, so those that differ only in it are one."""
    counts = Counter[tuple[str, str]]()
    for row in run.tables["diagnostics"].to_dict("records"):
        counts[row["level"], f"{row['source']}: {row['message']}"] += row["count"]
    for (level, text), count in counts.items():
        yield level, text + f" ({count:,} times)" * (count > 1)


def errors(error: Exception | None) -> list[str]:
    from reportgen.model.secrets import Masker

    mask = Masker().mask_name
    return [f"reportgen: error: {mask(line)}" for line in str(error or "").splitlines()]


def failed_checks(report: Report) -> Iterator[str]:
    checks = report.tables["checks"].to_dict("records") if "checks" in report.tables else []
    for check in checks:
        if (outcome := check["outcome"]) != "passed":
            result = outcome if outcome == "failed" else f"is {outcome}"
            yield f"reportgen: {check['kind']} check {result}: {check['name']}: {check['message']}"


def warnings(report: Report) -> Iterator[str]:
    from reportgen.analysis.outcome import failures_in
    from reportgen.model.labels import OUTCOME

    failed = failures_in(report.runs)
    found = list(report._comparison.cautions) if report._comparison else []
    found += report._study.notes if report._study else []
    found += [text for run in report.runs for level, text in _diagnostics(run) if level != "info"]
    told = {f"{OUTCOME}: {cause}" for _, cause in failed}
    found = [text for text in found if text not in told]
    for text in found[:_MOST_WARNINGS]:
        yield f"reportgen: warning: {text}"
    if len(found) > _MOST_WARNINGS:
        yield f"reportgen: warning: {len(found) - _MOST_WARNINGS} more are in the report"
    for name, cause in failed[:_MOST_RUNS]:
        yield f"reportgen: error: {name}: {cause}"


def _with_size(path: Path) -> str:
    return f"{path} ({format_value(path.stat().st_size, 'bytes')})" if path.is_file() else str(path)


def _verdicts(report: Report) -> Iterator[str]:
    from reportgen.analysis.prose import plain
    from reportgen.analysis.report import headline_of

    if headline := headline_of(report):
        yield plain(headline)
    if comparison := report._comparison:
        others = (part for part in comparison.parts if part is not comparison.lead)
        yield from (plain(part.headline) for part in others)
        yield plain(comparison.lead.basis)
        return
    if report._study and report._study.verdict:
        yield plain(report._study.verdict)
        return
    for run in report.runs[:_MOST_RUNS]:
        yield f"{run.name}: {run.summary['verdict']}"
    if len(report.runs) > _MOST_RUNS:
        yield f"... and {counted(len(report.runs) - _MOST_RUNS, 'more run')}"


def closing_summary(report: Report, written: Sequence[Path], tables: Path | None) -> Iterator[str]:
    from reportgen.analysis.checks import describe_settings, tally
    from reportgen.analysis.prose import plain

    yield from _verdicts(report)
    if report._checks:
        yield tally(report._checks)
    if report._gate.settings:
        yield plain(describe_settings(report._gate.settings))
    csv_files = [path for path in written if path.parent == tables and path.suffix == ".csv"]
    outputs = [_with_size(path) for path in written if path not in csv_files]
    if csv_files:
        outputs.append(f"{counted(len(csv_files), 'table')} in {tables}")
    if outputs:
        yield f"Wrote {', '.join(outputs)}"


def inspection(report: Report) -> Iterator[str]:
    from reportgen.sections import sections_of

    for number, run in enumerate(report.runs, 1):
        summary = run.summary
        yield f"Run {number}: {run.name}"
        for file in run.tables["files"].to_dict("records"):
            size = format_value(file["bytes"], "bytes")
            yield f"  file      {file['path']} ({file['format']}, {size})"
        nouns = {
            "ranks": "rank",
            "processes": "process",
            "threads": "thread",
            "spans": "span",
            "samples": "sample",
        }
        holds = [counted(summary[key], noun, key) for key, noun in nouns.items() if summary[key]]
        holds.append(
            "no timestamps" if summary["elapsed_s"] is None else seconds(summary["elapsed_s"])
        )
        yield f"  holds     {', '.join(holds)}"
        if "functions" in run.tables:
            yield f"  metrics   {', '.join(run.tables['functions']['metric'].unique())}"
        yield f"  sections  {', '.join(section.title for section in sections_of(run))}"
        yield f"  tables    {', '.join(run.tables)}"
        for level, text in _diagnostics(run):
            yield f"  {level:<9} {text}"
