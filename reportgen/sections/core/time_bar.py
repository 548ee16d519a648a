"""The bar that divides a run's time into parts."""

from reportgen.analysis.core.elapsed_time import divided_time_s, time_parts
from reportgen.analysis.core.time_parts import Part, TimeParts
from reportgen.analysis.run_report import RunReport
from reportgen.sections.blocks import BarPart, TimeBar
from reportgen.sections.colours import PART_COLOURS
from reportgen.units import seconds

_LABELS = {Part.CODE: "Own code and libraries", Part.STARTUP: "Start-up and shut-down of MPI"}
_NOTES = {
    Part.OFF_CPU: "Off the CPU is asleep, blocked or without a core: samples cannot tell which.",
    Part.KERNEL_OR_OFF_CPU: "The kernel was not sampled, so its work looks the same as a sleep.",
    Part.NOT_RECORDED: "The recording does not show what the program did in the rest of the time.",
}
_MIN_NOTED_SHARE = 0.1


def label_of(part: Part) -> str:
    return _LABELS.get(part) or part[0].upper() + part[1:]


def _title(run: RunReport, parts: TimeParts) -> str:
    analysis, whole = run.analysis, divided_time_s(run.analysis)
    noun = analysis.noun(analysis.primary) if analysis.primary else "time"
    if parts.has_clock and (elapsed := analysis.run.elapsed_s):
        return f"How {parts.subject or 'the program'} spent the elapsed {seconds(elapsed)}"
    title = f"Shares of the {seconds(whole)} of {noun}" if whole else f"Shares of the {noun}"
    return f"{title}, for {parts.subject}" if parts.subject else title


def _note(run: RunReport, parts: TimeParts) -> str:
    notes = [note for part, note in _NOTES.items() if parts.share_of(part) >= _MIN_NOTED_SHARE]
    has_saving = any(finding.names_cause for finding in run.findings)
    if has_saving and parts.share_of(Part.OFF_CPU) >= _MIN_NOTED_SHARE:
        notes.append("Savings assume that it shrinks with the work, unless the program sleeps.")
    return " ".join(notes)


def time_bar(run: RunReport) -> TimeBar | None:
    """None where it would say only that code ran."""
    parts, whole = time_parts(run.analysis), divided_time_s(run.analysis)
    if parts is None:
        return None
    items = [
        BarPart(label_of(part), share, whole and share * whole, PART_COLOURS[part])
        for part, share in parts.shares.items()
    ]
    bar = TimeBar(_title(run, parts), items, _note(run, parts))
    return None if [one.label for one in bar.listed] == [label_of(Part.CODE)] else bar
