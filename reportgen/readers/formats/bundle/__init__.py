"""Bundles: a report and all its data in one zip file (docs/reference/stored-formats.md)."""

from reportgen.readers.formats.bundle.container import read_manifest, read_member, verify
from reportgen.readers.formats.bundle.manifest import HTML, JSON, PDF

__all__ = ["HTML", "JSON", "PDF", "read_manifest", "read_member", "verify"]
