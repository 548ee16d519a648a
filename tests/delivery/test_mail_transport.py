"""Sending, against a real server."""

import socket

import pytest
from mail_server import DROP, HANG

from reportgen.delivery import transport
from reportgen.delivery.headers import Envelope
from reportgen.delivery.server import parse_server
from reportgen.delivery.transport import RetryPolicy, send_with_retries
from reportgen.errors import InputError

A, B, C = (f"{name}@example.com" for name in "abc")
SENDER, PASSWORD = "ci@example.com", "REPORTGEN_SMTP_PASSWORD"
MESSAGE = b"Subject: x\r\n\r\n.\r\n..two dots\r\n" + b"a long body\r\n" * 12_000


def sent(url, to=(A,), ca_file=None, user=None, timeout_s=30, retries=2):
    server = parse_server(url, SENDER, user, ca_file)
    return send_with_retries(
        MESSAGE, Envelope.parse(SENDER, to), server, RetryPolicy(timeout_s, retries, 0)
    )


def problem(receipt):
    (line,) = receipt.problems()
    return line


@pytest.mark.parametrize("scheme", ["smtp", "smtp+starttls", "smtps"])
@pytest.mark.parametrize("method", ["PLAIN", "LOGIN"])
def test_a_message_arrives_unchanged_after_a_login(serve, ca_file, monkeypatch, scheme, method):
    monkeypatch.setenv(PASSWORD, "pässword\n")
    others = {"PLAIN", "LOGIN"} - {method}
    server = serve(scheme, login=("nightly", "pässword"), auth_exclude_mechanism=others)
    receipt = sent(server.url, (A, B, A), ca_file if scheme != "smtp" else None, "nightly")
    assert (receipt.accepted, list(receipt.problems())) == ([A, B], [])
    assert server.logins == [(method, "nightly", "pässword")]
    assert (server.deliveries, server.received[0].content) == ([[A, B]], MESSAGE)


def test_a_wrong_password_is_tried_once_and_never_shown(serve, monkeypatch):
    monkeypatch.setenv(PASSWORD, "hunter2")
    server = serve(login=(SENDER, "other"))
    receipt = sent(server.url)
    assert problem(receipt).endswith(f"refused the login of {SENDER}: 535 5.7.8 wrong: ***")
    assert "hunter2" not in repr(receipt)
    assert (len(server.logins), server.received) == (1, [])


@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtps"])
@pytest.mark.parametrize(("name", "is_trusted"), [("mail.example.com", True), ("127.0.0.1", False)])
def test_a_wrong_certificate_gets_nothing(serve, ca_file, monkeypatch, scheme, name, is_trusted):
    monkeypatch.setenv(PASSWORD, "secret")
    server = serve(scheme, name, login=(SENDER, "secret"))
    receipt = sent(server.url, ca_file=ca_file if is_trusted else None)
    assert "certificate is not trusted" in problem(receipt)
    assert (server.connections, server.logins, server.received) == (1, [], [])


def test_starttls_never_falls_back_to_plain_text(serve, monkeypatch):
    monkeypatch.setenv(PASSWORD, "secret")
    server = serve("smtp+starttls", name=None, login=(SENDER, "secret"))
    assert "does not offer STARTTLS" in problem(sent(server.url))
    assert (server.connections, server.logins, server.received) == (1, [], [])


def test_tls_to_a_plain_port_is_explained(serve):
    server = serve()
    assert "check scheme and port" in problem(sent(server.url.replace("smtp", "smtps")))
    assert server.connections == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "answer"),
    [
        *((step, "451 later") for step in ("MAIL", A, "DATA")),
        *((step, DROP) for step in ("MAIL", A)),
        (A, "421 closing"),
    ],
)
def test_a_temporary_failure_is_tried_again(serve, step, answer):
    server = serve()
    server.script[step] = [answer, answer]
    assert sent(server.url).accepted == [A]
    assert (server.connections, server.deliveries) == (3, [[A]])


def test_retries_end_and_their_waits_double(serve, monkeypatch):
    server, waits, warnings = serve(), [], []
    server.script["MAIL"] = ["450 busy"] * 9
    monkeypatch.setattr(transport.time, "sleep", waits.append)
    target, envelope = parse_server(server.url, SENDER), Envelope.parse(SENDER, [A])
    receipt = send_with_retries(MESSAGE, envelope, target, RetryPolicy(30, 3, 5), warnings.append)
    assert problem(receipt).endswith("450 busy (4 attempts)")
    assert (waits, server.connections) == ([5, 10, 20], 4)
    assert warnings[1].endswith("450 busy; trying again in 10 s")


