"""Entries and steps in words."""

from reportgen.archive.entry import Entry, Kind
from reportgen.archive.trends import Shift
from reportgen.units import counted, format_value, signed


def size_of(shift: Shift) -> str:
    step = shift.step
    if step.change is None:
        return signed(step.after - step.before, shift.track.unit)
    return format_value(step.change, "change")


def movement(shift: Shift) -> str:
    levels = (shift.step.before, shift.step.after)
    return " → ".join(format_value(level, shift.track.unit) for level in levels)


def duration(shift: Shift) -> str:
    builds = counted(shift.step.end - shift.step.at, "build")
    return "back to before" if shift.returns else f"{builds} so far" if shift.lasts else builds


def circumstances(kind: Kind) -> list[str]:
    size = f"size {kind.size:,}" if kind.size else None
    return [part for part in (kind.format, size, kind.device) if part]


def time_of(entry: Entry) -> str:
    """Of its only series, or else how many it has."""
    if len(entry.points) > 1:
        return f"{len(entry.points)} series"
    if not entry.points or (point := entry.points[0]).time is None:
        return format_value(None, "s")
    noun = f" {point.kind.measure}" if point.time.unit == "count" else ""
    return format_value(point.time.value, point.time.unit) + noun + ("/step" if point.per else "")
