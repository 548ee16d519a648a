"""The frames section in a browser."""

from builders import write_file
from driving import press
from frame_builders import HEADER, presents
from playwright.sync_api import expect


def test_another_series_leads_to_its_longest_frame(open_report, report_from, tmp_path):
    text = HEADER + presents([10] * 40) + presents([20, 60, 20], name="menu.exe", pid=8)
    page = open_report(report_from(write_file(tmp_path / "frames.csv", text)))
    section = page.locator("#run1-frames")
    expect(section).to_contain_text("game.exe runs at 100 frames per second")
    press(section, "menu.exe")
    expect(section).to_contain_text("menu.exe runs at 30.0 frames per second")
    section.get_by_role("link", name="frame 2", exact=True).click()
    page.wait_for_url(lambda url: "tl.range=20000000_80000000" in url)
    expect(page.locator("#run1-timeline .tl-range")).to_contain_text("60 ms")
