"""Converts Caliper's records to a profile: columns, threads and call paths."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.schema import NONE, FactGroup, Level, MeasureKind, TrackKind
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.common.aggregate_profiles import (
    MAX_VALUE,
    TableAccumulator,
    own_code_op,
    parse_number,
    parse_whole_number,
    pooled_thread,
    process_track,
    set_elapsed,
)
from reportgen.readers.formats.caliper import cali, json_split
from reportgen.readers.formats.caliper.records import CALL_PATH, CaliperData, CaliperRecord
from reportgen.readers.source import Source
from reportgen.units import NS_PER_UNIT

TIME = r"time(?:\.inclusive)?\.duration(?:\.ns)?|time(?: \((?:inc|exc)\))?|scount"
# The GPU activity profiles time the host with their own clock.
HOST_TIME = r"(?:cupti|rocm)\.host\.duration"
GPU_TIME = r"(?:cupti|rocm)\.activity\.duration|time \(gpu\)"
_IN_NANOSECONDS = re.compile(r".*\.ns|(?:cupti|rocm)\..*")
_ADDITIVE = {"sum", "inclusive", "scale", "iscale"}


OUTSIDE_REGIONS = "[outside regions]"
SAMPLED_FUNCTION = "source.function#cali.sampler.pc"
_MODULE, _LOCATION = "module#cali.sampler.pc", "sourceloc#cali.sampler.pc"
_THREADS = ("omp.thread.id", "pthread.id")
# These mark the program's own code, whatever it is called.
_OWN_CODE = ("function", "region", "annotation", "loop")

# Attribute and name of each level.
CallPath = tuple[tuple[str, str], ...]

_CALLS = r"(?:region|rc)\.count"
_COUNTER = re.compile(r"(?:papi|libpfm\.counter)\.(.+)")
_MEASURES = {
    MeasureKind.BYTES_READ: r"(?:io|ibr)\.bytes\.read",
    MeasureKind.BYTES_WRITTEN: r"(?:io|ibw)\.bytes\.written",
}
_LABELS = ("problem_size", "jobsize", "threads", "variant", "tuning")
_REVISION = re.compile(
    r"(?:git[._ ]?)?(?:commit|revision)(?:[._ ]?(?:hash|id))?|git[._ ]?(?:sha|hash)"
)
_NO_FACT = re.compile(r"spot\..*|cali\..*|libraries|user|uid|launchday|mpi\.rank")

# By track and stack.
Sums = dict[tuple[int, int], float]


@dataclass(frozen=True)
class CaliperColumn:
    """A column. Its name lists the aggregations that made it, outermost first."""

    name: str

    @property
    def steps(self) -> list[str]:
        return self.name.lstrip("#").split("#")[:-1]

    @property
    def base(self) -> str:
        return self.name.rpartition("#")[2]

    @property
    def is_inclusive(self) -> bool:
        return bool(re.search(r"inclusive|iscale#|\(inc\)", self.name))

    @property
    def is_mean(self) -> bool:
        return self.steps[:1] == ["avg"]

    @property
    def is_of_one_process(self) -> bool:
        """A sum over ranks is a second step, after each one's sum over its calls."""
        return "duration" in self.base and len(self.steps) < 2

    def sibling(self, step: str) -> str:
        """The same quantity under another outermost aggregation."""
        return f"{step}#{self.name.partition('#')[2]}"

    def ranks(self, record: CaliperRecord) -> float | None:
        """How many ranks ran the region of a record that pools them."""
        if count := parse_number(record.values.get(self.sibling("avg.count"))):
            return count
        total, mean = (
            parse_number(record.values.get(self.sibling(step))) for step in ("sum", "avg")
        )
        return round(min(total / mean, 2**31)) if total and mean else None


def best_column(columns: list[CaliperColumn], base: str) -> CaliperColumn | None:
    """Pick a quantity's summable column: a sum before a mean, and self before total."""
    usable = [
        column
        for column in columns
        if re.fullmatch(base, column.base)
        and _ADDITIVE.issuperset(column.steps[column.is_mean :])
        # A mean with nothing inside it is one over calls, not over ranks.
        and column.steps != ["avg"]
    ]
    return min(usable, key=lambda column: (column.is_mean, column.is_inclusive), default=None)


