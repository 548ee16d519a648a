"""Blocks that hold others, sections and pages."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import Any

from reportgen.analysis.core.style import DEFAULT_STYLE, Style
from reportgen.analysis.findings.finding import Finding
from reportgen.sections.blocks.causes import Causes
from reportgen.sections.blocks.charts import Charts, Control, Controls
from reportgen.sections.blocks.decorator import block_dataclass
from reportgen.sections.blocks.first_page import Facts, Findings, Picture, RunCards, TimeBar
from reportgen.sections.blocks.listing import HeatStrip, Listing
from reportgen.sections.blocks.pictures import (
    EfficiencyTree,
    FlameGraph,
    Heatmap,
    TimelinePicture,
    TimelineSource,
)
from reportgen.sections.blocks.text import (
    Answers,
    CleanHtml,
    Definitions,
    Figures,
    Log,
    Points,
    Table,
    Text,
)


@block_dataclass
class Widget:
    """A part of the viewer, and what stands in its place on paper and without scripts."""

    name: str
    fallback: Sequence["Block"]


@block_dataclass
class Switch:
    """Blocks for each value of a control. Paper and pages without scripts show its default."""

    control: Control
    variants: Mapping[str, Sequence["Block"]]
    # False where the control stands elsewhere on the page.
    shows_control: bool = True

    @property
    def default(self) -> Sequence["Block"]:
        return self.variants.get(self.control.default, ())


Block = (
    Text
    | CleanHtml
    | Points
    | Answers
    | Figures
    | TimeBar
    | Facts
    | Findings
    | Causes
    | RunCards
    | Definitions
    | Table
    | Controls
    | Charts
    | FlameGraph
    | TimelinePicture
    | Heatmap
    | EfficiencyTree
    | Listing
    | HeatStrip
    | Log
    | Widget
    | Switch
)


@block_dataclass
class Section:
    id: str
    title: str
    help: str
    blocks: Sequence[Block]
    # What its widgets read, under keys of the page's data.
    data: Mapping[str, Any] = field(default_factory=dict)

    def with_opening(self, block: Block) -> "Section":
        """With this block first, but after a headline, which stays the first thing that is read."""
        blocks, first = list(self.blocks), next(iter(self.blocks), None)
        blocks.insert(isinstance(first, Text) and first.style == "verdict", block)
        return replace(self, blocks=blocks)


@block_dataclass
class SectionContent:
    """What a section's builder returns. Its `SectionSpec` has the id and the usual title."""

    help: str
    blocks: Sequence[Block]
    data: Mapping[str, Any] = field(default_factory=dict)
    title: str = ""


@block_dataclass
class Absent:
    """A section that has no data, and how to record some. Its `SectionSpec` fills in the blanks."""

    title: str = ""
    command: str = ""


@block_dataclass
class Page:
    """One run, or the overview of several."""

    anchor: str
    name: str
    subtitle: str
    sections: Sequence[Section]
    absent: Sequence[Absent] = ()
    diagnostics: int = 0
    has_warnings: bool = False
    # What the viewer's widgets read.
    data: Mapping[str, Any] = field(default_factory=dict)
    timeline: TimelineSource | None = None
    style: Style = DEFAULT_STYLE
    # A sentence after the last section.
    closing: str = ""
    # The ids of the sections that only the HTML report has.
    unprinted: Sequence[str] = ()
    # Where not all pages have room, those with the lowest number keep theirs.
    priority: int = 0

    def picture_of(self, finding: Finding) -> Picture | None:
        lists = (one for part in self.sections for one in part.blocks if isinstance(one, Findings))
        pairs = (
            (one.items[at], picture)
            for one in lists
            for at, picture in one.pictures.items()
            if at < len(one.items)
        )
        return next((picture for shown, picture in pairs if shown is finding), None)

    def has(self, section_id: str) -> bool:
        return any(section.id == section_id for section in self.sections)
