"""The .cali format: a tree of attribute values, and records that point into it."""

import re
from dataclasses import dataclass

from reportgen.model.builder import Memo, RunBuilder
from reportgen.readers.common.aggregate_profiles import numbered_lines
from reportgen.readers.common.text import SkippedLines
from reportgen.readers.formats.caliper.records import CALL_PATH, CaliperData, CaliperRecord
from reportgen.readers.source import Source

_NAME, _PROPERTIES, _FIRST_OWN_NODE = "8", "10", 12
_NESTED = 256
_UNITS = ("attribute.unit", "time.unit")
_TOKEN = re.compile(r"((?:[^\\,=]|\\.?)*+)([,=]?)", re.DOTALL)
_ESCAPE = re.compile(r"\\(.?)", re.DOTALL)
_EMPTY = CaliperRecord((), (), {})


@dataclass(frozen=True)
class _ContextNode:
    attribute: str
    data: str
    parent: str | None


def _parse_fields(line: str) -> dict[str, list[str]]:
    if "\\" not in line:
        groups = [field.split("=") for field in line.split(",")]
    else:
        groups = [[]]
        for text, separator in _TOKEN.findall(line):
            groups[-1].append(_ESCAPE.sub(lambda found: found[1].replace("n", "\n"), text))
            if separator == ",":
                groups.append([])
            elif not separator:
                break
    return {key: values for key, *values in groups}


class _ContextTree:
    def __init__(self, recording: CaliperData) -> None:
        self._recording = recording
        self._nodes: dict[str, _ContextNode] = {}
        # By id: the name, and whether it is nested.
        self._attributes: dict[str, tuple[str, bool]] = {}
        self._contexts = Memo[tuple[str, ...], CaliperRecord](self._context)

    def _ancestry(self, ident: str | None) -> list[_ContextNode]:
        """From the root down to this node."""
        nodes = []
        while ident is not None:
            nodes.append(self._nodes[ident])
            ident = nodes[-1].parent
        return nodes[::-1]

    def add_node(self, fields: dict[str, list[str]]) -> None:
        (ident,), (attribute,) = fields["id"], fields["attr"]
        parent = fields["parent"][0] if "parent" in fields else None
        if parent is not None and parent not in self._nodes:
            if int(parent) >= _FIRST_OWN_NODE:
                raise KeyError(parent)
            parent = None
        node = _ContextNode(attribute, "=".join(fields.get("data", [])), parent)
        if self._nodes.setdefault(ident, node) != node:
            raise ValueError(ident)
        if attribute == _NAME:
            about = {above.attribute: above.data for above in self._ancestry(parent)}
            self._attributes[ident] = node.data, bool(int(about.get(_PROPERTIES, 0)) & _NESTED)
            for key, value in about.items():
                if key in self._attributes and self._attributes[key][0] in _UNITS:
                    self._recording.units[node.data] = value

    def _extended(self, record: CaliperRecord, pairs: list[tuple[str, str]]) -> CaliperRecord:
        regions, stack, values = [], [], dict(record.values)
        for attribute, data in pairs:
            name, nested = self._attributes[attribute]
            if name == CALL_PATH:
                stack.append(data)
            elif nested:
                regions.append((name, data))
            else:
                values[name] = data
        return CaliperRecord(record.regions + tuple(regions), record.stack + tuple(stack), values)

    def _context(self, references: tuple[str, ...]) -> CaliperRecord:
        nodes = [node for reference in references for node in self._ancestry(reference)]
        return self._extended(_EMPTY, [(node.attribute, node.data) for node in nodes])

    def record(self, fields: dict[str, list[str]]) -> CaliperRecord:
        pairs = list(zip(fields.get("attr", []), fields.get("data", []), strict=True))
        return self._extended(self._contexts[tuple(fields.get("ref", []))], pairs)


def parse(source: Source, builder: RunBuilder) -> CaliperData:
    recording, skipped = CaliperData(), SkippedLines("valid Caliper records")
    tree, pending, kind = _ContextTree(recording), "", [""]
    for line_number, line in numbered_lines(source, builder):
        text = pending + line.removesuffix("\n")
        # Older versions escape a line end inside a value with a backslash.
        if (len(text) - len(text.rstrip("\\"))) % 2:
            pending = text + "\n"
            continue
        fields, pending = _parse_fields(text.strip()), ""
        kind = fields.get("__rec", [""])
        try:
            if kind == ["node"]:
                tree.add_node(fields)
            elif kind == ["ctx"]:
                recording.records.append(tree.record(fields))
            elif kind == ["globals"]:
                recording.metadata |= tree.record(fields).values
            else:
                skipped.add(line_number)
        except (LookupError, ValueError):
            skipped.add(line_number)
    skipped.report(builder)
    # A node is only written for the record that follows it.
    if kind == ["node"] or pending or (kind == ["ctx"] and not line.endswith("\n")):
        builder.incomplete("The file seems cut off: regions and the run's metadata may be missing.")
    return recording
