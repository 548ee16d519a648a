"""Java Flight Recorder: the files of the JDK and of async-profiler, and `jfr print --json`."""

from reportgen.readers.formats.jfr.reader import read

__all__ = ["read"]
