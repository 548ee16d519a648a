"""The first screen's figures and charts for memory."""

from functools import partial

from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.topics import memory
from reportgen.analysis.topics.memory.binned_history import bin_history
from reportgen.analysis.topics.memory.pools import pools_by_kind
from reportgen.analysis.topics.memory.tables import bytes_by_function
from reportgen.analysis.topics.memory.wording import headline
from reportgen.model.schema import NS_PER_S
from reportgen.sections.blocks import Figure, Picture, Series, TimeChart
from reportgen.sections.colours import ORANGE
from reportgen.sections.context import Context
from reportgen.sections.core.finding_pictures import largest_bars
from reportgen.sections.core.parts import Slot, SummaryPart
from reportgen.sections.topics.memory.charts import summary_panels
from reportgen.sections.topics.memory.views import MODES
from reportgen.units import Unit


def summary_part(context: Context) -> SummaryPart:
    figures = [Figure(*one) for one in headline(context.analysis)]
    return SummaryPart({Slot.OTHER: figures}, fallback_panels=partial(summary_panels, context))


def finding_picture(context: Context, finding: Finding) -> Picture | None:
    if finding.names_cause or not memory.TOPIC.has_rule(finding.id):
        return None
    kind, mode = (finding.evidence.settings[key] for key in ("mem.pool", "mem.mode"))
    history = next(pool.history for pool in pools_by_kind(context.analysis) if pool.kind == kind)
    binned = bin_history(context.analysis, history) if history and history.is_timed else None
    if binned and mode != "total_count":
        series = [Series("In use", binned.level.tolist(), ORANGE)]
        edges = (binned.edges / NS_PER_S).tolist()
        return TimeChart("bytes", "", edges, series, caption="The memory in use over the run.")
    if context.table("memory_lines").empty:
        return None
    unit: Unit = "count" if mode == "total_count" else "bytes"
    return largest_bars(
        bytes_by_function(context.analysis, mode), unit, f"{MODES[mode]}, by function."
    )
