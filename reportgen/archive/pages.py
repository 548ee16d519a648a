"""A self-contained report as a small page and the assets that it shares with others, and back.

This works on the finished HTML and is undone byte for byte. So a page keeps the viewer that it
was made for, and those of earlier releases are treated like today's.
"""

import base64
import binascii
import hashlib
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from reportgen.archive import layout
from reportgen.render.assets import STATIC, script_hash
from reportgen.render.external_assets import data_attribute_css

# A page's further runs are packed once it has this many characters. They then need scripts.
MAX_PLAIN_LENGTH = 64_000
_MIN_SHARED_IMAGE_LENGTH = 1000
_FROM_PAGE = f"../{layout.ASSETS}/"
_NAME = rf"{re.escape(_FROM_PAGE)}({layout.ASSET_PATTERN})"
_REFERENCE = re.compile(rf'<(?:link|script|img) [^<>]*?="{_NAME}"')

_POLICY = re.compile(r'(?<=<meta http-equiv="Content-Security-Policy" content=")[^"]*')
_STYLES = re.compile(r"<style>(.*?)</style>", re.DOTALL)
_PLOTLY = re.compile(r'<script (type="application/octet-stream" id="packed-plotly")>([^<]+)(?=<)')
_VIEWER = re.compile(r'<script (type="module")>((?!</script>).+?)(?=</script>)', re.DOTALL)
# SVG is left inside the page: opened on its own, it could run scripts on the archive's host.
_IMAGE = re.compile(r'(<img [^<>]*?src=")data:image/(png|jpeg|gif|webp);base64,([\w+/=]+)"')
_ARTICLE = re.compile(r"<article id=")

_LINKED_STYLES = re.compile(
    rf'<link rel="stylesheet" href="{_NAME}"><link rel="stylesheet" [^<>]*>'
)
_LINKED_SCRIPT = re.compile(rf'<script data-asset="{_NAME}" ([^<>]*)>')
_LINKED_IMAGE = re.compile(rf'(<img [^<>]*?src="){_NAME}"')
_PACKED_RUNS = re.compile(r'<p class="note" data-packed="([^"]*)">[^<]*</p>')
_LOADER = re.compile(r'<script data-policy="([^"]*)">.*?</script>', re.DOTALL)
_CHECKSUM = re.compile(rb"<!-- (?P<whole>whole, )?sha256 (?P<sum>[0-9a-f]{64}) -->\n\Z")
_BANNER = re.compile(rb"(?<=<main>)(?:<aside [^<>]* data-banner>.*?</aside>)?", re.DOTALL)
_SCRIPT_START, _SCRIPT_END = "document.currentScript.shared = ", ";\n"


class DamagedPageError(Exception):
    """What is wrong with a page or its assets. The caller adds the page's name."""


@dataclass
class SharedPage:
    content: bytes = b""
    # By their names in the assets' folder.
    assets: dict[str, bytes] = field(default_factory=dict)

    def link(self, content: bytes, ending: str) -> str:
        name = layout.name_by_content(content, ending)
        self.assets[name] = content
        return _FROM_PAGE + name


def _pack_runs(text: str, max_plain: int) -> str:
    """Packs the runs that end beyond that length, except the page's first part."""
    starts = [match.start() for match in _ARTICLE.finditer(text)]
    end = text.rfind("</article>") + len("</article>")
    spans = zip(starts[1:], [*starts[2:], end], strict=False)
    if (start := next((at for at, until in spans if until > max_plain), None)) is None:
        return text
    packed = base64.b64encode(zlib.compress(text[start:end].encode(), 9)).decode()
    note = "The other runs' pages need scripts. reportgen archive export writes them out in full."
    return f'{text[:start]}<p class="note" data-packed="{packed}">{note}</p>{text[end:]}'


def _with_loader(text: str, *, has_scripts: bool) -> str:
    loader = (STATIC / "js" / "archive" / "loader.js").read_text("utf-8") if has_scripts else ""
    loader = " ".join(re.sub(r"^\s*(?://|/\*).*", "", loader, flags=re.MULTILINE).split())
    policy = own[0] if (own := _POLICY.search(text)) else ""
    # Browsers check no hash of a script on disk. So the one loader is trusted with what it loads,
    # and a script element in the page's text still does not run.
    trusted = f"script-src {script_hash(loader.encode())} &#39;strict-dynamic&#39; "
    wider = policy.replace("script-src ", trusted) if has_scripts else policy
    wider = re.sub(r"(?:style|img)-src ", r"\g<0>&#39;self&#39; file: ", wider)
    start, end, rest = _POLICY.sub(lambda _: wider, text, 1).rpartition("</body>")
    return f'{start}<script data-policy="{policy}">{loader}</script>{end}{rest}'


