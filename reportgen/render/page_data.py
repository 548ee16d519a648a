"""What the viewer needs to make a page's blocks interactive."""

from collections.abc import Iterable, Iterator
from typing import Any

from reportgen.render.plotly_charts import plotly_figure
from reportgen.render.tables import is_interactive, viewer_table
from reportgen.render.templating import viewer_only_html
from reportgen.sections.blocks import Block, ChartPanel, Charts, Page, Switch, Table, Widget


def _shown_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    """In the order of the document."""
    for block in blocks:
        yield block
        if isinstance(block, Widget):
            yield from _shown_blocks(block.fallback)
        elif isinstance(block, Switch):
            yield from _shown_blocks(block.default)


def _panel_data(panel: ChartPanel) -> dict[str, Any]:
    return {
        "controls": panel.controls,
        "ownControls": panel.own_controls,
        "choiceLabel": panel.choice_label,
        "variants": [
            {
                "when": key,
                "charts": [
                    {"choice": c.choice, "caption": c.caption, **plotly_figure(c)} for c in charts
                ],
            }
            for key, charts in panel.variants.items()
        ],
    }


def _switch_data(page: Page, switch: Switch) -> dict[str, Any]:
    """The variants that the document lacks. Each has data of its own, so ids may repeat."""
    return {
        "control": switch.control,
        "showsControl": switch.shows_control,
        "variants": [
            {"value": value, "html": viewer_only_html(page, blocks), **_blocks_data(page, blocks)}
            for value, blocks in switch.variants.items()
            if value != switch.control.default
        ],
    }


def _blocks_data(page: Page, outermost: Iterable[Block]) -> dict[str, Any]:
    blocks = list(_shown_blocks(outermost))
    panels = [panel for block in blocks if isinstance(block, Charts) for panel in block.panels]
    return {
        "charts": {panel.id: _panel_data(panel) for panel in panels},
        "tables": {
            b.id: viewer_table(b) for b in blocks if isinstance(b, Table) and is_interactive(b)
        },
        "switches": [_switch_data(page, block) for block in blocks if isinstance(block, Switch)],
    }


def page_data(page: Page) -> dict[str, Any]:
    return {
        **page.data,
        **{key: value for section in page.sections for key, value in section.data.items()},
        **_blocks_data(page, (block for section in page.sections for block in section.blocks)),
    }


def has_charts(data: dict[str, Any]) -> bool:
    variants = (variant for switch in data["switches"] for variant in switch["variants"])
    return bool(data["charts"]) or any(map(has_charts, variants))
