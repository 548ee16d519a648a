"""The Jinja environment that the HTML page and the PDF share."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from reportgen import units
from reportgen._version import __version__
from reportgen.analysis.core.prose import MAX_NAME_LENGTH, Name
from reportgen.analysis.core.style import Style
from reportgen.errors import InputError, OutputError
from reportgen.render import tables
from reportgen.render.accent import accent_css
from reportgen.render.assets import TEMPLATES
from reportgen.render.sidebar import group_sections
from reportgen.render.svg.canvas import SMALL
from reportgen.render.svg.charts import (
    MAX_PAPER_HEIGHT,
    NARROW,
    PAPER_NARROW,
    PAPER_WIDE,
    PHONE,
    WIDE,
    chart_svg,
)
from reportgen.render.svg.flame import flame_svg
from reportgen.render.svg.heatmap import heatmap_svg, strip_svg
from reportgen.render.svg.time_bar import time_bar_svg
from reportgen.render.svg.timeline import timeline_svg
from reportgen.sections.blocks import Block, Link, Page
from reportgen.sections.catalogue import SECTIONS


def build_date() -> datetime | None:
    """A report is dated only by SOURCE_DATE_EPOCH, so that equal input gives equal bytes."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else None
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(
            f"SOURCE_DATE_EPOCH={epoch} is not a time in seconds since 1970"
        ) from error


_OPTIONS: dict[str, Any] = {
    "autoescape": True,
    "undefined": jinja2.StrictUndefined,
    # Each template is used once, so optimising it costs more than it saves.
    "optimized": False,
    "trim_blocks": True,
    "lstrip_blocks": True,
}


@cache
def environment() -> jinja2.Environment:
    """The environment of the built-in templates alone."""
    return _register_helpers(
        jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), **_OPTIONS)
    )


def overriding_environment(folder: Path) -> jinja2.Environment:
    from reportgen.render.user_templates import TemplateSandbox

    return _register_helpers(TemplateSandbox(folder, **_OPTIONS))


@lru_cache(maxsize=2)
def _environment_of(style: Style) -> jinja2.Environment:
    return overriding_environment(style.templates) if style.templates else environment()


def _template_error_context(style: Style) -> AbstractContextManager[None]:
    if style.templates is None:
        return nullcontext()
    from reportgen.render.user_templates import report_template_errors

    return report_template_errors(style.templates, OutputError)


def render_template(name: str, *, pages: Sequence[Page], **values: Any) -> str:
    """Render a template in the house style that the pages carry."""
    style = pages[0].style
    with _template_error_context(style):
        return _environment_of(style).get_template(name).render(pages=pages, **values)


def _register_helpers(jinja: jinja2.Environment) -> jinja2.Environment:
    jinja.globals.update(
        print_accent=lambda accent: Markup(accent_css(accent, on_paper=True)),
        version=__version__,
        chart_svg=chart_svg,
        flame_svg=flame_svg,
        heatmap_svg=heatmap_svg,
        strip_svg=strip_svg,
        unseen=False,
        timeline_svg=timeline_svg,
        time_bar_svg=time_bar_svg,
        tables=tables,
        SMALL=SMALL,
        NARROW=NARROW,
        WIDE=WIDE,
        PHONE=PHONE,
        PAPER_NARROW=PAPER_NARROW,
        PAPER_WIDE=PAPER_WIDE,
        MAX_PAPER_HEIGHT=MAX_PAPER_HEIGHT,
        MAX_NAME_LENGTH=MAX_NAME_LENGTH,
        OPENING_SECTION_IDS=[spec.id for spec in SECTIONS if spec.is_opening],
        UNPRINTED_HELP_IDS=[spec.id for spec in SECTIONS if not spec.prints_help],
    )
    jinja.filters.update(
        block_type=lambda block: type(block).__name__,
        as_dict=asdict,
        compact=units.compact,
        format_value=units.format_value,
        grouped=group_sections,
        keep_units=units.keep_units,
        seconds=units.seconds,
        shorten=units.shorten,
        percent=units.percent,
    )
    jinja.tests["name"] = lambda part: isinstance(part, Name)
    jinja.tests["having"] = Page.has
    jinja.tests["link"] = lambda part: isinstance(part, Link)
    return jinja


@lru_cache(maxsize=2)
def _viewer_only_macros(jinja: jinja2.Environment) -> object:
    template = jinja.get_template("partials/blocks.html.j2")
    return template.make_module({"on_paper": False, "unseen": True})


def viewer_only_html(page: Page, blocks: Iterable[Block]) -> str:
    """Blocks that only the viewer shows, without the static forms that it would replace."""
    with _template_error_context(page.style):
        render = vars(_viewer_only_macros(_environment_of(page.style)))["block"]
        return "".join(str(render(page, block)) for block in blocks)
