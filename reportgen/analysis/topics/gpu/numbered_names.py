"""Ranges whose names differ only by a running number, such as `step 1` and `step 2`."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array
from reportgen.model.interning import cached_by_name

_NUMBER = re.compile(r"(?:(?<=[\s#_:=\[-])|(?<=[Ss]tep)|(?<=[Ii]ter))[0-9]{1,15}(?![\w.])")
# The numbers that end a name, with what leads to them, as in "Step #3" and "Step 0 to 10".
_NUMBERED_ENDING = re.compile(r"[\s#_:=-]*\[?\0\]?(?:\s*(?:to|of|[-,:/])?\s*\0)*$")
_MAX_NUMBERED_NAME_LENGTH = 120
_MIN_NUMBERS = 3


@dataclass(frozen=True)
class NameFamilies:
    """By function: the first of its family, and the family's name without its numbers."""

    first: Array
    names: list[str]


def number_in(name: str) -> int | None:
    match = _NUMBER.search(name)
    return int(match[0]) if match else None


@cached_by_name
def _stem(name: str) -> str:
    return _NUMBER.sub("\0", name) if len(name) <= _MAX_NUMBERED_NAME_LENGTH else name


def _family_name(stem: str) -> str:
    """The name without the numbers at its end, and with an ellipsis for any other."""
    return (_NUMBERED_ENDING.sub("", stem) or stem).replace("\0", "…")


@cached_per_run
def name_families(analysis: RunAnalysis) -> NameFamilies:
    own = analysis.functions["name"].tolist()
    stems = [*map(_stem, own)]
    sizes, firsts = Counter(stems), dict[str, int]()
    names = [
        stem if sizes[stem] >= _MIN_NUMBERS else name for stem, name in zip(stems, own, strict=True)
    ]
    return NameFamilies(
        np.array([firsts.setdefault(name, n) for n, name in enumerate(names)]),
        [_family_name(name) if "\0" in name else name for name in names],
    )
