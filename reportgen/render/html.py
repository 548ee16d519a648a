"""The report as one HTML file that needs nothing else."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from markupsafe import Markup

from reportgen.render.assets import packed_plotly, page_styles, script_hash
from reportgen.render.external_assets import ExternalAssets
from reportgen.render.size_limit import render_within_size
from reportgen.render.templating import build_date, render_template
from reportgen.sections.blocks import Page
from reportgen.sections.trivial_blocks import without_trivial_blocks


def _content_security_policy(script: str, *, has_plotly: bool, has_files: bool) -> str:
    scripts = [script_hash(script.encode())]
    if has_plotly:
        scripts.append(packed_plotly().result()[1])
    own = " 'self'" if has_files else ""
    return (
        f"default-src 'none'; script-src {' '.join(scripts)}; style-src 'unsafe-inline'{own}; "
        f"img-src data: blob:{own}; base-uri 'none'; form-action 'none'"
    )


def _render(
    title: str,
    assets: ExternalAssets | None,
    pages: Sequence[Page],
    script: str,
    packed: Mapping[str, str],
) -> bytes:
    text = render_template(
        "page.html.j2",
        title=title,
        pages=pages,
        date=build_date(),
        on_paper=False,
        policy=_content_security_policy(
            script, has_plotly="plotly" in packed, has_files=assets is not None
        ),
        styles=Markup(page_styles(pages[0].style)),
        stylesheet=assets and assets.stylesheet,
        script=Markup(script),
        packed=packed,
    )
    return (assets.link_images(text) if assets else text).encode(errors="replace")


def render_html(
    title: str,
    pages: Sequence[Page],
    max_size: int,
    assets: ExternalAssets | None = None,
    warn: Callable[[str], None] | None = None,
) -> bytes:
    """`warn` is told of each thing that is left out to fit `max_size`."""
    render = partial(_render, title, assets)
    pages = [without_trivial_blocks(page, on_paper=False) for page in pages]
    # A brief is there to be read and passed on, so it does without the viewer's megabytes.
    if pages[0].style.audience == "brief" and len(html := render(pages, "", {})) <= max_size:
        return html
    html, omissions = render_within_size(render, pages, max_size)
    if warn:
        for omission in omissions:
            warn(omission)
    return html
