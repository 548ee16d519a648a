"""Names of regions in charts, where room is short and each must stay its own."""

from collections import Counter
from collections.abc import Iterable

from reportgen.units import compact

CALLED_FROM = " ← "


def short_label(label: str, limit: int) -> str:
    """A region that is named with its caller keeps some of both: the caller tells it apart."""
    name, arrow, caller = label.partition(CALLED_FROM)
    if not arrow or len(label) <= limit:
        return compact(label, limit)
    room = max(4, limit - len(arrow))
    name = compact(name, max(room // 2, room - len(caller)))
    return name + arrow + compact(caller, room - len(name))


def numbered_apart(labels: Iterable[str]) -> list[str]:
    """Overloads and template instances can shorten to one label. Repeats get a number."""
    seen = Counter[str]()
    result = []
    for label in labels:
        seen[label] += 1
        result.append(label if seen[label] == 1 else f"{label} #{seen[label]}")
    return result
