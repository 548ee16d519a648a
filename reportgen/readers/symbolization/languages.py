"""What counts as source text. Data, settings and keys do not, wherever they lie."""

import posixpath
import re

# By the name of pygments' lexer.
_EXTENSIONS = {
    "c": "c upc cl",
    "cpp": "h cc cp cpp cxx c++ hh hpp hxx h++ inl ipp tpp tcc ixx cppm hip",
    "cuda": "cu cuh",
    "fortran": "f90 f95 f03 f08 cuf",
    "fortranfixed": "f for f77",
    "python": "py pyw",
    "cython": "pyx pxd pxi",
    "javascript": "js mjs cjs jsx",
    "typescript": "ts mts cts tsx",
    "rust": "rs",
    "go": "go",
    "java": "java",
    "kotlin": "kt",
    "scala": "scala",
    "csharp": "cs",
    "swift": "swift",
    "objective-c": "m mm",
    "ruby": "rb",
    "php": "php",
    "perl": "pl pm",
    "lua": "lua",
    "julia": "jl",
    "splus": "r",
    "haskell": "hs",
    "ocaml": "ml",
    "zig": "zig",
    "d": "d",
    "dart": "dart",
    "ada": "adb ads",
    "chapel": "chpl",
    "gas": "s",
    "nasm": "asm",
}
_LANGUAGES = {f".{one}": name for name, listed in _EXTENSIONS.items() for one in listed.split()}
_SCRIPT = re.compile(r"#![^\n]{0,80}\b(python|ruby|perl)")


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(posixpath.splitext(path)[1].lower())


def is_source(path: str, text: str) -> bool:
    """A file without an extension must say itself that it is a script."""
    is_script = not posixpath.splitext(path)[1] and _SCRIPT.match(text)
    return bool(language_of(path) or is_script) and "\0" not in text
