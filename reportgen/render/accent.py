"""The page's colours for an accent of the user's, with text that stays readable."""

from collections.abc import Sequence

Colour = Sequence[float]
# WCAG 2's least contrast for ordinary text, with a margin for rounding.
_MIN_CONTRAST = 4.6
_STEPS = 50
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
# --surface and --ground of the stylesheet.
_LIGHT, _DARK = (_WHITE, (0xF5, 0xF6, 0xF9)), ((0x1A, 0x1F, 0x28), (0x12, 0x16, 0x1D))
_TINT = 0.12


def _luminance(colour: Colour) -> float:
    shares = [value / 255 for value in colour]
    red, green, blue = (v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in shares)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def _contrast(one: Colour, other: Colour) -> float:
    low, high = sorted(map(_luminance, (one, other)))
    return (high + 0.05) / (low + 0.05)


def _blend(start: Colour, end: Colour, share: float) -> Colour:
    return [round(a + (b - a) * share) for a, b in zip(start, end, strict=True)]


def _hex(colour: Colour) -> str:
    return "#" + bytes(map(int, colour)).hex()


def _readable_shades(accent: Colour, grounds: Sequence[Colour], towards: Colour) -> tuple[str, str]:
    """The nearest shade that is readable on every background, and the accent's soft tint."""
    soft = _blend(grounds[0], accent, _TINT)
    shades = (_blend(accent, towards, step / _STEPS) for step in range(_STEPS + 1))
    text = next(
        s for s in shades if all(_contrast(s, g) >= _MIN_CONTRAST for g in (*grounds, soft))
    )
    return _hex(text), _hex(soft)


def accent_css(accent: str | None, *, on_paper: bool) -> str:
    """`accent` is #rrggbb. Lines and bands keep it as it is, in --brand."""
    if accent is None:
        return ""
    given = list(bytes.fromhex(accent[1:]))
    light, dark = _readable_shades(given, _LIGHT, _BLACK), _readable_shades(given, _DARK, _WHITE)
    css = f"\n:root {{ --brand: {accent}; --accent: {light[0]}; --accent-soft: {light[1]}; }}\n"
    if on_paper:
        return css
    text, soft = (f"light-dark({one}, {other})" for one, other in zip(light, dark, strict=True))
    return css + (
        ".top { box-shadow: inset 0 4px var(--brand); }\n"
        f"@supports (color: {text}) {{ :root {{ --accent: {text}; --accent-soft: {soft}; }} }}\n"
    )
