"""The digest as Markdown, short enough for a pull request comment or a job summary."""

from collections.abc import Iterator, Sequence

import pandas as pd

from reportgen.analysis.check_labels import label_check
from reportgen.analysis.core.hotspots import costliest_functions
from reportgen.analysis.core.prose import Name, Prose, join_sentences
from reportgen.analysis.report import Report
from reportgen.analysis.run_report import RunReport
from reportgen.render.markdown.causes import cause_parts
from reportgen.render.markdown.gate import ICONS, answer_list, trend_parts
from reportgen.render.markdown.text import code, omission_note, sentence, table, text
from reportgen.sections.digest import Digest, build_digest
from reportgen.units import Unit, format_count, format_value, percent, seconds

_MAX_CHECKS, _MAX_FINDINGS, _MAX_CAUTIONS, _MAX_RUNS, _MAX_PARTS = 20, 3, 8, 5, 15
_MAX_FUNCTIONS, _MAX_USER_METRICS, _MAX_SCALING_ROWS = 5, 20, 24
_SCALING: tuple[tuple[str, str, Unit], ...] = (
    ("size", "Size", "count"),
    ("time_s", "Time", "s"),
    ("speedup", "Speedup", "ratio"),
    ("efficiency", "Efficiency", "share"),
    ("efficiency_without_startup", "Without start-up", "share"),
)


def render_markdown(report: Report) -> bytes:
    digest = build_digest(report)
    status = f"{ICONS[digest.outcome]} {digest.status}: " if digest.outcome else ""
    parts = [
        f"### {status}{text(report.title)}",
        *_opening_parts(digest),
        *(cause_parts(digest.causes) if digest.causes else ()),
        *_detail_parts(report, digest),
        *_finding_parts(digest),
    ]
    if digest.warnings:
        count = format_count(len(digest.warnings), "warning")
        parts.append(f"The inputs gave {count}; see the full report.")
    parts += _judgement_parts(digest)
    return ("\n\n".join(parts) + "\n").encode(errors="replace")


def _opening_parts(digest: Digest) -> Iterator[str]:
    for name, cause in digest.failed_runs[:_MAX_RUNS]:
        yield f"❌ {code(name)}: **{text(cause)}**"
    if gate := digest.gate_summary:
        yield f"**{sentence(gate.lead).strip()}**"
        yield from filter(None, [answer_list(gate.answers)])
    yield from map(sentence, filter(None, (*digest.descriptions, digest.caveats)))
    if bar := digest.bar:
        parts = " · ".join(f"{one.label} {percent(one.share)}" for one in bar.listed)
        yield text(f"{bar.title}: {parts}")
    yield from map(sentence, filter(None, [digest.details]))
    cautions = digest.open_cautions
    yield from (f"> ⚠️ {text(caution)}" for caution in cautions[:_MAX_CAUTIONS])
    yield from omission_note(len(cautions), _MAX_CAUTIONS, "caution")
    if gate and gate.trend:
        yield from trend_parts(gate.trend)
    if others := digest.other_parts:
        yield "**Also compared**"
        yield "\n".join(f"- {sentence(part)}" for part in others[:_MAX_PARTS])
        yield from omission_note(len(others), _MAX_PARTS, "result")


def _judgement_parts(digest: Digest) -> Iterator[str]:
    if not digest.checks:
        return
    yield f"<details><summary>How this was judged. {digest.checks_summary}</summary>"
    yield from map(sentence, digest.reasoning)
    rows = [
        (f"{ICONS[check.outcome]} {check.outcome}", Name(label_check(check)), check.message)
        for check in digest.checks[:_MAX_CHECKS]
    ]
    yield table(("Result", "Check", "Measured"), rows, range(0))
    yield from omission_note(len(digest.checks), _MAX_CHECKS, "check")
    if digest.gate_settings:
        yield sentence(digest.gate_settings)
    yield "</details>"


def _finding_parts(digest: Digest) -> Iterator[str]:
    if not digest.findings:
        return
    yield "**Findings**"
    if digest.findings_note:
        yield text(digest.findings_note)
    yield "\n".join(
        f"1. {sentence(one.title)}"
        + (f" (about {seconds(one.gain_s)} at stake)" if one.gain_s else "")
        + (f". {sentence(one.next_step)}" if one.next_step and not digest.checks else "")
        for one in digest.findings[:_MAX_FINDINGS]
    )
    yield from omission_note(len(digest.findings), _MAX_FINDINGS, "finding")


def _detail_parts(report: Report, digest: Digest) -> Iterator[str]:
    """Tables and lists, which stand in for the digest's charts."""
    if report.comparison:
        from reportgen.render.markdown.comparison import change_tables, suite_table

        yield from suite_table(report.comparison.suite)
        yield from change_tables(report.comparison.lead)
    elif report.study and report.study.curves:
        has_startup = any(curve.has_startup for curve in report.study.curves)
        yield from _scaling_parts(report.tables["scaling"], has_startup=has_startup)
    elif runs := digest.runs:
        yield "**Runs**"
        yield "\n".join(
            f"- {code(run.name)}: {sentence(join_sentences(*run.sentences[:2]))}"
            for run in runs[:_MAX_RUNS]
        )
        yield from omission_note(len(runs), _MAX_RUNS, "run")
    else:
        yield from _run_parts(report.runs[0])


def _scaling_parts(rows: pd.DataFrame, *, has_startup: bool) -> Iterator[str]:
    """The scaling table. It has only times unless strong or weak scaling is known."""
    columns = [column for column in _SCALING if rows[column[0]].notna().any()]
    if rows["reading"].isna().all():
        columns = [column for column in columns if column[0] != "speedup"]
    if not has_startup:
        columns = [column for column in columns if column[0] != "efficiency_without_startup"]
    header, shown = [label for _, label, _ in columns], rows.head(_MAX_SCALING_ROWS)
    cells = [
        [format_value(row[key], unit) for key, _, unit in columns]
        for row in shown.to_dict("records")
    ]
    if rows["layout"].notna().any():
        header[0] = "Layout"
        for row, layout in zip(cells, shown["layout"].fillna(""), strict=True):
            row[0] = layout or row[0]
    if rows["revision"].notna().any():
        header.insert(0, "Revision")
        for row, revision in zip(cells, shown["revision"], strict=True):
            row.insert(0, Name(revision or ""))
    yield table(header, cells, range(len(header) - len(columns), len(header)))
    yield from omission_note(len(rows), _MAX_SCALING_ROWS, "row")


def _run_parts(run: RunReport) -> Iterator[str]:
    if "figures" in run.tables:
        means = run.tables["figures"].groupby("name", sort=False)["value"].mean()
        yield " · ".join(
            f"{code(str(name))} {format_value(mean, 'count')}"
            for name, mean in means.head(_MAX_USER_METRICS).items()
        )
    if metric := run.analysis.primary:
        functions = costliest_functions(run.analysis, metric, _MAX_FUNCTIONS)
        rows: list[Sequence[Prose | str]] = [
            (
                Name(row["name"]),
                format_value(row["self"], metric.unit),
                format_value(row["self_share"], "share"),
            )
            for row in functions.to_dict("records")
        ]
        yield table(("Costliest functions", "Self", "Share"), rows, range(1, 3))
