"""Reports served as Jenkins serves them: no script, no inline style and no data: image."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from archive_builders import long_history
from builders import ROOT

import reportgen
from reportgen.archive.site import render_site

POLICY = "sandbox; default-src 'none'; img-src 'self'; style-src 'self'"
LOGO = ROOT / "examples" / "house-style" / "logo.svg"


class Jenkins(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Content-Security-Policy", POLICY)
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory, small_trace):
    folder = tmp_path_factory.mktemp("jenkins")
    notes = {"hotspots": f"![A sketch]({LOGO})"}
    style = reportgen.house_style(logo=LOGO, accent="#0b7a5f", section_notes=notes)
    report = reportgen.analyse(reportgen.load(small_trace) * 2, style=style)
    write = partial(reportgen.write, report, max_size="1.5MB")
    write(html=folder / "single.html")
    write(html=folder / "job" / "styled.html", stylesheet=folder / "my styles#1" / "report.css")
    for name, content in render_site(long_history(12), 0).items():
        (folder / name).write_bytes(content)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Jenkins, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def visit(browser, site):
    with browser.new_context(
        color_scheme="dark", viewport={"width": 1400, "height": 900}
    ) as context:
        page = context.new_page()
        yield lambda name: page.goto(f"{site}/{name}") and page


def css(locator, name):
    return locator.first.evaluate("(node, name) => getComputedStyle(node)[name]", name)


def test_the_single_file_stays_readable(visit):
    page = visit("single.html")
    assert css(page.locator(".frame"), "display") == "block"
    assert page.locator("article[data-ready]").count() == 0
    # The text of charts is dark, so the page must stay light even for one who prefers dark.
    assert css(page.locator("body"), "color") == "rgb(0, 0, 0)"
    assert "solve" in page.inner_text("#run2-summary .verdict")
    assert "90.0" in page.locator("#run2-hotspots tbody tr").first.inner_text()
    for section in ("key-figures", "functions", "timeline"):
        assert page.locator(f"#run1-{section} svg").first.bounding_box()["width"] > 300
    assert len(page.inner_text("body")) < 40_000
    page.click('.side a[href="#run2-timeline"]')
    assert 0 <= round(page.locator("#run2-timeline").bounding_box()["y"]) < 100


def test_the_index_of_an_archive_keeps_its_layout(visit):
    assert css(visit("index.html").locator(".frame"), "display") == "flex"


def test_the_stylesheet_brings_back_layout_bars_and_images(visit):
    page = visit("job/styled.html")
    assert page.locator("article[data-ready]").count() == 0
    assert css(page.locator(".frame"), "display") == "flex"
    assert "rgb(11, 122, 95)" in css(page.locator(".top"), "boxShadow")
    whole, part = (
        page.locator(f"#run2-hotspots {bar}").first.bounding_box()["width"]
        for bar in (".bar", ".bar > span")
    )
    assert part / whole == pytest.approx(90 / 200, abs=0.01)
    cells = page.locator("#run1-functions td[data-depth='1']"), page.locator("#run1-functions td")
    indented, outermost = (float(css(cell, "paddingLeft").removesuffix("px")) for cell in cells)
    assert indented > 2 * outermost
    assert page.locator("img").evaluate_all("all => all.map(one => one.naturalWidth)") == [48] * 3
    assert [page.locator(f"#{name}").is_visible() for name in ("overview", "run1", "run2")] == [
        True
    ] * 3


def test_the_viewer_works_with_few_sections(open_report, tmp_path, small_trace):
    style = reportgen.house_style(sections=["functions", "findings"])
    report = reportgen.analyse(reportgen.load(small_trace) * 2, style=style)
    reportgen.write(report, html=tmp_path / "r.html", max_size="1.5MB")
    page = open_report(tmp_path / "r.html")
    assert page.locator("#run1-functions canvas").first.is_visible()
    assert not page.locator("#badge").is_visible()
    page.get_by_label("Run", exact=True).select_option("run2")
    page.wait_for_selector("#run2[data-ready]")
