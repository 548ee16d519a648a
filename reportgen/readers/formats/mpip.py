"""mpiP's text reports: each MPI call below its call site, and the rest of a rank's time."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.operations import Op
from reportgen.model.profile import MIN_MPI_TIME
from reportgen.model.schema import NS_PER_S, FactGroup, Level, MeasureKind, TrackKind
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.common.aggregate_profiles import (
    as_input_errors,
    numbered_lines,
    own_code_op,
    parse_number,
    parse_whole_number,
    pooled_thread,
    process_track,
    set_elapsed,
    time_metric,
)
from reportgen.readers.common.text import SkippedLines
from reportgen.readers.source import Source

RANK_TIMES, POOLED_TIMES = "MPI Time", "Task Time Statistics"
AGGREGATE_TIMES, SITE_TIMES = "Aggregate Time", "Callsite Time statistics"
SITE_SENT, SITE_IO = "Callsite Message Sent statistics", "Callsite I/O statistics"
SITE_ONE_SIDED = "Callsite RMA statistics"
_SITES, _END = "Callsites", "End of Report"
_SIZES = [{"Name", "Site", "Rank", "Sum"}, {"Name", "Site", "Tasks", "Mean"}]
# The columns that each table needs, in the full or the concise form.
_TABLES = {
    RANK_TIMES: [{"Task", "AppTime", "MPITime"}],
    AGGREGATE_TIMES: [{"Site"}],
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

OUTSIDE_MPI, UNLISTED_CALLS = "[outside MPI]", "[unlisted MPI calls]"
_NS_PER_MS = 1e6
# Two sums of numbers with three significant digits can differ by this much.
_ROUNDING = 0.011
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{1,16}")
_RANKS_IN_NAME = re.compile(r"\.(\d{1,9})\.\d+\.\d+\.mpiP")
_FACTS = {
    "Command": (FactGroup.LAUNCH, "Command"),
    "MPIP env var": (FactGroup.ENVIRONMENT, "MPIP"),
    "Timer Used": (FactGroup.SESSION, "Timer"),
}


@dataclass(frozen=True)
class CallSiteLevel:
    """One level of a call site. `where` is a source file or an address."""

    where: str
    line: int | None
    function: str


@dataclass(frozen=True)
class MpipRow:
    call: str
    # None in a row about all ranks.
    rank: int | None
    values: dict[str, float]


@dataclass
class MpipReport:
    header: dict[str, str] = field(default_factory=dict)
    hosts: dict[int, str] = field(default_factory=dict)
    # The innermost place first.
    sites: dict[float, list[CallSiteLevel]] = field(default_factory=dict)
    tables: dict[str, list[MpipRow]] = field(default_factory=lambda: {name: [] for name in _TABLES})
    # The application's and MPI's seconds by "Max", "Mean", "Min" and "Aggregate".
    statistics: dict[str, tuple[float, float]] = field(default_factory=dict)
    complete: bool = False


def parse_report(source: Source, builder: RunBuilder) -> MpipReport:
    report, skipped = MpipReport(), SkippedLines("rows of their mpiP table")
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


def _add_header(report: MpipReport, line: str) -> None:
    key, _, value = (part.strip() for part in line.lstrip()[1:].partition(":"))
    rank, _, host = value.partition(" ")
    if key == "MPI Task Assignment" and (task := parse_whole_number(rank)) is not None:
        report.hosts[task] = host.strip()
    elif value:
        report.header[key] = value


def _parse_amount(word: str) -> float | None:
    # mpiP prints in the program's locale, and never groups digits.
    value = parse_number(word.replace(",", "."))
    return value if value is not None and 0 <= value < 1e18 else None


def _add_row(report: MpipReport, section: str, columns: list[str], words: list[str]) -> bool:
    if section == _SITES:
        return _add_call_site_level(report, words)
    if section == POOLED_TIMES:
        times = [time for time in map(_parse_amount, words[1:3]) if time is not None]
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
            if (rank := parse_whole_number(word)) is None:
                return False
        elif name in _NUMBERS:
            if (value := _parse_amount(word)) is None:
                return False
            values[name] = value
    report.tables[section].append(MpipRow(call, rank, values))
    return True


def _add_call_site_level(report: MpipReport, words: list[str]) -> bool:
    site, level = (
        parse_whole_number(words[0]),
        parse_whole_number(words[1]) if len(words) > 2 else None,
    )
    if site is None or level is None:
        return False
    # Only level 0 ends with the MPI call. A C++ function's name may hold spaces.
    rest = words[3:-1] if level == 0 else words[3:]
    line = parse_whole_number(rest[0]) if rest else None
    function = " ".join(rest if line is None else rest[1:])
    report.sites.setdefault(site, []).append(CallSiteLevel(words[2], line or None, function))
    return True


class _ProfileWriter:
    def __init__(self, report: MpipReport, builder: RunBuilder) -> None:
        self._report, self._builder = report, builder
        self._stacks = Memo[tuple[str, float], int](self._stack)
        self._metric = time_metric(builder)
        self._rows: list[tuple[int, int, int, float, float | None]] = []
        self._listed: dict[int, float] = defaultdict(float)

    def stack_of(self, row: MpipRow) -> int:
        return self._stacks[row.call, row.values["Site"]]

    def _stack(self, key: tuple[str, float]) -> int:
        name, builder = f"MPI_{key[0].removeprefix('MPI_')}", self._builder
        places = [
            place
            for place in self._report.sites.get(key[1], [])
            # The Fortran binding of the call is no caller.
            if place.function.lower().strip("_").removeprefix("p") != name.lower()
        ]
        source = (places[0].where, places[0].line) if places and places[0].line else (None, None)
        call = builder.frame(builder.function(name, "MPI"), *source)
        return builder.stack([*map(self._caller, reversed(places)), call])

    def _caller(self, place: CallSiteLevel) -> int:
        address = int(place.where, 16) if _ADDRESS.fullmatch(place.where) else None
        file = place.where if address is None else ""
        unknown = place.function in ("", "[unknown]")
        name = unknown_symbol(file, address) if unknown else demangle(place.function)
        function = self._builder.function(
            name, module_label(file), file, op=own_code_op(name), unresolved=unknown
        )
        return self._builder.frame(function, file or None, place.line)

    def add_call(self, track: int, row: MpipRow, milliseconds: float, calls: float | None) -> None:
        self._rows.append(
            (track, self.stack_of(row), self._metric, milliseconds * _NS_PER_MS, calls)
        )
        self._listed[track] += milliseconds * _NS_PER_MS

    def add_rest(self, track: int, whole_s: float, mpi_s: float, ranks: int = 1) -> None:
        """What the listed calls leave of a rank's time."""
        listed, mpi = self._listed[track], mpi_s * NS_PER_S
        if mpi - listed > _ROUNDING * mpi:
            self._add_root(track, UNLISTED_CALLS, Op.MPI_OTHER, mpi - listed, 0)
            message = (
                f"MPI time that no listed call site accounts for is shown as {UNLISTED_CALLS}."
            )
            self._builder.note(Level.INFO, message)
            listed = mpi
        self._add_root(track, OUTSIDE_MPI, Op.COMPUTE, max(whole_s * NS_PER_S - listed, 0), ranks)

    def _add_root(self, track: int, name: str, op: Op, time: float, calls: int) -> None:
        stack = self._builder.stack([self._builder.frame(self._builder.function(name, op=op))])
        self._rows.append((track, stack, self._metric, time, calls))

    def store(self, tracks: dict[int | None, int]) -> None:
        """`tracks` is by rank, or has the one key None for rows about all ranks."""
        self._builder.set_rows("profile", self._rows)
        measures = [
            (tracks[row.rank], self.stack_of(row), _byte_measure(table, row.call), _row_bytes(row))
            for table in (SITE_SENT, SITE_IO, SITE_ONE_SIDED)
            for row in self._report.tables[table]
            if row.rank in tracks
        ]
        self._builder.set_rows("measures", measures)


