"""Entries and steps in words."""

from reportgen.archive.entry import ArchiveEntry, RunKind
from reportgen.archive.trends import TrendStep
from reportgen.units import format_count, format_signed, format_value


def size_of(shift: TrendStep) -> str:
    step = shift.step
    if step.change is None:
        return format_signed(step.after - step.before, shift.track.unit)
    return format_value(step.change, "change")


def format_levels(shift: TrendStep) -> str:
    levels = (shift.step.before, shift.step.after)
    return " → ".join(format_value(level, shift.track.unit) for level in levels)


def duration(shift: TrendStep) -> str:
    builds = format_count(shift.step.end - shift.step.at, "build")
    return (
        "back to before"
        if shift.is_reversal
        else f"{builds} so far"
        if shift.is_ongoing
        else builds
    )


def describe_run_kind(kind: RunKind) -> list[str]:
    size = f"size {kind.size:,}" if kind.size else None
    return [part for part in (kind.format, size, kind.device) if part]


def time_of(entry: ArchiveEntry) -> str:
    """Formats the time of the entry's only series, or else says how many it has."""
    if len(entry.points) > 1:
        return f"{len(entry.points)} series"
    if not entry.points or (point := entry.points[0]).time is None:
        return format_value(None, "s")
    noun = f" {point.kind.measure}" if point.time.unit == "count" else ""
    return format_value(point.time.value, point.time.unit) + noun + ("/step" if point.per else "")
