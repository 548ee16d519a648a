"""The report's files as attachments, within the room that a message has left."""

import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from reportgen.analysis.report import Report
from reportgen.api import write
from reportgen.errors import OutputError
from reportgen.units import format_value

AttachmentKind = Literal["pdf", "html"]

# Base64 writes 57 bytes as a line of 76 letters and its end.
_BYTES_PER_LINE, _ENCODED_LINE_LENGTH = 57, 78
# The boundary and headers of one attachment.
_MIME_OVERHEAD_BYTES = 400
_NAMES = {"pdf": "PDF", "html": "HTML report"}
_TO_FIT = "to keep this message within its size limit"


@dataclass(frozen=True)
class AttachmentSource:
    """Makes a report's files, as `reportgen.write` does."""

    report: Report
    max_size: int = 10_000_000
    paper: str = "A4"
    # If it was made already: that takes seconds.
    pdf: bytes | None = None

    def make(self, kind: AttachmentKind) -> bytes:
        if kind == "pdf" and self.pdf:
            return self.pdf
        try:
            with tempfile.TemporaryDirectory(prefix="reportgen-") as folder:
                path = Path(folder, f"report.{kind}")
                options: dict[str, Any] = {kind: path, "paper": self.paper}
                write(self.report, max_size=self.max_size, **options)
                return path.read_bytes()
        except OutputError as error:
            raise OutputError(str(error).removeprefix(f"{path}: ")) from error
        except OSError as error:
            raise OutputError(f"no temporary file can be written: {error.strerror}") from error

    def smaller(self, kind: AttachmentKind, room: int) -> bytes | None:
        """The PDF in brief or the HTML with less detail, if that fits."""
        style = self.report.style
        if room <= 0 or (kind == "pdf" and style.audience == "brief"):
            return None
        source = replace(self, max_size=room, pdf=None)
        if kind == "pdf":
            brief = replace(style, audience="brief", sections=None)
            source = replace(source, report=replace(self.report, style=brief))
        try:
            content = source.make(kind)
        except OutputError:
            return None
        return content if len(content) <= room else None


@dataclass
class Attachments:
    files: dict[AttachmentKind, bytes] = field(default_factory=dict)
    # Sentences on what gave way to the limit, and on what could not be made.
    cuts: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @property
    def sentences(self) -> list[str]:
        """For the message's readers, who are spared the causes of failures."""
        listed = " and ".join(
            f"report.{kind} ({format_value(len(content), 'bytes')})"
            for kind, content in self.files.items()
        )
        hint = " Save the HTML file and open it in a browser." * ("html" in self.files)
        failures = [f"{failure.partition(':')[0]}." for failure in self.failures]
        return [*([f"Attached: {listed}.{hint}"] if listed else []), *self.cuts, *failures]


def fit_attachments(
    source: AttachmentSource, kinds: Collection[AttachmentKind], room: int
) -> Attachments:
    """`room` is in bytes as they are sent. The PDF comes first, as more readers can open it."""
    fitted = Attachments()
    for kind in sorted(kinds, reverse=True):
        name, most = (
            _NAMES[kind],
            (room - _MIME_OVERHEAD_BYTES) // _ENCODED_LINE_LENGTH * _BYTES_PER_LINE,
        )
        try:
            content = source.make(kind) if most > 0 else None
        except OutputError as error:
            fitted.failures.append(f"The {name} could not be made and is not attached: {error}")
            continue
        if content and len(content) > most and (content := source.smaller(kind, most)):
            less = "is the brief version" if kind == "pdf" else "has less detail"
            fitted.cuts.append(f"The attached {name} {less}, {_TO_FIT}.")
        if content:
            fitted.files[kind] = content
            room -= (
                _MIME_OVERHEAD_BYTES + -(-len(content) // _BYTES_PER_LINE) * _ENCODED_LINE_LENGTH
            )
        else:
            fitted.cuts.append(f"The {name} is left out, {_TO_FIT}.")
    return fitted
