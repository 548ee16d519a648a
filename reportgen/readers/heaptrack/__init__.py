"""heaptrack's interpreted files."""

from reportgen.readers.heaptrack.reader import read

__all__ = ["read"]
