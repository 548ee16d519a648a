"""What was measured: the program, its command, machine, layout, date and commit."""

from reportgen.analysis.core.prose import format_list
from reportgen.analysis.core.run_identity import (
    cpu_count_of,
    fact_values,
    hosts_of,
    processor_of,
    rank_count_of,
)
from reportgen.analysis.core.run_titles import program_of
from reportgen.analysis.registry import measures_no_code
from reportgen.analysis.run_report import RunReport
from reportgen.model.labels import short_commit
from reportgen.model.run import Run
from reportgen.model.schema import FactGroup
from reportgen.sections.blocks import Facts
from reportgen.sections.core.information import start_date
from reportgen.units import format_count, shorten

_MAX_COMMAND_LENGTH, _MAX_VALUE_LENGTH = 240, 120


def _only(run: Run, group: FactGroup, key: str) -> str | None:
    """The value, if all ranks agree on it."""
    values = fact_values(run, group, key)
    return next(iter(values)) if len(values) == 1 else None


def _machine(run: Run) -> str:
    hosts, cpus = hosts_of(run), cpu_count_of(run)
    names = format_list(hosts) if len(hosts) <= 2 else format_count(len(hosts), "node")
    devices = format_list(fact_values(run, FactGroup.DEVICE, "Model"))
    return ", ".join(
        filter(None, (names, processor_of(run), format_count(cpus, "CPU") if cpus else "", devices))
    )


def _layout(run: RunReport) -> str:
    summary, recorded = run.summary, run.summary["ranks"] or 0
    ranks, teams = rank_count_of(run.analysis.run), summary["team_sizes"] or [1]
    if ranks > 1:
        text = format_count(ranks, "rank")
        if max(teams) > 1:
            text += (
                f" \N{MULTIPLICATION SIGN} {'up to ' if teams[1:] else ''}{max(teams):,} threads"
            )
        return f"{text}, {recorded:,} recorded" if 0 < recorded < ranks else text
    text = format_count(summary["threads"], "thread") if summary["threads"] else ""
    return (
        f"{text} in {summary['processes']:,} processes"
        if text and (summary["processes"] or 0) > 1
        else text
    )


def measured_facts(report: RunReport) -> Facts | None:
    """Those that are known."""
    run = report.analysis.run
    command, commit = _only(run, FactGroup.LAUNCH, "Command"), run.labels.get("commit")
    revision = report.summary["revision"]
    pairs = {
        "Program": program_of(report.analysis),
        "Machine": _machine(run),
        "Layout": None if measures_no_code(report.analysis) else _layout(report),
        "Date": start_date(run)
        or _only(run, FactGroup.SESSION, "Recorded")
        or run.labels.get("date"),
        "Commit": commit and short_commit(commit),
        "Revision": None if revision and (commit or "").startswith(revision) else revision,
    }
    known = [(label, shorten(value, _MAX_VALUE_LENGTH)) for label, value in pairs.items() if value]
    known += (
        [("Command", shorten(command, _MAX_COMMAND_LENGTH))]
        if command and command != pairs["Program"]
        else []
    )
    return Facts(known) if known else None
