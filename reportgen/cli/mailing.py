"""What `reportgen mail` does."""

from argparse import Namespace
from pathlib import Path
from urllib.parse import quote, urlsplit

from reportgen.analysis.report import Report
from reportgen.cli.building import build_report, compare_report, deliver, inputs_of
from reportgen.cli.terminal import say
from reportgen.delivery.attachments import Kind, Source
from reportgen.delivery.headers import Envelope
from reportgen.delivery.message import Letter, Message, compose
from reportgen.delivery.server import Server, parse_server
from reportgen.delivery.transport import Patience, send
from reportgen.errors import InputError, OutputError
from reportgen.limits import parse_size
from reportgen.progress import Progress
from reportgen.render.files import check_outputs, write_atomically
from reportgen.units import format_value

_ATTACHMENTS: dict[str, tuple[Kind, ...]] = {
    "both": ("pdf", "html"),
    "pdf": ("pdf",),
    "html": ("html",),
    "none": (),
}
_FILES = ("output", "stylesheet", "pdf", "json", "markdown", "junit", "bundle", "eml")


def _link(url: str | None) -> str | None:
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


def _letter(options: Namespace) -> Letter:
    limit = parse_size(options.max_size)
    if options.max_message_size is not None:
        try:
            limit = parse_size(options.max_message_size)
        except InputError as error:
            raise InputError(str(error).replace("--max-size", "--max-message-size", 1)) from error
    return Letter(
        Envelope.parse(getattr(options, "from") or "", options.to, options.cc),
        options.subject,
        options.subject_prefix,
        _link(options.link),
        _ATTACHMENTS[options.attach],
        limit,
    )


def _server(options: Namespace, letter: Letter) -> Server | None:
    """None where the message is written to a file."""
    if options.eml:
        return None
    if not options.smtp:
        raise InputError("mail needs --smtp URL to send the message, or --eml FILE to write it")
    sender = letter.envelope.sender.address
    return parse_server(options.smtp, sender, options.smtp_user, options.smtp_ca_file)


def _version_of(path: Path | None) -> tuple[int, int] | None:
    try:
        return (path.stat().st_ino, path.stat().st_mtime_ns) if path and path.is_file() else None
    except OSError:
        return None


class Mailing:
    """Checks the options at once: a mistake should not show only after minutes of reading."""

    def __init__(self, options: Namespace) -> None:
        if not options.output:
            # A configuration may name one for `build`, but here it has no page to stand beside.
            options = Namespace(**vars(options) | {"stylesheet": None})
        self._options, self._letter = options, _letter(options)
        self._server = _server(options, self._letter)
        self._inputs = inputs_of(options)
        self._old_pdf = _version_of(options.pdf)
        if options.only_on_regression and not (options.baseline or options.budget):
            raise InputError("--only-on-regression needs --baseline or --budget")
        if options.baseline == "-" and "-" in self._inputs:
            raise InputError("only one side can be standard input")

    def run(self) -> int:
        return deliver(self._options, self._report, then=self._mail)

    def _report(self, progress: Progress) -> Report:
        options = self._options
        if options.baseline:
            report = compare_report(options, options.baseline, self._inputs, progress)
        else:
            report = build_report(options, progress)
        if options.eml:
            read = [path for run in report.runs for path in run._details.analysed.run.paths]
            outputs = filter(None, (getattr(options, name) for name in _FILES))
            check_outputs(outputs, [*read, *report._notes.paths, *report._style.paths])
        return report

    def _tell(self, line: str) -> None:
        if not self._options.quiet:
            say(line)

    def _source(self, report: Report) -> Source:
        options = self._options
        is_new = _version_of(options.pdf) not in (None, self._old_pdf)
        pdf = options.pdf.read_bytes() if is_new else None
        return Source(report, parse_size(options.max_size), options.paper, pdf)

    def _mail(self, report: Report) -> None:
        if self._options.only_on_regression and report.passed:
            self._tell("No check failed, so there is no mail")
            return
        message = compose(self._source(report), self._letter)
        for cut in message.attachments.cuts:
            _warn(cut)
        problems = [*message.attachments.failures]
        problems += self._send(message, self._server) if self._server else self._write(message)
        if problems:
            raise OutputError("\n".join(problems))

    def _write(self, message: Message) -> list[str]:
        path = self._options.eml
        try:
            write_atomically(path, message.content)
        except OutputError as error:
            return [f"{path}: {error}"]
        self._tell(f"Wrote {path} ({format_value(len(message.content), 'bytes')}); nothing is sent")
        return []

    def _send(self, message: Message, server: Server) -> list[str]:
        options = self._options
        patience = Patience(options.smtp_timeout, options.smtp_retries, options.smtp_retry_wait)
        receipt = send(message.content, self._letter.envelope, server, patience, _warn)
        if receipt.accepted:
            size = format_value(len(message.content), "bytes")
            self._tell(f'Sent "{message.subject}" ({size}) to {", ".join(receipt.accepted)}')
        return list(receipt.problems())


def _warn(text: str) -> None:
    say(f"reportgen: warning: {text}")
