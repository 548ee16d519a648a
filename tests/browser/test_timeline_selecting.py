"""Selecting events and ranges, and what the page says about them."""

import pytest
from builders import perf_thread, write_file
from playwright.sync_api import expect

MAIN, WORKER = "main (1)", "worker (2)"


def test_tooltips_show_arguments_and_can_be_pinned_and_copied(open_timeline):
    timeline = open_timeline()
    timeline.hover(150, MAIN, 1)
    facts = timeline.facts(timeline.tooltip)
    assert (facts["Start"], facts["Duration"], facts["file"]) == ("50 µs", "200 µs", "alpha.bin")
    timeline.click(150, MAIN, 1, key="Alt")
    timeline.hover(930, "stream 7")
    pinned = timeline.root.locator(".tl-pinned")
    pinned.get_by_role("button", name="Copy").click()
    assert timeline.clipboard().splitlines()[:3] == ["load", "Start: 50 µs", "Duration: 200 µs"]
    pinned.get_by_role("button", name="Close").click()
    timeline.hover(930, MAIN)
    timeline.press("p")
    expect(pinned.locator("strong")).to_have_text("save")


def test_relatives_stand_out_until_that_is_switched_off(open_timeline):
    timeline = open_timeline(settings="tl.nesting=0&tl.flows=0")
    places = {
        "parent": (150, MAIN, 0),
        "child": (650, MAIN, 2),
        "kernel": (550, "stream 7"),
        "stranger": (150, WORKER),
    }
    before = {name: timeline.colour(*place) for name, place in places.items()}
    timeline.click(450, MAIN, 1)
    assert [name for name, place in places.items() if timeline.colour(*place) != before[name]] == [
        "stranger"
    ]
    timeline.display("Highlight relatives", False)
    assert timeline.colour(*places["stranger"]) == before["stranger"]


def test_arrows_and_guides_can_each_be_switched_off(open_timeline):
    timeline = open_timeline(settings="tl.relatives=0")
    timeline.click(340, MAIN, 2)
    pictures = [timeline.picture()]
    assert timeline.colour(360, "stream 9")[3] > 0
    for switch in ("Parent-child arrows", "Synchronisation arrows", "Vertical guides"):
        timeline.display(switch, False)
        pictures.append(timeline.picture())
    assert len(set(pictures)) == 4
    assert timeline.colour(360, "stream 9")[3] == 0


def test_buttons_and_keys_jump_along_relatives(open_timeline):
    timeline = open_timeline()
    timeline.click(550, "stream 7")
    for button, name in [
        ("Launched by: cudaLaunchKernel", "cudaLaunchKernel"),
        ("Parent: compute", "compute"),
        ("First child: cudaLaunchKernel", "cudaLaunchKernel"),
        ("Launches: gemm", "gemm"),
    ]:
        timeline.button(button).click()
        timeline.expect_selected(name)
    timeline.click(150, MAIN, 1)
    for key, name in [("]", "compute"), ("u", "step"), ("]", "save"), ("[", "step")]:
        timeline.press(key)
        timeline.expect_selected(name)
    timeline.display("Jump buttons", False)
    expect(timeline.root.locator(".tl-jumps")).to_have_count(0)


def test_ctrl_click_adds_and_removes(open_timeline):
    timeline = open_timeline()
    timeline.click(150, WORKER)
    timeline.click(500, WORKER, key="Control")
    assert timeline.table("Totals by name") == [
        ["decode", "2", "300 µs", "150 µs", "100 µs", "200 µs", WORKER]
    ]
    timeline.click(150, WORKER, key="Control")
    assert timeline.facts()["Start"] == "400 µs"
    timeline.press("Escape")
    expect(timeline.details).to_contain_text("Click an event")


@pytest.mark.parametrize("key", ["Control", None])
def test_a_rectangle_selects_what_it_touches(open_timeline, key):
    timeline = open_timeline()
    if key is None:
        timeline.button("Rectangle").click()
    timeline.drag(timeline.point(150, MAIN, 1), timeline.point(330, WORKER), key)
    totals = {row[0]: row[2] for row in timeline.table("Totals by name")}
    assert totals == {
        "compute": "400 µs",
        "load": "200 µs",
        "decode": "100 µs",
        "cudaLaunchKernel": "40.0 µs",
    }


