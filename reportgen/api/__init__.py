"""The Python interface: load, analyse or compare, write. The command line is a thin layer on it."""

from reportgen.api.analysing import analyse, compare
from reportgen.api.loading import load
from reportgen.api.styling import house_style
from reportgen.api.writing import write

__all__ = ["analyse", "compare", "house_style", "load", "write"]
