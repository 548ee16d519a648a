"""Ranges whose names differ only by a running number, such as `step 1` and `step 2`."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array

_NUMBER = re.compile(r"(?:(?<=[\s#_:=\[-])|(?<=[Ss]tep)|(?<=[Ii]ter))[0-9]{1,15}(?![\w.])")
_MAX_NUMBERED_NAME_LENGTH = 120
_MIN_NUMBERS = 3


@dataclass(frozen=True)
class NameFamilies:
    """By function: the first of its family, and the family's name with N for each number."""

    first: Array
    names: list[str]


def number_in(name: str) -> int | None:
    match = _NUMBER.search(name)
    return int(match[0]) if match else None


@cached_per_run
def name_families(analysis: RunAnalysis) -> NameFamilies:
    own = analysis.functions["name"].tolist()
    stems = [
        _NUMBER.sub("N", name) if len(name) <= _MAX_NUMBERED_NAME_LENGTH else name for name in own
    ]
    sizes, firsts = Counter(stems), dict[str, int]()
    names = [
        stem if sizes[stem] >= _MIN_NUMBERS else name for stem, name in zip(stems, own, strict=True)
    ]
    return NameFamilies(
        np.array([firsts.setdefault(name, n) for n, name in enumerate(names)]), names
    )
