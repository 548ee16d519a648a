"""The timeline section of a run, and that of all runs together."""

from collections.abc import Sequence

from reportgen.analysis.timeline.events import TimelineEvents
from reportgen.model.reduction import folded_count
from reportgen.model.schema import TrackKind
from reportgen.sections.blocks import Absent, Block, SectionContent, Text, Widget
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.timeline.picture import timeline_picture

_GUIDE = (
    "Time runs from left to right, with a row for each thread and device stream. Gaps are where a "
    "row did nothing that was recorded, and rows that take turns wait for each other."
)
_PHASES_GUIDE = (
    " Ranks and threads are coloured by phase, which is the class of their innermost call. An "
    "arrow leads from the start of a send to the completion of its receive."
)
_QUEUES_GUIDE = (
    " A packet in a queue is work that was submitted and has not run yet, in the colour of the "
    "thread that submitted it. A device whose queues are empty is waiting for the host."
)
_FOLDED_NOTE = (
    "The trace is so large that the timeline leaves out {:,} short spans. It shows the time of "
    "calls as their callers'{}. The other sections count every span. "
    "A short --window shows them all."
)
_BLOCKS_NOTE = ", and that of device work and outermost calls as occupancy blocks"
_FRAMES_GUIDE = " A frame reaches from the start of its work on the CPU until it is on the screen."


def run_timeline_section(context: Context) -> SectionContent | Absent:
    return timeline_section([(context.events, 0)], context.colours) if context.events else Absent()


def _has_queues(events: TimelineEvents) -> bool:
    run = events.analysis.run
    launches = len(run["flows"]) > 0 and not run.parts and run.tracks_of(TrackKind.STREAM).any()
    return bool(launches or run.tracks_of(TrackKind.QUEUE).any())


def timeline_section(
    runs: Sequence[tuple[TimelineEvents, int]], colours: Colours, alignment: str = ""
) -> SectionContent:
    picture = timeline_picture(runs, colours)
    fallback = picture or Text(("No thread or stream has events to draw here.",))
    blocks: list[Block] = [Text((alignment,))] if alignment else []
    if folded := sum(folded_count(events.analysis.run) for events, _ in runs):
        has_blocks = any("blocks" in events.tables for events, _ in runs)
        blocks.append(Text((_FOLDED_NOTE.format(folded, _BLOCKS_NOTE if has_blocks else ""),)))
    guide = _GUIDE
    if any(events.parallel for events, _ in runs):
        guide += _PHASES_GUIDE
    if any(_has_queues(events) for events, _ in runs):
        guide += _QUEUES_GUIDE
    if any(events.frames for events, _ in runs):
        guide += _FRAMES_GUIDE
    return SectionContent(guide, [*blocks, Widget("timeline", [fallback])])
