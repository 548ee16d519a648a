"""Several values in a sentence."""

from collections.abc import Iterable

from reportgen.units import natural_order, shorten

_MOST_LISTED = 4


def listed(values: Iterable[object]) -> str:
    texts = sorted((shorten(str(value), 60) for value in values), key=natural_order)
    more = f" and {len(texts) - _MOST_LISTED} more" if len(texts) > _MOST_LISTED else ""
    return ", ".join(texts[:_MOST_LISTED]) + more
