"""How a section is declared. `catalogue.py` lists the declarations."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.sections.blocks import Absent, Section, SectionContent
from reportgen.sections.context import Context
from reportgen.sections.core.parts import HotspotsPart, PictureBuilder, SummaryPart

# None is for a section with nothing to show, whose absence need not be named.
SectionBuilder = Callable[[Context], SectionContent | Absent | None]


class Group(StrEnum):
    """A heading of the side bar."""

    NONE = ""
    PARALLEL = "Parallel"
    DEVICES = "Devices"
    CODE = "Code"
    EXPLORE = "Explore"
    RECORDING = "Recording"


class Scope(StrEnum):
    """What a section is about, and so which page has it."""

    RUN = "run"
    REPORT = "report"
    COMPARISON = "comparison"
    SCALING = "scaling study"


def _always(_: RunAnalysis) -> bool:
    return True


@dataclass(frozen=True, eq=False, repr=False)
class SectionSpec:
    id: str
    title: str
    # One plain sentence, for the manual's list of sections.
    description: str
    group: Group = Group.NONE
    # Its heading on a page without the GPU section, if that is another.
    group_without_devices: Group | None = None
    scope: Scope = Scope.RUN

    # A quick test. None of the builders below is called, or loaded, for a run that fails it.
    applies: Callable[[RunAnalysis], bool] = _always
    # Only for a section of a run. The others are built with the page that has them.
    build: SectionBuilder | None = None
    # Whether `build` would give content. It spares `reportgen inspect` a slow builder.
    has_content: Callable[[Context], object] | None = None

    # The command that records its data, which the page gives if `build` returns `Absent`.
    record_command: str = ""
    # Whether the page also gives that command where the section does not apply.
    is_always_named: bool = False

    # What its data adds to other sections, and to the viewer's data on functions.
    summary_part: Callable[[Context], SummaryPart] | None = None
    # The small picture for a finding on its data. None for any other finding.
    finding_picture: PictureBuilder | None = None
    hotspots_part: Callable[[Context], HotspotsPart] | None = None
    profile_part: Callable[[Context], dict[str, object]] | None = None

    # Whether it stays when an output must shrink to its main sections.
    is_main: bool = False
    # Whether it stands before the PDF's table of contents.
    is_opening: bool = False
    # Whether the PDF has its "How to read this".
    prints_help: bool = True

    def with_content(self, content: SectionContent) -> Section:
        title = content.title or self.title
        return Section(self.id, title, content.help, content.blocks, content.data)

    def build_for(self, context: Context) -> Section | Absent | None:
        """The section of a run, how to record its data, or None if the page has neither."""
        if self.build is None or not self.applies(context.analysis):
            return Absent(self.title, self.record_command) if self.is_always_named else None
        built = self.build(context)
        if isinstance(built, Absent):
            return Absent(built.title or self.title, built.command or self.record_command)
        return None if built is None else self.with_content(built)
