"""Switches, line charts, efficiency trees and wide tables in the browser."""

import block_gallery
import pytest
from playwright.sync_api import expect

from reportgen.render.html import render_html
from reportgen.sections.blocks import Link, Text


@pytest.fixture
def open_page(open_report, tmp_path):
    def open_(page, **options):
        (tmp_path / "report.html").write_bytes(render_html("Gallery", [page], 10**7))
        return open_report(tmp_path / "report.html", **options)

    return open_


def drawn(page, chart):
    figure = page.locator(f'[data-chart="{chart}"]:visible')
    figure.evaluate("(node) => node.scrollIntoView()")
    figure.locator(".js-plotly-plot .main-svg").first.wait_for(timeout=60_000)
    return figure


def test_a_switch_builds_a_variant_when_it_is_chosen(open_page):
    link = Text((Link("node 2", "nodes", {"node": "n2"}),))
    page = open_page(block_gallery.page_of(summary=[link], nodes=[block_gallery.node_switch(5)]))
    nodes = page.locator("#run1-nodes")
    expect(nodes.locator(".value")).to_have_text(["n0"])
    page.get_by_role("link", name="node 2").click()
    expect(nodes.locator(".value:visible")).to_have_text(["n2"])
    # Four ranks in three series.
    expect(drawn(page, "own").locator(".point")).to_have_count(12)
    nodes.get_by_label("Node", exact=True).select_option("n1")
    expect(nodes.locator(".grid-view tbody tr").first).to_contain_text("only on n1")
    expect(nodes.locator(".detail:visible")).to_have_text(block_gallery.MARKUP)
    expect(nodes.locator(".value")).to_have_count(3)
    assert page.url.endswith("node=n1")


def test_each_axis_of_a_line_chart_has_a_log_switch(open_page):
    charts = block_gallery.charts(log=block_gallery.lines(True), steps=block_gallery.waterfall())
    # Below the first screen, plotly starts only once the page is ready.
    above = [block_gallery.heatmap(32)] * 3
    page = open_page(block_gallery.page_of(summary=above, charts=[charts]))
    figure = drawn(page, "log")
    types = "(plot) => [plot._fullLayout.xaxis.type, plot._fullLayout.yaxis.type]"
    assert figure.locator(".js-plotly-plot").evaluate(types) == ["log", "log"]
    expect(figure.locator(".xtick")).to_have_text(["1", "2", "4", "8", "16", "64"])
    expect(figure.locator(".errorbar path")).to_have_count(4)
    figure.get_by_label("Log y").uncheck()
    assert figure.locator(".js-plotly-plot").evaluate(types) == ["log", "linear"]
    steps = drawn(page, "steps")
    expect(steps.locator(".bartext").nth(1)).to_have_text("+1.50 s")
    expect(steps.locator(".ytick").nth(2)).to_have_text(block_gallery.MARKUP)


def test_without_scripts_a_phone_shows_everything_within_its_width(open_page):
    phone = {"width": 390, "height": 800}
    page = open_page(block_gallery.gallery(), java_script_enabled=False, viewport=phone)
    ratings = ["poor", "acceptable", "fair", "fair", "not recorded"]
    expect(page.locator(".factor-rating")).to_have_text(ratings)
    expect(page.locator("#run1-nodes .value")).to_have_text(["n0"])
    expect(page.locator(".picture > svg")).to_have_count(10)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
