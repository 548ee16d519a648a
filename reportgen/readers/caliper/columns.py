"""What a column holds. Its name lists the aggregations that made it, outermost first."""

import re
from dataclasses import dataclass

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import Level
from reportgen.readers.caliper.records import Record, Recording
from reportgen.readers.summaries import number

TIME = r"time(?:\.inclusive)?\.duration(?:\.ns)?|time(?: \((?:inc|exc)\))?|scount"
# The GPU activity profiles time the host with their own clock.
HOST_TIME = r"(?:cupti|rocm)\.host\.duration"
GPU_TIME = r"(?:cupti|rocm)\.activity\.duration|time \(gpu\)"
_IN_NANOSECONDS = re.compile(r".*\.ns|(?:cupti|rocm)\..*")
_ADDITIVE = {"sum", "inclusive", "scale", "iscale"}
_NS_PER_UNIT = {"sec": 1e9, "s": 1e9, "msec": 1e6, "ms": 1e6, "usec": 1e3, "us": 1e3, "nsec": 1.0}


@dataclass(frozen=True)
class Column:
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

    def ranks(self, record: Record) -> float | None:
        """How many ranks ran the region of a record that pools them."""
        if count := number(record.values.get(self.sibling("avg.count"))):
            return count
        total, mean = (number(record.values.get(self.sibling(step))) for step in ("sum", "avg"))
        return round(min(total / mean, 2**31)) if total and mean else None


def best(columns: list[Column], base: str) -> Column | None:
    """Of a quantity's columns that can be summed, a sum before a mean and self before total."""
    usable = [
        column
        for column in columns
        if re.fullmatch(base, column.base)
        and _ADDITIVE.issuperset(column.steps[column.is_mean :])
        # A mean with nothing inside it is one over calls, not over ranks.
        and column.steps != ["avg"]
    ]
    return min(usable, key=lambda column: (column.is_mean, column.is_inclusive), default=None)


def nanoseconds_per_unit(column: Column, recording: Recording, builder: RunBuilder) -> float:
    scaled = any("scale" in step for step in column.steps)
    if _IN_NANOSECONDS.fullmatch(column.base) and not scaled:
        return 1.0
    if (unit := recording.units.get(column.name)) in _NS_PER_UNIT:
        return _NS_PER_UNIT[unit]
    values = (number(record.values.get(column.name)) or 0.0 for record in recording.records)
    whole = recording.may_be_microseconds and all(value.is_integer() for value in values)
    guess = "microseconds" if whole else "seconds"
    builder.note(Level.INFO, f"The file states no unit of time; its values are taken as {guess}.")
    return 1e3 if whole else 1e9
