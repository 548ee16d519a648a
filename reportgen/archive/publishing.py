"""A redacted copy of an archive, for a host that strangers can read.

The archive itself stays whole. Redacted, it would lose the names that tell a build's series apart,
the hosts that caution a comparison, and the paths that lead from a cause to its diff.
"""

import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from reportgen import api
from reportgen.analysis.core.style import Style
from reportgen.archive import layout, ledger, store
from reportgen.archive.benchmark_values import BenchmarkKey, BenchmarkValues
from reportgen.archive.details import render_files
from reportgen.archive.entry import ArchiveEntry, BudgetResult, MainCause, TrendPoint
from reportgen.archive.labels import redact_build_labels
from reportgen.errors import InputError
from reportgen.files import Content
from reportgen.model.benchmarks import benchmark_run
from reportgen.model.labels import BRANCH, COMMIT, DATE, SERIES
from reportgen.model.redaction import redact
from reportgen.model.redaction.benchmarks import redact_command
from reportgen.model.redaction.scrubber import Scrubber, hashed_placeholder
from reportgen.model.run import Run

# Each is made anew, from its redacted runs.
MAX_REPORTS = 10
# Only a folder with this file is replaced.
_MARKER, _NOTICE = "redacted-copy.txt", b"This copy of an archive is replaced by each build.\n"
# Any other field is left out, so that a new one is private until it is listed here.
_PLAIN_ENTRY_FIELDS = (
    *("id", "date", "added", "status", "outcome", "damaged", "other_work", "more_work"),
    *("accepted", "change", "regressed", "accent", "footer"),
)
_PLAIN_POINT_FIELDS = ("kind", "program", "runs", "recording", "time", "values", "processor")


class _EntryRedactor:
    """An entry does not say which of its words are hosts or commands, so recent runs do."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._scrubbers = [Scrubber(run) for run in runs or [benchmark_run("", [])]]
        rows = (run["benchmarks"].select(["name", "is_command"]).to_pylist() for run in runs)
        self._no_commands = {row["name"] for own in rows for row in own if not row["is_command"]}
        self._name, self._keys = cache(self._redact_name), cache(self._redact_keys)

    def _redact_name(self, text: str) -> str:
        for scrub in self._scrubbers:
            text = scrub.name(text)
        return text

    def _command(self, text: str) -> str:
        return self._name(redact_command(text, self._scrubbers[0]))

    def _redact_keys(self, keys: tuple[BenchmarkKey, ...]) -> tuple[BenchmarkKey, ...]:
        return tuple(
            BenchmarkKey(
                self._name(key.suite),
                self._name(key.name) if key.name in self._no_commands else self._command(key.name),
                self._name(key.metric),
                key.unit,
                key.better,
            )
            for key in keys
        )

    def _point(self, point: TrendPoint, label: str | None, shown: str | None) -> TrendPoint:
        # A series without a label is named after its input file.
        series = shown if point.series == label else hashed_placeholder("run", point.series or "")
        program = point.program_name and self._command(point.program_name)
        suite = point.benchmarks
        return TrendPoint(
            **{name: getattr(point, name) for name in _PLAIN_POINT_FIELDS},
            name=series or program or hashed_placeholder("run", point.name),
            series=series,
            program_name=program,
            per=point.per and self._name(point.per),
            figures={self._name(name): one for name, one in point.figures.items()},
            functions={self._name(name): cost for name, cost in point.functions.items()},
            kernels=[*map(self._name, point.kernels)],
            benchmarks=BenchmarkValues(self._keys(suite.keys), suite.values, suite.errors),
        )

    def _cause(self, cause: MainCause) -> MainCause:
        file = cause.file and self._name(Path(cause.file).name)
        name = self._name(cause.name)
        return MainCause(name, file, cause.line, cause.effect, cause.changed, cause.commits)

    def redact(self, entry: ArchiveEntry) -> ArchiveEntry:
        """Its sentences go, since they may quote anything."""
        labels = {
            key: text if key in (COMMIT, BRANCH, DATE) else self._name(text)
            for key, text in redact_build_labels(entry.labels).items()
        }
        series = entry.labels.get(SERIES), labels.get(SERIES)
        return ArchiveEntry(
            **{name: getattr(entry, name) for name in _PLAIN_ENTRY_FIELDS},
            labels=labels,
            budgets=[BudgetResult(self._name(one.text), one.outcome, "") for one in entry.budgets],
            cause=entry.cause and self._cause(entry.cause),
            points=[self._point(point, *series) for point in entry.points],
        )


def check_site_folder(site: Path) -> None:
    if site.exists() and not (site / _MARKER).is_file() and (site.is_file() or any(site.iterdir())):
        raise InputError(f"{site}: holds other files, and the archive's copy would replace them")


def publish(archive: store.Location, site: Path) -> list[str]:
    """Every build is in the copy's index, and the newest have their reports. Returns warnings."""
    check_site_folder(site)
    contents, warnings = store.read(archive), []
    recent: dict[str, list[Run]] = {}
    for entry in [entry for entry in contents.entries if entry.has_details][-MAX_REPORTS:]:
        try:
            recent[entry.id] = store.load_runs(contents, entry) or []
        except InputError as error:
            warnings.append(str(error))
    redactor = _EntryRedactor([run for runs in recent.values() for run in runs])
    changes, files = ledger.no_records(), dict[str, Content]({_MARKER: _NOTICE})
    for entry in map(redactor.redact, contents.entries):
        if runs := recent.get(entry.id):
            entry = structs.replace(entry, pages=[layout.HTML])
            runs = [redact(run, number) for number, run in enumerate(runs, 1)]
            report = api.analyse(runs, style=Style(accent=entry.accent, footer=entry.footer))
            made = render_files(report, entry, None, {})
            changes.details[entry.id] = made.details(1)
            files |= made.to_write(entry.id)
        changes.put(entry, 1)
    site.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".reportgen-", dir=site.parent) as scratch:
        with store.lock_and_read(new := Path(scratch, "site")) as copy:
            store.save(copy, changes, files)
        if site.exists():
            shutil.rmtree(site)
        new.rename(site)
    return warnings
