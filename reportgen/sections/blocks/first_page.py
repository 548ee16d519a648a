"""The blocks that give a run's answer."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import NamedTuple

from reportgen.analysis.core.prose import Prose
from reportgen.analysis.findings.finding import Finding
from reportgen.sections.blocks.charts import Chart
from reportgen.sections.blocks.decorator import block_dataclass

# A smaller part is drawn, but has no entry in the legend.
_MIN_LISTED_SHARE = 0.005


class BarPart(NamedTuple):
    label: str
    share: float
    time_s: float | None
    colour: str


@block_dataclass
class TimeBar:
    title: str
    parts: Sequence[BarPart]
    note: str = ""

    @property
    def listed(self) -> list[BarPart]:
        return [part for part in self.parts if part.share >= _MIN_LISTED_SHARE]


@block_dataclass
class Facts:
    """Labels and short values, which run on in one paragraph."""

    pairs: Sequence[tuple[str, str]]


class HotLine(NamedTuple):
    number: int
    text: str
    share: float


@block_dataclass
class HotLines:
    lines: Sequence[HotLine]
    caption: str


Picture = Chart | HotLines


@block_dataclass
class Findings:
    items: Sequence[Finding]
    # By the finding's position.
    pictures: Mapping[int, Picture] = field(default_factory=dict)


@block_dataclass
class RunCard:
    # None for a run without a page.
    anchor: str | None
    name: str
    # Its format and its length.
    detail: str
    headline: Prose
    caveats: Prose
    bar: TimeBar | None
    # Why this one of many runs is shown.
    reason: Prose = ()


@block_dataclass
class RunCards:
    items: Sequence[RunCard]
