"""The options of `reportgen mail`."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from reportgen.cli.options import (
    InputName,
    add_build_options,
    add_comparison_options,
    parse_whole_number,
)

_MAX_WAIT_S = 86_400


def _wait(text: str) -> float:
    try:
        if 0 <= (value := float(text.strip().removesuffix("s"))) <= _MAX_WAIT_S:
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text}: write seconds, such as 30 or 2.5, up to a day")


def _parse_timeout(text: str) -> float:
    if value := _wait(text):
        return value
    raise ArgumentTypeError(f"{text}: a time-out must be above 0")


def _refuse_password(_: str) -> str:
    """Without this option, the error for an unknown one would print its value."""
    raise ArgumentTypeError("a password is never an option; set REPORTGEN_SMTP_PASSWORD")


def _add_message(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("Message").add_argument
    add("--from", metavar="ADDRESS", help="the sender, as in 'Nightly <ci@example.com>'")
    for name, who in (("--to", "the recipients"), ("--cc", "those who get a copy")):
        add(name, action="extend", nargs="+", default=[], metavar="ADDRESS", help=who)
    add("--subject", metavar="TEXT", help="in place of the verdict and the title")
    add("--subject-prefix", default="", metavar="TEXT", help="put before it, as in '[perf]'")
    add("--link", metavar="URL", help="where the report is published")
    add(
        "--attach",
        choices=("pdf", "html", "both", "none"),
        default="both",
        help="some gateways refuse HTML (default: both)",
    )
    add(
        "--max-message-size",
        type=str,
        metavar="SIZE",
        help="of the encoded message; attachments give way (default: that of --max-size)",
    )
    add(
        "--baseline",
        type=InputName,
        help="compare the inputs with this file, folder, quoted glob or archive",
    )
    add(
        "--only-on-regression",
        action="store_true",
        help="send only if there is a regression, a broken budget or invalid evidence",
    )


def _add_delivery(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("Delivery", "The password is in REPORTGEN_SMTP_PASSWORD.")
    either = group.add_mutually_exclusive_group().add_argument
    either("--smtp", metavar="URL", help="smtp://, smtp+starttls:// or smtps://HOST[:PORT]")
    either("--eml", type=Path, metavar="FILE", help="write the message and send nothing")
    add = group.add_argument
    add("--smtp-user", metavar="NAME", help="default: REPORTGEN_SMTP_USER, or the sender")
    add("--smtp-password", type=_refuse_password, help=SUPPRESS)
    add("--smtp-ca-file", type=Path, metavar="FILE", help="trust only these authorities (PEM)")
    add(
        "--smtp-timeout",
        type=_parse_timeout,
        default=60.0,
        metavar="SECONDS",
        help="the longest wait for each answer (default: 60)",
    )
    add(
        "--smtp-retries",
        type=parse_whole_number,
        default=2,
        metavar="N",
        help="further attempts after a temporary failure (default: 2)",
    )
    add(
        "--smtp-retry-wait",
        type=_wait,
        default=2.0,
        metavar="SECONDS",
        help="before the first of them; it doubles with each (default: 2)",
    )


def add_options(parser: ArgumentParser) -> None:
    _add_message(parser)
    _add_delivery(parser)
    add_build_options(parser)
    add_comparison_options(parser)
    output = next(action for action in parser._actions if action.dest == "output")
    output.default, output.help = None, "also write the HTML report"


def run(options: Namespace) -> int:
    from reportgen.cli.mail_command import MailCommand

    return MailCommand(options).run()
