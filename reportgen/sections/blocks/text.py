"""Words, figures and tables."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Self

import pandas as pd

from reportgen.analysis.core.checks import Outcome
from reportgen.analysis.core.prose import Prose
from reportgen.sections.blocks.decorator import block_dataclass
from reportgen.units import Unit


class Link(str):
    """Words in a Text that lead to a section of the same page, with settings for the viewer."""

    section: str
    settings: Mapping[str, str]

    def __new__(cls, words: str, section: str, settings: Mapping[str, str] | None = None) -> Self:
        link = super().__new__(cls, words)
        link.section, link.settings = section, settings or {}
        return link


@block_dataclass
class Text:
    prose: Prose
    style: Literal["verdict", "caveat", "plain", "note"] = "note"


@block_dataclass
class CleanHtml:
    html: str
    # Whether it stands among a section's own blocks, and must be told from them.
    is_aside: bool = False


@block_dataclass
class Log:
    title: str
    lines: Sequence[str]
    note: str


@block_dataclass
class Points:
    items: Sequence[str]


class Answer(NamedTuple):
    # Such as "Since". Empty where it goes on from the answer before.
    label: str
    words: Prose
    command: str = ""
    # Whose colour the label takes.
    tone: Outcome | None = None


@block_dataclass
class Answers:
    items: Sequence[Answer]


@block_dataclass
class Figure:
    label: str
    # None for what was not recorded.
    value: str | None
    detail: str = ""


@block_dataclass
class Figures:
    items: Sequence[Figure]


@block_dataclass
class Definitions:
    title: str
    pairs: Sequence[tuple[str, str]]


@block_dataclass
class Column:
    key: str
    label: str
    help: str
    # A number's unit, or how text is set: a "name" is shortened, a "word" is never broken,
    # and an "amount" is a number that has its own unit in each row.
    kind: Unit | Literal["name", "text", "word", "amount", "level", "code"] = "text"
    # A share that is drawn as a bar too.
    bar: bool = False


@block_dataclass
class Table:
    """Optional columns of `rows`: `link` makes the first cell a link, `depth` indents it."""

    id: str
    title: str
    columns: Sequence[Column]
    rows: pd.DataFrame
    # How many rows stand in the PDF and in a page without scripts.
    shown: int = 15
    interactive: bool = True
    note: str = ""
    # The keys of the columns whose lack of values the note explains.
    explained_gaps: Sequence[str] = ()
    # What a row's `Link` is called in the viewer's table, which shows it only with these words.
    link_label: str = ""
    # How many more rows there are than `rows` holds.
    left_out: int = 0

    @property
    def row_count(self) -> int:
        return len(self.rows) + self.left_out
