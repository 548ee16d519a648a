"""What `reportgen mail` does."""

from argparse import Namespace
from pathlib import Path
from urllib.parse import quote, urlsplit

from reportgen.api.report import Report
from reportgen.cli.building import build_report, compare_report, inputs_of, make_and_write_report
from reportgen.cli.config import COMMAND_LINE
from reportgen.cli.options import OUTPUT_FILES
from reportgen.cli.terminal import print_line
from reportgen.delivery.attachments import AttachmentKind, AttachmentSource
from reportgen.delivery.headers import Envelope
from reportgen.delivery.message import MailMessage, MessageOptions, compose_message
from reportgen.delivery.sendmail import Sendmail, find_sendmail
from reportgen.delivery.server import SmtpServer, parse_server
from reportgen.delivery.transport import RetryPolicy, send_with_retries
from reportgen.errors import InputError, OutputError
from reportgen.files import check_outputs, write_atomically
from reportgen.progress import Progress
from reportgen.units import format_value, parse_size

_ATTACHMENTS: dict[str, tuple[AttachmentKind, ...]] = {
    "both": ("pdf", "html"),
    "pdf": ("pdf",),
    "html": ("html",),
    "none": (),
}


def parse_link(url: str | None) -> str | None:
    if not url:
        return None
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and url.isprintable():
            if parts.password:
                raise InputError("--link: the URL holds a password, which all recipients would see")
            return "".join(quote(one) if one in ' "<>' else one for one in url)
    except ValueError:
        pass
    raise InputError("--link: write an address such as https://example.com/report.html")


def _parse_message_options(options: Namespace) -> MessageOptions:
    limit = parse_size(getattr(options, "max_size", MessageOptions.max_size), "--max-size")
    if options.max_message_size is not None:
        limit = parse_size(options.max_message_size, "--max-message-size")
    return MessageOptions(
        Envelope.parse(getattr(options, "from") or "", options.to, options.cc),
        options.subject,
        options.subject_prefix,
        parse_link(options.link),
        _ATTACHMENTS[options.attach],
        limit,
    )


def _choose_server(options: Namespace, envelope: Envelope) -> SmtpServer | Sendmail | None:
    """None where the message is written to a file. A flag wins over the configuration."""
    if options.eml:
        return None
    if options.sendmail and options.smtp and options.origins["sendmail"] == options.origins["smtp"]:
        raise InputError(f"{options.origins['smtp']}: has both smtp and sendmail; keep one")
    if options.sendmail and options.origins.get("smtp") != COMMAND_LINE:
        return find_sendmail(options.sendmail_program, envelope)
    if not options.smtp:
        raise InputError(
            "mail needs --smtp URL or --sendmail to send the message, or --eml FILE to write it"
        )
    sender = envelope.sender.address
    return parse_server(options.smtp, sender, options.smtp_user, options.smtp_ca_file)


def _file_version(path: Path | None) -> tuple[int, int] | None:
    try:
        return (path.stat().st_ino, path.stat().st_mtime_ns) if path and path.is_file() else None
    except OSError:
        return None


class Mailer:
    """Sends a message or writes it to a file. It checks the options for that at once."""

    def __init__(self, options: Namespace) -> None:
        self._options, self.message_options = options, _parse_message_options(options)
        self._server = _choose_server(options, self.message_options.envelope)

    def tell(self, line: str) -> None:
        if not self._options.quiet:
            print_line(line)

    def deliver(self, message: MailMessage) -> None:
        """Raises OutputError with a line for each problem."""
        for cut in message.attachments.cuts:
            _warn(cut)
        problems = [*message.attachments.failures]
        problems += self._send(message, self._server) if self._server else self._write(message)
        if problems:
            raise OutputError("\n".join(problems))

    def _write(self, message: MailMessage) -> list[str]:
        path = self._options.eml
        try:
            write_atomically(path, message.content)
        except OutputError as error:
            return [f"{path}: {error}"]
        self.tell(f"Wrote {path} ({format_value(len(message.content), 'bytes')}); nothing is sent")
        return []

    def _send(self, message: MailMessage, server: SmtpServer | Sendmail) -> list[str]:
        options = self._options
        retry_policy = RetryPolicy(
            options.smtp_timeout, options.smtp_retries, options.smtp_retry_wait
        )
        receipt = send_with_retries(
            message.content, self.message_options.envelope, server, retry_policy, _warn
        )
        if receipt.accepted:
            size = format_value(len(message.content), "bytes")
            self.tell(f'Sent "{message.subject}" ({size}) to {", ".join(receipt.accepted)}')
        return list(receipt.problems())


class MailCommand:
    """Checks the options at once: a mistake should not show only after minutes of reading."""

    def __init__(self, options: Namespace) -> None:
        if not options.output:
            # A configuration may name one for `build`, but here it has no page to stand beside.
            options = Namespace(**vars(options) | {"stylesheet": None})
        self._options, self._mailer = options, Mailer(options)
        self._inputs = inputs_of(options)
        self._old_pdf = _file_version(options.pdf)
        if options.only_on_regression and not (options.baseline or options.budget):
            raise InputError("--only-on-regression needs --baseline or --budget")
        if options.baseline == "-" and "-" in self._inputs:
            raise InputError("only one side can be standard input")

    def run(self) -> int:
        return make_and_write_report(self._options, self._report, then=self.send)

    def _report(self, progress: Progress) -> Report:
        options = self._options
        if options.baseline:
            report = compare_report(options, options.baseline, self._inputs, progress)
        else:
            report = build_report(options, progress)
        if options.eml:
            read = [path for run in report.runs for path in run.analysis.run.paths]
            outputs = filter(None, (getattr(options, name) for name in OUTPUT_FILES))
            check_outputs(outputs, [*read, *report.notes.paths, *report.style.paths])
        return report

    def _source(self, report: Report) -> AttachmentSource:
        options = self._options
        is_new = _file_version(options.pdf) not in (None, self._old_pdf)
        pdf = options.pdf.read_bytes() if is_new else None
        return AttachmentSource(
            report, parse_size(options.max_size, "--max-size"), options.paper, pdf
        )

    def send(self, report: Report) -> None:
        if self._options.only_on_regression and report.passed:
            self._mailer.tell("No check failed, so there is no mail")
            return
        self._mailer.deliver(compose_message(self._source(report), self._mailer.message_options))


def _warn(text: str) -> None:
    print_line(f"reportgen: warning: {text}")
