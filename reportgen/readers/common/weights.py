"""Weights of call paths, in the units that profilers name."""

from collections.abc import Mapping

from reportgen.model.builder import RunBuilder

_NANOSECONDS = {
    **dict.fromkeys(("ns", "nanosecond"), 1.0),
    **dict.fromkeys(("us", "µs", "microsecond"), 1e3),
    **dict.fromkeys(("ms", "millisecond"), 1e6),
    **dict.fromkeys(("s", "sec", "second"), 1e9),
    "minute": 60e9,
}
_BYTES = {"byte": 1.0, "kilobyte": 2.0**10, "megabyte": 2.0**20, "gigabyte": 2.0**30}

# Self values by track, stack and metric.
Weights = Mapping[tuple[int, int, int], float]


def stored_unit(unit: str) -> tuple[str, float]:
    """The model's unit for it, and the factor that leads there."""
    word = unit.lower() if len(unit) <= 2 else unit.lower().removesuffix("s")
    if word in _NANOSECONDS:
        return "ns", _NANOSECONDS[word]
    return ("bytes", _BYTES[word]) if word in _BYTES else ("count", 1.0)


def store_weights(builder: RunBuilder, weights: Weights, calls: Weights | None = None) -> None:
    rows = ((*key, weight, (calls or {}).get(key)) for key, weight in weights.items())
    builder.set_rows("profile", rows)
