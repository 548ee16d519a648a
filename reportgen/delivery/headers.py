"""Addresses and header values in which a user's text stays text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from email.header import Header

from reportgen.errors import InputError

_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_ITEM = re.compile(rf"(?:{_QUOTED}|[^,;])+")
_NAMED = re.compile(r"(.*)<([^<>]*)>")
_ATOM = r'[^\s()<>\[\]:;@\\,."]+'
_LOCAL = re.compile(rf'{_ATOM}(?:\.{_ATOM})*|"[ !#-\[\]-~]+"')
_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_DOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
# RFC 5321, 4.5.3.1.
_MAX_ADDRESS_LENGTH = 254
_MAX_NAME_LENGTH, _MAX_WORD_LENGTH = 200, 76


@dataclass(frozen=True)
class Mailbox:
    # With its domain in ASCII, which every server takes.
    address: str
    name: str = ""

    @property
    def header(self) -> str:
        if not self.name:
            return self.address
        if _needs_encoding(self.name):
            return f"{_encode_header(self.name, 'From')}\n <{self.address}>"
        escaped = re.sub(r'["\\]', r"\\\g<0>", self.name)
        return f'"{escaped}" <{self.address}>'


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text)


def _needs_encoding(text: str) -> bool:
    """Text that looks like an encoded word would be decoded by its reader, line breaks and all."""
    return not text.isascii() or "=?" in text


def _encode_header(text: str, field: str) -> str:
    return Header(text, "utf-8", _MAX_WORD_LENGTH, field).encode()


def subject_header(subject: str) -> str:
    text = " ".join(one_line(subject).split())
    if _needs_encoding(text) or any(len(word) > _MAX_WORD_LENGTH for word in text.split()):
        return _encode_header(text, "Subject")
    return Header(text, header_name="Subject").encode(splitchars=" ")


def address_list_header(mailboxes: Iterable[Mailbox]) -> str:
    return ",\n ".join(mailbox.header for mailbox in mailboxes)


def ascii_domain(domain: str) -> str:
    """Encodes by IDNA 2008, or raises UnicodeError. Python's codec alters faß.example."""
    if domain.isascii():
        return domain.lower()
    import idna

    return idna.encode(domain, uts46=True).decode()


def _parse_mailbox(text: str, option: str) -> Mailbox:
    named = _NAMED.fullmatch(text)
    name, address = (named[1].strip(), named[2].strip()) if named else ("", text)
    is_quoted = re.fullmatch(_QUOTED, name)
    local, _, domain = address.rpartition("@")
    try:
        domain = ascii_domain(domain)
    except UnicodeError:
        domain = ""
    is_valid = _LOCAL.fullmatch(local) and _DOMAIN.fullmatch(domain) and "=?" not in local
    # Two addresses without a comma between them must not become a name and an address.
    hides_one = "@" in name and not is_quoted and name != address
    is_long = len(address.encode()) > _MAX_ADDRESS_LENGTH or len(name) > _MAX_NAME_LENGTH
    if not is_valid or hides_one or is_long:
        raise InputError(
            f"{option} {text}: is not an e-mail address; "
            "write name@example.com or 'A Name <name@example.com>'"
        )
    return Mailbox(f"{local}@{domain}", re.sub(r"\\(.)", r"\1", name[1:-1]) if is_quoted else name)


def parse_mailboxes(texts: Iterable[str], option: str) -> list[Mailbox]:
    """Parses texts that each hold addresses, separated by commas or semicolons."""
    mailboxes = []
    for text in texts:
        if _BREAKS.search(text):
            raise InputError(f"{option} {text!r}: an address cannot hold a line break or control")
        mailboxes += [
            _parse_mailbox(one.strip(), option) for one in _ITEM.findall(text) if one.strip()
        ]
    return mailboxes


@dataclass(frozen=True)
class Envelope:
    sender: Mailbox
    to: tuple[Mailbox, ...]
    cc: tuple[Mailbox, ...] = ()

    @classmethod
    def parse(cls, sender: str, to: Iterable[str], cc: Iterable[str] = ()) -> "Envelope":
        senders = parse_mailboxes([sender], "--from")
        if len(senders) != 1:
            raise InputError("mail needs one sender: give --from ADDRESS")
        if not (first := parse_mailboxes(to, "--to")):
            raise InputError("mail needs a recipient: give --to ADDRESS")
        return cls(senders[0], tuple(first), tuple(parse_mailboxes(cc, "--cc")))

    @property
    def recipients(self) -> list[str]:
        return list(dict.fromkeys(mailbox.address for mailbox in (*self.to, *self.cc)))