def test_a_range_snaps_and_shows_device_shares(open_timeline):
    timeline = open_timeline()
    timeline.select_range(300, 700)
    # The device is active from 400 to 700. Kernels: 200 of gemm and 200 of the all-reduce.
    assert timeline.facts() == {
        "Start": "300 µs",
        "Duration": "400 µs",
        "Device": "GPU 0",
        "Device active": "75.0 %",
        "Device idle": "25.0 %",
        "Kernel time": "400 µs",
        "Memory time": "50.0 µs",
    }


def test_a_range_is_moved_resized_zoomed_and_cleared(open_timeline):
    timeline = open_timeline(settings="tl.range=300000_500000")

    def bounds():
        facts = timeline.facts()
        return tuple(float(facts[name].split()[0]) for name in ("Start", "Duration"))

    timeline.drag(timeline.point(400), timeline.point(500))
    assert bounds() == pytest.approx((400, 200), abs=2)
    timeline.drag(timeline.point(600), timeline.point(797), "Shift")
    timeline.drag(timeline.point(400), timeline.point(303), "Shift")
    assert bounds() == (300, 500)
    timeline.page.mouse.dblclick(*timeline.point(550))
    assert timeline.view == (225, 875)
    timeline.button("Clear range").click()
    expect(timeline.details).to_contain_text("Click an event")


def test_range_statistics_lead_from_totals_to_items_and_arguments(open_timeline):
    timeline = open_timeline(settings="tl.range=150000_450000")
    totals = {row[0]: row[1:] for row in timeline.table("Totals by name")}
    assert totals["decode"] == ["2", "100 µs", "50.0 µs", "50.0 µs", "50.0 µs", WORKER]
    # Self times in the range: compute 150 - 40, load 100, decode 2 x 50, step 300 - 100 - 150.
    stacks = {row[0]: row[1] for row in timeline.table("Hottest call stacks")}
    assert stacks == {
        "compute ← step": "110 µs",
        "load ← step": "100 µs",
        "decode": "100 µs",
        "step": "50.0 µs",
        "cudaLaunchKernel ← compute ← step": "40.0 µs",
    }
    table = timeline.root.locator('table[aria-label="Totals by name"]')
    table.locator("tr", has_text="load").locator(".twisty").click()
    table.locator("tr", has_text="at 50 µs").click()
    assert timeline.facts(timeline.root.locator(".tl-item"))["file"] == "alpha.bin"
    timeline.button("Show in timeline").click()
    timeline.expect_selected("load")


def flat_table(page):
    view = page.locator("#run1-functions")
    view.get_by_role("button", name="Flat", exact=True).click()
    script = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    return {row[0]: row[2:] for row in view.locator("tbody tr").evaluate_all(script)}


def test_the_function_view_can_be_limited_to_the_range(open_timeline):
    timeline = open_timeline(settings="tl.range=150000_450000")
    timeline.root.get_by_role("link", name="Function view of this range").click()
    limit = timeline.page.get_by_label("Only the timeline's selected range")
    expect(limit).to_be_checked()
    rows = flat_table(timeline.page)
    assert rows["compute"] == ["110 µs", "27.5 %", "150 µs", "37.5 %", "1"]
    assert "save" not in rows
    limit.uncheck()
    assert flat_table(timeline.page)["save"][0] == "150 µs"


def test_the_function_view_can_be_limited_for_samples_too(open_timeline, tmp_path):
    path = write_file(tmp_path / "perf.txt", perf_thread({"main;early": 10, "main;late;late": 30}))
    # The samples taken at 7 to 18 ms: three early ones and nine late ones.
    timeline = open_timeline(path, settings="tl.range=6500000_18500000&inRange=1")
    assert timeline.table("Hottest call stacks")[0] == [
        "late ← late ← main",
        "9.00 ms",
        "75.0 %",
        "9",
    ]
    assert flat_table(timeline.page) == {
        "late": ["9.00 ms", "75.0 %", "9.00 ms", "75.0 %"],
        "early": ["3.00 ms", "25.0 %", "3.00 ms", "25.0 %"],
        "main": ["0 s", "0.0 %", "12.0 ms", "100.0 %"],
    }


def test_a_kernel_lights_up_the_callers_of_its_launch(open_timeline):
    timeline = open_timeline(settings="tl.flows=0")
    caller, stranger = (650, MAIN, 1), (150, MAIN, 1)
    before = timeline.colour(*caller), timeline.colour(*stranger)
    timeline.click(550, "stream 7")
    assert timeline.colour(*caller) == before[0]
    assert timeline.colour(*stranger) != before[1]
