"""A whole message, as the bytes that are sent."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from email import policy, utils
from email.message import EmailMessage, MIMEPart

from reportgen.analysis.report import Report
from reportgen.delivery.attachments import Attachments, Kind, Source, fit_attachments
from reportgen.delivery.body import Body, render_body
from reportgen.delivery.digest import digest
from reportgen.delivery.headers import Envelope, list_header, subject_header
from reportgen.delivery.parts import Part
from reportgen.delivery.subject import subject_of
from reportgen.errors import OutputError

# Gmail clips a larger body.
_LARGEST_BODY = 100_000
# The lengths of lists to try, for each audience.
_DETAIL = {"full": (12, 5, 1), "brief": (5, 1)}
# For the sentences on attachments, in both forms of the body.
_ENCLOSURES = 2000
_POLICY = policy.SMTP.clone(cte_type="7bit", max_line_length=76)


@dataclass(frozen=True)
class Letter:
    """What the user chooses about a message."""

    envelope: Envelope
    subject: str | None = None
    subject_prefix: str = ""
    link: str | None = None
    attach: Collection[Kind] = ("pdf", "html")
    # Of the encoded message, in bytes.
    max_size: int = 10_000_000


@dataclass(frozen=True)
class Message:
    subject: str
    content: bytes
    attachments: Attachments


def _headers(report: Report, envelope: Envelope, subject: str) -> bytes:
    """Folded here: the email package decodes what looks encoded, and can break address lists."""
    fields = {
        "Date": utils.formatdate(localtime=True),
        "From": envelope.sender.header,
        "To": list_header(envelope.to),
        "Cc": list_header(envelope.cc),
        "Subject": subject_header(subject),
        "Message-ID": utils.make_msgid(domain=envelope.sender.address.rpartition("@")[2]),
        # Keeps out-of-office replies away (RFC 3834).
        "Auto-Submitted": "auto-generated",
        "X-Reportgen-Result": ("passed" if report.passed else "failed") if report._checks else "",
        "X-Reportgen-Outcome": report.outcome,
    }
    text = "".join(f"{name}: {value}\n" for name, value in fields.items() if value)
    return text.replace("\n", "\r\n").encode()


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def _mime(body: Body, files: Mapping[Kind, bytes]) -> EmailMessage:
    message = EmailMessage(_POLICY)
    message.set_content(_encodable(body.text), cte="quoted-printable")
    message.add_alternative(_encodable(body.html), subtype="html", cte="quoted-printable")
    for kind, content in files.items():
        main, params = ("application", {}) if kind == "pdf" else ("text", {"charset": "utf-8"})
        message.add_attachment(content, main, kind, filename=f"report.{kind}", params=params)
    return message


def _fitting_parts(report: Report, letter: Letter, room: int) -> tuple[list[Part], int]:
    """The fullest body that fits, and the room that it leaves."""
    for most in _DETAIL[report._style.audience]:
        parts = digest(report, most)
        mime = _mime(render_body(report, parts, letter.link, ()), {})
        html = mime.get_body(("html",))
        assert isinstance(html, MIMEPart)
        left = room - len(bytes(mime)) - _ENCLOSURES * bool(letter.attach)
        if left >= 0 and len(bytes(html)) + _ENCLOSURES < _LARGEST_BODY:
            return parts, left
    if left >= 0:
        raise OutputError("the message's body exceeds 100 kB; shorten the footer or the link")
    raise OutputError(
        f"the message takes {letter.max_size - left:,} bytes even without attachments; "
        "raise --max-message-size"
    )


def compose(source: Source, letter: Letter) -> Message:
    """Raises OutputError if not even the body fits the limit."""
    report = source.report
    subject = f"{letter.subject_prefix} {letter.subject or subject_of(report)}".strip()
    headers = _headers(report, letter.envelope, subject)
    parts, room = _fitting_parts(report, letter, letter.max_size - len(headers))
    attachments = fit_attachments(source, letter.attach, room)
    body = render_body(report, parts, letter.link, attachments.sentences)
    return Message(subject, headers + bytes(_mime(body, attachments.files)), attachments)
