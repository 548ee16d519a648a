"""Memray's captures, through its own package: the format is private."""

from reportgen.readers.formats.memray.reader import read

__all__ = ["read"]
