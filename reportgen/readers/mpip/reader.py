"""mpiP's tables as a profile: each MPI call below its call site, and the rest of a rank's time."""

import re
from collections import defaultdict
from collections.abc import Iterable

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.operations import Op
from reportgen.model.profile import LEAST_MPI_TIME
from reportgen.model.schema import NS_PER_S, FactGroup, Level, Measure, TrackKind
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.mpip import report as tables
from reportgen.readers.mpip.report import Place, Report, Row
from reportgen.readers.source import Source
from reportgen.readers.summaries import (
    own_code_op,
    parsing,
    pooled_thread,
    process_track,
    state_elapsed,
    time_metric,
)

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


class _Profile:
    def __init__(self, report: Report, builder: RunBuilder) -> None:
        self._report, self._builder = report, builder
        self._stacks = Memo[tuple[str, float], int](self._stack)
        self._metric = time_metric(builder)
        self._rows: list[tuple[int, int, int, float, float | None]] = []
        self._listed: dict[int, float] = defaultdict(float)

    def stack_of(self, row: Row) -> int:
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

    def _caller(self, place: Place) -> int:
        address = int(place.where, 16) if _ADDRESS.fullmatch(place.where) else None
        file = place.where if address is None else ""
        unknown = place.function in ("", "[unknown]")
        name = unknown_symbol(file, address) if unknown else demangle(place.function)
        function = self._builder.function(
            name, module_label(file), file, op=own_code_op(name), unresolved=unknown
        )
        return self._builder.frame(function, file or None, place.line)

    def add_call(self, track: int, row: Row, milliseconds: float, calls: float | None) -> None:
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
            (tracks[row.rank], self.stack_of(row), _measure(table, row.call), _bytes(row))
            for table in (tables.SITE_SENT, tables.SITE_IO, tables.SITE_ONE_SIDED)
            for row in self._report.tables[table]
            if row.rank in tracks
        ]
        self._builder.set_rows("measures", measures)


def _measure(table: str, call: str) -> Measure:
    if table == tables.SITE_IO:
        return Measure.BYTES_READ if "read" in call else Measure.BYTES_WRITTEN
    return Measure.BYTES_RECEIVED if call in ("Get", "Rget") else Measure.BYTES_SENT


def _bytes(row: Row) -> float:
    values = row.values
    return values["Sum"] if "Sum" in values else values["Tasks"] * values["Mean"]


def _read_ranks(report: Report, builder: RunBuilder) -> None:
    times = {row.rank: row.values for row in report.tables[tables.RANK_TIMES]}
    ranks = sorted(rank for rank in times if rank is not None)
    builder.world_size = max([*ranks, *report.hosts]) + 1
    profile = _Profile(report, builder)
    tracks: dict[int | None, int] = {
        rank: builder.track(
            TrackKind.THREAD,
            0,
            parent=process_track(builder, report.hosts.get(rank, ""), rank, rank),
        )
        for rank in ranks
    }
    for row in report.tables[tables.SITE_TIMES]:
        if row.rank in tracks:
            count = row.values["Count"]
            profile.add_call(tracks[row.rank], row, count * row.values["Mean"], count)
    for rank in ranks:
        profile.add_rest(tracks[rank], times[rank]["AppTime"], times[rank]["MPITime"])
    profile.store(tracks)
    state_elapsed(builder, max(times[rank]["AppTime"] for rank in ranks) * NS_PER_S)


def _read_concise(report: Report, builder: RunBuilder, file_name: str) -> None:
    (whole, mpi), (mean, _) = report.statistics["Aggregate"], report.statistics["Mean"]
    # The mean of a very short run has too few digits to divide by.
    named = _RANKS_IN_NAME.search(file_name)
    fits = named and abs(int(named[1]) * mean - whole) <= int(named[1]) * 1e-6
    ranks = int(named[1]) if named and fits else round(whole / mean) if mean else 0
    if not 0 < ranks < 2**31:
        raise ValueError("the mean and the sum of the ranks' times do not fit together")
    track, profile = pooled_thread(builder, ranks), _Profile(report, builder)
    counts = {r.values["Site"]: r.values.get("Count") for r in report.tables[tables.LARGEST_SITES]}
    by_stack = defaultdict(list)
    for row in report.tables[tables.SITE_TIMES]:
        values = row.values
        profile.add_call(track, row, values["Tasks"] * values["Mean"], counts.get(values["Site"]))
        by_stack[profile.stack_of(row)].append(values)
    profile.add_rest(track, whole, mpi, ranks)
    profile.store({None: track})
    spreads = ((stack, _spread(sites, ranks)) for stack, sites in by_stack.items())
    metric = time_metric(builder)
    builder.set_rows("spreads", [(stack, metric, *ends) for stack, ends in spreads if ends])
    if "Min" in report.statistics:
        builder.state(LEAST_MPI_TIME, report.statistics["Min"][1])
    state_elapsed(builder, report.statistics["Max"][0] * NS_PER_S)


def _spread(sites: list[dict[str, float]], ranks: int) -> Iterable[float]:
    """The least and most time of any rank at one place, if its sites are on different ranks."""
    tasks = sum(site["Tasks"] for site in sites)
    if len(sites) > 1 and len({site.get("MaxRnk") for site in sites}) != tasks:
        return ()
    least = min(site["Min"] for site in sites) if tasks >= ranks else 0
    return least * _NS_PER_MS, max(site["Max"] for site in sites) * _NS_PER_MS


def read(source: Source, builder: RunBuilder) -> None:
    report = tables.parse(source, builder)
    if not report.complete:
        builder.incomplete(
            "The report is cut off: calls and bytes of some call sites may be missing."
        )
    with parsing(source, "a table of the report"):
        if any(row.rank is not None for row in report.tables[tables.RANK_TIMES]):
            _read_ranks(report, builder)
        elif report.statistics:
            _read_concise(report, builder, source.path.name)
        else:
            raise source.error(f"has no rows under '{tables.RANK_TIMES}'; it may be cut off")
    header = report.header
    builder.fact(FactGroup.SESSION, "Producer", f"mpiP {header.get('Version', '')}".strip())
    for key, (group, label) in _FACTS.items():
        if header.get(key, "[null]") != "[null]":
            builder.fact(group, label, header[key])
    if started := header.get("Start time"):
        builder.fact(FactGroup.SESSION, "Recorded", started.replace(" ", "-", 2))
