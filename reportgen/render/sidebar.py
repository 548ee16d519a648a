"""The side bar's groups of sections."""

from collections.abc import Sequence
from itertools import groupby

from reportgen.sections.blocks import Section
from reportgen.sections.catalogue import SPEC_BY_ID

# A list this short is read at a glance, and headings would only make it longer.
_MAX_UNGROUPED = 9


def _heading_of(section: Section, *, has_devices: bool) -> str:
    if (spec := SPEC_BY_ID.get(section.id)) is None:
        return ""
    if has_devices or spec.group_without_devices is None:
        return spec.group.value
    return spec.group_without_devices.value


def group_sections(sections: Sequence[Section]) -> list[tuple[str, Sequence[Section]]]:
    """Adjacent sections by heading, or under "". No headings if the order scatters a group."""
    has_devices = any(section.id == "devices" for section in sections)
    runs = groupby(sections, lambda section: _heading_of(section, has_devices=has_devices))
    groups: list[tuple[str, Sequence[Section]]] = [(heading, list(own)) for heading, own in runs]
    headings = [heading for heading, _ in groups if heading]
    if len(sections) <= _MAX_UNGROUPED or len(set(headings)) < len(headings):
        return [("", sections)]
    return groups
