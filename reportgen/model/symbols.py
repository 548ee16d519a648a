"""Function and module names as a reader of the report expects them."""

import re

from reportgen.model.demangler import demangle_safely
from reportgen.model.name_search import NameFilter

_MANGLED = ("_Z", "__Z", "_R", "?")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}(?: ?\(?\.llvm\.\w+\)?)?$")
_RUST_ESCAPE = re.compile(r"\$(SP|BP|RF|LT|GT|LP|RP|C|u[0-9a-f]{2})\$")
_RUST_SYMBOLS = {
    "SP": "@",
    "BP": "*",
    "RF": "&",
    "LT": "<",
    "GT": ">",
    "LP": "(",
    "RP": ")",
    "C": ",",
}
_SEPARATOR = re.compile(r"[/\\]")
# The names that `demangle` may change.
MANGLED_NAMES = NameFilter(search=(r"\$LT\$", _RUST_HASH), match=tuple(map(re.escape, _MANGLED)))


def demangle(symbol: str) -> str:
    """C++ (Itanium, MSVC) and Rust (v0, legacy) names in source form; others unchanged."""
    if symbol.startswith(_MANGLED):
        if not (name := demangle_safely(symbol)):
            return symbol
        symbol = name
    if "$LT$" in symbol or _RUST_HASH.search(symbol):
        return _unescape_rust(_RUST_HASH.sub("", symbol))
    return symbol


def _unescape_rust(symbol: str) -> str:
    """Finish a legacy Rust name, which C++ demanglers and older perf leave half done."""
    symbol = re.sub(r"(^|::)_(?=\$)", r"\1", symbol).replace("..", "::")
    return _RUST_ESCAPE.sub(lambda m: _RUST_SYMBOLS.get(m[1]) or chr(int(m[1][1:], 16)), symbol)


def module_label(path: str) -> str:
    """The short name of a binary or source file."""
    if path.startswith(("[", "<")):
        return path
    parts = _SEPARATOR.split(path)
    return "/".join(parts[-2:]) if parts[-1] in ("__init__.py", "__main__.py") else parts[-1]


def unknown_symbol(module: str, address: int | None) -> str:
    """The name of code without a symbol: where it is, as far as that is known."""
    place = "+".join(filter(None, [module, "" if address is None else f"{address:#x}"]))
    return f"[unknown] {place}".rstrip()
