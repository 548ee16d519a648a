"""Whose code one function is, as far as its own name, binary and source file tell."""

import re
import sys
from functools import cache, lru_cache

from reportgen.model.columns import Array
from reportgen.model.distinct_texts import Texts, ask_rule, holds_for
from reportgen.model.interning import cached_by_name
from reportgen.model.name_search import NameFilter
from reportgen.model.operations import is_kernel_module
from reportgen.model.owners import names
from reportgen.model.runtimes import WITH_LIBRARY, is_script, split_library
from reportgen.model.schema.code import Owner

_INSTALLED = re.compile(names.INSTALLED_PACKAGE)
_LIBRARY_FOLDER = re.compile(names.LIBRARY_FOLDER)
_RUNTIME_FOLDER = re.compile(names.RUNTIME_FOLDER)
_STANDARD_HEADER = re.compile(names.STANDARD_HEADER)
_SYSTEM_FOLDER = re.compile(names.SYSTEM_FOLDER)
_SHARED_LIBRARY = re.compile(names.SHARED_LIBRARY)
_RUNTIME_BINARY = re.compile(names.RUNTIME_BINARY)
_LIBRARY_BINARY = re.compile(names.LIBRARY_BINARY)
_ANONYMOUS_BINARY = re.compile(names.ANONYMOUS_BINARY)
_C_FUNCTION = re.compile(names.C_FUNCTION)
_SYMBOL = re.compile(
    f"(?P<KERNEL>{names.KERNEL_SYMBOL})|(?P<RUNTIME>{names.RUNTIME_SYMBOL})"
    f"|(?P<LIBRARY>{names.LIBRARY_SYMBOL})"
)
_GO_NAME = re.compile(r"([a-z]\w*)(?:/[\w/]+)?\.(?:\(\*?\w|[A-Za-z_])")
_GO_PACKAGES = frozenset(names.GO_PACKAGES.split())
_PYTHON_PACKAGES = frozenset(names.PYTHON_PACKAGES.split())
_CLONE = re.compile(r"\w+\.(?:part|isra|constprop|cold|_?omp|llvm|lto_priv)(?![a-z])")
# A script's file inside a name, as perf maps, tracers and folded stacks give it.
_FILE_IN_NAME = re.compile(
    r"(?:^|[ (]|(?<=\w):(?=/|<))((?:node:[\w/]+|<frozen [\w.]+>)|[^ ()]+?\.(?:py|rb|[cm]?js"
    r"|ts|php))"
    r"(?=$|[:()])"
)
_SCRIPT_HINT = re.compile(r"\.(?:py|rb|[cm]?js|ts|php)|node:|<frozen ")
_BRACKETS = re.compile(r"<[^<>]*>")
_RUST_IMPL = re.compile(r"<[&*\[(]*(?:mut |const |dyn )?(.*?)(?: as ([\w:]+).*)?>::")
_JVM_PACKAGE = re.compile(r"L?((?:org|com|io|ch)[./]\w+(?:[./][a-z]\w*)?)[./]")
_JVM_METHOD = re.compile(r"[\w.$\[\]]+ [\w$]+\.[\w.$<>+/]+\(")
_FORTRAN_PROCEDURE = re.compile(r"__\w+_MOD_")
_MAX_NAME_LENGTH = 500
# Every pattern that `judge` tries on a name. One with a space is shortened first.
_TELLING = WITH_LIBRARY | NameFilter(
    search=(" ", _SCRIPT_HINT),
    match=("<", _SYMBOL, f"(?:{'|'.join(sorted(_GO_PACKAGES))})[./]"),
    fullmatch=(_C_FUNCTION,),
)


def is_anonymous(binary: str) -> bool:
    return not binary or bool(_ANONYMOUS_BINARY.fullmatch(binary))


def is_shared_library(path: str) -> bool:
    return bool(_SHARED_LIBRARY.search(path))


def file_in_name(name: str) -> str:
    match = _FILE_IN_NAME.search(name[:_MAX_NAME_LENGTH]) if _SCRIPT_HINT.search(name) else None
    return match[1] if match else ""


def package_of(name: str, path: str) -> str:
    """The installed package of a library's function, or "" if its place does not tell."""
    if match := _JVM_PACKAGE.match(name):
        return match[1].replace("/", ".")
    *before, inside = _INSTALLED.split((path or file_in_name(name)).replace("\\", "/"))
    parts = inside.split("/")
    package = "/".join(parts[: 1 + inside.startswith("@")]).removesuffix(".py")
    return package if before or package in _PYTHON_PACKAGES else ""


