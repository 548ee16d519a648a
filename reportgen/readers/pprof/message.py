"""The parts of a profile, still with their ids and string numbers."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from reportgen.readers.protobuf import fields, message, numbers, scalars, signed

# Field numbers of the messages that are kept as dicts.
TYPE, UNIT = 1, 2
MAPPING_START, MAPPING_OFFSET, MAPPING_FILE = 2, 4, 5
FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE, FUNCTION_LINE = 2, 3, 4, 5
LABEL_KEY, LABEL_TEXT, LABEL_NUMBER = 1, 2, 3
DROP_FRAMES, KEEP_FRAMES, TIME, DURATION, PERIOD, DEFAULT_TYPE = 7, 8, 9, 10, 12, 14

_Entry = TypeVar("_Entry")


class Sample(NamedTuple):
    # The leaf first.
    locations: tuple[int, ...]
    values: list[int]
    labels: tuple[bytes, ...]


class Location(NamedTuple):
    mapping: int
    address: int
    # Function and line, the innermost inlined one first.
    lines: list[tuple[int, int]]


@dataclass
class Profile:
    sample_types: list[dict[int, int]] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    mappings: dict[int, dict[int, int]] = field(default_factory=dict)
    locations: dict[int, Location] = field(default_factory=dict)
    functions: dict[int, dict[int, int]] = field(default_factory=dict)
    strings: list[bytes] = field(default_factory=list)
    period_type: dict[int, int] = field(default_factory=dict)
    comments: list[int] = field(default_factory=list)
    settings: dict[int, int] = field(default_factory=dict)
    # Mappings, locations and functions whose id is 0 or not their own.
    bad_ids: int = 0

    def define(self, table: dict[int, _Entry], id: int, entry: _Entry) -> None:
        if not id or table.setdefault(id, entry) != entry:
            self.bad_ids += 1


def _sample(data: bytes) -> Sample:
    locations: list[int] = []
    values: list[int] = []
    labels = []
    for key, value in fields(data):
        if key == 1:
            locations += numbers(value)
        elif key == 2:
            values += map(signed, numbers(value))
        elif key == 3:
            labels.append(message(value))
    return Sample(tuple(locations), values, tuple(labels))


def _location(data: bytes) -> tuple[int, Location]:
    own: dict[int, int] = {}
    lines = []
    for key, value in fields(data):
        if isinstance(value, int):
            own[key] = value
        elif key == 4:
            line = scalars(value)
            lines.append((line.get(1, 0), signed(line.get(2, 0))))
    return own.get(1, 0), Location(own.get(2, 0), own.get(3, 0), lines)


def parse(data: bytes) -> Profile:
    """Raises WireError."""
    profile = Profile()
    for key, value in fields(data):
        if key == 1:
            profile.sample_types.append(scalars(value))
        elif key == 2:
            profile.samples.append(_sample(message(value)))
        elif key in (3, 5):
            entry = scalars(value)
            table = profile.mappings if key == 3 else profile.functions
            profile.define(table, entry.get(1, 0), entry)
        elif key == 4:
            profile.define(profile.locations, *_location(message(value)))
        elif key == 6:
            profile.strings.append(message(value))
        elif key == 11:
            profile.period_type = scalars(value)
        elif key == 13:
            profile.comments += numbers(value)
        elif isinstance(value, int):
            profile.settings[key] = signed(value)
    return profile
