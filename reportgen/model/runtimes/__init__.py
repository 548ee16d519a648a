"""What a function's name says of waiting, in any runtime and any profiler's spelling."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product

from reportgen.model.interning import cached_by_name
from reportgen.model.name_search import NameFilter
from reportgen.model.runtimes import names
from reportgen.model.runtimes.names import NamesByRole, RuntimeRole
from reportgen.model.runtimes.spellings import (
    BUILT_INS,
    WITH_LIBRARY,
    built_in_name,
    normalise_symbol,
    split_library,
    split_script_file,
)

__all__ = [
    "WITH_LIBRARY",
    "RuntimeRole",
    "is_script",
    "may_block",
    "names_with_roles",
    "role_of",
    "split_library",
]

_SCRIPT_SUFFIXES = (".py", ".rb", ".php", ".lua", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx")
_SCRIPT_PREFIXES = ("node:", "http:", "https:", "<internal:")
_SYSTEM_LIBRARY = re.compile(names.SYSTEM_LIBRARY, re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z]+")
_C_FUNCTION = " [c function]"
_BUILT_IN_MODULES = ("built-in", "<built-in>")
_VERSIONED_LIBRARIES = names.VERSIONED_LIBRARIES.split()
# No known name is this long, and templates of any length must not cost time.
_MAX_NAME_LENGTH = 500

RolesByName = dict[str, RuntimeRole]


@dataclass(frozen=True)
class _RoleIndex:
    anywhere: RolesByName
    in_system: RolesByName
    likely: RolesByName
    built_in: RolesByName
    ruby: RolesByName
    ruby_c: RolesByName
    by_file: dict[str, RolesByName]
    # A word of every compiled or built-in name. Few functions hold one; the others need no look.
    words: frozenset[str]


def _expand_names(*tables: NamesByRole) -> RolesByName:
    return {
        "".join(parts): role
        for table in tables
        for role, text in table.items()
        for pattern in text.split()
        for parts in product(*(part.split(",") for part in re.split("[{}]", pattern)))
    }


def _respell(roles: RolesByName, spell: Callable[[list[str]], Iterable[str]]) -> RolesByName:
    """Further spellings of the names with a package, each made from the name's parts."""
    return {
        other: role
        for name, role in roles.items()
        if len(parts := name.split(".")) > 2
        for other in spell(parts)
    }


def _longest_word(name: str) -> str:
    """The longest word of the class and method, which every spelling has."""
    return str(max(_WORD.findall(" ".join(name.split(".")[-2:])), key=len))


@cache
def _role_index() -> _RoleIndex:
    jvm, dotnet, ruby = (
        _expand_names(names.JVM),
        _expand_names(names.DOTNET),
        _expand_names(names.RUBY),
    )
    built_in = _expand_names(names.PYTHON_BUILT_INS)
    systems = (names.POSIX, names.LINUX_KERNEL, names.MACOS, names.WINDOWS, names.MPI)
    anywhere = (
        _respell(jvm | dotnet | built_in, lambda parts: [".".join(parts[-2:])])
        | _respell(jvm, lambda parts: ["_".join(["Java", *parts])])
        | ruby
        | built_in
        | jvm
        | dotnet
        | _expand_names(*systems, names.CPP_AND_RUST, names.GO, names.NODE, names.PYTHON)
    )
    plain = _expand_names(names.PLAIN_WORDS)
    likely = _expand_names(names.LIKELY_WORDS, names.LINUX_SCHEDULER, names.PHP)
    files = names.PYTHON_BY_FILE | names.NODE_BY_FILE | names.RUBY_BY_FILE
    by_file = {file: _expand_names(table) for file, table in files.items()}
    bare = {name.partition(".")[2]: role for name, role in built_in.items()}
    return _RoleIndex(
        anywhere,
        plain | likely | dict.fromkeys(_expand_names(names.LIKELY_WORDS), RuntimeRole.WAIT),
        likely,
        bare | built_in,
        ruby,
        _expand_names(names.RUBY_C_FUNCTIONS),
        by_file,
        frozenset(map(_longest_word, anywhere | plain | likely | bare)),
    )


def is_script(file: str) -> bool:
    """Whether a file is interpreted, so that its `read` or `sleep` is no system call."""
    return file.endswith(_SCRIPT_SUFFIXES) or file.startswith(_SCRIPT_PREFIXES)


def may_block(name: str) -> bool:
    """Whether a long call of this function of the system is a wait."""
    return name in names.MAY_BLOCK.split()


def names_with_roles() -> NameFilter:
    """Outside scripts, no other name has a role."""
    words = f"(?:^|[^A-Za-z])(?:{'|'.join(sorted(_role_index().words))})(?:[^A-Za-z]|$)"
    return BUILT_INS | NameFilter(search=(words, re.escape(_C_FUNCTION)), match=("py::",))


@cached_by_name
def role_of(name: str, module: str = "", path: str = "") -> RuntimeRole | None:
    """The role of a function of a system or runtime. None for all others, and where in doubt."""
    index, name = _role_index(), name[:_MAX_NAME_LENGTH]
    if _C_FUNCTION in name:
        method = normalise_symbol(name.partition(_C_FUNCTION)[0])[0]
        return index.ruby.get(method) or index.ruby_c.get(method)
    if built_in := built_in_name(name):
        return index.built_in.get(built_in)
    is_state = name.startswith(("(", "["))
    if not is_state and (is_script(module) or is_script(path) or name.startswith("py::")):
        function, file = split_script_file(name, path or module)
        if file.endswith(".rb"):
            # stackprof gives a C function its caller's file.
            return index.ruby.get(normalise_symbol(name)[0])
        return index.by_file.get(file, {}).get(function)
    if index.words.isdisjoint(_WORD.findall(name)):
        return None
    library, name = split_library(name)
    symbol, is_reserved = normalise_symbol(name)
    if (parts := symbol.split("."))[0] in _VERSIONED_LIBRARIES and len(parts) > 3:
        symbol = ".".join([parts[0], *parts[-2:]])
    if module in _BUILT_IN_MODULES and symbol in index.built_in:
        return index.built_in[symbol]
    if role := index.anywhere.get(symbol):
        return role
    # One underscore marks a private function in many languages.
    if (is_reserved and name.startswith("__")) or _SYSTEM_LIBRARY.fullmatch(library or module):
        return index.in_system.get(symbol)
    return None if library or path else index.likely.get(symbol)
