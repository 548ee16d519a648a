"""Cube 4 reports, which Score-P and Scalasca write."""

from reportgen.readers.cubex.reader import read

__all__ = ["read"]
