"""Normalises the many spellings in which profilers write a function's name."""

import re

from reportgen.model.name_search import NameFilter

_LIBRARY = re.compile(r"([\w.+\-\[\]]{1,100})[`!](?=[\w<])")
_IN_LIBRARY = re.compile(r" +\(in ([^()]{1,100})\)")
_MARK = re.compile(r"_\[[kjiw01]\]$")
# .NET's perf maps: `void [System.Private.CoreLib] System.Threading.Thread::Sleep(int32)[Tier1]`.
_ASSEMBLY = re.compile(r"[^(\[]*\[[\w.]+\] (?=\w)")
_SINGLETON = re.compile(r"#<Class:(?:0x[0-9a-f]+|([\w:]+))>")
_RECEIVER = re.compile(r"\.\(\*?(\w+)\)")
_TEMPLATE = re.compile(r"(?:::)?<[^<>]*>")
# A signature, an offset, a symbol's version or variant, a compiler's clone or a line number.
_TAIL = re.compile(
    r"(?<=.)(?:\(| ?\[| ?\+ ?(?:0x|\d)|@|\$[A-Z_0-9]+$|\$DARWIN|:\d+$"
    r"|\.(?:part|isra|constprop|cold|llvm|lto_priv|abi0)\b).*"
)
_JVM_CLASS = re.compile(r"^L(?=(?:java|jdk|sun|io|org)/)")
_SEPARATOR = re.compile(r";?::+|->|[/#+$]")
_RESERVED = re.compile(r"_+(?:GI_+)?(?:libc_|new_|(?:x64|arm64|do|se)_sys_(?!futex))?")
_BUILT_IN = re.compile(
    r"<(?:built-in )?(?:method|function) '?([\w.]+)'?(?: of '?([\w.]+)'? objects?\b.*)?>"
    r"|\$(\w+) (\w+)"
)
# As VizTracer, PyTorch and Python's perf trampolines write a function with its file.
_WITH_FILE = (
    re.compile(r"(?P<name>[\w.<>]+) \((?P<path>[^()]+\.py)(?::\d+)?\)"),
    re.compile(r"(?P<path>[^()]+\.py)\(\d+\): (?P<name>[\w.<>]+)"),
    re.compile(r"py::(?P<name>[\w.<>]+):(?P<path>.+\.py)"),
)
_STANDARD_LIBRARY = re.compile(
    r"(?:^|/)(?:(?:python|pypy)\d[\w.]*|[Ll]ib|(?:site|dist)-packages)(?=/)"
)
# The names that `split_library` changes, and those that `built_in_name` knows.
WITH_LIBRARY = NameFilter(search=(r"[`!]|^php::", _MARK, _IN_LIBRARY))
BUILT_INS = NameFilter(fullmatch=(_BUILT_IN,))


def split_library(name: str) -> tuple[str, str]:
    """The library and the rest of a name such as `ntdll.dll!NtClose`. Most have no library."""
    if name.endswith("]"):
        name = _MARK.sub("", name)
    if match := _LIBRARY.match(name):
        return match[1], name[match.end() :]
    if name.startswith("php::"):
        return "php:internal", name.removeprefix("php::")
    if " (in " in name and (match := _IN_LIBRARY.search(name)):
        return match[1], name[: match.start()]
    return "", name


def normalise_symbol(name: str) -> tuple[str, bool]:
    """The name as `names.py` lists it, and whether it had the underscores of system code."""
    if name.startswith("(") and name.endswith(")"):
        return name.replace(" ", "_"), False
    if match := _ASSEMBLY.match(name):
        name = name[match.end() :]
    name = _SINGLETON.sub(lambda match: match[1] or "singleton", name)
    name, replaced = _RECEIVER.sub(r".\1", name), 1
    while replaced:
        name, replaced = _TEMPLATE.subn("", name)
    # What comes before a space is a return type.
    name = _TAIL.sub("", name).rstrip().rpartition(" ")[2]
    name = _SEPARATOR.sub(".", _JVM_CLASS.sub("", name))
    reserved = _RESERVED.match(name)
    return (name[reserved.end() :], True) if reserved else (name, False)


def built_in_name(name: str) -> str | None:
    """`select.epoll.poll` for `<method 'poll' of 'select.epoll' objects>`, and None for others."""
    if not (match := _BUILT_IN.fullmatch(name)):
        return None
    method, owner = (match[1], match[2]) if match[1] else (match[4], match[3])
    return (f"{owner}.{method}" if owner else method).lstrip("_")


def split_script_file(name: str, path: str) -> tuple[str, str]:
    """A script function's name without its class, and its file within the installed library."""
    if ".py" in name:
        for pattern in _WITH_FILE:
            if match := pattern.fullmatch(name):
                name, path = match["name"], match["path"]
                break
    file = _STANDARD_LIBRARY.split(path.replace("\\", "/"))[-1].removeprefix("/")
    return name.rpartition(".")[2].rpartition("#")[2], file
