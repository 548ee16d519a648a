"""A real Chromium, and pages that fail their test on any error or request."""

import json
import os
import shutil
from functools import cache, partial
from pathlib import Path

import pytest
import timeline_driving
from builders import gpu_span, write_file
from playwright.sync_api import sync_playwright

import reportgen

# The shell is the same engine without a window, and takes a third less processor time.
BROWSERS = (
    *("chromium-headless-shell", "chromium", "chromium-browser"),
    *("google-chrome", "google-chrome-stable"),
)
# This limit leaves out plotly, which takes longer to start than a test does to run.
WITHOUT_CHARTS = "1.5MB"


def find_browser(variable: str, *usual: str) -> str:
    names = [named] if (named := os.environ.get(variable)) else usual
    for name in names:
        if found := shutil.which(name):
            return found
    pytest.fail(f"No browser found ({', '.join(names)}). Install one, or set {variable}.")


@pytest.fixture(scope="session")
def firefox_path():
    return find_browser("FIREFOX", "firefox-esr", "firefox")


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=find_browser("CHROMIUM", *BROWSERS),
            args=["--disable-background-networking", "--disable-component-update", "--no-pings"],
        )
        yield chromium
        chromium.close()


@pytest.fixture
def open_report(browser):
    """open_report(path, hash="", **context_options) gives a page that shows the report."""
    contexts, problems = [], []

    def open_(path, hash="", **options):
        url = Path(path).resolve().as_uri()
        # An archive's index has its stylesheet beside it; a report is one file.
        own = {url, url.replace("/index.html", "/index.css")}
        defaults = {
            "viewport": {"width": 1400, "height": 900},
            "permissions": ["clipboard-read", "clipboard-write"],
            "accept_downloads": True,
            "offline": True,
        }
        context = browser.new_context(**defaults | options)
        contexts.append(context)
        context.set_default_timeout(45_000)

        def on_request(request):
            address = request.url.split("#")[0]
            if address not in own and not address.startswith(("data:", "blob:")):
                problems.append(f"request: {request.url}")

        def on_console(message):
            if message.type == "error":
                problems.append(f"console: {message.text}")

        page = context.new_page()
        context.on("request", on_request)
        page.on("console", on_console)
        page.on("pageerror", lambda error: problems.append(f"error: {error.stack or error}"))
        page.goto(f"{url}#{hash.removeprefix('#')}" if hash else url)
        if options.get("java_script_enabled", True):
            page.wait_for_selector("article[data-ready]")
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture(scope="session")
def report_from(tmp_path_factory):
    """report_from(*inputs, charts=False, **options of analyse) gives an HTML report's path."""

    @cache
    def build(*inputs, merge=False, charts=False, max_size=None, **options):
        path = tmp_path_factory.mktemp("report") / "report.html"
        report = reportgen.analyse(reportgen.load(*inputs, merge=merge), **options)
        reportgen.write(
            report, html=path, max_size=max_size or ("10MB" if charts else WITHOUT_CHARTS)
        )
        return path

    return build


@pytest.fixture
def open_small(open_report, report_from, small_trace):
    return partial(open_report, report_from(small_trace))


@pytest.fixture
def open_charted(open_report, report_from, small_trace):
    return partial(open_report, report_from(small_trace, charts=True))


@pytest.fixture(scope="session")
def timeline_trace(tmp_path_factory):
    return write_file(
        tmp_path_factory.mktemp("timeline") / "small.json", timeline_driving.small_trace()
    )


@pytest.fixture(scope="session")
def two_timelines(timeline_trace):
    """The second has one more kernel, and so a gap before it."""
    trace = json.loads(timeline_driving.small_trace(20))
    trace["traceEvents"].append(gpu_span("late", 950, 40))
    return timeline_trace, write_file(timeline_trace.with_name("later.json"), json.dumps(trace))


@pytest.fixture
def open_timeline(open_report, report_from, timeline_trace):
    """open_timeline(*inputs, settings="") gives a Driver, by default on the small trace."""

    def open_(*inputs, settings="", **options):
        path = report_from(*inputs or [timeline_trace], **options)
        page = "overview" if len(inputs) > 1 else "run1"
        place = f"{page}-timeline?{settings}"
        return timeline_driving.Driver(
            open_report(path, place, viewport={"width": 1400, "height": 1100})
        )

    return open_
