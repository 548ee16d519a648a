"""The files that Python's cProfile and profile modules write."""

from reportgen.readers.pstats.reader import read, recognises

__all__ = ["read", "recognises"]
