"""PresentMon's CSV files: a row for each frame that a Windows program presented."""

from reportgen.readers.presentmon.reader import read

__all__ = ["read"]
