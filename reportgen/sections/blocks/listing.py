"""Source text or assembly with each line's share, and the hot functions over time."""

from collections.abc import Sequence
from itertools import groupby
from typing import ClassVar

from reportgen.model.columns import Array
from reportgen.sections.blocks.decorator import block_dataclass
from reportgen.sections.blocks.text import Column

_PAPER_ROWS, _PAPER_CONTEXT = 36, 2


@block_dataclass
class ListingCell:
    text: str
    tip: str
    # From 0 for nothing to 5 for most of the function.
    heat: int


@block_dataclass
class ListingRow:
    # The line number or address.
    label: str
    # Each piece of the text with its kind, such as "keyword", or with "".
    tokens: Sequence[tuple[str, str]]
    # By column. Empty for a line without a cost.
    cells: Sequence[ListingCell | None] = ()
    in_loop: bool = False
    is_hottest: bool = False


@block_dataclass
class Listing:
    title: str
    # What the title stands for, such as the function's share of the run.
    about: str
    columns: Sequence[Column]
    # Stretches of rows, each under a heading.
    parts: Sequence[tuple[str, Sequence[ListingRow]]]
    warnings: Sequence[str] = ()
    note: str = ""
    # Whether it waits for a click, and is left out on paper.
    is_folded: bool = False

    @property
    def abridged(self) -> Sequence[tuple[str, Sequence[ListingRow]]]:
        """For paper: of a long listing, its start and the rows around the hottest ones."""
        rows = [row for _, part in self.parts for row in part]
        if len(rows) <= _PAPER_ROWS:
            return self.parts
        heat = [max((cell.heat for cell in row.cells if cell), default=0) for row in rows]
        kept = set(range(_PAPER_CONTEXT * 2 if any(heat) else _PAPER_ROWS))
        for at in sorted(range(len(rows)), key=lambda at: -heat[at]):
            if heat[at] and len(kept) < _PAPER_ROWS:
                kept.update(range(at - _PAPER_CONTEXT, at + _PAPER_CONTEXT + 1))
        parts: list[tuple[str, Sequence[ListingRow]]] = []
        first = 0
        for heading, part in self.parts:
            for is_kept, run in groupby(range(first, first + len(part)), kept.__contains__):
                if is_kept or heading:
                    parts.append((heading, [rows[at] for at in run if is_kept]))
                    heading = ""
            first += len(part)
        # An empty part shows as a gap.
        return parts if len(rows) - 1 in kept else [*parts, ("", [])]


@block_dataclass
class HeatStrip:
    """A row for each function and a column for each slice of time."""

    # The part of the width that the names take.
    LABELS: ClassVar[float] = 0.22

    title: str
    caption: str
    names: Sequence[str]
    colours: Sequence[str]
    # From 0 to 1, by function and slice.
    heat: Array
    start_s: float
    end_s: float
