"""Source text or assembly, with each line's share."""

from reportgen.sections.blocks.record import record


@record
class Listing:
    title: str
