"""reportgen's own table of spans, messages and counters (docs/table-format.md)."""

from reportgen.readers.table.reader import read

__all__ = ["read"]
