"""Shapes, text and axes."""

import math
import re
from collections.abc import Iterable, Sequence
from unicodedata import category, east_asian_width

from markupsafe import Markup, escape

from reportgen.sections.labels import short_label
from reportgen.units import Unit, compact, scale_for

INK, MUTED, GRID = "#1c2330", "#5b6575", "#dfe3e9"
FONT_SIZE = 12
# The width of the picture beside a finding, which is also lower than other charts.
SMALL = 360
# The width of a character in the widest font that a reader is likely to have, in font sizes.
CHARACTER_WIDTH = 0.58
_FONTS = "system-ui, Inter, 'Liberation Sans', Helvetica, Arial, sans-serif"
_COLOUR_CLASSES = {INK: ' class="ink"', MUTED: ' class="muted"'}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def width_in_characters(text: str) -> float:
    """In characters of the usual width. An ideograph is a square, and an accent takes no room."""
    if text.isascii():
        return len(text)
    spacing = (one for one in text if category(one) not in ("Mn", "Me", "Cf"))
    return sum(1 / CHARACTER_WIDTH if east_asian_width(one) in "WF" else 1 for one in spacing)


def characters_that_fit(width: float, size: float = FONT_SIZE, like: Iterable[str] = ()) -> int:
    """How many characters fit, if they are as wide as those of the widest of these texts."""
    room = width / (size * CHARACTER_WIDTH)
    wide = ((len(text), width_in_characters(text)) for text in like if not text.isascii())
    return max(2, int(min([room, *(room * n / own for n, own in wide if own > room)])))


def fit_text(text: str, width: float, size: float = FONT_SIZE) -> str:
    return short_label(text, characters_that_fit(width, size, [text]))


def ticks(low: float, high: float, about: int = 5) -> list[float]:
    """Round values from the last one at or below `low` to the first one at or above `high`."""
    if high <= low:
        return [low, low + 1]
    rough = (high - low) / about
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    return [
        index * step for index in range(math.floor(low / step), math.ceil(high / step - 1e-9) + 1)
    ]


def labelled_ticks(low: float, high: float, unit: Unit, about: int = 5) -> list[tuple[float, str]]:
    factor, suffix = scale_for(max(high, -low), unit)
    return [
        (tick * factor, f"{tick:,.10g} {suffix if tick else ''}".strip())
        for tick in ticks(low / factor, high / factor, about)
    ]


class Canvas:
    role = "img"

    def __init__(self, width: float, title: str) -> None:
        self.width = width
        self.is_small = width <= SMALL
        self.row_height = 17 if self.is_small else 22
        self._title = title
        self._parts: list[str] = []

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        anchor: str = "start",
        colour: str = INK,
        size: float = FONT_SIZE,
    ) -> None:
        """`y` is the middle of the line."""
        extra = _COLOUR_CLASSES.get(colour, "") + (
            "" if anchor == "start" else f' text-anchor="{anchor}"'
        )
        self._parts.append(
            f'<text x="{number(x)}" y="{number(y + size * 0.35)}" font-size="{size}" '
            f'fill="{colour}"{extra}>{escape(text)}</text>'
        )

    def fill(self, path: str, colour: str, *, tip: str = "", opacity: float = 1) -> None:
        title = f"<title>{escape(tip)}</title>" if tip else ""
        extra = "" if opacity == 1 else f' fill-opacity="{opacity}"'
        self._parts.append(f'<path d="{path}" fill="{colour}"{extra}>{title}</path>')

    def stroke(
        self,
        path: str,
        colour: str = GRID,
        width: float = 1,
        dashes: str = "",
        *,
        kind: str = "",
        transform: str = "",
    ) -> None:
        """`kind` is a class, by which the stylesheet gives it another colour in the dark."""
        kind = "grid" if colour == GRID else kind
        options = {"class": kind, "stroke-dasharray": dashes, "transform": transform}
        extra = "".join(f' {name}="{value}"' for name, value in options.items() if value)
        self._parts.append(
            f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"{extra}/>'
        )

    def boxes(self, boxes: Iterable[tuple[float, float, float, float, str]]) -> None:
        """Many rectangles, each x, y, width, height and colour, as one path for each colour."""
        paths: dict[str, list[str]] = {}
        for x, y, width, height, colour in boxes:
            paths.setdefault(colour, []).append(rectangle(x, y, width, height))
        for colour, parts in paths.items():
            self.fill("".join(parts), colour)

    def legend(
        self,
        x: float,
        y: float,
        entries: Sequence[tuple[str, str]],
        dashes: Sequence[str | None] = (),
    ) -> float:
        """Names and colours in rows, as lines with `dashes` or dots for None. Returns the end."""
        left, key = x, 20 if dashes else 10
        for index, (name, colour) in enumerate(entries):
            label = compact(name, 40)
            width = key + 18 + width_in_characters(label) * FONT_SIZE * CHARACTER_WIDTH
            if x > left and x + width > self.width:
                x, y = left, y + 18
            if dashes and (pattern := dashes[index]) is not None:
                self.stroke(polyline([(x, y), (x + key, y)]), colour, 2, pattern)
            elif dashes:
                self.fill(circle(x + key - 5, y, 4.5), colour)
            else:
                self.fill(rectangle(x, y - 5, key, 10), colour)
            self.text(x + key + 5, y, label, colour=MUTED)
            x += width
        return y + 10

    def finish(self, height: float) -> Markup:
        across, down = number(self.width), number(height)
        size = f'viewBox="0 0 {across} {down}" width="{across}" height="{down}"'
        svg = (
            f'<svg {size} role="{self.role}" aria-label="{escape(self._title)}" '
            f'font-family="{_FONTS}">{"".join(self._parts)}</svg>'
        )
        return Markup(_NOT_XML.sub("\ufffd", svg))


def rectangle(x: float, y: float, width: float, height: float) -> str:
    return f"M{number(x)} {number(y)}h{number(width)}v{number(height)}h{number(-width)}z"


def circle(x: float, y: float, radius: float) -> str:
    arc, across = f"a{number(radius)} {number(radius)} 0 1 0", number(2 * radius)
    return f"M{number(x - radius)} {number(y)}{arc} {across} 0{arc}-{across} 0"


def polyline(points: Iterable[tuple[float, float]]) -> str:
    return "M" + "L".join(f"{number(x)} {number(y)}" for x, y in points)
