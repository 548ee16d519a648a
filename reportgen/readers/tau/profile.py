"""One profile file: its metadata, timers and user events."""

import html
import re
from dataclasses import dataclass, field
from functools import lru_cache

from reportgen.model.builder import RunBuilder
from reportgen.readers.source import Source
from reportgen.readers.summaries import LARGEST_VALUE, numbered_lines
from reportgen.readers.text import SkippedLines

Path = tuple[str, ...]

_HEADER = re.compile(r"\s*(\d{1,9}) templated_functions(?:_MULTI_(.*)|\w*)")
_SECTION = re.compile(r"\s*(\d{1,9}) (aggregates|userevents)")
_ATTRIBUTE = re.compile(r"<name>([^<]*)</name>\s*<value>([^<]*)</value>")
# Microseconds must still fit as nanoseconds.
_LARGEST = 4e15


@dataclass
class Timer:
    calls: float
    own: float
    total: float
    groups: str


@dataclass
class Profile:
    metric: str
    # The line that holds the metadata.
    about: str = ""
    # A flat row has a path of one name.
    timers: dict[Path, Timer] = field(default_factory=dict)
    # The sum of each user event's values.
    events: dict[str, float] = field(default_factory=dict)
    lacks_timers: bool = False

    def metadata(self) -> dict[str, str]:
        pairs = _ATTRIBUTE.findall(self.about)
        return {html.unescape(key): html.unescape(value).strip() for key, value in pairs}


@lru_cache(maxsize=1 << 16)
def path_of(name: str) -> Path:
    return tuple(part.strip() for part in name.split(" => "))


def _row(line: str) -> tuple[str, list[float], str] | None:
    """The name, five numbers and the groups. A name may hold quotes, so this reads backwards."""
    rest, found, groups = line.rpartition(' GROUP="')
    name, _, numbers = (rest if found else line).rpartition('"')
    try:
        values = list(map(float, numbers.replace(",", ".").split()[:5]))
    except ValueError:
        return None
    if len(values) < 5 or not sum(map(abs, values[:4])) < LARGEST_VALUE:
        return None
    if not name.lstrip().startswith('"'):
        return None
    return name.lstrip()[1:], values, groups.strip().rstrip('"') if found else ""


def parse(source: Source, builder: RunBuilder) -> Profile:
    lines = numbered_lines(source, builder)
    if not (header := _HEADER.match(next(lines, (0, ""))[1])):
        raise source.error("line 1 is not the header of a TAU profile")
    profile = Profile((header[2] or "").strip() or "TIME")
    skipped = SkippedLines(f"timers or events of {source.path.name}")
    section, missing = "timers", int(header[1])
    largest = _LARGEST if is_time(profile.metric) else float("inf")
    for line_number, line in lines:
        if line.lstrip().startswith("#"):
            profile.about = profile.about or line
        elif found := _SECTION.match(line):
            section = found[2]
            missing += int(found[1]) if section == "userevents" else 0
        elif section == "aggregates":
            continue
        elif not (row := _row(line)) or (section == "timers" and max(row[1][2:4]) > largest):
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


def _add_timer(profile: Profile, name: str, values: list[float], groups: str) -> None:
    calls, _, own, total, _ = values
    timer = profile.timers.setdefault(path_of(name), Timer(0, 0, 0, groups))
    # TAU's compensation for its own overhead can overshoot.
    timer.calls += max(calls, 0)
    timer.own += max(own, 0)
    timer.total += max(total, 0)


def is_time(metric: str) -> bool:
    return bool(re.search(r"(?:^|_)TIME(?:RS?)?(?:_|$)", metric.upper()))