def _byte_measure(table: str, call: str) -> MeasureKind:
    if table == SITE_IO:
        return MeasureKind.BYTES_READ if "read" in call else MeasureKind.BYTES_WRITTEN
    return MeasureKind.BYTES_RECEIVED if call in ("Get", "Rget") else MeasureKind.BYTES_SENT


def _row_bytes(row: MpipRow) -> float:
    values = row.values
    return values["Sum"] if "Sum" in values else values["Tasks"] * values["Mean"]


def _read_ranks(report: MpipReport, builder: RunBuilder) -> None:
    times = {row.rank: row.values for row in report.tables[RANK_TIMES]}
    ranks = sorted(rank for rank in times if rank is not None)
    builder.world_size = max([*ranks, *report.hosts]) + 1
    profile = _ProfileWriter(report, builder)
    tracks: dict[int | None, int] = {
        rank: builder.track(
            TrackKind.THREAD,
            0,
            parent=process_track(builder, report.hosts.get(rank, ""), rank, rank),
        )
        for rank in ranks
    }
    for row in report.tables[SITE_TIMES]:
        if row.rank in tracks:
            count = row.values["Count"]
            profile.add_call(tracks[row.rank], row, count * row.values["Mean"], count)
    for rank in ranks:
        profile.add_rest(tracks[rank], times[rank]["AppTime"], times[rank]["MPITime"])
    profile.store(tracks)
    set_elapsed(builder, max(times[rank]["AppTime"] for rank in ranks) * NS_PER_S)


