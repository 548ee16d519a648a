from reportgen.sections.blocks import Section
from reportgen.sections.context import Context


def section(context: Context) -> Section | None:
    return None
