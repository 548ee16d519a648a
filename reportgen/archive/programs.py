"""Whether two profiles are of the same program."""

from collections.abc import Mapping

SAME_PROGRAM = 0.5
_NOTABLE = 0.01


def _found_in(own: Mapping[str, float], other: Mapping[str, float]) -> float:
    """How much of one the other has too: by cost or, as a hot function may be renamed, by count."""
    notable = [name for name, share in own.items() if share >= _NOTABLE] or list(own)
    by_cost = sum(share for name, share in own.items() if name in other) / (sum(own.values()) or 1)
    return max(by_cost, sum(name in other for name in notable) / len(notable))


def likeness(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    """From 0 to 1, of two sets of functions' shares.

    A new function that takes most of the time must not make a new program, or the worst
    regressions would be compared with nothing. So the better of both directions counts.
    """
    if not (one and other):
        return float(not one and not other)
    return max(_found_in(one, other), _found_in(other, one))
