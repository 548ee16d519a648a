"""The folder that `reportgen record` writes, as one run."""

from reportgen.readers.formats.recording.reader import read_recording

__all__ = ["read_recording"]
