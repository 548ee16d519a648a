"""Weights of call paths, in the units that profilers name."""

from collections.abc import Mapping

from reportgen.model.builder import RunBuilder
from reportgen.units import NS_PER_UNIT

# In a metric's name these could as well mean something else, such as the least value.
_AMBIGUOUS_UNITS = ("min", "h", "hr")
_BYTES = {"byte": 1.0, "kilobyte": 2.0**10, "megabyte": 2.0**20, "gigabyte": 2.0**30}

# Self values by track, stack and metric.
Weights = Mapping[tuple[int, int, int], float]


def stored_unit(unit: str) -> tuple[str, float]:
    """The model's unit for it, and the factor that leads there."""
    word = unit.lower()
    if word in NS_PER_UNIT and word not in _AMBIGUOUS_UNITS:
        return "ns", float(NS_PER_UNIT[word])
    word = word.removesuffix("s")
    return ("bytes", _BYTES[word]) if word in _BYTES else ("count", 1.0)


def store_weights(builder: RunBuilder, weights: Weights, calls: Weights | None = None) -> None:
    rows = ((*key, weight, (calls or {}).get(key)) for key, weight in weights.items())
    builder.set_rows("profile", rows)
