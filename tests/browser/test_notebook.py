"""A report as the output of a notebook's cell."""

import pandas as pd
import pytest
from builders import write_file
from playwright.sync_api import expect

import reportgen


@pytest.mark.slow
def test_a_cell_shows_the_first_page_apart_from_the_notebooks_styles(open_report, tmp_path):
    name = '"></iframe><b>hot'
    report = reportgen.analyse(pd.DataFrame({"name": [name, "rest"], "self_s": [9, 1]}))
    cell = report._repr_html_()
    assert len(cell) < 100_000
    host = f"<style>h2, p {{ display: none }}</style><section>own</section>{cell}"
    page = open_report(write_file(tmp_path / "notebook.html", host), java_script_enabled=False)
    frame = page.frame_locator("iframe")
    expect(frame.locator("section").first).to_be_visible()
    expect(frame.locator("code").first).to_have_text(name)
    expect(frame.locator("svg").first).to_be_visible()
    expect(page.locator("section")).to_have_css("padding-left", "0px")
    assert page.locator("b").count() == frame.locator("script").count() == 0
