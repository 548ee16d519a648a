"""The main paths in a stock Firefox, which Mozilla's Marionette drives and Playwright cannot."""

import pytest
from marionette_driver import Wait, errors
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

pytestmark = pytest.mark.slow

SHOWN = "article:not([hidden])"
PREFERENCES = {
    # Marionette switches off updates, studies, telemetry and probes. The rest finds no host.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    # As a user has it: Marionette would lift the limit on changes of the URL.
    "dom.navigation.navigationRateLimit.count": 200,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


class Firefox:
    def __init__(self, client, downloads):
        self.client, self.downloads = client, downloads

    def until(self, condition):
        ignored = (errors.NoSuchElementException, errors.StaleElementException)
        return Wait(self.client, 60, 0.05, ignored).until(lambda _: condition())

    def run(self, script, *args):
        return self.client.execute_script(script, args)

    def find(self, selector, text=None):
        """The first visible element, of those with exactly that text."""
        script = """return [...document.querySelectorAll(arguments[0])].find((node) =>
            node.checkVisibility() && [null, node.textContent.trim()].includes(arguments[1]))"""
        return self.until(lambda: self.run(script, selector, text))

    def click(self, selector, text=None):
        node = self.find(selector, text)
        self.run("arguments[0].scrollIntoView({block: 'center'})", node)
        node.click()

    def values(self, selector, name="textContent"):
        script = "return [...document.querySelectorAll(arguments[0])].map((n) => n[arguments[1]])"
        return self.run(script, selector, name)

    def expect(self, selector, values, name="textContent"):
        try:
            self.until(lambda: self.values(selector, name) == values)
        except errors.TimeoutException:
            assert self.values(selector, name) == values

    def open(self, path, hash=""):
        self.client.navigate("about:blank")
        self.client.navigate(f"{path.as_uri()}#{hash}" if hash else path.as_uri())
        self.find(f"{SHOWN}[data-ready]")

    def reload(self):
        self.client.refresh()
        self.find(f"{SHOWN}[data-ready]")

    def expect_notes(self, notes):
        self.click(f"{SHOWN} .timeline button", "Bookmarks")
        self.expect(f'{SHOWN} [aria-label="Note"]', notes, "value")

    def download(self, selector, text, name):
        self.click(selector, text)
        path = self.downloads / name
        self.until(lambda: path.exists() and path.stat().st_size)
        self.until(lambda: not list(self.downloads.glob("*.part")))
        return path


@pytest.fixture(scope="module")
def firefox(firefox_path, tmp_path_factory):
    folder, downloads = tmp_path_factory.mktemp("firefox"), tmp_path_factory.mktemp("downloads")
    with pytest.MonkeyPatch.context() as patch:
        # Without this, a release ignores the preference that switches off its remote settings.
        patch.setenv("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1")
        patch.setenv("HOME", str(folder))
        client = Marionette(
            app="fxdesktop",
            bin=firefox_path,
            port=0,
            headless=True,
            workspace=str(folder),
            gecko_log=str(folder / "gecko.log"),
            prefs=PREFERENCES | {"browser.download.dir": str(downloads)},
        )
    try:
        client.start_session()
        client.set_window_rect(width=1400, height=1000)
        yield Firefox(client, downloads)
    finally:
        client.cleanup()


def test_charts_tables_and_the_flame_graph(firefox, report_from, small_trace):
    firefox.open(report_from(small_trace, charts=True), "run1-hotspots")
    firefox.find('#run1-hotspots [aria-label="Search"]').send_keys("solve")
    rows = firefox.download("#run1-hotspots button", "CSV", "hotspots.csv").read_text().splitlines()
    assert rows[1].startswith("solve,libmath,0.09,")
    firefox.click(".side a", "Summary")
    firefox.find(".js-plotly-plot .main-svg")
    firefox.click('.finding a[data-settings*="flame=solve"]')
    firefox.find("#run1-functions .count", "53.0 % matched")

    canvas = firefox.find("#run1-functions .flame canvas")
    size = canvas.rect
    mouse = firefox.client.actions.sequence("pointer", "mouse")
    mouse.pointer_move(-int(size["width"] * 0.4), 30 - int(size["height"] / 2), origin=canvas)
    mouse.click().perform()
    reset = firefox.find("#run1-functions button", "Reset zoom")
    firefox.until(reset.is_enabled)
    firefox.client.go_back()
    firefox.until(lambda: not reset.is_enabled())
    assert "flame=solve" in firefox.client.get_url()


def test_work_survives_links_back_a_reload_and_a_copy(firefox, report_from, two_timelines):
    note = "</script> & ü #?%20"
    firefox.open(report_from(*two_timelines), "run2-timeline?tl.range=300000_700000")
    # main runs `step` throughout these 400 µs.
    firefox.find(f"{SHOWN} .tl-details td", "400 µs")
    firefox.click(f"{SHOWN} a", "Function view of this range")
    firefox.click(".side a", "Timeline")
    firefox.find(f"{SHOWN} .tl-main").send_keys("wb")
    firefox.expect_notes([""])
    firefox.find(f'{SHOWN} [aria-label="Note"]').send_keys(note)
    firefox.click("#run2-devices td a")
    firefox.click(".side-run", "small")
    firefox.reload()
    for _ in range(3):
        firefox.client.go_back()
    firefox.expect_notes([note])

    copy = firefox.download(".top button", "Save a copy", "report-notes.html")
    firefox.open(copy)
    assert firefox.find(".saved li").text.endswith(note)
    firefox.expect_notes([note])


def test_the_focus_and_the_place_follow_links_and_back(firefox, report_from, small_trace):
    firefox.open(report_from(small_trace), "run1-functions?tree=flat")
    firefox.run("scrollBy(0, 200)")
    top = "return document.getElementById('run1-functions').getBoundingClientRect().top"
    before = firefox.run(top)
    firefox.find(".side a", "Hotspots").send_keys(Keys.ENTER)
    firefox.expect(":focus", ["run1-hotspots"], "id")
    firefox.client.go_back()
    firefox.until(lambda: abs(firefox.run(top) - before) < 1)


def test_a_page_opens_at_its_top_while_its_charts_are_drawn(firefox, report_from, two_timelines):
    firefox.open(report_from(*two_timelines, charts=True), "run1-diagnostics")
    firefox.click(".side-run", "later")
    firefox.find("#run2[data-ready]")
    firefox.until(lambda: not firefox.values("#run2-key-figures [data-chart] .picture > svg"))
    firefox.client.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
    assert firefox.run("return scrollY") == 0