def nanoseconds_per_unit(
    column: CaliperColumn, recording: CaliperData, builder: RunBuilder
) -> float:
    scaled = any("scale" in step for step in column.steps)
    if _IN_NANOSECONDS.fullmatch(column.base) and not scaled:
        return 1.0
    if (unit := recording.units.get(column.name, "")) in NS_PER_UNIT:
        return float(NS_PER_UNIT[unit])
    values = (parse_number(record.values.get(column.name)) or 0.0 for record in recording.records)
    whole = recording.may_be_microseconds and all(value.is_integer() for value in values)
    guess = "microseconds" if whole else "seconds"
    builder.note(Level.INFO, f"The file states no unit of time; its values are taken as {guess}.")
    return 1e3 if whole else 1e9


def path_of(record: CaliperRecord) -> CallPath:
    if record.stack:
        return tuple((CALL_PATH, name) for name in record.stack)
    if SAMPLED_FUNCTION in record.values:
        return (*record.regions, (CALL_PATH, str(record.values[SAMPLED_FUNCTION])))
    return record.regions or (("", OUTSIDE_REGIONS),)


class CaliperStacks:
    def __init__(self, records: list[CaliperRecord], builder: RunBuilder) -> None:
        self._builder = builder
        levels = {level for record in records for level in record.regions}
        attributes = {attribute for attribute, _ in levels}
        self._has_loops = "loop" in attributes
        self._wraps_mpi = "mpi.function" in attributes
        # Only the sampled function's binary is recorded, but it is the same where that one calls.
        self._binaries = {
            path_of(record)[-1]: str(record.values[_MODULE])
            for record in records
            if _MODULE in record.values and path_of(record)[-1][0] == CALL_PATH
        }
        self._functions = Memo[tuple[str, str], int](self._function)
        self._stacks = Memo[tuple[CallPath, str], int](self._stack)

    def of(self, record: CaliperRecord) -> int:
        return self._stacks[path_of(record), str(record.values.get(_LOCATION, ""))]

    def of_path(self, path: CallPath) -> int:
        return self._stacks[path, ""]

    def _function(self, level: tuple[str, str]) -> int:
        attribute, name = level
        if attribute == "mpi.function":
            return self._builder.function(name, "MPI")
        binary = self._binaries.get(level, "")
        op = own_code_op(name) if self._wraps_mpi and attribute in _OWN_CODE else None
        return self._builder.function(demangle(name), module_label(binary), binary, op=op)

    def _stack(self, key: tuple[CallPath, str]) -> int:
        path, location = key
        file, _, text = location.rpartition(":")
        line = parse_whole_number(text) or None
        frames, in_loop = [], False if self._has_loops else None
        for depth, level in enumerate(path, 1):
            in_loop = True if level[0] == "loop" else in_loop
            place = (file, line) if line and depth == len(path) else (None, None)
            function = self._functions[level]
            frames.append(self._builder.frame(function, place[0], place[1], in_loop=in_loop))
        return self._builder.stack(frames)


def _max_pooled_ranks(recording: CaliperData, time: CaliperColumn | None) -> int:
    """The most ranks that one record pools."""
    if time is None or time.is_of_one_process:
        return 0
    return max(parse_whole_number(time.ranks(record)) or 0 for record in recording.records)


