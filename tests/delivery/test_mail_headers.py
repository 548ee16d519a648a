"""Addresses and subjects come back as they were given, and never as further headers."""

import random
from email.header import decode_header, make_header

import pytest
from mail_server import parsed

from reportgen.delivery.headers import Envelope, Mailbox, address_list_header, parse_mailboxes
from reportgen.delivery.headers import subject_header as subject_of
from reportgen.errors import InputError

PIECES = [*'ab ,;:"\\<>()@.é日', "=?utf-8?q?=0D=0ABcc:_x?=", "w" * 90, " word "]


def test_lists_names_and_domains():
    texts = ['a@example.com, "Team, Perf" <b+x@EXAMPLE.com>; Équipe <c@bücher.example>,', "o'x@h"]
    assert parse_mailboxes(texts, "--to") == [
        Mailbox("a@example.com"),
        Mailbox("b+x@example.com", "Team, Perf"),
        Mailbox("c@xn--bcher-kva.example", "Équipe"),
        Mailbox("o'x@h"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        *(f"a@example.com{end}Bcc: b@example.com" for end in "\n\r\x85\u2028\0"),
        *("nobody", "a@", "@example.com", "a b@example.com", "a..b@example.com", "a@-x.example"),
        *("a@example.com> NOTIFY=NEVER", "a@example.com <b@example.com>", "a@☃..example"),
        f"{'a' * 250}@example.com",
    ],
)
def test_what_is_no_address_is_refused(text):
    with pytest.raises(InputError, match=r"^--cc "):
        Envelope.parse("ci@example.com", ["a@example.com"], [text])


def test_any_subject_stays_one_header():
    generator = random.Random(1)
    for _ in range(300):
        text = "".join(generator.choices([*PIECES, "\r\n", "\n", "\u2028"], k=12)) + "."
        header = f"Subject: {subject_of(text)}\n"
        message = parsed(f"{header}X-End: 1\n\n".encode("ascii"))
        assert message.keys() == ["Subject", "X-End"]
        assert message["Subject"].strip() == " ".join(text.split())
        assert max(map(len, header.splitlines())) <= 90


def test_any_name_stays_a_name():
    generator = random.Random(2)
    for _ in range(300):
        name = " ".join(f"n{''.join(generator.choices(PIECES, k=3))}n".split())
        boxes = [Mailbox("a@example.com", name), Mailbox("b@example.com", name)]
        message = parsed(f"To: {address_list_header(boxes)}\nX-End: 1\n\n".encode("ascii"))
        assert message.keys() == ["To", "X-End"]
        first, second = message["To"].addresses
        assert (first.addr_spec, second.addr_spec) == ("a@example.com", "b@example.com")
        if name.isascii() and "=?" not in name:
            assert first.display_name == name
        else:
            # The address parser puts spaces between encoded words, against RFC 2047.
            assert str(make_header(decode_header(boxes[0].header))) == f"{name} <a@example.com>"
