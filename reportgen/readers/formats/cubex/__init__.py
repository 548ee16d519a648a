"""Cube 4 reports, which Score-P and Scalasca write."""

from reportgen.readers.formats.cubex.reader import read

__all__ = ["read"]
