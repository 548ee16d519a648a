"""The notes from a bundle. They were clean when it was written, but anyone can write one."""

import re

import nh3

from reportgen.render.notes import _ATTRIBUTES, _TAGS

_ALLOWED_STARTS = {"src": r"data:image/", "href": r"https?://|mailto:|#"}


def cleaned_notes(html: str) -> str:
    def kept(_tag: str, attribute: str, value: str) -> str | None:
        return value if re.match(_ALLOWED_STARTS.get(attribute, ""), value, re.IGNORECASE) else None

    return nh3.clean(
        html,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=kept,
        url_schemes={"http", "https", "mailto", "data"},
    )
