"""The first screen's figures and charts for memory."""

from functools import partial

from reportgen.analysis.topics.memory.wording import headline
from reportgen.sections.blocks import Figure
from reportgen.sections.context import Context
from reportgen.sections.core.parts import Slot, SummaryPart
from reportgen.sections.topics.memory.charts import summary_panels


def summary_part(context: Context) -> SummaryPart:
    figures = [Figure(*one) for one in headline(context.analysis)]
    return SummaryPart({Slot.OTHER: figures}, fallback_panels=partial(summary_panels, context))
