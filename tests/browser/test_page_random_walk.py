"""A seeded walk over links, reloads, Back and Forward."""

import random

import pytest
from driving import flame_point, grid
from work_driving import SHOWN, add_bookmark, bookmarks_pane, notes, reload, settle, travel

RUNS = ("overview", "run1", "run2")


class Walk:
    """Each method without an underscore is a step."""

    def __init__(self, page, seed):
        self.page, self.random = page, random.Random(seed)
        self.notes = {run: [] for run in RUNS}
        self.timeline = page.locator(f"{SHOWN} .timeline")

    @property
    def _run(self):
        return self.page.locator(SHOWN).get_attribute("id")

    def _click_any(self, selector):
        if links := self.page.locator(selector).filter(visible=True).all():
            self.random.choice(links).click()

    def evidence(self):
        self._click_any(f"{SHOWN} a[data-settings]")

    def side_bar(self):
        self._click_any(".side a")

    def other_run(self):
        self.page.get_by_label("Run", exact=True).select_option(self.random.choice(RUNS))

    def back(self):
        if self.page.evaluate("navigation.canGoBack"):
            travel(self.page, "back")

    def forward(self):
        self.back()
        if self.page.evaluate("navigation.canGoForward"):
            travel(self.page, "forward")

    def reload(self):
        reload(self.page)

    def add_bookmark(self):
        self.notes[self._run].append(note := f"note {self.random.randrange(10**6)} & #?")
        add_bookmark(self.page, note)

    def delete_bookmark(self):
        if own := self.notes[self._run]:
            own.pop(index := self.random.randrange(len(own)))
            bookmarks_pane(self.page).get_by_role("button", name="Delete").nth(index).click()

    def select_range(self):
        canvas = self.timeline.locator(".tl-area > canvas")
        width = canvas.bounding_box()["width"]
        start, end = ({"x": width * self.random.uniform(a, a + 0.3), "y": 20} for a in (0.1, 0.6))
        canvas.drag_to(canvas, source_position=start, target_position=end, force=True)

    def filter_rows(self):
        self.timeline.get_by_label("Find rows").fill(self.random.choice(["main", "stream", ""]))
        self.timeline.get_by_label("Filter", exact=True).set_checked(self.random.random() < 0.7)

    def zoom_flame(self):
        view = self.page.locator(f"{SHOWN} .section-functions")
        if view.count():
            view.locator(".flame canvas").click(position=flame_point(view, 0.1, 1))


def totals(page):
    """Those of the timeline's range, and of the function view."""
    timeline = page.locator(f"{SHOWN} .timeline")
    timeline.get_by_label("Details").get_by_role("button", name="Selection").click()
    settle(page)
    details = timeline.locator(".tl-details")
    return details.text_content(), grid(page.locator(f"{SHOWN} .section-functions"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
def test_no_bookmark_is_lost_and_no_total_is_stale(open_report, report_from, two_timelines, seed):
    path = report_from(*two_timelines)
    page, fresh = (open_report(path, "run2-timeline?tl.range=200000_800000") for _ in range(2))
    walk, seen = Walk(page, seed), set()
    kinds = [name for name in vars(Walk) if name[0] != "_"] + ["evidence", "back", "add_bookmark"]
    steps = [step for _ in range(2) for step in walk.random.sample(kinds, len(kinds))]
    for count, step in enumerate(steps, 1):
        getattr(walk, step)()
        settle(page)
        if step in ("evidence", "back", "forward", "reload", "filter_rows"):
            shown = totals(page)
            assert notes(page) == walk.notes[walk._run], steps[:count]
            fresh.goto("about:blank")
            # After many changes the URL follows with a delay, which this event cuts short.
            fresh.goto(page.evaluate("dispatchEvent(new Event('beforeunload')), location.href"))
            settle(fresh)
            assert shown == totals(fresh), steps[:count]
            seen.add(shown[0])
    for run in RUNS:
        page.get_by_label("Run", exact=True).select_option(run)
        assert notes(page) == walk.notes[run]
    assert len(seen) > 2
    assert any(walk.notes.values())
