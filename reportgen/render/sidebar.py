"""The side bar's groups of sections."""

from collections.abc import Sequence
from itertools import groupby

from reportgen.sections.blocks import Section

# A list this short is read at a glance, and headings would only make it longer.
_MAX_UNGROUPED = 9
_GROUPS = {
    "Parallel": ("efficiency", "ranks", "mpi", "communication", "waits", "openmp"),
    "Devices": ("devices", "steps", "kernels", "launches", "transfers", "collectives", "frames"),
    "Code": ("hotspots", "functions", "slices", "counters", "memory", "source"),
    "Explore": ("timeline", "charts", "resources"),
    "Recording": ("files", "information", "diagnostics"),
}
_GROUP_OF = {id: group for group, ids in _GROUPS.items() for id in ids}
_WITHOUT_DEVICES = {"steps": "Parallel", "collectives": "Parallel", "frames": ""}


def group_sections(sections: Sequence[Section]) -> list[tuple[str, Sequence[Section]]]:
    """Adjacent sections by heading, or under "". No headings if the order scatters a group."""
    has_devices = any(section.id == "devices" for section in sections)
    group_of = _GROUP_OF if has_devices else _GROUP_OF | _WITHOUT_DEVICES
    runs = groupby(sections, lambda section: group_of.get(section.id, ""))
    groups: list[tuple[str, Sequence[Section]]] = [(heading, list(own)) for heading, own in runs]
    headings = [heading for heading, _ in groups if heading]
    if len(sections) <= _MAX_UNGROUPED or len(set(headings)) < len(headings):
        return [("", sections)]
    return groups
