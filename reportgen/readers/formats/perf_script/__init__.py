"""The text that `perf script` and simpleperf write."""

from reportgen.readers.formats.perf_script.reader import read, recognises

__all__ = ["read", "recognises"]
