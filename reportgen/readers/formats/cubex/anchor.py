"""anchor.xml: a report's metrics, its call tree, and its system tree as tracks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, FactGroup, TrackKind
from reportgen.readers.common.aggregate_profiles import process_track

# Cube copies these from symbol tables, though XML forbids them.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")

_PLAIN_CLASSES = ("machine", "node")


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
class CubeRegion:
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


def _parse_region(element: Element) -> CubeRegion:
    line = int(element.get("begin") or 0)
    return CubeRegion(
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
        visited = {callee: _parse_region(defined[callee]) for callee in set(callees)}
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


@dataclass(frozen=True)
class Locations:
    """By location id. A location that only carries metrics has no track."""

    track: Array
    on_host: Array


def _system_node_name(node: Element) -> str:
    name, kind = text_of(node, "name"), text_of(node, "class")
    return name.removeprefix(f"{kind} ") if kind in _PLAIN_CLASSES else name


def _location_groups(anchor: Element) -> list[tuple[str, Element]]:
    """Each location group with its host."""
    nodes = list(preorder(anchor.findall("system/systemtreenode"), "systemtreenode"))
    repeats = Counter(_system_node_name(node) for node, _ in nodes)
    paths: list[str] = []
    groups = []
    for node, parent in nodes:
        name = _system_node_name(node)
        # Blue Gene and Cray number their nodes anew on each board.
        ambiguous = repeats[name] > 1 and parent != NONE
        paths.append(f"{paths[parent]} / {name}" if ambiguous else name)
        groups += [(paths[-1], group) for group in node.iterfind("locationgroup")]
    groups += [
        (text_of(node, "name"), process)
        for node in anchor.iterfind("system/machine/node")
        for process in node.iterfind("process")
    ]
    return groups


def _rank_of(element: Element) -> int:
    number = int(text_of(element, "rank") or 0)
    if not 0 <= number < 2**31:
        raise ValueError(f"{number} is no rank or thread number")
    return number


def _is_process(group: Element) -> bool:
    return text_of(group, "type") in ("process", "")


def add_tracks(anchor: Element, builder: RunBuilder, *, calls_mpi: bool) -> Locations:
    groups = sorted(
        _location_groups(anchor), key=lambda pair: (not _is_process(pair[1]), _rank_of(pair[1]))
    )
    count = sum(_is_process(group) for _, group in groups)
    has_ranks = calls_mpi or count > 1
    builder.world_size = count if has_ranks else None
    if (machine := anchor.find("system/systemtreenode")) is not None:
        builder.fact(FactGroup.SESSION, "Machine", _system_node_name(machine))

    by_name: dict[str, int] = {}
    found: dict[int, tuple[int, bool]] = {}
    for host, group in groups:
        name = text_of(group, "name")
        if _is_process(group):
            rank = _rank_of(group)
            process = by_name[name] = process_track(
                builder, host, rank, rank if has_ranks else None
            )
        else:
            creator = group.find("attr[@key='Creating location group']")
            owner = "" if creator is None else creator.get("value", "")
            process = (
                by_name[owner] if owner in by_name else process_track(builder, host, name, None)
            )
        for location in sorted(
            [*group.findall("location"), *group.findall("thread")], key=_rank_of
        ):
            kind, label, track = text_of(location, "type"), text_of(location, "name"), NONE
            on_host = kind in ("thread", "")
            if "metric" not in kind:
                ident = _rank_of(location) if on_host else label
                track = builder.track(TrackKind.THREAD, ident, label, process)
            found[int(location.get("Id") or location.attrib["id"])] = (track, on_host)
    rows = [found[ident] for ident in sorted(found)]
    return Locations(
        np.array([track for track, _ in rows], np.int32), np.array([on for _, on in rows], bool)
    )
