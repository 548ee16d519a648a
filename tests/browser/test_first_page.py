"""The first screen has the headline, the bar, what was measured and the first finding's picture."""

import re

import pytest
from builders import EXAMPLES, perf_thread, write_file

import reportgen

LAPTOP = {"width": 1366, "height": 768}
GPU, MPI = EXAMPLES / "pytorch/gpu", EXAMPLES / "mpi/imbalanced"


def legend(root):
    spans = root.locator(".time-parts > span").all_inner_texts()
    return {m[1]: float(m[2]) for one in spans if (m := re.match(r"\s*(.+?) ([\d.]+)\s%", one))}


@pytest.mark.parametrize(
    ("recording", "opening", "largest", "caption", "fact"),
    [
        (GPU, "The GPU waits for data", "Idle GPU", "What the GPU does", "NVIDIA H100"),
        (
            MPI,
            "Rank 3 has more work",
            "MPI",
            "Each rank's time",
            "4 ranks \N{MULTIPLICATION SIGN} 2",
        ),
    ],
)
def test_the_answer_fits_a_laptops_screen(
    open_report, report_from, recording, opening, largest, caption, fact
):
    page = open_report(report_from(recording), viewport=LAPTOP)
    assert page.locator(".verdict").first.inner_text().startswith(opening)
    assert fact in page.locator(".facts").inner_text()
    shares = legend(page)
    assert max(shares, key=shares.get) == largest
    assert sum(shares.values()) == pytest.approx(100, abs=1.5)
    bar = page.locator(".time-bar > svg")
    widest = max(one.bounding_box()["width"] for one in bar.locator("rect").all())
    assert 100 * widest / bar.bounding_box()["width"] == pytest.approx(shares[largest], abs=1)
    picture = page.locator(".finding .proof").first
    assert picture.locator("figcaption").inner_text().startswith(caption)
    box = picture.bounding_box()
    assert box["y"] + box["height"] <= LAPTOP["height"]


def test_a_finding_on_a_line_shows_that_line_on_a_phone_too(open_report, tmp_path):
    runs = reportgen.load(EXAMPLES / "hotline/perf.txt.gz", source_roots=[EXAMPLES / "hotline"])
    reportgen.write(reportgen.analyse(runs), html=tmp_path / "r.html", max_size="1.5MB")
    page = open_report(tmp_path / "r.html", viewport={"width": 375, "height": 700})
    assert page.locator(".hot-lines .hottest th").inner_text() == "29"
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_each_of_several_runs_has_a_card_that_leads_to_it(open_report, report_from, tmp_path):
    hostile = "<img src=x onerror=alert(1)>"
    healthy = write_file(
        tmp_path / "solver.txt", perf_thread({f"main;{hostile}": 40, "main;b": 30, "main;c": 30})
    )
    page = open_report(report_from(MPI, healthy), viewport=LAPTOP)
    assert page.locator(".verdict").first.inner_text().startswith("Of the 2 runs, only imbalanced")
    first, second = page.locator(".run-cards > div").all()
    assert "Rank 3 has more work" in first.inner_text()
    assert "MPI" in legend(first)
    assert f"looks healthy: computation bounds it, above all in {hostile}" in second.inner_text()
    second.get_by_role("link").click()
    page.wait_for_selector("#run2[data-ready]")
    assert legend(page.locator("#run2")) == {"Own code": 100}
