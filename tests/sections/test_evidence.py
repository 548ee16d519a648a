"""On the examples, a finding's link opens what it names, and their figures agree."""

import html
import re
from dataclasses import replace

import pytest
from builders import EXAMPLES

import reportgen
from reportgen.analysis.core.prose import to_plain_text
from reportgen.render.pdf import print_html
from reportgen.sections import build_pages

pytestmark = pytest.mark.slow

# What a heading or a column of the section says, where that is not the link's last word.
HEADINGS = {
    "Compare the ranks": "per rank",
    "See who waits for whom": "Who is",
    "See who calls it": "icicle",
    "See its calls": "icicle",
    "See the call counts": "Calls",
    "See the call paths": "allocated",
    "See the longest stutter": "Timeline",
}
CASES = {
    "perf/perf.txt.gz": {},
    "python/profile.prof": {},
    "pytorch/gpu": {},
    "mpi/imbalanced": {},
    "opencl/trace.json": {},
    "hotline/heaptrack.gz": {},
    "scaling/timings.csv": {"scaling": "strong"},
}


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def evidence_of(example):
    """Each finding, with the markup of the section that it points to."""
    report = reportgen.analyse(reportgen.load(EXAMPLES / example), **CASES[example])
    page = build_pages(report)[0]
    for finding in report.study.findings if report.study else report.runs[0].findings:
        (section,) = [one for one in page.sections if one.id == finding.evidence.section]
        yield finding, print_html("", [replace(page, sections=[section])]).partition("<article")[2]


@pytest.mark.parametrize("example", CASES)
def test_the_evidence_has_a_heading_for_what_its_link_names(example):
    found = list(evidence_of(example))
    assert found
    for finding, markup in found:
        label = finding.evidence.label
        headings = text_of(" ".join(re.findall(r"<(?:h[23]|th)\b.*?</(?:h[23]|th)>", markup)))
        wanted = HEADINGS.get(label) or label.split()[-1].removesuffix("s")
        assert wanted.lower() in headings.lower(), (finding.id, label)
        if finding.id == "thread_imbalance":
            # Of the busiest thread's 1,036 samples at 249 Hz, some are in code of its own.
            assert "4.11 s (of its 4.16 s)" in to_plain_text(finding.measured)
            assert "render-3 (6762) 4.16 s" in text_of(markup)
