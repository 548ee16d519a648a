"""The communication heatmap and the grouped MPI table in a browser."""

import pytest
from builders import analysed, write_file
from driving import choose, press, type_into
from hpc_builders import Trace
from mpi_runs import context_of, torus

from reportgen.render.html import render_html
from reportgen.sections.blocks import Page
from reportgen.sections.catalogue import SPEC_BY_ID

MARKUP = "<img src=x onerror=alert(1)>"


def written(folder, run):
    context = context_of(analysed(run))
    page = Page(
        "run1", run.name, "", [SPEC_BY_ID[id].build_for(context) for id in ("mpi", "communication")]
    )
    # This limit leaves out plotly, which takes longer to start than a test does to run.
    html = render_html("MPI", [page], 1_500_000)
    return write_file(folder.mktemp("heatmap") / "report.html", html)


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """Rank r sends 100 (r + 1) bytes to the next in r + 1 ms, and rank 1 sends 50 back to 0."""
    trace = Trace(4, "aabb")
    for rank in range(4):
        trace.call(rank, "main", 0, 50)
        trace.send(rank, (rank + 1) % 4, 0, 0.5, bytes=100 * (rank + 1))
        trace.receive((rank + 1) % 4, rank, 0.5, rank + 1, bytes=100 * (rank + 1))
    trace.send(1, 0, 10, 11, bytes=50, communicator=trace.builder.communicator(MARKUP, [1, 0]))
    copy = trace.builder.communicator("copy", range(4))
    trace.collective("MPI_Alltoall", "alltoall", [(20, 30)] * 4, sent=40, communicator=copy)
    return written(tmp_path_factory, trace.run())


@pytest.fixture
def open_map(open_report, ring):
    def open_(settings="", path=ring, **options):
        page = open_report(path, f"run1-communication?{settings}", **options)
        return page.locator("#run1-communication")

    return open_


def details(section):
    pane = section.locator(".map-details")
    keys, values = (pane.locator(tag).all_text_contents() for tag in ("dt", "dd"))
    title = pane.locator("h3").first.text_content().removesuffix("Clear")
    return {"": title, **dict(zip(keys, values, strict=True))}


def top_pairs(section):
    return section.locator(".map-pairs li > *").all_text_contents()


def point(section, row, column, bins=4):
    cells = section.locator(".map-cells")
    cells.scroll_into_view_if_needed()
    box = cells.bounding_box()
    side = box["width"] / bins
    return box["x"] + (column + 0.2) * side, box["y"] + (row + 0.2) * side


def drag(section, start, end, bins=4):
    mouse = section.page.mouse
    mouse.move(*point(section, *start, bins))
    mouse.down()
    mouse.move(*point(section, *end, bins))
    mouse.up()


def colour(section, row, column):
    return section.locator("canvas").evaluate(
        """(canvas, [x, y]) => {
          const box = canvas.getBoundingClientRect();
          return [...canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data];
        }""",
        point(section, row, column),
    )


def test_the_largest_cell_stands_out_most_in_both_themes(open_map):
    section = open_map()
    assert colour(section, 0, 0)[3] == 0
    assert sum(colour(section, 3, 0)) < sum(colour(section, 0, 1))
    press(section.page, "Dark")
    assert sum(colour(section, 3, 0)) > sum(colour(section, 0, 1))


def test_hover_and_click_describe_a_pair(open_map):
    section = open_map()
    section.page.mouse.move(*point(section, 1, 2))
    tip = section.page.locator(".tooltip:visible :is(strong, dd)").all_text_contents()
    assert tip == ["From rank 1 to rank 2", "1", "200 B", "200 B", "2.00 ms", "0 B", "a → b"]
    section.page.mouse.click(*point(section, 0, 1))
    found = details(section)
    assert (found["Bytes"], found["The other way"], found["Inside node"]) == ("100 B", "50 B", "a")
    assert found["Of all bytes"] == "9.5 %"


def test_values_kinds_and_nodes(open_map):
    section = open_map()
    section.get_by_label("Value").first.select_option("volume")
    assert top_pairs(section) == [
        *("0 ↔ 3", "400 B", "2 ↔ 3", "300 B", "1 ↔ 2", "200 B", "0 ↔ 1", "150 B")
    ]
    section.get_by_label("Value").first.select_option("latency")
    assert top_pairs(section)[:2] == ["3 → 0", "4.00 ms"]
    press(section, "Nodes")
    assert top_pairs(section)[:4] == ["b → a", "4.00 ms", "b → b", "3.00 ms"]
    choose(section, "Traffic", "Collective (estimate)")
    assert details(section)["Bytes (estimate)"] == "160 B"
    assert top_pairs(section)[:2] == ["a → a", "40 B"]
    assert " tie at " not in section.locator(".map-details").text_content()


def test_top_pairs_say_how_many_tie(open_map):
    section = open_map()
    # Each of 4 ranks sends 10 B to each.
    choose(section, "Traffic", "Collective (estimate)")
    assert len(top_pairs(section)) == 2 * 5
    assert "16 pairs tie at 10 B." in section.locator(".map-details").text_content()


