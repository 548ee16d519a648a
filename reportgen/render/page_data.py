"""What the viewer needs to make a page's blocks interactive."""

from collections.abc import Iterable, Iterator
from typing import Any

from reportgen.render.plotly_charts import plotly_figure
from reportgen.render.tables import is_interactive, viewer_table
from reportgen.sections.blocks import Block, ChartPanel, Charts, Page, Table, Widget


def _all_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Widget):
            yield from _all_blocks(block.fallback)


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


def page_data(page: Page) -> dict[str, Any]:
    blocks = list(_all_blocks(block for section in page.sections for block in section.blocks))
    panels = [panel for block in blocks if isinstance(block, Charts) for panel in block.panels]
    return {
        **page.data,
        **{key: value for section in page.sections for key, value in section.data.items()},
        "charts": {panel.id: _panel_data(panel) for panel in panels},
        "tables": {
            b.id: viewer_table(b) for b in blocks if isinstance(b, Table) and is_interactive(b)
        },
    }
