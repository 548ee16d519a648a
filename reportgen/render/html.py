"""The report as one HTML file that needs nothing else."""

import base64
import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import msgspec
from markupsafe import Markup

from reportgen.render.assets import link_modules, stylesheet
from reportgen.render.plotly_charts import plotly_figure
from reportgen.render.tables import is_interactive, plain_value, viewer_table
from reportgen.render.templating import build_date, environment
from reportgen.sections.blocks import Block, ChartPanel, Charts, Page, Table, Widget

# Higher levels take twice as long for a few percent.
_COMPRESSION = 4


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, _COMPRESSION)).decode()


def _script_hash(source: bytes) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source).digest()).decode()}'"


@cache
def _plotly() -> tuple[str, str]:
    """plotly.js, packed, and the hash under which the page may run it."""
    from plotly.offline import get_plotlyjs

    source = get_plotlyjs().encode()
    return _packed(source), _script_hash(source)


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


def _page_data(page: Page) -> dict[str, Any]:
    blocks = list(_all_blocks(block for section in page.sections for block in section.blocks))
    panels = [panel for block in blocks if isinstance(block, Charts) for panel in block.panels]
    return {
        **page.data,
        "charts": {panel.id: _panel_data(panel) for panel in panels},
        "tables": {
            b.id: viewer_table(b) for b in blocks if isinstance(b, Table) and is_interactive(b)
        },
    }


def render_html(title: str, pages: Sequence[Page]) -> bytes:
    data = {page.anchor: _page_data(page) for page in pages}
    packed = {
        f"data-{anchor}": _packed(msgspec.json.encode(values, enc_hook=plain_value))
        for anchor, values in data.items()
    }
    script = link_modules("main.js")
    allowed = [_script_hash(script.encode())]
    if any(values["charts"] for values in data.values()):
        packed["plotly"], plotly_hash = _plotly()
        allowed.append(plotly_hash)
    policy = (
        f"default-src 'none'; script-src {' '.join(allowed)}; style-src 'unsafe-inline'; "
        "img-src data: blob:; base-uri 'none'; form-action 'none'"
    )
    page = environment().get_template("page.html.j2")
    return page.render(
        title=title,
        pages=pages,
        date=build_date(),
        on_paper=False,
        policy=policy,
        styles=Markup(stylesheet("base", "page", "viewer")),
        script=Markup(script),
        packed=packed,
    ).encode(errors="replace")
