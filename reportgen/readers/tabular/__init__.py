"""Tables as people save them: delimited text, JSON (lines or an array) or Parquet.

`find_header` is cheap enough for detection. A reader then calls `rows.read_table`, and turns the
table's columns into numbers with `numbers.numbers` or `numbers.nanoseconds`.
"""

from reportgen.readers.tabular.header import TableHeader, find_header, split_heading

__all__ = ["TableHeader", "find_header", "split_heading"]
