"""`reportgen ci`: all steps of a CI job, which share one reading and one verdict."""

import subprocess
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reportgen.api.report import Report
from reportgen.archive import adding, layout, maintenance, publishing, store
from reportgen.archive.labels import ci_labels, target_branch
from reportgen.ci import comments
from reportgen.ci.archive_branch import ArchiveBranch
from reportgen.ci.pull_request import PullRequest
from reportgen.cli import building, messages
from reportgen.cli.ab_command import measure_and_report
from reportgen.cli.archive_command import add_request
from reportgen.cli.building import CHECK_FAILED, OUTPUT_FAILED, SUCCESS
from reportgen.cli.ci_settings import CiSettings, hidden_variables, read_token, upload_folders
from reportgen.cli.config import DEFAULT_FILE, resolve_options
from reportgen.cli.mail_command import MailCommand
from reportgen.cli.record_command import make_recording
from reportgen.cli.terminal import print_line
from reportgen.errors import InputError, OutputError, ReportgenError
from reportgen.git import GitError
from reportgen.limits import Limits, use_limits
from reportgen.model.labels import JOB
from reportgen.model.run import Run
from reportgen.progress import Progress, no_progress

_MAX_PUSHES = 5
# By the options that name them.
_FILES = {
    "output": "report.html",
    "json": "report.json",
    "markdown": "summary.md",
    "junit": "checks.xml",
    "pdf": "report.pdf",
    "stylesheet": "report.css",
}


def _warn(problems: Sequence[str]) -> None:
    for problem in problems:
        print_line(f"reportgen: warning: {problem}")


