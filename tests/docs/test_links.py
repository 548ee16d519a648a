"""Every relative link and image in the Markdown files leads to a file, and to its heading."""

import re
from functools import cache
from html import unescape
from urllib.parse import unquote, urlsplit

import markdown
import pytest
from builders import ROOT, write_file

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])


@cache
def rendered(page):
    return markdown.markdown(page.read_text("utf-8"), extensions=["tables", "fenced_code"])


def anchors(page):
    """As GitHub makes them: without punctuation, and with a number for a repeated heading."""
    headings = re.findall(r"<h\d>(.*?)</h\d>", rendered(page))
    texts = (unescape(re.sub(r"<.*?>", "", heading)).lower() for heading in headings)
    names = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in texts]
    repeats = (names[:position].count(name) for position, name in enumerate(names))
    return {f"{name}-{n}" if n else name for name, n in zip(names, repeats, strict=True)}


def is_broken(link, page):
    url = urlsplit(link)
    if url.scheme:
        return False
    target = page.parent / unquote(url.path) if url.path else page
    return not target.exists() or bool(url.fragment and url.fragment not in anchors(target))


def broken_links(page):
    links = re.findall(r'<(?:a|img) [^>]*?(?:href|src)="([^"]*)"', rendered(page))
    return [link for link in links if is_broken(unescape(link), page)]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_broken_links_are_found(tmp_path):
    write_file(tmp_path / "b.md", "# The `--log` option\n## Twice\n## Twice\n```\n# Code\n```\n")
    sound = ["b.md", "b.md#the---log-option", "b.md#twice-1", "#a", "https://example.com/#x"]
    broken = ["c.md", "b.md#code", "b.md#twice-2", "#twice"]
    text = " ".join(f"[over\ntwo lines]({link})" for link in sound + broken)
    page = write_file(tmp_path / "a.md", f"# A\n{text} ![](a.png) `[code](c.md)`")
    assert broken_links(page) == [*broken, "a.png"]
