"""Trace Event JSON, from PyTorch, Chromium, clang, Node.js, JAX, Bazel and many others."""

from typing import TYPE_CHECKING

from reportgen.readers.signatures.chrome import recognises
from reportgen.readers.source import Source

if TYPE_CHECKING:
    from reportgen.model.builder import RunBuilder

__all__ = ["read", "recognises"]


def read(source: Source, builder: "RunBuilder") -> None:
    # Imported late, so that other formats do not pay for it at start-up.
    from reportgen.readers.formats.chrome import reader

    reader.read(source, builder)