def test_both_ways_counts_traffic_inside_a_node_once(open_map):
    section = open_map("map.value=volume&map.between=nodes")
    assert top_pairs(section) == ["a ↔ b", "600 B", "b ↔ b", "300 B", "a ↔ a", "150 B"]
    assert details(section)["Both ways"] == details(section)["Bytes"] == "1.03 KiB"
    section.page.mouse.move(*point(section, 1, 1, bins=2))
    tip = section.page.locator(".tooltip:visible :is(dt, dd)").all_text_contents()
    assert tip[-2:] == ["Both ways", "300 B"]
    # Each rank sends 10 B to each: 2 × 2 pairs inside a node, and as many each way between them.
    choose(section, "Traffic", "Collective (estimate)")
    assert top_pairs(section) == ["a ↔ b", "80 B", "a ↔ a", "40 B", "b ↔ b", "40 B"]


def test_both_ways_counts_once_where_senders_and_receivers_overlap(open_map):
    section = open_map("map.value=volume&map.senders=0-2&map.receivers=1-2")
    # 0 → 1, 1 → 0 and 1 → 2.
    assert details(section)["Both ways"] == "350 B"
    choose(section, "Traffic", "Collective (estimate)")
    # All nine pairs of ranks 0 to 2, but 0 → 0.
    assert details(section)["Both ways"] == "80 B"


def test_a_drag_zooms_and_the_address_keeps_the_view(open_map):
    section = open_map()
    drag(section, (2, 3), (1, 2))
    assert details(section)[""] == "From ranks 1–2 to ranks 2–3"
    section.page.wait_for_url("**map.senders=1-2*")
    again = open_map(section.page.url.partition("?")[2])
    assert details(again)["Bytes"] == "500 B"
    press(again, "Show all")
    assert details(again)["Messages"] == "5"


def test_the_keyboard_selects_and_zooms(open_map):
    section = open_map()
    cells = section.locator(".map-cells")
    for key in ("ArrowDown", "ArrowRight", "Shift+ArrowDown", "Shift+ArrowRight", "Enter"):
        cells.press(key)
    assert section.get_by_label("Receivers").input_value() == "1-2"
    assert details(section)["Bytes"] == "300 B"
    cells.press("+")
    assert details(section)[""] == "From rank 1 to rank 2"
    cells.press("0")
    assert details(section)[""] == "From ranks 0–3 to ranks 0–3"


def test_a_communicator_is_found_and_limits_the_map(open_map):
    section = open_map("map.senders=99&map.picked=x&map.value=constructor")
    assert section.get_by_label("Senders").get_attribute("aria-invalid") == "true"
    listed = section.locator(".map-communicators .name")
    type_into(section, "Name or member rank", "3")
    assert listed.all_text_contents() == ["MPI_COMM_WORLD", "copy"]
    listed.get_by_text("copy").click()
    assert section.locator("figure h3").text_content() == "Collective on copy"
    type_into(section, "Name or member rank", "img")
    listed.get_by_text(MARKUP).click()
    assert section.locator(".map-communicators small").text_content() == "2 ranks: 1, 0"
    assert [details(section)[key] for key in ("", "Bytes")] == [
        "From ranks 0–1 to ranks 0–1",
        "50 B",
    ]


def test_4096_ranks_zoom_down_to_pairs_on_a_phone(open_map, tmp_path_factory):
    section = open_map(
        path=written(tmp_path_factory, torus()), viewport={"width": 390, "height": 800}
    )
    assert section.page.evaluate("document.documentElement.scrollWidth") <= 390
    assert details(section)["Bytes"] == "20.0 MiB"
    assert "A cell holds 32 by 32 ranks" in section.locator("figcaption").text_content()
    drag(section, (0, 0), (3, 3), bins=128)
    assert details(section)[""] == "From ranks 0–127 to ranks 0–127"
    assert top_pairs(section)[:2] == ["0 → 64", "4.00 KiB"]
    choose(section, "Traffic", "Collective (estimate)")
    assert details(section)["Bytes (estimate)"] == "128 KiB"
    section.get_by_label("Value").locator("visible=true").select_option("volume")
    assert details(section)["Both ways"] == "128 KiB"


def test_the_table_switches_its_grouping(open_report, ring):
    section = open_report(ring, "run1-mpi").locator("#run1-mpi")
    choose(section, "Group by", "Communicator")
    names = section.locator("tbody tr:visible td:first-child").all_text_contents()
    assert names == ["copy", "MPI_COMM_WORLD", MARKUP]


def test_without_scripts_there_are_pictures_and_more_groupings(open_map):
    section = open_map(java_script_enabled=False)
    assert section.locator(".matrix h3").all_text_contents() == [
        "Point to point, rank to rank",
        "Point to point, node to node",
    ]
    assert section.page.locator("#run1-mpi").get_by_text("By communicator").is_visible()
