"""Reads Parquet within a memory limit, since a tiny file can expand without bound."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

_MIN_CELL_BYTES = 4
_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def read_parquet(file: str | pa.BufferReader, allow: Callable[[int], None]) -> pa.Table:
    """`allow` is told how large the table will be at least, before that memory is taken."""
    opened = pq.ParquetFile(file)
    about, schema = opened.metadata, opened.schema_arrow
    size = 0
    for group in map(about.row_group, range(about.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            cells = max(chunk.num_values, group.num_rows, 0)
            size += max(cells * _MIN_CELL_BYTES, chunk.total_uncompressed_size)
    allow(size)

    # Texts are spelt out only once it is known how long that makes them.
    texts = [field.name for field in schema if field.type in _TEXTS]
    table = pq.ParquetFile(file, metadata=about, read_dictionary=texts).read()
    table.validate(full=True)
    columns = table.columns
    for position, cells in enumerate(columns):
        if pa.types.is_dictionary(cells.type) and cells.type.value_type in _TEXTS:
            for part in cells.chunks:
                size += pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0
            allow(size)
            columns[position] = cells.cast(cells.type.value_type)
    return pa.table(columns, names=table.column_names)
