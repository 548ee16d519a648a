"""A whole message, as the bytes that are sent."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from email import policy, utils
from email.message import EmailMessage, MIMEPart

from reportgen.analysis.report import Report
from reportgen.delivery.attachments import (
    AttachmentKind,
    Attachments,
    AttachmentSource,
    fit_attachments,
)
from reportgen.delivery.body import MailBody, render_body
from reportgen.delivery.digest import digest
from reportgen.delivery.headers import Envelope, address_list_header, subject_header
from reportgen.delivery.parts import MailPart
from reportgen.delivery.subject import subject_of
from reportgen.errors import OutputError

# Gmail clips a larger body.
_MAX_BODY_BYTES = 100_000
# The lengths of lists to try, for each audience.
_LIST_LENGTHS = {"full": (12, 5, 1), "brief": (5, 1)}
# For the sentences on attachments, in both forms of the body.
_ATTACHMENT_NOTE_BYTES = 2000
_POLICY = policy.SMTP.clone(cte_type="7bit", max_line_length=76)


@dataclass(frozen=True)
class MessageOptions:
    """What the user chooses about a message."""

    envelope: Envelope
    subject: str | None = None
    subject_prefix: str = ""
    link: str | None = None
    attach: Collection[AttachmentKind] = ("pdf", "html")
    # Of the encoded message, in bytes.
    max_size: int = 10_000_000


@dataclass(frozen=True)
class MailMessage:
    subject: str
    content: bytes
    attachments: Attachments


def _encode_headers(report: Report, envelope: Envelope, subject: str) -> bytes:
    """Folded here: the email package decodes what looks encoded, and can break address lists."""
    fields = {
        "Date": utils.formatdate(localtime=True),
        "From": envelope.sender.header,
        "To": address_list_header(envelope.to),
        "Cc": address_list_header(envelope.cc),
        "Subject": subject_header(subject),
        "Message-ID": utils.make_msgid(domain=envelope.sender.address.rpartition("@")[2]),
        # Keeps out-of-office replies away (RFC 3834).
        "Auto-Submitted": "auto-generated",
        "X-Reportgen-Result": ("passed" if report.passed else "failed") if report.checks else "",
        "X-Reportgen-Outcome": report.outcome,
    }
    text = "".join(f"{name}: {value}\n" for name, value in fields.items() if value)
    return text.replace("\n", "\r\n").encode()


def _replace_unencodable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def _build_mime(body: MailBody, files: Mapping[AttachmentKind, bytes]) -> EmailMessage:
    message = EmailMessage(_POLICY)
    message.set_content(_replace_unencodable(body.text), cte="quoted-printable")
    message.add_alternative(_replace_unencodable(body.html), subtype="html", cte="quoted-printable")
    for kind, content in files.items():
        main, params = ("application", {}) if kind == "pdf" else ("text", {"charset": "utf-8"})
        message.add_attachment(content, main, kind, filename=f"report.{kind}", params=params)
    return message


def _fitting_parts(report: Report, letter: MessageOptions, room: int) -> tuple[list[MailPart], int]:
    """The fullest body that fits, and the room that it leaves."""
    for most in _LIST_LENGTHS[report.style.audience]:
        parts = digest(report, most)
        mime = _build_mime(render_body(report, parts, letter.link, ()), {})
        html = mime.get_body(("html",))
        assert isinstance(html, MIMEPart)
        left = room - len(bytes(mime)) - _ATTACHMENT_NOTE_BYTES * bool(letter.attach)
        if left >= 0 and len(bytes(html)) + _ATTACHMENT_NOTE_BYTES < _MAX_BODY_BYTES:
            return parts, left
    if left >= 0:
        raise OutputError("the message's body exceeds 100 kB; shorten the footer or the link")
    raise OutputError(
        f"the message takes {letter.max_size - left:,} bytes even without attachments; "
        "raise --max-message-size"
    )


def compose_message(source: AttachmentSource, letter: MessageOptions) -> MailMessage:
    """Raises OutputError if not even the body fits the limit."""
    report = source.report
    subject = f"{letter.subject_prefix} {letter.subject or subject_of(report)}".strip()
    headers = _encode_headers(report, letter.envelope, subject)
    parts, room = _fitting_parts(report, letter, letter.max_size - len(headers))
    attachments = fit_attachments(source, letter.attach, room)
    body = render_body(report, parts, letter.link, attachments.sentences)
    return MailMessage(subject, headers + bytes(_build_mime(body, attachments.files)), attachments)
