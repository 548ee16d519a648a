"""Energy."""

from reportgen.sections.blocks import Column, SectionContent, Table
from reportgen.sections.context import Context

_ENERGY = (
    Column("name", "Sensor", "A counter of power or energy", "name"),
    Column("place", "Place", "The node or process that it was read on", "word"),
    Column("energy_j", "Energy", "Between the first reading and the last", "J"),
    Column("mean_w", "Mean power", "Energy divided by time", "W"),
    Column("peak_w", "Peak power", "The highest reading, or rate between two readings", "W"),
    Column("time_s", "Time", "The time that the readings cover", "s"),
    Column("readings", "Readings", "How often it was read", "count"),
)
_GUIDE = "Sensors may cover each other, as a node's does its GPUs', so they are not added."


def section(context: Context) -> SectionContent | None:
    energy = context.table("energy")
    return SectionContent(_GUIDE, [Table("energy", "", _ENERGY, energy)]) if len(energy) else None
