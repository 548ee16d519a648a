"""anchor.xml: the metrics, the call tree and the locations of a report."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from reportgen.model.schema import NONE

# Cube copies these from symbol tables, though XML forbids them.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


@dataclass(frozen=True)
class CubeMetric:
    ident: str
    name: str
    value_type: str
    unit: str
    inclusive: bool
    # The metrics that include this one.
    above: tuple[str, ...]


@dataclass(frozen=True)
class Region:
    name: str
    file: str
    line: int | None
    paradigm: str
    role: str

    @property
    def holds_tasks(self) -> bool:
        return self.name == "TASKS" and self.role in ("artificial", "")


class _WithoutDoctype(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ValueError("it has a document type declaration, which no Cube writer makes")


def parse(text: str) -> Element:
    """Entities can only be declared in a document type, so none is ever expanded."""
    parser = ElementTree.XMLParser(target=_WithoutDoctype())
    try:
        parser.feed(_CONTROL_CHARACTERS.sub("", text))
        return parser.close()
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from error


def text_of(element: Element, child: str) -> str:
    return (element.findtext(child) or "").strip()


def preorder(roots: list[Element], tag: str) -> Iterator[tuple[Element, int]]:
    """Each nested element, with its parent's position."""
    pending, count = [(root, NONE) for root in reversed(roots)], 0
    while pending:
        element, parent = pending.pop()
        yield element, parent
        pending += [(child, count) for child in reversed(element.findall(tag))]
        count += 1


def metrics_of(anchor: Element) -> list[CubeMetric]:
    metrics: list[CubeMetric] = []
    for element, parent in preorder(anchor.findall("metrics/metric"), "metric"):
        metrics.append(
            CubeMetric(
                element.attrib["id"],
                text_of(element, "uniq_name"),
                text_of(element, "dtype").upper(),
                text_of(element, "uom"),
                element.get("type") == "INCLUSIVE",
                () if parent == NONE else (metrics[parent].name, *metrics[parent].above),
            )
        )
    return metrics


def _region(element: Element) -> Region:
    line = int(element.get("begin") or 0)
    return Region(
        text_of(element, "name"),
        element.get("mod", ""),
        line if 0 < line < 2**31 else None,
        text_of(element, "paradigm"),
        text_of(element, "role"),
    )


class CallNodes:
    """The call tree. Nodes are numbered in preorder, as exclusive metrics number them."""

    def __init__(self, anchor: Element) -> None:
        defined = {region.get("id"): region for region in anchor.iterfind("program/region")}
        nodes = list(preorder(anchor.findall("program/cnode"), "cnode"))
        callees = [node.get("calleeId") for node, _ in nodes]
        visited = {callee: _region(defined[callee]) for callee in set(callees)}
        self.regions = [visited[callee] for callee in callees]
        self.parent = np.array([parent for _, parent in nodes], np.int64)
        # The node whose inclusive value includes this one's.
        apart = np.array([region.holds_tasks for region in self.regions], bool)
        self.included_in = np.where(apart, NONE, self.parent)
        self.children: list[list[int]] = [[] for _ in nodes]
        for node, (_, parent) in enumerate(nodes):
            if parent != NONE:
                self.children[parent].append(node)
        # Inclusive metrics number a root, and then the children of each node in preorder.
        order: list[int] = []
        for node, (_, parent) in enumerate(nodes):
            order += [node, *self.children[node]] if parent == NONE else self.children[node]
        self.inclusive_order = np.array(order, np.int64)

    def below(self, node: int) -> range:
        last = node
        while self.children[last]:
            last = self.children[last][-1]
        return range(node + 1, last + 1)
