"""Caliper's records as a profile."""

import math
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NONE, FactGroup, Measure
from reportgen.readers.caliper import cali, json_split
from reportgen.readers.caliper.columns import (
    GPU_TIME,
    HOST_TIME,
    TIME,
    Column,
    best,
    nanoseconds_per_unit,
)
from reportgen.readers.caliper.places import SAMPLED_FUNCTION, Stacks, Threads, path_of
from reportgen.readers.caliper.records import Record, Recording
from reportgen.readers.source import Source
from reportgen.readers.summaries import LARGEST_VALUE, Rows, number, state_elapsed, whole_number

_CALLS = r"(?:region|rc)\.count"
_COUNTER = re.compile(r"(?:papi|libpfm\.counter)\.(.+)")
_MEASURES = {
    Measure.BYTES_READ: r"(?:io|ibr)\.bytes\.read",
    Measure.BYTES_WRITTEN: r"(?:io|ibw)\.bytes\.written",
}
_LABELS = ("problem_size", "jobsize", "threads", "variant", "tuning")
_REVISION = re.compile(
    r"(?:git[._ ]?)?(?:commit|revision)(?:[._ ]?(?:hash|id))?|git[._ ]?(?:sha|hash)"
)
_NO_FACT = re.compile(r"spot\..*|cali\..*|libraries|user|uid|launchday|mpi\.rank")

# By track and stack.
Sums = dict[tuple[int, int], float]


class _Profile:
    def __init__(self, recording: Recording, builder: RunBuilder) -> None:
        self._builder = builder
        self.records = records = recording.records
        self.columns = [
            Column(name) for name in dict.fromkeys(n for r in records for n in r.values)
        ]
        self._time_names = TIME if best(self.columns, TIME) else HOST_TIME
        self.time = best(self.columns, self._time_names)
        self.threads = Threads(recording, self.time, builder)
        self._stacks = Stacks(records, builder)
        self.places = [(self.threads.of(record), self._stacks.of(record)) for record in records]

    def value(self, record: Record, name: str, scale: float = 1) -> float | None:
        if name not in record.values:
            return None
        value = number(record.values[name])
        if value is None or not 0 <= value * scale < LARGEST_VALUE:
            self._builder.repaired("Values that are negative or no numbers were left out.")
            return None
        return value * scale

    def own(self, column: Column, scale: float = 1) -> Sums:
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
        if column := best(self.columns, _CALLS):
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
        column = best(inclusive, self._time_names)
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
    profile, rows = _Profile(recording, builder), Rows("profile")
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
            state_elapsed(builder, max([_longest(own, profile), *(most for *_, most in spreads)]))
    if gpu := best(profile.columns, GPU_TIME):
        add("GPU time", "ns", profile.own(gpu, nanoseconds_per_unit(gpu, recording, builder)))
    if sampled and (count := best(profile.columns, "count")):
        add("samples", "count", profile.own(count))
    for base in dict.fromkeys(column.base for column in profile.columns):
        if (name := _COUNTER.fullmatch(base)) and (
            counter := best(profile.columns, re.escape(base))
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
            if (column := best(profile.columns, base))
            for place, value in profile.own(column).items()
        ],
    )
    _state_topdown(profile, builder)
    _add_metadata(recording.metadata, builder)


def _longest(own: Sums, profile: _Profile) -> float:
    """The longest thread's time; of pooled ranks, their mean."""
    threads: dict[int, float] = defaultdict(float)
    for (track, _), value in own.items():
        threads[track] += value
    return max(threads.values(), default=0) / profile.threads.ranks_per_track


def _state_topdown(profile: _Profile, builder: RunBuilder) -> None:
    columns = [
        column
        for column in profile.columns
        if column.base.startswith("topdown.") and column.steps[:1] in ([], ["any"], ["avg"])
    ]
    for record, (track, _) in zip(profile.records, profile.places, strict=True):
        for column in columns if record.regions else ():
            if (value := number(record.values.get(column.name))) is not None:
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
        elif key == "launchdate" and (seconds := whole_number(value)):
            started = datetime.fromtimestamp(seconds, UTC)
            builder.fact(FactGroup.SESSION, "Recorded", f"{started:%Y-%m-%d %H:%M:%S} UTC")
        else:
            builder.fact(FactGroup.SESSION, key, text)
        if key in _LABELS:
            builder.labels[key] = text
        elif _REVISION.fullmatch(key.lower()):
            builder.labels["revision"] = text
