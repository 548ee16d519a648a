"""Trace Event JSON, from PyTorch, Chromium, clang, Node.js, JAX, Bazel and many others."""

from reportgen.readers.chrome.reader import read
from reportgen.readers.chrome.stream import recognises

__all__ = ["read", "recognises"]
