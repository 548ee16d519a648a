"""An mpiP report as its header, call sites and tables."""

import re
from dataclasses import dataclass, field

from reportgen.model.builder import RunBuilder
from reportgen.readers.source import Source
from reportgen.readers.summaries import number, numbered_lines, whole_number
from reportgen.readers.text import SkippedLines

RANK_TIMES, POOLED_TIMES = "MPI Time", "Task Time Statistics"
LARGEST_SITES, SITE_TIMES = "Aggregate Time", "Callsite Time statistics"
SITE_SENT, SITE_IO = "Callsite Message Sent statistics", "Callsite I/O statistics"
SITE_ONE_SIDED = "Callsite RMA statistics"
_SITES, _END = "Callsites", "End of Report"
_SIZES = [{"Name", "Site", "Rank", "Sum"}, {"Name", "Site", "Tasks", "Mean"}]
# The columns that each table needs, in the full or the concise form.
_TABLES = {
    RANK_TIMES: [{"Task", "AppTime", "MPITime"}],
    LARGEST_SITES: [{"Site"}],
    SITE_TIMES: [
        {"Name", "Site", "Rank", "Count", "Mean"},
        {"Name", "Site", "Tasks", "Max", "Mean", "Min"},
    ],
    **dict.fromkeys((SITE_SENT, SITE_IO, SITE_ONE_SIDED), _SIZES),
}
_TITLE = re.compile(r"@-+ *([^(:-]*)")
_NAMES = ("Name", "Call")
_RANKS = ("Task", "Rank")
_NUMBERS = ("AppTime", "MPITime", "Site", "Count", "Tasks", "Max", "Mean", "Min", "Sum", "MaxRnk")


@dataclass(frozen=True)
class Place:
    """One level of a call site. `where` is a source file or an address."""

    where: str
    line: int | None
    function: str


@dataclass(frozen=True)
class Row:
    call: str
    # None in a row about all ranks.
    rank: int | None
    values: dict[str, float]


@dataclass
class Report:
    header: dict[str, str] = field(default_factory=dict)
    hosts: dict[int, str] = field(default_factory=dict)
    # The innermost place first.
    sites: dict[float, list[Place]] = field(default_factory=dict)
    tables: dict[str, list[Row]] = field(default_factory=lambda: {name: [] for name in _TABLES})
    # The application's and MPI's seconds by "Max", "Mean", "Min" and "Aggregate".
    statistics: dict[str, tuple[float, float]] = field(default_factory=dict)
    complete: bool = False


def parse(source: Source, builder: RunBuilder) -> Report:
    report, skipped = Report(), SkippedLines("rows of their mpiP table")
    section = ""
    columns: list[str] = []
    for line_number, line in numbered_lines(source, builder):
        words = line.split()
        if title := _TITLE.match(line.lstrip()):
            section, columns = title[1].strip(), []
            report.complete |= section == _END
        elif words[0] == "@":
            if report.complete:
                builder.repaired("The file holds several reports; only the first was read.")
                break
            _add_header(report, line)
        elif words[0].startswith("---") or not line.endswith("\n"):
            continue
        elif not columns:
            columns = words
            if section in _TABLES and not any(need <= set(words) for need in _TABLES[section]):
                builder.repaired(f"The table at line {line_number} has unknown columns: skipped.")
                section = ""
        elif not _add_row(report, section, columns, words):
            skipped.add(line_number)
    skipped.report(builder)
    return report


def _add_header(report: Report, line: str) -> None:
    key, _, value = (part.strip() for part in line.lstrip()[1:].partition(":"))
    rank, _, host = value.partition(" ")
    if key == "MPI Task Assignment" and (task := whole_number(rank)) is not None:
        report.hosts[task] = host.strip()
    elif value:
        report.header[key] = value


def _amount(word: str) -> float | None:
    # mpiP prints in the program's locale, and never groups digits.
    value = number(word.replace(",", "."))
    return value if value is not None and 0 <= value < 1e18 else None


def _add_row(report: Report, section: str, columns: list[str], words: list[str]) -> bool:
    if section == _SITES:
        return _add_place(report, words)
    if section == POOLED_TIMES:
        times = [time for time in map(_amount, words[1:3]) if time is not None]
        if len(times) == 2:
            report.statistics[words[0]] = times[0], times[1]
        return len(times) == 2
    if section not in report.tables:
        return True
    if len(words) != len(columns):
        return False
    call, rank, values = "", None, {}
    for name, word in zip(columns, words, strict=True):
        if name in _NAMES:
            call = word
        elif name in _RANKS and word != "*":
            if (rank := whole_number(word)) is None:
                return False
        elif name in _NUMBERS:
            if (value := _amount(word)) is None:
                return False
            values[name] = value
    report.tables[section].append(Row(call, rank, values))
    return True


def _add_place(report: Report, words: list[str]) -> bool:
    site, level = whole_number(words[0]), whole_number(words[1]) if len(words) > 2 else None
    if site is None or level is None:
        return False
    # Only level 0 ends with the MPI call. A C++ function's name may hold spaces.
    rest = words[3:-1] if level == 0 else words[3:]
    line = whole_number(rest[0]) if rest else None
    function = " ".join(rest if line is None else rest[1:])
    report.sites.setdefault(site, []).append(Place(words[2], line or None, function))
    return True
