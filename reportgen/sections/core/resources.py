"""File I/O and energy."""

from reportgen.sections.blocks import Block, Column, SectionContent, Table
from reportgen.sections.context import Context

_FILES = (
    Column("file", "File", "As the program opened it", "name"),
    Column("function", "Call", "The function that read or wrote", "word"),
    Column("layer", "Layer", "The interface, such as POSIX or MPI-IO", "word"),
    Column("mode", "Mode", "Read, write or flush", "word"),
    Column("calls", "Calls", "How many operations there were", "count"),
    Column("bytes", "Size", "Their summed size", "bytes"),
    Column("time_s", "Time", "Their duration, summed over threads", "s"),
    Column("bytes_per_s", "Rate", "Size divided by time: the rate of one thread", "bytes/s"),
    Column("processes", "Processes", "How many processes took part", "count"),
)
_ENERGY = (
    Column("name", "Sensor", "A counter of power or energy", "name"),
    Column("place", "Place", "The node or process that it was read on", "word"),
    Column("energy_j", "Energy", "Between the first reading and the last", "J"),
    Column("mean_w", "Mean power", "Energy divided by time", "W"),
    Column("peak_w", "Peak power", "The highest reading, or rate between two readings", "W"),
    Column("time_s", "Time", "The time that the readings cover", "s"),
    Column("readings", "Readings", "How often it was read", "count"),
)
_FILES_GUIDE = (
    "One layer may do its work through another, as MPI-IO does through POSIX, so rows of "
    "different layers do not add up. Many calls at a low rate mean that the pieces are too small."
)
_ENERGY_GUIDE = "Sensors may cover each other, as a node's does its GPUs', so they are not added."


def section(context: Context) -> SectionContent | None:
    files, energy = context.table("file_io"), context.table("energy")
    blocks: list[Block] = []
    guides = []
    if len(files):
        blocks.append(Table("file-io", "File I/O" if len(energy) else "", _FILES, files))
        guides.append(_FILES_GUIDE)
    if len(energy):
        blocks.append(Table("energy", "Energy" if len(files) else "", _ENERGY, energy))
        guides.append(_ENERGY_GUIDE)
    title = "" if len(blocks) > 1 else "File I/O" if len(files) else "Energy"
    return SectionContent(" ".join(guides), blocks, title=title) if blocks else None