@pytest.mark.parametrize("step", ["MAIL", A, "DATA"])
def test_a_permanent_failure_is_not(serve, step):
    server = serve()
    server.script[step] = ["554 no"]
    line = problem(sent(server.url))
    assert f"not sent to {A}" in line
    assert line.endswith("554 no")
    assert (server.connections, server.received) == (1, [])


def test_each_recipient_gets_one_copy_at_most(serve):
    server = serve()
    server.script |= {B: ["450 greylisted"], C: ["550 unknown user"]}
    receipt = sent(server.url, (A, B, C))
    assert (server.deliveries, receipt.accepted) == ([[A], [B]], [A, B])
    assert problem(receipt).endswith(f"{C}: the server refused the recipient: 550 unknown user")


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "timeout_s"), [(DROP, 30), (HANG, 1), ("what?", 30)])
def test_a_message_that_may_have_arrived_is_not_sent_again(serve, answer, timeout_s):
    server = serve()
    server.script |= {"DATA": [answer], B: ["450 greylisted"]}
    receipt = sent(server.url, (A, B), timeout_s=timeout_s)
    assert f"sent but not confirmed to {A}:" in problem(receipt)
    assert server.deliveries == [[A], [B]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scheme", "listens", "said"),
    [
        ("smtp", True, "no answer within 0.1 s (2 attempts)"),
        ("smtps", True, "no answer within 0.1 s (2 attempts)"),
        ("smtp", False, "(2 attempts)"),
    ],
)
def test_a_silent_or_closed_port_does_not_block(scheme, listens, said):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        url = f"{scheme}://127.0.0.1:{port.getsockname()[1]}"
        assert problem(sent(url, timeout_s=0.1, retries=1)).endswith(said)


def test_the_servers_size_limit_is_named(serve):
    assert "pass --max-message-size 5000" in problem(sent(serve(data_size_limit=5000).url))


def test_unusual_local_parts_reach_the_server_as_written(serve):
    server, to = serve(), ['"a b,c"@example.com', "o'neil+x/y=z@example.com", '"(a)"@example.com']
    assert sent(server.url, to).accepted == to
    assert server.deliveries == [to]


def test_international_addresses(serve):
    modern, old = serve(enable_SMTPUTF8=True), serve()
    sent(modern.url, ["jörg@example.com"])
    sent(old.url, ["a@faß.example"])
    assert modern.deliveries == [["jörg@example.com"]]
    assert "lacks SMTPUTF8" in problem(sent(old.url, ["jörg@example.com"]))
    assert old.deliveries == [["a@xn--fa-hia.example"]]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://localhost", ("localhost", 25, SENDER)),
        ("smtp://[::1]:2525/", ("::1", 2525, SENDER)),
        ("smtp+starttls://me%40example.com@Mail.example.com", ("mail.example.com", 587, "me@")),
        ("smtps://me@example.com@mail.example.com", ("mail.example.com", 465, "me@")),
    ],
)
def test_urls_are_read(monkeypatch, url, expected):
    monkeypatch.setenv(PASSWORD, "secret")
    server = parse_server(url, SENDER)
    assert (server.host, server.port) == expected[:2]
    assert server.user in (expected[2], f"{expected[2]}example.com")


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("smtps://me:hunter2@mail.example.com", "holds a password"),
        ("smtps://me:hunter2/#?@mail.example.com", "holds a password"),
        ("me:hunter2@mail.example.com", "holds a password"),
        ("smtps://me:hunter2", "write smtp://"),
        ("smtps://mail.example.com?password=hunter2", "write smtp://"),
        ("https://mail.example.com", "write smtp://"),
        ("smtps://mail..example.com", "write smtp://"),
        ("smtps://mail.example.com:99999", "write smtp://"),
        ("smtp://mail.example.com", "unencrypted"),
        ("smtp://localhost.example.com", "unencrypted"),
    ],
)
def test_unsafe_and_wrong_urls_are_refused_before_any_connection(monkeypatch, url, said):
    monkeypatch.setenv(PASSWORD, "hunter2")
    with pytest.raises(InputError, match=said) as caught:
        parse_server(url, SENDER)
    assert "hunter2" not in f"{caught.value} {caught.value.__cause__}"
