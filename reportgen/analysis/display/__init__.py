"""Frames and their timing."""

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed

KEYS: tuple[str, ...] = ()
FINDINGS: tuple[str, ...] = ()
COMPARED: tuple[Keyed, ...] = ()


def applies(analysed: Analysed) -> bool:
    return len(analysed.run["presents"]) > 0
