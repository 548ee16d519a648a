"""Thresholds that the user sets, by the id of a finding."""

import pytest
from builders import rows
from hpc_builders import Trace
from scaling_builders import table_study

import reportgen
from reportgen.sections import build_pages

pytestmark = pytest.mark.slow


def analysed_with(run, **findings):
    return reportgen.analyse([run], style=reportgen.house_style(findings=findings)).runs[0]


def found(run, id, **findings):
    table = rows(analysed_with(run, **findings), "findings", "id", "value", "threshold")
    return [(pytest.approx(value), threshold) for one, value, threshold in table if one == id]


def test_a_threshold_can_be_raised_and_lowered(small_trace):
    """solve has 90 of 200 ms."""
    (run,) = reportgen.load(small_trace)
    assert found(run, "dominant_hotspot", dominant_hotspot=0.2) == [(0.45, 0.2)]
    assert found(run, "dominant_hotspot", dominant_hotspot=0.46) == []
    assert found(run, "dominant_hotspot") == [(0.45, 0.4)]


def test_a_finding_that_is_off_is_left_out_and_the_page_says_so(small_trace):
    runs = reportgen.load(small_trace)
    assert "dominant_hotspot" in [one.id for one in analysed_with(runs[0]).findings]
    style = reportgen.house_style(findings={"dominant_hotspot": None, "thread_imbalance": None})
    report = reportgen.analyse(runs, style=style)
    assert not report.runs[0].findings
    (said,) = build_pages(report)[0].sections[1].blocks
    assert said.prose[0].endswith("Switched off: dominant_hotspot, thread_imbalance.")


def test_ranks_a_little_apart_need_a_lower_threshold():
    """Work of 100 and 84 ms: (100 - 92) / 100."""
    trace = Trace()
    for rank, end in enumerate((100, 84)):
        trace.call(rank, "solve", 0, end)
        trace.call(rank, "MPI_Barrier", end, 100.001)
    run = trace.run()
    assert found(run, "load_imbalance") == []
    assert found(run, "load_imbalance", load_imbalance=0.05) == [(0.08, 0.05)]
    assert found(run, "load_imbalance", serial_fraction=0.05) == []


def test_findings_of_a_study_can_be_made_rarer(tmp_path):
    """Size 4 is 25 % slower than size 2."""

    def study(findings):
        style = reportgen.house_style(findings=findings)
        table = table_study(tmp_path, "size,time\n1,8\n2,4\n4,5\n", style=style).tables
        return table["scaling_findings"].set_index("id")["threshold"].to_dict()

    assert study({}).keys() == {"scaling_limit", "scaling_slowdown"}
    assert study({"scaling_limit": None, "scaling_slowdown": 0.2}) == {"scaling_slowdown": 0.2}
    assert study({"scaling_limit": None, "scaling_slowdown": 0.3}) == {}


@pytest.mark.parametrize(
    ("findings", "message"),
    [
        ({"tiny_call": 0.1}, "Did you mean tiny_calls"),
        ({"tiny_calls": 0}, "above 0"),
        ({"tiny_calls": "10%"}, "to a number"),
        ({"scaling_limit": 0.5}, "only be switched off"),
        ({"scaling_noise": 0.01}, "cannot be below 10"),
    ],
)
def test_a_threshold_that_cannot_hold_is_refused(findings, message):
    with pytest.raises(reportgen.InputError, match=message):
        reportgen.house_style(findings=findings)
