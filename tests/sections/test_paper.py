"""Which runs and sections a PDF has, and where its links lead."""

import re

import pytest
from builders import span, trace_text, write_file

import reportgen
from reportgen.model.schema import Level
from reportgen.render.pdf import print_html
from reportgen.sections import build_pages
from reportgen.sections.paper import printed_pages


def traces(folder, count, damaged=None):
    paths = []
    for n in range(count):
        text = trace_text([span(f"solve{chr(97 + n)}", 0, 9000), span("pack", 9000, 900 + n)])
        paths.append(
            write_file(folder / f"{chr(97 + n)}x.json", text[:-9] if n == damaged else text)
        )
    return reportgen.load(*paths)


def printed(report):
    return printed_pages(report, build_pages(report))


def ids(page):
    return [section.id for section in page.sections]


def test_one_run_has_all_sections_and_one_of_several_those_that_bear_on_its_answer(tmp_path):
    runs = traces(tmp_path, 2)
    (alone,) = printed(reportgen.analyse(runs[:1]))
    assert {"timeline", "charts", "information"} < set(ids(alone))
    # The finding on the hotspot points to the function view.
    _, first, _ = printed(reportgen.analyse(runs))
    assert ids(first) == ["summary", "findings", "key-figures", "hotspots", "functions"]


def test_chosen_sections_are_all_printed(tmp_path):
    style = reportgen.house_style(sections=["findings", "charts", "information"])
    pages = printed(reportgen.analyse(traces(tmp_path, 2), style=style))
    assert ids(pages[-1]) == ["findings", "charts", "information"]


def test_a_baseline_has_only_its_summary_and_findings(tmp_path):
    old, new = traces(tmp_path, 2)
    _, baseline, candidate = printed(reportgen.compare([old], [new], checkout=None))
    assert (ids(baseline), candidate.has("hotspots")) == (["summary", "findings"], True)


@pytest.mark.slow
def test_a_run_without_pages_keeps_its_row_and_its_warnings_but_no_link(tmp_path):
    *runs, last = traces(tmp_path, 10, damaged=9)
    runs[8] = runs[8].with_diagnostic(Level.WARNING, "ix.json", "Two clocks disagree.")
    pages = printed(reportgen.analyse([*runs, last]))
    assert [page.anchor for page in pages[1:]] == [f"run{n}" for n in (*range(1, 8), 10)]
    html = print_html("t", pages)
    assert set(re.findall(r'href="#([^"]*)"', html)) <= set(re.findall(r' id="([^"]*)"', html))
    assert re.search(r">\s*ix\s*</td>", html) and "only the 8 runs that matter most" in html
    (table,) = pages[0].sections[-1].blocks
    assert "ix.json" in set(table.rows["source"])