@lru_cache(1 << 14)
def owner_of_file(path: str) -> Owner | None:
    """Of a source file. None where nothing speaks against its being the program's."""
    path = path.replace("\\", "/")
    if _RUNTIME_FOLDER.search(path) and "-packages/" not in path and "/gems/" not in path:
        return Owner.RUNTIME
    if _STANDARD_HEADER.search(path):
        return Owner.RUNTIME
    if _INSTALLED.search(path) or _LIBRARY_FOLDER.search(path):
        return Owner.LIBRARY
    if path.endswith(".py"):
        package = path.partition("/")[0].removesuffix(".py")
        if package in _PYTHON_PACKAGES:
            return Owner.LIBRARY
        if package in sys.stdlib_module_names:
            return Owner.RUNTIME
    return None


def is_standard_header(path: str) -> bool:
    return bool(_STANDARD_HEADER.search(path))


@cache
def owner_of_binary(module: str, path: str) -> Owner | None:
    """None for the program itself and its own shared libraries."""
    if is_kernel_module(module):
        return Owner.KERNEL
    if _RUNTIME_BINARY.fullmatch(module):
        return Owner.RUNTIME
    if not is_shared_library(module):
        return None
    if owner := owner_of_file(path):
        return owner
    is_foreign = _LIBRARY_BINARY.fullmatch(module) or _SYSTEM_FOLDER.search(path.replace("\\", "/"))
    return Owner.LIBRARY if is_foreign else None


def qualified_name(name: str) -> str:
    """A compiled function's name without return type, template arguments and parameters."""
    name, replaced = name[:_MAX_NAME_LENGTH].replace("(anonymous namespace)::", ""), 1
    if "<" in name:
        name = re.sub(r"operator ?(?:<<|>>|<=>|->|[<>])", "operator", name)
        while replaced:
            name, replaced = _BRACKETS.subn("", name)
    name = re.split(r"(?<![.\s])[(<]", name, maxsplit=1)[0]
    return name if "operator " in name else name.rpartition(" ")[2]


def owner_of_symbol(name: str) -> Owner | None:
    """By its name alone, which tells templates and static libraries inside the program."""
    name = name[:_MAX_NAME_LENGTH]
    if name.startswith("<") and (match := _RUST_IMPL.match(name)):
        # A trait of the program may be implemented for a standard type, and the reverse.
        owners = [owner_of_symbol(part) for part in match.groups() if part and "::" in part]
        return None if None in owners else next(iter(owners), Owner.RUNTIME)
    if " " in name and ("::" in name or _JVM_METHOD.match(name)) and name[:8] != "operator":
        name = qualified_name(name)
    if _FORTRAN_PROCEDURE.match(name) or (name.startswith("__") and name.endswith("__")):
        return None
    if match := _SYMBOL.match(name):
        return Owner[str(match.lastgroup)]
    if (match := _GO_NAME.match(name)) and match[1] in _GO_PACKAGES and not _CLONE.match(name):
        return Owner.RUNTIME
    return Owner.RUNTIME if _C_FUNCTION.fullmatch(name) else None


@cached_by_name
def judge(name: str, module: str, path: str, file: str) -> Owner | None:
    """None for a function that has neither a telling name nor a place. `file` is its source."""
    if name.endswith("_[k]"):
        return Owner.KERNEL
    script = path if is_script(path) else module if is_script(module) else file_in_name(name)
    if script or path.startswith(("<", "file:")):
        return owner_of_file(script or path) or Owner.OWN
    library, name = split_library(name)
    module = library or module
    if owner := owner_of_binary(module, path):
        return owner
    owner = owner_of_symbol(name) or owner_of_file(file or ("" if library else _source(path)))
    # In the program `zstd`, ZSTD_compress is no library. A Java package is no program's name.
    is_namesake = module and name.lower().startswith(module) and not name.startswith(f"{module}.")
    if owner and not (owner == Owner.LIBRARY and is_namesake):
        return owner
    return None if is_anonymous(module) and not file else Owner.OWN


def judge_all(
    names: Texts, modules: Texts, paths: Texts, files: Texts
) -> tuple[list[Owner | None], Array]:
    """The verdicts of `judge`, and each function's position among them."""

    def is_telling() -> Array:
        found = _TELLING.candidates(names)
        found |= holds_for(_may_have_namesakes, paths, files)
        return found

    return ask_rule(judge, is_telling, names, modules, paths, files)


def _may_have_namesakes(path: str, file: str) -> bool:
    return owner_of_file(file or _source(path)) == Owner.LIBRARY


def _source(path: str) -> str:
    """Some formats give a compiled function's source file in the place of its binary."""
    return path if re.search(r"\.\w{1,4}$", path) and not is_shared_library(path) else ""