def _read_concise(report: MpipReport, builder: RunBuilder, file_name: str) -> None:
    (whole, mpi), (mean, _) = report.statistics["Aggregate"], report.statistics["Mean"]
    # The mean of a very short run has too few digits to divide by.
    named = _RANKS_IN_NAME.search(file_name)
    fits = named and abs(int(named[1]) * mean - whole) <= int(named[1]) * 1e-6
    ranks = int(named[1]) if named and fits else round(whole / mean) if mean else 0
    if not 0 < ranks < 2**31:
        raise ValueError("the mean and the sum of the ranks' times do not fit together")
    track, profile = pooled_thread(builder, ranks), _ProfileWriter(report, builder)
    counts = {r.values["Site"]: r.values.get("Count") for r in report.tables[AGGREGATE_TIMES]}
    by_stack = defaultdict(list)
    for row in report.tables[SITE_TIMES]:
        values = row.values
        profile.add_call(track, row, values["Tasks"] * values["Mean"], counts.get(values["Site"]))
        by_stack[profile.stack_of(row)].append(values)
    profile.add_rest(track, whole, mpi, ranks)
    profile.store({None: track})
    spreads = ((stack, _rank_extremes(sites, ranks)) for stack, sites in by_stack.items())
    metric = time_metric(builder)
    builder.set_rows("spreads", [(stack, metric, *ends) for stack, ends in spreads if ends])
    if "Min" in report.statistics:
        builder.state(MIN_MPI_TIME, report.statistics["Min"][1])
    set_elapsed(builder, report.statistics["Max"][0] * NS_PER_S)


def _rank_extremes(sites: list[dict[str, float]], ranks: int) -> Iterable[float]:
    """The least and most time of any rank at one place, if its sites are on different ranks."""
    tasks = sum(site["Tasks"] for site in sites)
    if len(sites) > 1 and len({site.get("MaxRnk") for site in sites}) != tasks:
        return ()
    least = min(site["Min"] for site in sites) if tasks >= ranks else 0
    return least * _NS_PER_MS, max(site["Max"] for site in sites) * _NS_PER_MS


def read(source: Source, builder: RunBuilder) -> None:
    report = parse_report(source, builder)
    if not report.complete:
        builder.incomplete(
            "The report is cut off: calls and bytes of some call sites may be missing."
        )
    with as_input_errors(source, "a table of the report"):
        if any(row.rank is not None for row in report.tables[RANK_TIMES]):
            _read_ranks(report, builder)
        elif report.statistics:
            _read_concise(report, builder, source.path.name)
        else:
            raise source.error(f"has no rows under '{RANK_TIMES}'; it may be cut off")
    header = report.header
    builder.fact(FactGroup.SESSION, "Producer", f"mpiP {header.get('Version', '')}".strip())
    for key, (group, label) in _FACTS.items():
        if header.get(key, "[null]") != "[null]":
            builder.fact(group, label, header[key])
    if started := header.get("Start time"):
        builder.fact(FactGroup.SESSION, "Recorded", started.replace(" ", "-", 2))
