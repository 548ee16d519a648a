"""The Files section."""

from builders import load_one, write_file
from playwright.sync_api import expect

import reportgen


def test_search_steps_through_all_files(open_report, tmp_path):
    markup = "</pre><img src=x onerror=alert(1)>"
    logs = [
        write_file(tmp_path / "out.log", f"start\nError (a) and error (b)\n{markup}"),
        write_file(tmp_path / "err.log", "fine\nlast ERROR (c)\nbye"),
    ]
    report = reportgen.analyse([load_one(tmp_path, "a;b 1", logs=logs)])
    reportgen.write(report, html=tmp_path / "report.html", max_size="1.5MB")
    page = open_report(tmp_path / "report.html")
    files = page.locator('[data-widget="logs"]')
    expect(files.locator("pre")).to_contain_text(markup)
    files.get_by_role("searchbox").fill("error (")
    expect(files.get_by_role("status")).to_have_text("3 found")
    expect(files.locator("mark")).to_have_text(["Error (", "error ("])
    files.get_by_role("button", name="Previous match").click()
    expect(files.locator("mark.current")).to_have_text("ERROR (")
    files.get_by_label("Only matching lines").check()
    expect(files.locator("pre")).to_have_text("last ERROR (c)")

    static = open_report(tmp_path / "report.html", java_script_enabled=False).locator("pre.log")
    expect(static).to_contain_text([markup, "bye"])
