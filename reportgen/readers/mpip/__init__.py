"""The text reports of mpiP."""

from reportgen.readers.mpip.reader import read

__all__ = ["read"]
