"""Short labels for functions and regions that stay distinct from each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from reportgen.units import compact, shorten

CALLED_FROM = " ← "
_MAX_SEARCH_LENGTH = 2000


def short_label(label: str, limit: int) -> str:
    """A region that is named with its caller keeps some of both: the caller tells it apart."""
    name, arrow, caller = label.partition(CALLED_FROM)
    if not arrow or len(label) <= limit:
        return compact(label, limit)
    room = max(4, limit - len(arrow))
    name = compact(name, max(room // 2, room - len(caller)))
    return name + arrow + compact(caller, room - len(name))


def distinct_labels(names: Sequence[str], limit: int) -> list[str]:
    """Short labels. Names that would share one, as instances of a template do, keep a rare word."""
    labels = {name: short_label(name, limit) for name in names}
    alike = defaultdict(list)
    for name, label in labels.items():
        if CALLED_FROM not in name:
            alike[label].append(name)
    for group in alike.values():
        if len(group) > 1:
            labels.update(zip(group, _label_by_rare_words(group, limit), strict=True))
    return [labels[name] for name in names]


def _words(name: str) -> list[str]:
    pattern = r"\w+" if "<" in name or "(" in name else r"[^\W_]+"
    return list(dict.fromkeys(re.findall(pattern, name[:_MAX_SEARCH_LENGTH])))


def _label_by_rare_words(names: list[str], limit: int) -> list[str]:
    words = [_words(name) for name in names]
    holders = Counter(word for own in words for word in own)
    labels = []
    for name, own in zip(names, words, strict=True):
        rare = [word for word in own if holders[word] < len(names)]
        # A number tells instances apart too, but says less than a name does.
        word = min(rare, key=lambda word: (len(word) < 3, holders[word]), default="")
        word = shorten(word, limit // 2)
        stem = re.split("[<(]", compact(name, min(limit, 48)))[0].rpartition("::")[2]
        label = f"{shorten(stem, max(4, limit - len(word) - 6))} [{word}]"
        labels.append(label if word and stem else compact(name, limit - 3))
    return number_duplicates(labels)


def number_duplicates(labels: Iterable[str]) -> list[str]:
    """Overloads and template instances can shorten to one label. Repeats get a number."""
    seen = Counter[str]()
    result = []
    for label in labels:
        seen[label] += 1
        result.append(label if seen[label] == 1 else f"{label} #{seen[label]}")
    return result