class CaliperThreads:
    def __init__(
        self, recording: CaliperData, time: CaliperColumn | None, builder: RunBuilder
    ) -> None:
        self._builder, metadata = builder, recording.metadata
        self._own_rank = parse_whole_number(metadata.get("mpi.rank"))
        ranks = {self._rank(record) for record in recording.records}
        known = sorted(rank for rank in ranks if rank is not None)
        size = parse_whole_number(metadata.get("mpi.world.size")) or 0
        if not size:
            # Programs without MPI state a job size of 1 too.
            size = max(
                parse_whole_number(metadata.get("jobsize")) or 0, _max_pooled_ranks(recording, time)
            )
            size = size if size > 1 else 0
        if size > 1 and not known and time and time.is_of_one_process:
            message = f"The file holds one of the job's {size} ranks, and does not say which."
            builder.note(Level.INFO, message)
            size = 0
        if len(known) == 1:
            # Records from before MPI_Init carry no rank yet.
            self._own_rank = known[0]
        self._pooled = None if known else pooled_thread(builder, size)
        self.ranks_per_track = 1 if known else max(size, 1)
        self.process: dict[int, int] = {}
        self._tracks = Memo[tuple[int | None, str], int](self._track)
        if known:
            # One rank's own file does not tell how many there were.
            builder.world_size = max(size, known[-1] + 1) if size or len(known) > 1 else None
            for rank in known:
                self._tracks[rank, "0"]

    def _rank(self, record: CaliperRecord) -> int | None:
        rank = parse_whole_number(record.values.get("mpi.rank"))
        return self._own_rank if rank is None else rank

    def _track(self, key: tuple[int | None, str]) -> int:
        rank, thread = key
        process = process_track(self._builder, "", rank, rank)
        track = self._builder.track(TrackKind.THREAD, thread, parent=process)
        self.process[track] = process
        return track

    def of(self, record: CaliperRecord) -> int:
        thread = next((str(record.values[key]) for key in _THREADS if key in record.values), None)
        if self._pooled is not None and (thread is None or self._builder.world_size):
            return self._pooled
        return self._tracks[self._rank(record), thread or "0"]


class _CaliperProfile:
    def __init__(self, recording: CaliperData, builder: RunBuilder) -> None:
        self._builder = builder
        self.records = records = recording.records
        self.columns = [
            CaliperColumn(name) for name in dict.fromkeys(n for r in records for n in r.values)
        ]
        self._time_names = TIME if best_column(self.columns, TIME) else HOST_TIME
        self.time = best_column(self.columns, self._time_names)
        self.threads = CaliperThreads(recording, self.time, builder)
        self._stacks = CaliperStacks(records, builder)
        self.places = [(self.threads.of(record), self._stacks.of(record)) for record in records]

    def value(self, record: CaliperRecord, name: str, scale: float = 1) -> float | None:
        if name not in record.values:
            return None
        value = parse_number(record.values[name])
        if value is None or not 0 <= value * scale < MAX_VALUE:
            self._builder.repaired("Values that are negative or no numbers were left out.")
            return None
        return value * scale

    def own(self, column: CaliperColumn, scale: float = 1) -> Sums:
        sums: Sums = defaultdict(float)
        paths = {}
        for record, place in zip(self.records, self.places, strict=True):
            if (value := self.value(record, column.name, scale)) is not None:
                ranks = column.is_mean and (column.ranks(record) or self._builder.world_size)
                sums[place] += value * (ranks or 1)
                paths[place] = path_of(record)
        if not column.is_inclusive:
            return sums
        own = dict(sums)
        for (track, stack), path in paths.items():
            above = (self._stacks.of_path(path[:depth]) for depth in range(len(path) - 1, 0, -1))
            if caller := next(((track, s) for s in above if (track, s) in sums), None):
                own[caller] -= sums[track, stack]
        return {place: max(value, 0) for place, value in own.items()}

    def calls(self) -> Sums | None:
        if column := best_column(self.columns, _CALLS):
            return self.own(column)
        ends = Counter(
            place
            for record, place in zip(self.records, self.places, strict=True)
            if "count" not in record.values
            and any(n.startswith("event.end#") for n in record.values)
        )
        return dict(ends) or None

    def spreads(self, scale: float) -> list[tuple[int, float, float]]:
        """Stack, least and greatest total, where one record pools the ranks of a call path."""
        size = self._builder.world_size or 0
        inclusive = [c for c in self.columns if c.is_inclusive and len(c.steps) > 1]
        column = best_column(inclusive, self._time_names)
        if column is None or self.threads.process or size < 2:
            return []
        repeats, rows = Counter(self.places), []
        for record, place in zip(self.records, self.places, strict=True):
            least, most = (self.value(record, column.sibling(s), scale) for s in ("min", "max"))
            if least is not None and most is not None and repeats[place] == 1:
                rows.append(
                    (place[1], least if (column.ranks(record) or size) >= size else 0, most)
                )
        return rows


