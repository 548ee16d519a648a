"""Sample types become metrics, or columns of memory."""

import re
from datetime import UTC, datetime

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S, FactGroup, Level, RunState
from reportgen.readers.pprof import message as proto
from reportgen.readers.pprof.places import Places
from reportgen.readers.protobuf import WireError
from reportgen.readers.source import Source
from reportgen.readers.weights import stored_unit

# The sample types of memory, as Go, JFR's converters, Pyroscope and Datadog's profilers name them.
# Node.js and the C++ allocators state only what is in use, as "space" and "objects".
_AMOUNT = r"(?:_(?:space|size|bytes|objects|samples|count))?"
_MEMORY = {
    "total": re.compile(rf"m?alloc(?:ations?|ated|_in_new_tlab|_outside_tlab|_sample)?{_AMOUNT}"),
    "unreleased": re.compile(rf"(?:(?:heap_)?(?:inuse|live)|heap|retained){_AMOUNT}|space|objects"),
}
_ON_CPU = re.compile(r"cpu.*|task-clock.*")
_LARGEST = 2.0**62


def read(source: Source, builder: RunBuilder) -> None:
    try:
        profile = proto.parse(source.whole(source.chunks()))
        if not (profile.sample_types and profile.strings):
            raise WireError("it has no sample types or no names")
        message = "Functions, locations or mappings without an id of their own were skipped."
        builder.repaired(message, profile.bad_ids)
        places = Places(profile, builder)
        _store_samples(profile, places, builder)
    except WireError as error:
        # The names come last, so a part of a profile is of no use.
        raise source.error(f"not a usable pprof profile: {source.damage or error}") from error
    _store_settings(profile, places, builder)


def _values(profile: proto.Profile, builder: RunBuilder) -> tuple[list[proto.Sample], Array]:
    width = len(profile.sample_types)
    samples = [sample for sample in profile.samples if len(sample.values) == width]
    message = "Samples without a value for each sample type were skipped."
    builder.incomplete(message, len(profile.samples) - len(samples))
    values = np.array([sample.values for sample in samples], float).reshape(-1, width)
    message = (
        "Negative values, as in a difference of two profiles, count as 0. "
        "Pass both profiles to `reportgen compare` instead."
    )
    negative = (values < 0).any(axis=1).sum()
    builder.note(Level.WARNING, message, negative, state=RunState.INCOMPLETE)
    return samples, values.clip(0, _LARGEST)


def _memory_columns(names: list[str], units: list[str]) -> dict[str, list[int]]:
    """For each column of memory, the positions of the sample types that add up to it."""
    columns: dict[str, list[int]] = {}
    for position, (name, unit) in enumerate(zip(names, units, strict=True)):
        spelling = name.lower().replace("-", "_")
        is_size = unit == "bytes" or spelling.endswith(("space", "size", "bytes"))
        for kind, pattern in _MEMORY.items():
            if unit != "ns" and pattern.fullmatch(spelling):
                own = columns.setdefault(f"{kind}_{'bytes' if is_size else 'count'}", [])
                # The JVM allocates in or outside a TLAB. Other types estimate the same total again.
                if not own or ("tlab" in name and "tlab" in names[own[0]]):
                    own.append(position)
    return columns


def _store_samples(profile: proto.Profile, places: Places, builder: RunBuilder) -> None:
    samples, values = _values(profile, builder)
    track = np.array([places.track[sample.labels] for sample in samples], np.int32)
    stack = np.array([places.stack[sample.locations] for sample in samples], np.int32)
    names = [places.text[entry.get(proto.TYPE)] or "value" for entry in profile.sample_types]
    units = [stored_unit(places.text[entry.get(proto.UNIT)]) for entry in profile.sample_types]
    values = (values * [scale for _, scale in units]).T
    columns = _memory_columns(names, [unit for unit, _ in units])
    memory = {
        column: values[own].sum(axis=0).clip(max=_LARGEST).astype(np.int64)
        for column, own in columns.items()
    }
    others = set(range(len(names))).difference(*columns.values())
    # The default comes first. Unless the file names one, it is the last type.
    default = places.text[max(0, profile.settings.get(proto.DEFAULT_TYPE, 0))]
    weights = {}
    for position in sorted(others, key=lambda position: (names[position] != default, -position)):
        name, unit = names[position], units[position][0]
        name = "samples" if name == "sample" else name
        sampled = unit != "ns" or bool(_ON_CPU.fullmatch(name))
        weights[builder.metric(name, unit, sampled=sampled)] = values[position]
    if weights:
        builder.set_table(
            "profile",
            track=np.tile(track, len(weights)),
            stack=np.tile(stack, len(weights)),
            metric=np.repeat(list(weights), len(samples)),
            self=np.concatenate(list(weights.values())),
        )
    if memory:
        builder.set_table(
            "holdings", track=track, stack=stack, kind=["heap"] * len(samples), **memory
        )
        message = (
            "Memory values are estimates from sampled allocations. Unreleased memory is what was "
            "in use when the profile was taken, and need not be a leak."
        )
        builder.note(Level.INFO, message)


def _store_settings(profile: proto.Profile, places: Places, builder: RunBuilder) -> None:
    settings = profile.settings
    if settings.get(proto.DURATION, 0) > 0:
        builder.stated_elapsed_ns = settings[proto.DURATION]
    if settings.get(proto.TIME, 0) > 0:
        date = datetime.fromtimestamp(settings[proto.TIME] / NS_PER_S, UTC)
        builder.fact(FactGroup.SESSION, "Recorded", f"{date:%Y-%m-%d %H:%M:%S} UTC")
    if (period := settings.get(proto.PERIOD, 0)) > 0:
        what, unit = (places.text[profile.period_type.get(key)] for key in (proto.TYPE, proto.UNIT))
        every = f"every {period:,} {'events' if unit in ('', 'count') else unit}"
        builder.fact(FactGroup.LAUNCH, f"Sampling of {what or 'events'}", every)
    if comments := [places.text[number] for number in profile.comments]:
        builder.fact(FactGroup.SESSION, "Comment", "; ".join(comments)[:2000])
    main = next(iter(profile.mappings.values()), {})
    if program := places.text[main.get(proto.MAPPING_FILE)]:
        builder.fact(FactGroup.LAUNCH, "Program", program)
