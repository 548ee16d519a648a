"""The records that both of Caliper's file formats are parsed into."""

from dataclasses import dataclass, field

CALL_PATH = "source.function#callpath.address"


@dataclass(frozen=True)
class CaliperRecord:
    # The nested regions from the outermost, each as its attribute and name.
    regions: tuple[tuple[str, str], ...]
    # The sampled call stack.
    stack: tuple[str, ...]
    values: dict[str, object]


@dataclass
class CaliperData:
    records: list[CaliperRecord] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    metadata: dict[str, object] = field(default_factory=dict)
    # Whether times without a unit may be the microseconds of Caliper before 2.3.
    may_be_microseconds: bool = False