def read(source: Source, builder: RunBuilder) -> None:
    is_json = source.text_head.lstrip().startswith(b"{")
    recording = (json_split if is_json else cali).parse(source, builder)
    # Spot's time series repeats the time of the region profile.
    regional = [r for r in recording.records if r.values.get("spot.channel") == "regionprofile"]
    recording.records = regional or recording.records
    profile, rows = _CaliperProfile(recording, builder), TableAccumulator("profile")
    sampled = any(record.stack or SAMPLED_FUNCTION in record.values for record in profile.records)
    calls = None if sampled else profile.calls()

    def add(name: str, unit: str, sums: Sums) -> int:
        metric = builder.metric(name, unit, sampled=sampled)
        counts = [calls.get(place, 0.0) if calls else math.nan for place in sums]
        tracks, stacks = ([place[part] for place in sums] for part in (0, 1))
        rows.add(tracks, stacks, metric, list(sums.values()), counts)
        return metric

    if profile.time:
        scale = nanoseconds_per_unit(profile.time, recording, builder)
        own = profile.own(profile.time, scale)
        metric = add("time", "ns", own)
        spreads = profile.spreads(scale)
        builder.set_rows("spreads", [(stack, metric, *ends) for stack, *ends in spreads])
        if not sampled:
            set_elapsed(
                builder, max([_longest_thread_time(own, profile), *(most for *_, most in spreads)])
            )
    if gpu := best_column(profile.columns, GPU_TIME):
        add("GPU time", "ns", profile.own(gpu, nanoseconds_per_unit(gpu, recording, builder)))
    if sampled and (count := best_column(profile.columns, "count")):
        add("samples", "count", profile.own(count))
    for base in dict.fromkeys(column.base for column in profile.columns):
        if (name := _COUNTER.fullmatch(base)) and (
            counter := best_column(profile.columns, re.escape(base))
        ):
            add(name[1], "count", profile.own(counter))
    if profile.records and not rows:
        names = ", ".join(column.name for column in profile.columns[:8])
        raise source.error(f"has no column of summed times, samples or counters (it has: {names})")
    rows.store(builder)
    builder.set_rows(
        "measures",
        [
            (*place, kind, value)
            for kind, base in _MEASURES.items()
            if (column := best_column(profile.columns, base))
            for place, value in profile.own(column).items()
        ],
    )
    _write_topdown(profile, builder)
    _add_metadata(recording.metadata, builder)


def _longest_thread_time(own: Sums, profile: _CaliperProfile) -> float:
    """The longest thread's time; of pooled ranks, their mean."""
    threads: dict[int, float] = defaultdict(float)
    for (track, _), value in own.items():
        threads[track] += value
    return max(threads.values(), default=0) / profile.threads.ranks_per_track


def _write_topdown(profile: _CaliperProfile, builder: RunBuilder) -> None:
    columns = [
        column
        for column in profile.columns
        if column.base.startswith("topdown.") and column.steps[:1] in ([], ["any"], ["avg"])
    ]
    for record, (track, _) in zip(profile.records, profile.places, strict=True):
        for column in columns if record.regions else ():
            if (value := parse_number(record.values.get(column.name))) is not None:
                region = "/".join(name for _, name in record.regions)
                builder.state(column.base, value, profile.threads.process.get(track, NONE), region)


def _add_metadata(metadata: dict[str, object], builder: RunBuilder) -> None:
    version = metadata.get("cali.caliper.version", "")
    builder.fact(FactGroup.SESSION, "Producer", f"Caliper {version}".strip())
    for key, value in metadata.items():
        if not (text := str(value)) or _NO_FACT.fullmatch(key):
            continue
        if key == "cmdline":
            builder.fact(FactGroup.LAUNCH, "Command", text.strip("[]").replace(",", " "))
        elif key == "launchdate" and (seconds := parse_whole_number(value)):
            started = datetime.fromtimestamp(seconds, UTC)
            builder.fact(FactGroup.SESSION, "Recorded", f"{started:%Y-%m-%d %H:%M:%S} UTC")
        else:
            builder.fact(FactGroup.SESSION, key, text)
        if key in _LABELS:
            builder.labels[key] = text
        elif _REVISION.fullmatch(key.lower()):
            builder.labels["revision"] = text
