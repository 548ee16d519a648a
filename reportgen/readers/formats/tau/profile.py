"""One profile file: its metadata, user events, and timers with their functions."""

import html
import re
from dataclasses import dataclass, field
from functools import lru_cache

from reportgen.model.builder import RunBuilder
from reportgen.model.operations import Op
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.common.aggregate_profiles import MAX_VALUE, numbered_lines, own_code_op
from reportgen.readers.common.text import SkippedLines
from reportgen.readers.source import Source

SAMPLE = "[SAMPLE] "
_THROTTLED = "[THROTTLED]"
_POSITION = re.compile(r"\[\{([^{}]*)\} *\{(\d{1,9})?[^\[\]]*\]$")
_LANGUAGE = re.compile(r"(?<=\)) C$")
_MPI_GROUPS = {"MPI", "TAU_MESSAGE"}
# The barrier that TAU puts before a collective, to tell waiting from transfer.
_COLLECTIVE_SYNC = "MPI Collective Sync"

CallPath = tuple[str, ...]

_HEADER = re.compile(r"\s*(\d{1,9}) templated_functions(?:_MULTI_(.*)|\w*)")
_SECTION = re.compile(r"\s*(\d{1,9}) (aggregates|userevents)")
_ATTRIBUTE = re.compile(r"<name>([^<]*)</name>\s*<value>([^<]*)</value>")
# Microseconds must still fit as nanoseconds.
_MAX_MICROSECONDS = 4e15


def split_name(timer: str) -> tuple[str, str, int | None]:
    """The function, its file and its line."""
    name, file, line = timer.removeprefix(SAMPLE).removesuffix(_THROTTLED).strip(), "", None
    if position := _POSITION.search(name):
        name, file, line = name[: position.start()], position[1], int(position[2] or 0) or None
    name = _LANGUAGE.sub("", name.strip())
    return demangle(name.removesuffix("()") or name), "" if file == "(unknown)" else file, line


def is_throttled(timer: str) -> bool:
    return timer.endswith(_THROTTLED)


def timer_function(builder: RunBuilder, timer: str, groups: str) -> int:
    name, file, line = split_name(timer)
    module = module_label(file)
    if timer.startswith(SAMPLE):
        return builder.function(name, module, file)
    members = {group.strip() for group in groups.split("|")}
    # Throttling takes a timer out of its group.
    if members & _MPI_GROUPS or (own_code_op(name) and not file and is_throttled(timer)):
        return builder.function(name, "MPI")
    op = own_code_op(name) if groups else None
    if name == _COLLECTIVE_SYNC:
        op = Op.MPI_SYNC
    elif "TAU_IO" in members:
        op = Op.IO
    return builder.function(name, module, file, line, op=op)


def timer_frame(builder: RunBuilder, timer: str, groups: str) -> int:
    _, file, line = split_name(timer)
    place = (file or None, line) if timer.startswith(SAMPLE) else (None, None)
    return builder.frame(timer_function(builder, timer, groups), *place)


@dataclass
class Timer:
    calls: float
    own: float
    total: float
    groups: str


@dataclass
class TauProfile:
    metric: str
    # The line that holds the metadata.
    about: str = ""
    # A flat row has a path of one name.
    timers: dict[CallPath, Timer] = field(default_factory=dict)
    # The sum of each user event's values.
    events: dict[str, float] = field(default_factory=dict)
    lacks_timers: bool = False

    def metadata(self) -> dict[str, str]:
        pairs = _ATTRIBUTE.findall(self.about)
        return {html.unescape(key): html.unescape(value).strip() for key, value in pairs}


@lru_cache(maxsize=1 << 16)
def path_of(name: str) -> CallPath:
    return tuple(part.strip() for part in name.split(" => "))


def _parse_row(line: str) -> tuple[str, list[float], str] | None:
    """The name, five numbers and the groups. A name may hold quotes, so this reads backwards."""
    rest, found, groups = line.rpartition(' GROUP="')
    name, _, numbers = (rest if found else line).rpartition('"')
    try:
        values = list(map(float, numbers.replace(",", ".").split()[:5]))
    except ValueError:
        return None
    if len(values) < 5 or not sum(map(abs, values[:4])) < MAX_VALUE:
        return None
    if not name.lstrip().startswith('"'):
        return None
    return name.lstrip()[1:], values, groups.strip().rstrip('"') if found else ""


def parse(source: Source, builder: RunBuilder) -> TauProfile:
    lines = numbered_lines(source, builder)
    if not (header := _HEADER.match(next(lines, (0, ""))[1])):
        raise source.error("line 1 is not the header of a TAU profile")
    profile = TauProfile((header[2] or "").strip() or "TIME")
    skipped = SkippedLines(f"timers or events of {source.path.name}")
    section, missing = "timers", int(header[1])
    largest = _MAX_MICROSECONDS if is_time(profile.metric) else float("inf")
    for line_number, line in lines:
        if line.lstrip().startswith("#"):
            profile.about = profile.about or line
        elif found := _SECTION.match(line):
            section = found[2]
            missing += int(found[1]) if section == "userevents" else 0
        elif section == "aggregates":
            continue
        elif not (row := _parse_row(line)) or (section == "timers" and max(row[1][2:4]) > largest):
            skipped.add(line_number)
        elif section == "timers":
            _add_timer(profile, *row)
            missing -= 1
        else:
            count, _, _, mean, _ = row[1]
            profile.events[row[0].strip()] = count * mean
            missing -= 1
    skipped.report(builder)
    profile.lacks_timers = section == "timers" and missing > 0
    if missing > skipped.count or source.damage:
        builder.incomplete(f"{source.path.name} is cut off, so that thread's figures are partial.")
    return profile


def _add_timer(profile: TauProfile, name: str, values: list[float], groups: str) -> None:
    calls, _, own, total, _ = values
    timer = profile.timers.setdefault(path_of(name), Timer(0, 0, 0, groups))
    # TAU's compensation for its own overhead can overshoot.
    timer.calls += max(calls, 0)
    timer.own += max(own, 0)
    timer.total += max(total, 0)


def is_time(metric: str) -> bool:
    return bool(re.search(r"(?:^|_)TIME(?:RS?)?(?:_|$)", metric.upper()))
