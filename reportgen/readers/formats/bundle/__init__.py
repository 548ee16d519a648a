"""Bundles: a report and all data of its runs in one zip file. See docs/bundles.md."""

from reportgen.readers.formats.bundle.container import read_manifest, read_member, verify
from reportgen.readers.formats.bundle.manifest import HTML, JSON, PDF

__all__ = ["HTML", "JSON", "PDF", "read_manifest", "read_member", "verify"]
