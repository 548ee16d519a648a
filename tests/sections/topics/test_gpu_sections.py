"""The GPU, Steps and Collectives sections."""

import re

import pytest
from builders import gpu_span, span
from gpu_builders import ALLREDUCE, job_of, launched, training

import reportgen

pytestmark = pytest.mark.slow


def page_of(folder, *ranks):
    reportgen.write(reportgen.analyse([job_of(folder, ranks)]), html=folder / "report.html")
    return (folder / "report.html").read_text()


def test_a_gap_leads_to_its_place_in_the_timeline(tmp_path):
    events = [*launched("a", 0, 10, 90), span("<b>think", 110, 380), *launched("b", 495, 500, 50)]
    page = page_of(tmp_path, events)
    assert '="tl.view=0_600000&amp;tl.range=100000_500000&amp;tl.show=device+0">100' in page
    assert "&lt;b&gt;think" in page


def test_an_outlier_names_the_rank_that_the_others_wait_for(tmp_path):
    page = page_of(tmp_path, *training([(1000,) * 3] * 4 + [(1000, 4000, 1000)]))
    assert re.search(r"more than usual, mostly spent waiting for <code[^>]*>rank 1<", page)


@pytest.mark.parametrize(
    "events",
    [
        [gpu_span("k", 5, 0)],
        [gpu_span(ALLREDUCE, 5, 0), gpu_span(ALLREDUCE, 5, 0)],
        [span("ProfilerStep#1", 0, 5), span("ProfilerStep#x", 5, 5), span("gloo:barrier", 6, 0)],
        [span("ProfilerStep#1", 0, 5), span("ProfilerStep#2", 5, 5), *launched("k", 1, 2, 900)],
    ],
)
def test_odd_traces_give_a_page(tmp_path, events):
    assert re.search(r'id="run1-(devices|steps)"', page_of(tmp_path, events, events))
