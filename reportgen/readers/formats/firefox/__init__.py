"""The Firefox Profiler's JSON, as Firefox and samply write it."""

from reportgen.readers.formats.firefox.reader import read

__all__ = ["read"]
