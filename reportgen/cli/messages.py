"""What the commands print."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.units import format_count, format_value, seconds

if TYPE_CHECKING:
    from reportgen.analysis.report import Report
    from reportgen.analysis.run_report import RunReport
    from reportgen.sections.digest import Digest

_MAX_RUNS, _MAX_WARNINGS = 10, 20


def _diagnostic_lines(run: RunReport) -> Iterator[tuple[str, str]]:
    """Yields each level and text, adding up diagnostics that differ only in their process."""
    counts = Counter[tuple[str, str]]()
    rows = run.tables["diagnostics"]
    for row in rows.to_dict("records") if len(rows) else ():
        counts[row["level"], f"{row['source']}: {row['message']}"] += row["count"]
    for (level, text), count in counts.items():
        yield level, f"{text} ({count:,} times)" if count > 1 else text


def error_lines(error: Exception | None) -> list[str]:
    from reportgen.model.secrets import Masker

    mask = Masker().mask_name
    return [f"reportgen: error: {mask(line)}" for line in str(error or "").splitlines()]


def failed_check_lines(report: Report) -> Iterator[str]:
    checks = report.tables["checks"].to_dict("records") if "checks" in report.tables else []
    for check in checks:
        if (outcome := check["outcome"]) != "passed":
            result = outcome if outcome == "failed" else f"is {outcome}"
            yield f"reportgen: {check['kind']} check {result}: {check['name']}: {check['message']}"


def warning_lines(report: Report, omissions: Sequence[str] = ()) -> Iterator[str]:
    """`omissions` say what an output had to leave out."""
    from reportgen.analysis.compare.evidence import failures_in
    from reportgen.model.labels import OUTCOME_SOURCE

    failed = failures_in(report.runs)
    found = list(report.comparison.cautions) if report.comparison else []
    found += report.study.notes if report.study else []
    found += [
        text for run in report.runs for level, text in _diagnostic_lines(run) if level != "info"
    ]
    told = {f"{OUTCOME_SOURCE}: {cause}" for _, cause in failed}
    found = [text for text in found if text not in told]
    for text in found[:_MAX_WARNINGS]:
        yield f"reportgen: warning: {text}"
    if len(found) > _MAX_WARNINGS:
        yield f"reportgen: warning: {len(found) - _MAX_WARNINGS} more are in the report"
    yield from (f"reportgen: warning: {text}" for text in omissions)
    for name, cause in failed[:_MAX_RUNS]:
        yield f"reportgen: error: {name}: {cause}"


def _with_size(path: Path) -> str:
    return f"{path} ({format_value(path.stat().st_size, 'bytes')})" if path.is_file() else str(path)


def _verdict_lines(report: Report, digest: Digest) -> Iterator[str]:
    from reportgen.analysis.core.prose import to_plain_text

    if report.comparison or (report.study and report.study.curves):
        lines = (digest.headline, digest.verdict, digest.details, *digest.other_parts, digest.basis)
        yield from map(to_plain_text, filter(None, lines))
        return
    if digest.outcome == "invalid":
        yield to_plain_text(digest.headline)
    if report.study and report.study.verdict:
        yield to_plain_text(report.study.verdict)
    if len(report.runs) <= _MAX_RUNS:
        yield from (f"{run.title}: {run.summary['verdict']}" for run in report.runs)
        return
    from reportgen.analysis.notable_runs import choose_runs

    choice = choose_runs(report)
    shown = (choice.paged or report.runs)[:_MAX_RUNS]
    for run in shown:
        reason = to_plain_text(choice.reasons.get(run, ()))
        yield " ".join(filter(None, (f"{run.title}:", reason, run.summary["verdict"])))
    yield f"... and {format_count(len(report.runs) - len(shown), 'more run')}"


def closing_summary(report: Report, written: Sequence[Path], tables: Path | None) -> Iterator[str]:
    from reportgen.analysis.core.prose import to_plain_text
    from reportgen.sections.digest import build_digest

    digest = build_digest(report)
    yield from _verdict_lines(report, digest)
    yield from filter(None, (digest.checks_summary, to_plain_text(digest.gate_settings)))
    csv_files = [path for path in written if path.parent == tables and path.suffix == ".csv"]
    outputs = [_with_size(path) for path in written if path not in csv_files]
    if csv_files:
        outputs.append(f"{format_count(len(csv_files), 'table')} in {tables}")
    if outputs:
        yield f"Wrote {', '.join(outputs)}"


def inspection_lines(report: Report) -> Iterator[str]:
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
        holds = [
            format_count(summary[key], noun, key) for key, noun in nouns.items() if summary[key]
        ]
        holds.append(
            "no timestamps" if summary["elapsed_s"] is None else seconds(summary["elapsed_s"])
        )
        yield f"  holds     {', '.join(holds)}"
        if "functions" in run.tables:
            yield f"  metrics   {', '.join(run.tables['functions']['metric'].unique())}"
        yield f"  sections  {', '.join(section.title for section in sections_of(run))}"
        yield f"  tables    {', '.join(run.tables)}"
        for level, text in _diagnostic_lines(run):
            yield f"  {level:<9} {text}"
