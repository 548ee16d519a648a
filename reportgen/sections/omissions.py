"""Pages that say what an output had to leave out."""

from dataclasses import replace

import pandas as pd

from reportgen.model.schema import Level
from reportgen.sections.blocks import Page, Section, Table, Text
from reportgen.sections.catalogue import SECTIONS
from reportgen.sections.core.information import diagnostics_block

_MAIN_SECTION_IDS = {spec.id for spec in SECTIONS if spec.is_main}


def with_main_sections_only(page: Page) -> Page:
    """The page with only its main sections, or its first if the house style has none of them."""
    kept = [one for one in page.sections if one.id in _MAIN_SECTION_IDS]
    return replace(page, sections=kept or page.sections[:1])


def with_omission(page: Page, message: str, section_id: str = "summary") -> Page:
    """The page with a note in one section, and the same as a warning among its diagnostics."""
    if not page.has(section_id):
        section_id = page.sections[0].id

    def changed(section: Section) -> Section:
        if section.id == section_id != "diagnostics":
            return section.with_opening(Text((message,)))
        if section.id != "diagnostics":
            return section
        row = {
            "level": Level.WARNING.value,
            "source": "--max-size",
            "process": None,
            "time_s": None,
            "message": message,
            "count": 1,
        }
        earlier = [block.rows for block in section.blocks if isinstance(block, Table)]
        rows = pd.concat([*earlier, pd.DataFrame([row])], ignore_index=True)
        return replace(section, blocks=[diagnostics_block(rows)])

    return replace(
        page,
        sections=[changed(one) for one in page.sections],
        diagnostics=page.diagnostics + 1,
        has_warnings=True,
    )
