"""The declarations of the sections, and what follows from them."""

from functools import partial
from importlib import import_module
from itertools import groupby

import pytest
from builders import write_file

import reportgen
from reportgen.render.sidebar import group_sections
from reportgen.sections import build_pages, catalogue
from reportgen.sections.blocks import Figure, Figures, SectionContent, Text
from reportgen.sections.catalogue import SECTION_IDS, SECTIONS
from reportgen.sections.core.parts import HotspotsPart, Slot, SummaryPart
from reportgen.sections.spec import Group, Scope, SectionSpec


@pytest.fixture
def page_with(tmp_path, monkeypatch):
    """Builds the page of a small profile with one more section, listed after the hotspots."""

    def build(**fields):
        spec = SectionSpec("own", "Own", "Shows a test.", Group.CODE, **fields)
        position = SECTION_IDS.index("hotspots") + 1
        listed = (*SECTIONS[:position], spec, *SECTIONS[position:])
        monkeypatch.setattr(catalogue, "SECTIONS", listed)
        monkeypatch.setitem(catalogue.SPEC_BY_ID, spec.id, spec)
        runs = reportgen.load(write_file(tmp_path / "stacks.folded", "main;hot 3\n"))
        (page,) = build_pages(reportgen.analyse(runs))
        return page, {section.id: section for section in page.sections}

    return build


def test_ids_are_distinct_and_groups_are_not_scattered():
    assert len(SECTION_IDS) == len(SECTIONS)
    groups = [group for group, _ in groupby(spec.group for spec in SECTIONS) if group]
    assert len(groups) == len(set(groups))


@pytest.mark.parametrize("spec", SECTIONS, ids=SECTION_IDS)
def test_a_declaration_is_complete(spec):
    assert spec.description.endswith(".")
    assert (spec.build is not None) == (spec.scope == Scope.RUN)
    assert spec.record_command or not spec.is_always_named
    for function in (spec.build, spec.summary_part, spec.hotspots_part, spec.profile_part):
        if isinstance(function, partial):
            module, name = function.args
            assert callable(getattr(import_module(module), name))


def test_one_declaration_gives_the_section_its_heading_and_its_parts(page_with):
    added = Text(("From the new section.",))
    page, sections = page_with(
        build=lambda _: SectionContent("Help.", [added]),
        summary_part=lambda _: SummaryPart({Slot.USAGE: [Figure("Own", "1")]}),
        hotspots_part=lambda _: HotspotsPart([added]),
    )
    assert (sections["own"].title, sections["own"].help) == ("Own", "Help.")
    # A short list has no headings.
    groups = dict(group_sections([*page.sections, *page.sections[-1:] * 9]))
    assert [section.id for section in groups["Code"]][:3] == ["hotspots", "own", "functions"]
    figures = next(block for block in sections["key-figures"].blocks if isinstance(block, Figures))
    assert [figure.label for figure in figures.items] == ["Elapsed", "CPU time", "Own"]
    assert sections["hotspots"].blocks[0].fallback[-1] is added


@pytest.mark.parametrize("is_always_named", [True, False])
def test_nothing_of_a_section_is_built_where_it_does_not_apply(page_with, is_always_named):
    page, sections = page_with(
        applies=lambda _: False,
        build=pytest.fail,
        summary_part=pytest.fail,
        record_command="own record ./app",
        is_always_named=is_always_named,
    )
    assert "own" not in sections
    named = [(one.title, one.command) for one in page.absent]
    assert (("Own", "own record ./app") in named) == is_always_named
