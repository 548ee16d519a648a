"""The system tree of a Cube report, as tracks."""

from collections import Counter
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, FactGroup, TrackKind
from reportgen.readers.cubex.anchor import preorder, text_of
from reportgen.readers.summaries import process_track

_PLAIN_CLASSES = ("machine", "node")


@dataclass(frozen=True)
class Locations:
    """By location id. A location that only carries metrics has no track."""

    track: Array
    on_host: Array


def _name(node: Element) -> str:
    name, kind = text_of(node, "name"), text_of(node, "class")
    return name.removeprefix(f"{kind} ") if kind in _PLAIN_CLASSES else name


def _groups(anchor: Element) -> list[tuple[str, Element]]:
    """Each location group with its host."""
    nodes = list(preorder(anchor.findall("system/systemtreenode"), "systemtreenode"))
    repeats = Counter(_name(node) for node, _ in nodes)
    paths: list[str] = []
    groups = []
    for node, parent in nodes:
        name = _name(node)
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


def _number(element: Element) -> int:
    number = int(text_of(element, "rank") or 0)
    if not 0 <= number < 2**31:
        raise ValueError(f"{number} is no rank or thread number")
    return number


def _is_process(group: Element) -> bool:
    return text_of(group, "type") in ("process", "")


def add_tracks(anchor: Element, builder: RunBuilder, *, calls_mpi: bool) -> Locations:
    groups = sorted(_groups(anchor), key=lambda pair: (not _is_process(pair[1]), _number(pair[1])))
    count = sum(_is_process(group) for _, group in groups)
    has_ranks = calls_mpi or count > 1
    builder.world_size = count if has_ranks else None
    if (machine := anchor.find("system/systemtreenode")) is not None:
        builder.fact(FactGroup.SESSION, "Machine", _name(machine))

    by_name: dict[str, int] = {}
    found: dict[int, tuple[int, bool]] = {}
    for host, group in groups:
        name = text_of(group, "name")
        if _is_process(group):
            rank = _number(group)
            process = by_name[name] = process_track(
                builder, host, rank, rank if has_ranks else None
            )
        else:
            creator = group.find("attr[@key='Creating location group']")
            owner = "" if creator is None else creator.get("value", "")
            process = (
                by_name[owner] if owner in by_name else process_track(builder, host, name, None)
            )
        for location in sorted([*group.findall("location"), *group.findall("thread")], key=_number):
            kind, label, track = text_of(location, "type"), text_of(location, "name"), NONE
            on_host = kind in ("thread", "")
            if "metric" not in kind:
                ident = _number(location) if on_host else label
                track = builder.track(TrackKind.THREAD, ident, label, process)
            found[int(location.get("Id") or location.attrib["id"])] = (track, on_host)
    rows = [found[ident] for ident in sorted(found)]
    return Locations(
        np.array([track for track, _ in rows], np.int32), np.array([on for _, on in rows], bool)
    )
