"""The static forms of charts, heatmaps, tables and switches."""

import re
import xml.etree.ElementTree as ET

import block_gallery as gallery
import numpy as np
import pytest
from builders import write_file

import reportgen
from reportgen.render.packing import pack_json
from reportgen.render.page_data import has_charts, page_data
from reportgen.render.pdf import print_html
from reportgen.render.svg.axes import log_ticks
from reportgen.render.svg.charts import NARROW, chart_svg
from reportgen.render.svg.heatmap import heatmap_svg
from reportgen.sections import build_pages
from reportgen.sections.blocks import Charts, Control, Line, LineChart, StackedChart, Switch
from reportgen.units import format_value


def drawn(chart):
    return ET.fromstring(chart_svg(chart, "title", NARROW))


def texts(svg):
    return [node.text for node in svg.iter("text")]


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (1500, "W", "1.50 kW"),
        (0.25, "J", "250 mJ"),
        (2e6, "J", "2.00 MJ"),
        (0.12, "change", "+12.0 %"),
        (-0.034, "change", "\N{MINUS SIGN}3.4 %"),
        (-0.0001, "change", "0.0 %"),
    ],
)
def test_power_energy_and_change(value, unit, text):
    assert format_value(value, unit) == text


@pytest.mark.parametrize("unit", ["s", "bytes"])
def test_log_ticks_enclose_their_values(unit):
    for low, high in np.sort(10 ** np.random.default_rng(1).uniform(-6, 9, (200, 2))):
        for top in (low, high):
            values = [value for value, _ in log_ticks(low, top, unit)]
            assert values[0] <= low <= top <= values[-1]
            assert 2 <= len(values) <= 11


def test_a_line_has_gaps_spreads_and_dashes():
    svg = drawn(gallery.lines(log=True))
    assert {"1", "2", "4", "8", "16", "64", "500 ms", "10 s"} <= set(texts(svg))
    line, spreads, *_ = (p.get("d") for p in svg.iter("path") if p.get("stroke") == gallery.BLUE)
    assert (line.count("M"), spreads.count("V")) == (2, 4)
    assert len({path.get("stroke-dasharray") for path in svg.iter("path")}) == 3


def test_steps_carry_their_sign_and_names_stay_text():
    shown = texts(drawn(gallery.waterfall()))
    assert {"+1.50 s", "\N{MINUS SIGN}500 ms", "11.0 s", gallery.MARKUP} <= set(shown)


def test_charts_without_values_say_so():
    blank = Line("a", [1, 2], [gallery.NAN] * 2, "#000000")
    assert "Nothing" in texts(drawn(LineChart("s", "x", "y", [blank], True, True)))[0]
    assert "0" in texts(drawn(StackedChart("bars", "s", "Rank", [], [])))[0]


def test_a_heatmap_draws_each_cell_once_in_little_space():
    heatmap = gallery.heatmap(128)
    svg, cells = heatmap_svg(heatmap, 640), []
    for path in ET.fromstring(svg).findall("path[@transform]"):
        x = y = 0
        for across, down, length in re.findall(r"m(\S+) (\S+?)h(\d+)", path.get("d")):
            x, y = x + int(across) + int(length), y + int(down)
            cells += [[y, column] for column in range(x - int(length), x)]
    assert sorted(cells) == np.argwhere(np.isfinite(heatmap.values)).tolist()
    assert len(svg) < 12_000


def test_paper_shows_the_default_variant_and_names_missing_columns():
    html = print_html("title", [gallery.gallery()])
    assert ">n0<" in html
    assert ">n1<" not in html
    assert html.count("Atomics") == 1
    assert "Not recorded: Atomics." in html
    assert "<img" not in html


def test_a_hidden_variant_takes_a_few_bytes():
    data = page_data(gallery.page_of(nodes=[gallery.node_switch(256)]))
    assert len(pack_json(data)) < 256 * 150


def test_a_chart_in_a_hidden_variant_needs_plotly():
    control = Control("k", "K", [("a", "a"), ("b", "b")], "a")
    for hidden, needed in ((gallery.charts(one=gallery.waterfall()), True), (Charts([]), False)):
        page = gallery.page_of(part=[Switch(control, {"a": [], "b": [hidden]})])
        assert has_charts(page_data(page)) is needed


def static_function_view(tmp_path, folded):
    (page,) = build_pages(reportgen.analyse(reportgen.load(write_file(tmp_path / "s", folded))))
    return next(one for one in page.sections if one.id == "functions").blocks[0].fallback


def test_a_recursion_takes_one_row_of_the_static_tree(tmp_path):
    *_, table = static_function_view(tmp_path, "m;f 1\nm;f;g 2\nm;f;f;f 4\nm;f;f;g 8\nm;h 5\n")
    assert table.rows[["name", "depth", "self", "total"]].to_numpy().tolist() == [
        ["m", 0, 0, 20],
        ["f", 1, 5, 15],
        ["g", 2, 10, 10],
        ["h", 1, 5, 5],
    ]


def test_a_sliver_does_not_set_the_height_of_a_static_flame_graph(tmp_path):
    flame, *_ = static_function_view(tmp_path, "m;f 199\nm;a;b;c;d;e;g;h 1\n")
    assert flame.depth.max() == 3
    assert "levels beyond 4 are left out" in flame.caption
