"""Perfetto's protobuf traces, from Android, Chromium, rocprofv3 and programs that use its SDK."""

from reportgen.readers.formats.perfetto.reader import read

__all__ = ["read"]
