"""All that a plug-in may import, beside `reportgen` itself. See docs/reference/plugins.md."""

from reportgen.analysis.plugins.content import Bars, Figures, Section, Table
from reportgen.analysis.plugins.rules import Finding, Rule
from reportgen.readers.plugins import Reader, Recording
from reportgen.readers.source import Source

__all__ = [
    "Bars",
    "Figures",
    "Finding",
    "Reader",
    "Recording",
    "Rule",
    "Section",
    "Source",
    "Table",
]
