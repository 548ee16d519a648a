"""A function's name as its definition spells it."""

import re

from reportgen.model.symbols import demangle

_INNERMOST_BRACKETS = re.compile(r"\([^()]*\)|<[^<>]*>|\[[^\[\]]*\]|\{[^{}]*\}")
# What compilers and linkers add: clones, outlined regions, closures and versions.
_SUFFIX = re.compile(
    r"(?:@|\.(?:part|isra|constprop|cold|lto_priv|llvm|_?omp_\w+|func\d+|gowrap\d+)\b).*"
)
_WORD = re.compile(r"[^\W\d][\w$]*")
_MAX_NAME_LENGTH = 2000
_MAX_BRACKET_DEPTH = 30


def bare_name(name: str) -> str:
    """Without scopes, parameters and suffixes. Empty for code that has no name in the source."""
    if len(name) > _MAX_NAME_LENGTH:
        return ""
    name = _SUFFIX.sub("", demangle(name))
    if re.search(r"\boperator\b|\{closure|\{lambda|\blambda\$|\$\$Lambda", name):
        return ""
    for _ in range(_MAX_BRACKET_DEPTH):
        name, count = _INNERMOST_BRACKETS.subn("", name)
        if not count:
            break
    name = name.removesuffix(" const").rpartition("_MOD_")[2]
    words = _WORD.findall(name)
    if not words or name.endswith((".", ":")) or words[-1] in ("MAIN__", "anonymous"):
        return ""
    # Fortran compilers add an underscore, and C libraries put some before their inner names.
    return str(words[-1]).removeprefix("__GI_").strip("_")
