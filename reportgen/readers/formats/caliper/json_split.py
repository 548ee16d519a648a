"""The json-split format: rows whose cells are values, or positions in a tree of labels."""

from typing import Any

from reportgen.model.builder import Memo, RunBuilder
from reportgen.readers.common.aggregate_profiles import parse_whole_number
from reportgen.readers.common.json_document import dicts_in, read_json_object
from reportgen.readers.formats.caliper.records import CALL_PATH, CaliperData, CaliperRecord
from reportgen.readers.source import Source

_PARTS = ("data", "columns", "column_metadata", "nodes")
_REGIONS = ("path", "region", "function", "annotation", "loop", "mpi.function")


def _labels(nodes: list[Any], position: object) -> tuple[str, ...]:
    labels: list[str] = []
    while position is not None:
        if (node := parse_whole_number(position)) is None or len(labels) > len(nodes):
            raise ValueError(position)
        labels.append(str(nodes[node]["label"] or "[unnamed]"))
        position = nodes[node].get("parent")
    return tuple(reversed(labels))


def parse(source: Source, builder: RunBuilder) -> CaliperData:
    document = read_json_object(source, builder)
    for part in _PARTS:
        if not isinstance(document.get(part), list):
            raise source.error(f'has no list "{part}", which a json-split file needs')
    names, about = list(map(str, document["columns"])), dicts_in(document["column_metadata"])
    if len(names) != len(about):
        raise source.error('"columns" and "column_metadata" differ in length')
    recording = CaliperData(may_be_microseconds=True)
    recording.metadata = {key: value for key, value in document.items() if key not in _PARTS}
    for name, column in zip(names, about, strict=True):
        if unit := column.get("attribute.unit") or column.get("time.unit"):
            recording.units[name] = str(unit)
    in_tree = [
        name for name, column in zip(names, about, strict=True) if not column.get("is_value")
    ]
    labels = Memo[object, tuple[str, ...]](lambda position: _labels(document["nodes"], position))

    for row in document["data"]:
        try:
            values = {name: cell for name, cell in zip(names, row, strict=True) if cell is not None}
            paths = {name: labels[values.pop(name)] for name in in_tree if name in values}
        except (LookupError, TypeError, ValueError):
            builder.repaired('Rows of "data" that do not fit the columns or nodes were skipped.')
            continue
        levels = _REGIONS[:1] if "path" in names else _REGIONS
        regions = tuple((name, label) for name in levels for label in paths.pop(name, ()))
        stack = paths.pop(CALL_PATH, ())
        values |= {name: path[-1] for name, path in paths.items()}
        recording.records.append(CaliperRecord(regions, stack, values))
    return recording