class _Job:
    def __init__(self, settings: CiSettings, request: PullRequest | None, scratch: Path) -> None:
        self._settings, self._request, self._scratch = settings, request, scratch
        self._flags, self._config = dict(settings.flags), None
        unwanted = {"pdf": not settings.pdf, "stylesheet": not settings.stylesheet}
        self._flags |= {
            option: settings.output / name
            for option, name in _FILES.items()
            if not unwanted.get(option)
        }
        if request:
            self._config = self._take_target_config(request)
        self._branch: ArchiveBranch | None = None
        self._inputs: list[str] = []
        self._runs: list[Run] = []
        self._has_trouble = False

    def _take_target_config(self, request: PullRequest) -> bytes | None:
        named = self._flags.get("config")
        if not request.controls(path := named or DEFAULT_FILE):
            return None
        content = request.read_from_target(path)
        if content is None and named:
            raise InputError(
                f"{named} is not on the branch {request.target}, from which a pull request takes it"
            )
        trusted = {"config": path, "untrusted_folder": True}
        self._flags |= {"no_config": True} if content is None else trusted
        return content

    def _options(self, command: str, **more: Any) -> Namespace:
        options = resolve_options(command, self._flags | more, self._config)
        options.command = self._settings.command
        return options

    @contextmanager
    def _optional_step(self, failure: str) -> Iterator[None]:
        """The other steps are done even if this one fails."""
        try:
            yield
        except (ReportgenError, OSError) as error:
            self._has_trouble = True
            for line in messages.error_lines(OutputError(f"{failure}: {error}")):
                print_line(line)

    @property
    def _adds_build(self) -> bool:
        return not self._request or self._settings.push is True

    def _open_archive(self) -> str:
        """Returns where the baseline is."""
        archive, branch = self._settings.archive, self._settings.archive_branch
        if layout.is_url(archive) and branch:
            raise InputError("an archive is kept in object storage or on a branch, not in both")
        if self._request and not layout.is_url(archive):
            self._request.refuse_changes_to(Path(archive))
        if branch:
            Path(archive).mkdir(parents=True, exist_ok=True)
            try:
                self._branch = ArchiveBranch(branch, Path(archive), self._scratch)
                self._branch.fetch()
            except GitError as error:
                raise InputError(f"the archive could not be fetched: {error}") from error
        try:
            store.require_archive(archive)
        except InputError:
            # Whoever only reads may have no right to start one.
            archive = archive if self._adds_build else str(self._scratch / "empty")
            maintenance.rebuild(archive)
        return archive

    def _record(self) -> list[str]:
        """Returns the inputs. The profilers' own files are not masked, so they stay in scratch."""
        options = self._options("record", folder=self._scratch / "recording")
        with hidden_variables():
            setup = getattr(options, "setup", None)
            if setup and (status := subprocess.run(setup, shell=True, check=False).returncode):
                raise InputError(f"the setup failed with exit code {status}")
            if not make_recording(options):
                raise InputError("dry-run records nothing that could be judged")
        return list(options.inputs)

    def _compare_with_archive(self, then: Callable[[Report], None]) -> int:
        given, baseline = self._settings.input, self._open_archive()
        options = self._options("compare", candidate=given, inputs=[])
        # No reader can run `archive accept` on a folder that only the job has.
        options.accepts_in_ci = self._branch is not None
        if given:
            layout.require_outside(baseline, [given])
            self._inputs = [given]
        else:
            self._inputs = self._record()
            options.merge, options.format, options.pattern = False, None, None

        def compare(progress: Progress) -> Report:
            self._runs = building.load_runs(options, progress, self._inputs)
            return building.compare_loaded(options, baseline, self._runs, progress)

        return building.make_and_write_report(options, compare, then)

    def _judge(self) -> Report:
        """Writes the report's files. Raises InputError if there is no report."""
        reports: list[Report] = []
        try:
            if self._request and self._settings.command:
                options = self._options("ab", base=self._request.find_base())
                with hidden_variables():
                    code = measure_and_report(options, reports.append)
            else:
                code = self._compare_with_archive(reports.append)
        except (OutputError, OSError) as error:
            raise InputError(str(error)) from error
        self._has_trouble |= code == OUTPUT_FAILED
        return reports[0]

    def _prepare_mail(self) -> MailCommand | None:
        more: dict[str, Any] = {} if self._settings.pdf else {"attach": "html"}
        with self._optional_step("no mail is sent"):
            if self._flags.get("to"):
                # It is handed the report, and reads nothing.
                more |= {"inputs": ["."], "baseline": self._settings.archive}
                return MailCommand(self._options("mail", **more))
        return None

    def _comment(self) -> None:
        summary, token = self._flags["markdown"], read_token()
        thread = comments.find_thread(token, self._settings.variant)
        if not (token and thread and summary.is_file()):
            return
        link = self._flags.get("link") or ci_labels().get(JOB, "")
        try:
            is_new = thread.post(summary.read_text("utf-8"), str(self._settings.output), link)
        except comments.NotAllowedError:
            print_line("The token may not write to the pull request, so there is no comment.")
        else:
            print_line(f"{'Wrote' if is_new else 'Updated'} the comment on the pull request.")

    def _add_build(self, comparison: Report) -> None:
        request = add_request(self._options("archive", inputs=self._inputs), no_progress)
        request = replace(request, comparison=comparison)
        archive, branch = self._settings.archive, self._branch
        for attempt in range(1, _MAX_PUSHES + 1):
            added = adding.add(archive, self._runs, request)
            _warn(added.warnings)
            if not branch or self._settings.push is False:
                break
            try:
                branch.push()
                break
            except GitError:
                if attempt == _MAX_PUSHES or not branch.fetch():
                    raise
                print_line(f"Another job has pushed to {branch.name} first; adding again.")
        print_line(f"Added {added.entry.id} to {archive}: {added.entry.state}.")

    def run(self) -> int:
        settings, options = self._settings, self._options("compare")
        building.check_style_and_budgets(options)
        if settings.site and not self._request:
            publishing.check_site_folder(settings.site)
        with use_limits(Limits().changed(dict(options.limit))):
            mail = self._prepare_mail()
            report = self._judge()
            if mail and (settings.mail_always or not report.passed):
                with self._optional_step("the mail failed"):
                    mail.send(report)
            with self._optional_step("the pull request got no comment"):
                self._comment()
            if self._runs and self._adds_build:
                with self._optional_step("the build was not archived"):
                    self._add_build(report)
            if settings.site and not self._request:
                with self._optional_step("the archive's public copy was not written"):
                    _warn(publishing.publish(settings.archive, settings.site))
        # Accepting excuses a slower build, but no recording that is broken.
        if report.outcome == "invalid" or not (report.passed or options.accept):
            return CHECK_FAILED
        return OUTPUT_FAILED if self._has_trouble else SUCCESS


def _clear_output(request: PullRequest | None) -> None:
    """First of all, since the folders are uploaded however the job ends."""
    output, site = upload_folders()
    if request:
        for folder in filter(None, (output, site)):
            request.remove_links(folder)
    try:
        output.mkdir(parents=True, exist_ok=True)
        # A workspace that is used again must not publish an earlier build's report.
        for name in _FILES.values():
            (output / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error


def run_job(options: Namespace) -> int:
    request = PullRequest(target) if (target := target_branch()) else None
    _clear_output(request)
    settings = CiSettings.read(options.ci_input, options.command)
    with TemporaryDirectory(prefix="reportgen-ci-") as scratch:
        return _Job(settings, request, Path(scratch)).run()
