"""Darshan's logs of a job's file I/O."""

from reportgen.readers.formats.darshan.reader import read

__all__ = ["read"]