def _sealed(content: bytes, remark: str = "") -> bytes:
    return content + f"<!-- {remark}sha256 {hashlib.sha256(content).hexdigest()} -->\n".encode()


def share_assets(whole: bytes, max_plain: int = MAX_PLAIN_LENGTH) -> SharedPage:
    page = SharedPage()

    def link_styles(match: re.Match[str]) -> str:
        # For the copy that the viewer saves. On disk it can read no stylesheet, only what one sets.
        readable = f'head {{ --page-styles: "{base64.b64encode(match[1].encode()).decode()}"; }}\n'
        urls = (
            page.link(css.encode(), ".css") for css in (match[1], data_attribute_css() + readable)
        )
        return "".join(f'<link rel="stylesheet" href="{url}">' for url in urls)

    def link_script(match: re.Match[str]) -> str:
        # A classic script is the one kind of file that a page on disk can read.
        url = page.link(f"{_SCRIPT_START}{json.dumps(match[2])}{_SCRIPT_END}".encode(), ".js")
        return f'<script data-asset="{url}" {match[1]}>'

    def link_image(match: re.Match[str]) -> str:
        if len(match[3]) < _MIN_SHARED_IMAGE_LENGTH:
            return match[0]
        return f'{match[1]}{page.link(base64.b64decode(match[3]), f".{match[2]}")}"'

    try:
        text, has_viewer = _VIEWER.subn(link_script, whole.decode(), 1)
        text = _STYLES.sub(link_styles, _PLOTLY.sub(link_script, text, 1), 1)
        text = _pack_runs(text, max_plain) if has_viewer else text
        text = _with_loader(_IMAGE.sub(link_image, text), has_scripts=bool(has_viewer))
        page.content = _sealed(text.encode())
        if inline_assets(page.content, page.assets) == whole:
            return page
    except (UnicodeDecodeError, binascii.Error, DamagedPageError):
        pass
    # A user's template can make a page that does not come apart. It is then kept whole.
    return SharedPage(_sealed(whole, "whole, "))


def _find_seal(content: bytes) -> re.Match[bytes] | None:
    return _CHECKSUM.search(content, max(0, len(content) - 100))


def _is_whole(content: bytes) -> bool:
    return not (seal := _find_seal(content)) or bool(seal["whole"])


def is_sealed(content: bytes) -> bool:
    """Whether it ends with a checksum, as no page of format 1 does."""
    return bool(_find_seal(content))


def unseal(content: bytes) -> bytes:
    if not (stated := _find_seal(content)):
        raise DamagedPageError("is cut off")
    if hashlib.sha256(body := content[: stated.start()]).hexdigest() != stated["sum"].decode():
        raise DamagedPageError("does not match its checksum")
    return body


def with_banner(content: bytes, banner: str) -> bytes:
    """Puts it at the top of a sealed page, in place of any other. `inline_assets` drops it."""
    body = _BANNER.sub(lambda _: banner.encode(errors="replace"), unseal(content), 1)
    return _sealed(body, "whole, " if _is_whole(content) else "")


def asset_names(content: bytes) -> set[str]:
    text = "" if _is_whole(content) else content.decode(errors="replace")
    return set(_REFERENCE.findall(text))


def inline_assets(content: bytes, assets: Mapping[str, bytes]) -> bytes:
    """The self-contained report that the page was made of."""

    def read(name: str) -> bytes:
        if name not in assets:
            raise DamagedPageError(f"needs {layout.ASSETS}/{name}, which is missing")
        if layout.name_by_content(assets[name], name[layout.ID_LENGTH :]) != name:
            raise DamagedPageError(f"needs {layout.ASSETS}/{name}, which is damaged")
        return assets[name]

    def inline_script(match: re.Match[str]) -> str:
        literal = read(match[1]).decode().removeprefix(_SCRIPT_START).removesuffix(_SCRIPT_END)
        return f"<script {match[2]}>{json.loads(literal)}"

    def inline_image(match: re.Match[str]) -> str:
        kind, data = match[2].partition(".")[2], base64.b64encode(read(match[2])).decode()
        return f'{match[1]}data:image/{kind};base64,{data}"'

    body = _BANNER.sub(b"", unseal(content), 1)
    try:
        if _is_whole(content) or not (loader := _LOADER.search(text := body.decode())):
            return body
        text = _POLICY.sub(lambda _: loader[1], text[: loader.start()] + text[loader.end() :], 1)
        text = _LINKED_IMAGE.sub(inline_image, text)
        text = _PACKED_RUNS.sub(lambda m: zlib.decompress(base64.b64decode(m[1])).decode(), text, 1)
        text = _LINKED_STYLES.sub(lambda m: f"<style>{read(m[1]).decode()}</style>", text, 1)
        return _LINKED_SCRIPT.sub(inline_script, text).encode()
    except (ValueError, zlib.error) as error:
        raise DamagedPageError(f"is no page of an archive ({error})") from error
