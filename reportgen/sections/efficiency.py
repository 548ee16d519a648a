from reportgen.sections.blocks import Absent, Section
from reportgen.sections.context import Context


def section(context: Context) -> Section | Absent | None:
    return None
