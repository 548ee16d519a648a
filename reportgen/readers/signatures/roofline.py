"""Detects the output of likwid-perfctr and of Nsight Compute, without importing their readers."""

import re

from reportgen.readers.source import Source

# Text or CSV. A region's name may hold commas.
LIKWID_TITLE = (
    r"(?:Region (?P<region>.+), )?Group \d+: (?P<group>[^\s,;]+)[\s,;]*$"
    r"|TABLE(?P<sep>[,;\t])(?:Region (?P<csv_region>.+)(?P=sep))?"
    r"Group \d+ (?:Raw|Metric)(?: STAT)?(?P=sep)(?P<csv_group>[^,;\t]+)"
)
# The long form has a row for each metric, and the raw page a column.
NCU_HEADER = (
    r"(?im)^(?=.*(?:Metric Name|\b(?:gpu|sm|smsp|dram|launch|l1tex|lts)__[a-z]))"
    r'(?:.*[,;\t|])?[ "]*Kernel Name[ "\r]*(?:[,;\t|]|$)'
)
_LIKWID_TABLE = re.compile(
    rb"\| +(?:Metric|Region Info|Event +\| +Counter) +\| +(?:HWThread|Core|GPU) \d"
    rb"|TABLE\W+(?:Region .{1,500})?Group \d+ (?:Raw|Metric)"
)
_NCU_HEADER = re.compile(NCU_HEADER.encode())


def _holds(source: Source, pattern: re.Pattern[bytes], *openings: bytes) -> bool:
    """The tools open with a line of their own, after which the program may print any amount."""
    if pattern.search(source.text_head):
        return True
    is_opened = any(opening in source.text_head for opening in openings)
    return is_opened and any(map(pattern.search, source.line_chunks()))


def is_likwid(source: Source) -> bool:
    head = source.text_head
    is_possible = b"CPU name:" in head or b"Group " in head
    return is_possible and _holds(source, _LIKWID_TABLE, b"CPU name:")


def is_ncu(source: Source) -> bool:
    head = source.text_head
    is_possible = b"==PROF==" in head or b"kernel name" in head.lower()
    return is_possible and _holds(source, _NCU_HEADER, b"==PROF==")
