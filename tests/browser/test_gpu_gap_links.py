"""A gap in the GPU section opens the timeline at its place."""

from builders import gpu_span
from gpu_builders import job_of, launched
from timeline_driving import Driver

import reportgen


def test_the_longest_gap_is_selected_in_the_timeline(tmp_path, open_report):
    # So many streams that the last rank starts out of sight.
    busy = [gpu_span("c", 10, 990, stream=stream) for stream in range(40)]
    gap = [*launched("a", 0, 10, 90), *launched("b", 495, 500, 500)]
    run = job_of(tmp_path, [busy, busy, busy, gap])
    reportgen.write(reportgen.analyse([run]), html=tmp_path / "report.html")
    page = open_report(tmp_path / "report.html", "run1-devices")
    page.locator("#run1-devices td a").click()
    page.wait_for_url("**run1-timeline*tl.range=100000_500000*")
    page.locator("#run1-timeline canvas").first.wait_for()
    assert "tl.view=0_600000" in page.url
    names = Driver(page).names
    assert "rank 3" in names
    assert "rank 0" not in names
