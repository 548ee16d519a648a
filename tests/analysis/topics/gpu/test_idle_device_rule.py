"""The finding on devices that wait for the host."""

import pytest
from builders import EXAMPLES, US, analysed, gpu_span, report_of, span, trace_text

import reportgen

pytestmark = pytest.mark.slow


def steps(count, prepare, kernel):
    """In each step the host prepares a batch, and then waits for one kernel."""
    events = []
    for step in range(count):
        start = step * (prepare + kernel)
        events += [
            span("step", start, prepare + kernel),
            span("load_batch", start, prepare),
            span("decode", start, prepare / 4),
            span("cudaDeviceSynchronize", start + prepare, kernel, cat="cuda_runtime"),
            gpu_span(f"kernel{step % 8}", start + prepare, kernel),
        ]
    return trace_text([span("main", 0, count * (prepare + kernel)), *events], schemaVersion=1)


def idle_findings(report):
    findings = report.tables["findings"]
    return findings[findings["id"] == "idle_device"].to_dict("records")


def test_the_gaps_are_measured_and_explained(tmp_path):
    (finding,) = idle_findings(report_of(tmp_path, steps(31, prepare=300, kernel=100)))
    assert finding["gain_s"] == pytest.approx(30 * 300 * US)
    assert finding["value"] == pytest.approx(30 * 300 / (30 * 300 + 31 * 100))
    assert finding["place"] == "load_batch"


@pytest.mark.parametrize(("count", "prepare"), [(31, 20), (5, 300)])
def test_a_busy_device_and_a_few_launches_raise_no_alarm(tmp_path, count, prepare):
    assert idle_findings(report_of(tmp_path, steps(count, prepare, kernel=100))) == []


def test_the_flaw_in_the_gpu_example_is_the_first_finding():
    (run,) = reportgen.load(EXAMPLES / "pytorch" / "gpu")
    first = analysed(run).tables["findings"].iloc[0]
    assert first["id"] == "idle_device"
    assert "load_batch" in first["place"]
