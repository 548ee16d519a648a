"""The user's Markdown notes as HTML that is safe to embed and fetches nothing."""

import base64
import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote, urlsplit

import markdown
import nh3

from reportgen.analysis.report import Notes
from reportgen.errors import InputError
from reportgen.files import decode_chunks
from reportgen.model.schema import MessageOpening
from reportgen.model.secrets import mask_text

_MAX_IMAGE_BYTES = 20 << 20
_IMAGE_TYPES = {
    "PNG": ("image/png", rb"\x89PNG"),
    "JPEG": ("image/jpeg", rb"\xff\xd8\xff"),
    "GIF": ("image/gif", rb"GIF8"),
    "WebP": ("image/webp", rb"RIFF....WEBP"),
    "SVG": ("image/svg+xml", rb"(?:\xef\xbb\xbf)?\s*(?:<[?!].{0,2000}?)?<svg"),
}
_TAGS = {
    *(
        "p",
        "br",
        "hr",
        "blockquote",
        "pre",
        "code",
        "em",
        "strong",
        "b",
        "i",
        "del",
        "sub",
        "sup",
        "kbd",
    ),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dl", "dt", "dd", "a", "img"),
    *("table", "thead", "tbody", "tr", "th", "td"),
}
_ATTRIBUTES = {
    "a": {"href", "title"},
    "img": {"src", "alt", "title", "width"},
    "ol": {"start"},
    "td": {"align"},
    "th": {"align"},
}


class _ImageEmbedder:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self.paths: list[Path] = []
        self.problems: list[str] = []

    def filter_attribute(self, tag: str, attribute: str, value: str) -> str | None:
        if (tag, attribute) == ("img", "src"):
            return self._embed(value)
        if attribute == "href":
            # A relative link would break in the mail, and name a local file in the PDF.
            return value if re.match(r"https?://|mailto:|#", value, re.IGNORECASE) else None
        return value

    def _embed(self, url: str) -> str | None:
        if url.startswith("data:image/"):
            return url
        try:
            if urlsplit(url).netloc:
                raise ValueError("a report fetches nothing from the network")
            if self._folder is None:
                raise ValueError("it is not embedded")
            embedded = image_data_url(path := self._folder / unquote(url))
        except (ValueError, OSError) as error:
            shown = mask_text(url.partition("?")[0])[:200]
            self.problems.append(f"{MessageOpening.MISSING_IMAGE}{shown} was left out: {error}.")
            return None
        self.paths.append(path)
        return embedded


def image_data_url(path: Path, kinds: Collection[str] = _IMAGE_TYPES) -> str:
    """The image as a data: URL. Raises ValueError or OSError with the cause."""
    if not path.is_file() or path.stat().st_size > _MAX_IMAGE_BYTES:
        raise ValueError("it is over 20 MiB" if path.is_file() else "there is no such file")
    content = path.read_bytes()
    for name in kinds:
        kind, magic = _IMAGE_TYPES[name]
        if re.match(magic, content, re.DOTALL):
            return f"data:{kind};base64,{base64.b64encode(content).decode()}"
    *others, last = kinds
    raise ValueError(f"it is no {', '.join(others)} or {last} image")


def read_notes(path: Path) -> tuple[Notes, list[str]]:
    """The notes, and what had to be left out of them."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: the notes cannot be read: {error.strerror}") from error
    notes, problems = markdown_notes("".join(decode_chunks([raw])), path.parent)
    return Notes(notes.html, (path, *notes.paths)), problems


def markdown_notes(text: str, folder: Path) -> tuple[Notes, list[str]]:
    """Markdown text as notes, and what was left out. Image paths are relative to `folder`."""
    # The report's own headings take the first two levels.
    settings: dict[str, dict[str, object]] = {
        "toc": {"baselevel": 3, "marker": ""},
        "tables": {"use_align_attribute": True},
    }
    html = markdown.markdown(
        text, extensions=["fenced_code", "sane_lists", *settings], extension_configs=settings
    )
    notes, problems = sanitise_notes(html, folder)
    if "\ufffd" in text:
        problems.append("Bytes that are not UTF-8 were replaced by \ufffd.")
    return notes, problems


def sanitise_notes(html: str, folder: Path | None) -> tuple[Notes, list[str]]:
    """HTML as safe notes, and what was left out. Without a folder, no image file is read."""
    images = _ImageEmbedder(folder)
    clean = nh3.clean(
        html,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=images.filter_attribute,
        url_schemes={"http", "https", "mailto", "data"},
    )
    return Notes(clean, tuple(images.paths)), images.problems
