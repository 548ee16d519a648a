"""Sample types become metrics, or columns of memory."""

import re
from datetime import UTC, datetime

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S, FactGroup, Level
from reportgen.readers.pprof import message as proto
from reportgen.readers.pprof.places import Places
from reportgen.readers.protobuf import WireError
from reportgen.readers.source import Source
from reportgen.readers.weights import stored_unit

_MEMORY = {
    "alloc_space": "total_bytes",
    "alloc_objects": "total_count",
    "inuse_space": "unreleased_bytes",
    "inuse_objects": "unreleased_count",
    # Node.js and the C++ allocators state only what is in use.
    "space": "unreleased_bytes",
    "objects": "unreleased_count",
}
_ON_CPU = re.compile(r"cpu.*|task-clock.*")
_LARGEST = 2.0**62


def read(source: Source, builder: RunBuilder) -> None:
    try:
        profile = proto.parse(source.whole(source.chunks()))
        if not (profile.sample_types and profile.strings):
            raise WireError("it has no sample types or no names")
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
    builder.repaired(message, len(profile.samples) - len(samples))
    values = np.array([sample.values for sample in samples], float).reshape(-1, width)
    message = (
        "Negative values, as in a difference of two profiles, count as 0. "
        "Pass both profiles to `reportgen compare` instead."
    )
    builder.note(Level.WARNING, message, (values < 0).any(axis=1).sum())
    return samples, values.clip(0, _LARGEST)


def _store_samples(profile: proto.Profile, places: Places, builder: RunBuilder) -> None:
    samples, values = _values(profile, builder)
    track = np.array([places.track[sample.labels] for sample in samples], np.int32)
    stack = np.array([places.stack[sample.locations] for sample in samples], np.int32)
    default = profile.settings.get(proto.DEFAULT_TYPE)
    types = sorted(enumerate(profile.sample_types), key=lambda t: t[1].get(proto.TYPE) != default)
    memory, weights = {}, {}
    for position, entry in types:
        name = places.text[entry.get(proto.TYPE)] or "value"
        unit, scale = stored_unit(places.text[entry.get(proto.UNIT)])
        if name in _MEMORY:
            memory[_MEMORY[name]] = values[:, position].astype(np.int64)
        else:
            name = "samples" if name == "sample" else name
            sampled = unit != "ns" or bool(_ON_CPU.fullmatch(name))
            weights[builder.metric(name, unit, sampled=sampled)] = values[:, position] * scale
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
