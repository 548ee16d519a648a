"""Templates, styles and scripts, from the installed package or from a checkout."""

import base64
import hashlib
import posixpath
import re
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from reportgen.analysis.core.style import Style
from reportgen.render.accent import accent_css
from reportgen.render.packing import pack

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES, STATIC = _ROOT / "templates", _ROOT / "static"

_VIEWS = ("timeline", "heatmap", "listing", "causes", "source", "counters", "memory", "logs")
# A pattern that starts with its word is found much sooner than one that starts with `^`.
_IMPORT = re.compile(r'import(?<![^\n]import) (\{[^}]*\}) from "(\.[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"export(?<![^\n]export) ((?:async )?(?:function\*?|class|const) (\w+))")


def stylesheet(*names: str) -> str:
    return "\n".join((STATIC / "css" / f"{name}.css").read_text("utf-8") for name in names)


def page_styles(style: Style) -> str:
    sheets = stylesheet("base", "first-page", "page", "viewer", *_VIEWS)
    return sheets + accent_css(style.accent, on_paper=False)


def script_hash(source: bytes) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source).digest()).decode()}'"


@cache
def packed_plotly() -> Future[tuple[str, str]]:
    """plotly.js and the hash under which the page may run it, packed beside other work."""
    # The file that plotly.offline.get_plotlyjs reads, found without the time to import plotly.
    package = find_spec("plotly")
    assert package
    assert package.origin
    source = (Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes()
    return ThreadPoolExecutor(1).submit(lambda: (pack([source]), script_hash(source)))


def link_modules(entry: str) -> str:
    """An ES module and all that it imports as one script, each in a scope of its own.

    Inline modules cannot import each other, and a policy that allowed data: scripts would allow
    any. Only named imports and exported declarations are understood, and no cycles.
    """
    linked: dict[str, str] = {}

    def link(name: str) -> str:
        def resolve(match: re.Match[str]) -> str:
            target = link(posixpath.normpath(posixpath.join(posixpath.dirname(name), match[2])))
            return f'const {match[1]} = modules["{target}"];'

        if name not in linked:
            source = _IMPORT.sub(resolve, (STATIC / "js" / name).read_text("utf-8"))
            exports = ", ".join(match[2] for match in _EXPORT.finditer(source))
            body = _EXPORT.sub(r"\1", source)
            linked[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exports} }};\n}})();\n'
        return name

    link(entry)
    return "const modules = {};\n" + "".join(linked.values())
