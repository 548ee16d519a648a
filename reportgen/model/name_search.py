"""Finds, among very many names, the few that a rule must look at one by one."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

# The rules' modules state their filters, and are imported where no library is needed yet.
if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray

Pattern = re.Pattern[str] | str

# For fewer names, compiling the patterns takes longer than asking the rules.
MIN_FILTERED_NAMES = 5000
# Rules read no more of a name than this, and so may see an end that a search does not.
_MAX_NAME_BYTES = 500
# Outside printable ASCII, Python and RE2 disagree on `\w`, `.` and `$`.
_UNUSUAL = r"[^ -~]"
_TOKEN = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\(\?(?:<?[=!]|P<\w+>)|\{\d+,\d{2,}\}|.", re.DOTALL
)


@cache
def _loosen(pattern: Pattern) -> str:
    """For RE2, matching at least as much: without look-arounds, and without long counts."""
    compiled = re.compile(pattern)
    kept, skipped_depth = [], 0
    for token in _TOKEN.findall(compiled.pattern.removeprefix("(?i)")):
        if skipped_depth or token in ("(?=", "(?!", "(?<=", "(?<!"):
            skipped_depth += token.startswith("(") - (token == ")")
        elif token.startswith("(?P<"):
            kept.append("(?:")
        else:
            kept.append(re.sub(r"^(\{\d+,)\d+", r"\1", token) if token[0] == "{" else token)
    return f"(?{'i' if compiled.flags & re.IGNORECASE else ''}:{''.join(kept)})"


@dataclass(frozen=True)
class NameFilter:
    """Python's patterns, by the method that applies them."""

    search: tuple[Pattern, ...] = ()
    match: tuple[Pattern, ...] = ()
    fullmatch: tuple[Pattern, ...] = ()

    def __or__(self, other: NameFilter) -> NameFilter:
        return NameFilter(
            self.search + other.search, self.match + other.match, self.fullmatch + other.fullmatch
        )

    def candidates(self, names: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
        """True for each name that a pattern finds, and for some others."""
        import numpy as np
        import pyarrow.compute as pc

        if len(names) < MIN_FILTERED_NAMES:
            return np.ones(len(names), bool)
        names = names.cast("binary")
        found: NDArray[Any] = pc.binary_length(names).to_numpy() >= _MAX_NAME_BYTES
        patterns = ["|".join(map(_loosen, (_UNUSUAL, *self.search)))]
        # Apart from the others, these give up at a name's first letters.
        if anchored := [*map(_loosen, self.match), *(f"{_loosen(p)}$" for p in self.fullmatch)]:
            patterns.append(f"^(?:{'|'.join(anchored)})")
        for pattern in patterns:
            found |= pc.match_substring_regex(names, pattern).to_numpy(zero_copy_only=False)
        return found

    def matches(self, names: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
        """True for just the names that a pattern finds."""
        import numpy as np

        found = self.candidates(names)
        texts = names.filter(found).to_pylist()
        is_sure = np.zeros(len(texts), bool)
        for method in ("search", "match", "fullmatch"):
            for pattern in getattr(self, method):
                results = map(getattr(re.compile(pattern), method), texts)
                is_sure |= np.fromiter(map(bool, results), bool, len(texts))
        found[found] = is_sure
        return found
