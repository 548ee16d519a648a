"""Dicts that fill themselves. They need no library, so a helper process starts quickly."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

# For a rule on a function's name. The runs and ranks of one program have the same names.
cached_by_name = lru_cache(1 << 14)


class Interner(dict[K, int], Generic[K]):
    """Numbers each key as it is first looked up. A repeated look-up never leaves C code."""

    def __missing__(self, key: K) -> int:
        self[key] = number = len(self)
        return number


class Memo(dict[K, V], Generic[K, V]):
    """A dict that computes what it lacks."""

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        self[key] = value = self._compute(key)
        return value
