"""The bar of a run's time. It has no text, so it can stretch to any width."""

from markupsafe import Markup

from reportgen.sections.blocks import TimeBar
from reportgen.units import percent

_WIDTH, _GAP = 1000, 1.5


def time_bar_svg(bar: TimeBar) -> Markup:
    boxes, x = Markup(), 0.0
    for part in bar.parts:
        width = part.share * _WIDTH
        boxes += Markup(
            '<rect x="{:.1f}" width="{:.1f}" height="20" fill="{}"><title>{}: {}</title></rect>'
        ).format(x, max(width - _GAP, width / 2), part.colour, part.label, percent(part.share))
        x += width
    # The legend beside it says the same in words.
    return Markup(
        '<svg viewBox="0 0 {} 20" width="100%" height="20" preserveAspectRatio="none" '
        'aria-hidden="true">{}</svg>'
    ).format(_WIDTH, boxes)
