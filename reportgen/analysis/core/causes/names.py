"""One spelling for the foreign functions of every language and profiler, and sets of such names.

A compiled function has dots between its parts, and no signature, template arguments or leading
underscores: `std.vector.push_back`, `os.File.Write`, `malloc`. A script's function follows its
file, without its class: `copy.py:deepcopy`. A built-in one follows its type: `list.index`.
"""

import re
from collections.abc import Collection
from functools import cache
from itertools import product

from reportgen.model.interning import cached_by_name
from reportgen.model.owners.rules import file_in_name, qualified_name
from reportgen.model.runtimes import is_script, split_library
from reportgen.model.runtimes.spellings import built_in_name, split_script_file
from reportgen.model.symbols import module_label

_RUST_IMPL = re.compile(r"<(?:&|mut )*(.*?)(?: as (.*))?>::(\w+)(?:::.*)?")
_RUST_INNER_IMPL = re.compile(r"::<impl .*>(?=::)")
_RESERVED = re.compile(r"^_*(?:GI_+)?(?:libc_|IO_(?:new_)?|new_|isoc\d\d_)?")
_VARIANT = re.compile(
    r"@.*|\[abi:\w+\]|\.(?:part|isra|constprop|cold|llvm|lto_priv|abi0)\b.*|\+0x[0-9a-f]+$"
    r"|_(?:sse|ssse|avx|evex|erms|fma|neon|sve|aarch64|generic|power\d|chk|nocancel)\w*$"
)
_SEPARATOR = re.compile(r";?::(?:__cxx11::|__1::|__2::)?|/|\.\(\*?(?=\w+(?:\[.*\])?\)\.)|\)\.")


@cached_by_name
def spell(name: str, module: str, path: str) -> str:
    if built_in := built_in_name(name):
        return built_in
    if file := path if is_script(path) or path.startswith("<frozen") else file_in_name(name):
        function = split_script_file(name.removeprefix("py::").partition(f":{file}")[0], file)[0]
        return f"{'importlib' if 'importlib._boot' in file else module_label(file)}:{function}"
    name = split_library(name)[1]
    if name.startswith("(") and name.endswith(")"):
        return name.replace(" ", "_")
    if match := _RUST_IMPL.fullmatch(name):
        # A primitive type has no path, so its trait's tells more.
        owner = match[1] if "::" in match[1].partition("<")[0] else match[2] or match[1]
        name = f"{owner}::{match[3]}"
    name = _RUST_INNER_IMPL.sub("", _VARIANT.sub("", name)).replace("<init>", "init")
    name = _SEPARATOR.sub(".", qualified_name(re.sub(r"\[[^\]]+\]", "", name)))
    return _RESERVED.sub("", name.removeprefix("L") if name.startswith("Ljava") else name).replace(
        " ", "_"
    )


class NameSet:
    """Names that white space separates. `{a,b}` stands for both, and `*` for any text."""

    def __init__(self, text: str) -> None:
        names = {
            "".join(parts)
            for pattern in text.split()
            for parts in product(*(part.split(",") for part in re.split("[{}]", pattern)))
        }
        self._exact = names
        self._globs = [name.split("*") for name in names if "*" in name]

    def among(self, names: Collection[str]) -> set[str]:
        found, text = self._exact.intersection(names), "\n".join(names)
        # Most globs have a part that no name holds.
        for first, *middle, last in (p for p in self._globs if all(map(text.__contains__, p))):
            ends_fit = (name for name in names if name.startswith(first) and name.endswith(last))
            found.update(name for name in ends_fit if all(map(name.__contains__, middle)))
        return found


name_set = cache(NameSet)
