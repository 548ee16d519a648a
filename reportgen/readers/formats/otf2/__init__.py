"""Open Trace Format 2, as Score-P and EZTrace write it."""

from reportgen.readers.formats.otf2.reader import read

__all__ = ["read"]
