"""What the Markdown summary says, within the size of a comment."""

from collections.abc import Iterator, Sequence

import pandas as pd

from reportgen.analysis.compare.evidence import failures_in
from reportgen.analysis.core.checks import describe_settings, sort_worst_first, summarise_checks
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.core.rules import Finding
from reportgen.analysis.report import Report, RunReport, headline_of
from reportgen.render.markdown.comparison import comparison_parts
from reportgen.render.markdown.text import code, sentence, table, text
from reportgen.units import Unit, format_count, format_value, seconds

_MAX_CHECKS, _MAX_RUNS, _MAX_FUNCTIONS, _MAX_FINDINGS, _MAX_SCALING_ROWS = 20, 5, 5, 3, 24
_ICONS = {"passed": "✅", "inconclusive": "⚠️", "failed": "❌", "invalid": "⛔"}
_SCALING: tuple[tuple[str, str, Unit], ...] = (
    ("size", "Size", "count"),
    ("time_s", "Time", "s"),
    ("speedup", "Speedup", "ratio"),
    ("efficiency", "Efficiency", "share"),
    ("efficiency_without_startup", "Without start-up", "share"),
)


def render_markdown(report: Report) -> bytes:
    parts = [f"### {text(report.title)}"]
    if headline := headline_of(report):
        parts.append(f"**{sentence(headline)}**")
    if len(report.runs) > 1 and report.outcome != "invalid":
        failed = failures_in(report.runs)[:_MAX_RUNS]
        parts += (f"❌ {code(name)}: **{text(cause)}**" for name, cause in failed)
    checks = list(_check_parts(report))
    if report.comparison:
        parts += comparison_parts(report.comparison, checks)
    elif (study := report.study) and "scaling" in report.tables:
        has_startup = any(curve.has_startup for curve in study.curves)
        parts += [
            sentence(study.verdict),
            *checks,
            *_scaling_parts(report.tables["scaling"], has_startup),
        ]
        parts += _finding_parts(study.findings)
    else:
        parts += [*checks, *_run_list_parts(report.runs)]
    if report.study and not report.comparison:
        parts += (f"> ⚠️ {text(note)}" for note in report.study.notes[:_MAX_FINDINGS])
    levels = pd.concat([run.tables["diagnostics"]["level"] for run in report.runs])
    if warnings := int((levels != "info").sum()):
        parts.append(f"The inputs gave {format_count(warnings, 'warning')}; see the full report.")
    return ("\n\n".join(parts) + "\n").encode(errors="replace")


def _check_parts(report: Report) -> Iterator[str]:
    if not (checks := report.checks):
        return
    yield f"**{summarise_checks(checks)}**"
    rows = [
        (f"{_ICONS[check.outcome]} {check.outcome}", Name(check.name), check.message)
        for check in sort_worst_first(checks)[:_MAX_CHECKS]
    ]
    yield table(("Result", "Check", "Measured"), rows, range(0))
    if len(checks) > _MAX_CHECKS:
        yield f"The full report has {format_count(len(checks) - _MAX_CHECKS, 'more check')}."
    if settings := describe_settings(report.gate.settings):
        yield sentence(settings)


def _scaling_parts(rows: pd.DataFrame, has_startup: bool) -> Iterator[str]:
    """The scaling table. It has only times unless strong or weak scaling is known."""
    columns = [column for column in _SCALING if rows[column[0]].notna().any()]
    if rows["reading"].isna().all():
        columns = [column for column in columns if column[0] != "speedup"]
    if not has_startup:
        columns = [column for column in columns if column[0] != "efficiency_without_startup"]
    is_named = bool(rows["revision"].notna().any())
    cells = [
        [Name(row["revision"] or "")] * is_named
        + [format_value(row[key], unit) for key, _, unit in columns]
        for row in rows.head(_MAX_SCALING_ROWS).to_dict("records")
    ]
    header = ["Revision"] * is_named + [label for _, label, _ in columns]
    yield table(header, cells, range(is_named, len(header)))
    if len(rows) > len(cells):
        yield f"The full report has {format_count(len(rows) - len(cells), 'more row')}."


def _run_list_parts(runs: Sequence[RunReport]) -> Iterator[str]:
    if len(runs) == 1:
        yield from _run_parts(runs[0])
        return
    shown = runs[:_MAX_RUNS]
    yield "\n".join(f"- {code(run.name)}: {sentence(run.verdict)}" for run in shown)
    if len(runs) > len(shown):
        yield f"The full report has {format_count(len(runs) - len(shown), 'more run')}."


def _run_parts(run: RunReport) -> Iterator[str]:
    yield sentence(run.verdict)
    if "figures" in run.tables:
        means = run.tables["figures"].groupby("name", sort=False)["value"].mean().head(_MAX_CHECKS)
        yield " · ".join(f"{code(str(n))} {format_value(v, 'count')}" for n, v in means.items())
    if metric := run.analysis.primary:
        functions = run.tables["functions"]
        functions = functions[functions["metric"] == metric.name].head(_MAX_FUNCTIONS)
        rows: list[Sequence[Prose | str]] = [
            (
                Name(row["name"]),
                format_value(row["self"], metric.unit),
                format_value(row["self_share"], "share"),
            )
            for row in functions.to_dict("records")
        ]
        yield table(("Costliest functions", "Self", "Share"), rows, range(1, 3))
    yield from _finding_parts(run.findings)


def _finding_parts(findings: Sequence[Finding]) -> Iterator[str]:
    if findings:
        yield "**Findings**"
        yield "\n".join(
            f"1. {sentence(one.title)}"
            + (f" (about {seconds(one.gain_s)} at stake)" if one.gain_s else "")
            for one in findings[:_MAX_FINDINGS]
        )
