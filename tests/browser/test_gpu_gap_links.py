"""A gap in the GPU section opens the timeline at its place."""

from gpu_builders import job_of, launched

import reportgen


def test_the_longest_gap_is_selected_in_the_timeline(tmp_path, open_report):
    run = job_of(tmp_path, [[*launched("a", 0, 10, 90), *launched("b", 495, 500, 500)]])
    reportgen.write(reportgen.analyse([run]), html=tmp_path / "report.html")
    page = open_report(tmp_path / "report.html", "run1-devices")
    page.locator("#run1-devices td a").click()
    page.wait_for_url("**run1-timeline*tl.range=100000_500000*")
    page.locator("#run1-timeline canvas").first.wait_for()
    assert "tl.view=0_600000" in page.url
