"""What the actions of `reportgen archive` do and print."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import partial

import msgspec

from reportgen.analysis.checks import describe_settings
from reportgen.analysis.compare.instances import Per
from reportgen.analysis.prose import plain
from reportgen.archive import adding, bundles, layout, searching, store, upkeep
from reportgen.archive.entry import BRANCH, COMMIT, JOB, Entry, Status
from reportgen.archive.judging import Gate
from reportgen.archive.labels import ci_labels
from reportgen.archive.site.wording import time_of
from reportgen.cli import building, messages
from reportgen.cli.building import BAD_INPUT, CHECK_FAILED, SUCCESS
from reportgen.cli.gate_settings import gate_settings
from reportgen.cli.options import InputName
from reportgen.cli.terminal import progress_bar, say
from reportgen.errors import InputError
from reportgen.progress import Progress
from reportgen.units import counted, format_value

_LIST_SCHEMA = 1


def _tell(options: Namespace, line: str) -> None:
    if not options.quiet:
        say(line)


def _warn(problems: Iterable[str]) -> None:
    for problem in problems:
        say(f"reportgen: warning: {problem}")


def _operands(options: Namespace) -> list[str]:
    """The words after DIR, and never the inputs that a configuration names."""
    return [str(word) for word in options.inputs or () if isinstance(word, InputName)]


def _no_operands(options: Namespace) -> None:
    if words := _operands(options):
        raise InputError(f"archive {options.action} takes only DIR, not {words[0]}")


def _request(options: Namespace, progress: Progress) -> adding.Request:
    found = {BRANCH: options.branch or "", **ci_labels()}
    if options.redact:
        # It names a host.
        found.pop(JOB, None)
    per = Per(options.per, options.warm_up)
    settings = list(gate_settings(options))
    return adding.Request(
        labels=building.labels_of(options),
        fallback_labels=found,
        gate=Gate(options.branch, options.last, options.threshold, per, options.gate, settings),
        status=options.status,
        accept=options.accept,
        pdf=options.archive_pdf,
        style=building.style_of(options),
        analyse=partial(building.analyse_runs, options, progress=progress),
        output_options={"max_size": options.max_size, "paper": options.paper},
    )


def _add(options: Namespace) -> int:
    folder = options.archive_folder
    with progress_bar(quiet=options.quiet) as progress:
        request = _request(options, progress)
        store.require_room(folder)
        layout.require_outside(folder, building.inputs_of(options))
        runs = building.load_runs(options, progress)
        progress(f"Adding to {folder}", None)
        added = adding.add(folder, runs, request)
    entry, report = added.entry, added.report
    for line in messages.warnings(report) if report else ():
        say(line)
    _warn(added.warnings)
    _tell(options, entry.verdict)
    if entry.outcome and request.gate.settings:
        _tell(options, plain(describe_settings(request.gate.settings)))
    done = f"Added {entry.id} to {folder}" if report else f"{folder} already holds {entry.id}"
    _tell(options, f"{done}: {entry.state}.")
    if not entry.counts:
        for reason in entry.reasons:
            say(f"reportgen: check {'failed' if entry.has_failed else 'is inconclusive'}: {reason}")
        accept = f" If the change is intended: reportgen archive accept {folder} {entry.id}"
        _tell(options, f"It stays out of the baseline.{'' if entry.damaged else accept}")
    breaks_budget = any(reason.startswith("budget ") for reason in entry.reasons)
    is_gated = options.gate or (options.budget and breaks_budget)
    return CHECK_FAILED if is_gated and entry.has_failed else SUCCESS


def _index(options: Namespace) -> int:
    _no_operands(options)
    contents = upkeep.rebuild(options.archive_folder)
    _warn(contents.damaged.values())
    _tell(options, f"Wrote {contents.folder / layout.INDEX}: {_builds(contents.entries)}.")
    return SUCCESS


def _builds(entries: Sequence[Entry]) -> str:
    return counted(len(entries), "build")


def _table(entries: Sequence[Entry]) -> Iterator[str]:
    rows = [("id", "date (UTC)", "status", "time", "change", "branch", "commit", "labels")]
    for entry in entries:
        labels = " ".join(f"{key}={value}" for key, value in entry.other_labels.items())
        numbers = time_of(entry), format_value(entry.change, "change")
        commit = entry.title if COMMIT in entry.labels else ""
        rows.append((entry.id, entry.when, entry.state, *numbers, entry.branch, commit, labels))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if entries else ():
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _as_json(entry: Entry) -> dict[str, object]:
    files = [layout.place_of(entry.id, end) for end in (layout.BUNDLE, *bundles.pages_of(entry))]
    return {**msgspec.to_builtins(entry), "files": files}


def _list(options: Namespace) -> int:
    store.require_archive(options.archive_folder)
    contents = store.read(options.archive_folder)
    entries = searching.matching(contents.entries, _operands(options))
    _warn(contents.damaged.values())
    if options.list_json:
        print(json.dumps({"schema": _LIST_SCHEMA, "entries": list(map(_as_json, entries))}))
        return SUCCESS
    for line in _table(entries):
        say(line, sys.stdout)
    _tell(options, f"{len(entries):,} of {_builds(contents.entries)}.")
    return SUCCESS


def _verify(options: Namespace) -> int:
    _no_operands(options)
    found = upkeep.verify(options.archive_folder)
    _warn(found.unfinished)
    for problem in found.damage:
        say(f"reportgen: error: {problem}")
    damage = counted(len(found.damage), "problem") if found.damage else "no damage"
    _tell(options, f"{counted(found.sound, 'sound bundle')}, {damage}.")
    return BAD_INPUT if found.damage else SUCCESS


def _prune(options: Namespace) -> int:
    folder, age, now = options.archive_folder, options.older_than, datetime.now(UTC)
    if options.keep is None and age is None:
        raise InputError("archive prune needs --keep N, --older-than AGE or both")
    store.require_archive(folder)
    before = None if age is None else now - min(age, now - datetime.min.replace(tzinfo=UTC))
    with store.changing(folder) if options.delete else nullcontext(store.read(folder)) as contents:
        old, needed = (
            searching.matching(entries, _operands(options))
            for entries in upkeep.prunable(contents.entries, options.keep, before, options.last)
        )
        size = sum(path.stat().st_size for one in old for path in upkeep.files_of(contents, one))
        if old and options.delete:
            upkeep.delete(contents, old)
    _warn(contents.damaged.values())
    for line in _table(old):
        say(line, sys.stdout)
    what = f"{_builds(old)}, {format_value(size, 'bytes')}"
    done = f"Deleted {what}." if options.delete else f"Would delete {what}. Add --delete to do so."
    _tell(options, done if old else "There is nothing to delete.")
    if needed:
        _tell(options, f"Kept for baselines of the --last {options.last}: {_builds(needed)}.")
    return SUCCESS


def _decide(options: Namespace) -> int:
    folder, accepts = options.archive_folder, options.action == "accept"
    if not (names := _operands(options)):
        raise InputError(f"archive {options.action} needs a build's id or commit after DIR")
    store.require_archive(folder)
    with store.changing(folder) as contents:
        known = contents.entries
        named = {one.id: one for name in names for one in searching.named(folder, known, name)}
        for entry in (entry for entry in named.values() if accepts and entry.damaged):
            raise InputError(f"{entry.title}: cannot be a baseline. {entry.verdict}")
        status: Status | None = None if accepts else "failed"
        entries = upkeep.revise(contents, [*named.values()], status=status, accepted=accepts)
    _warn(contents.damaged.values())
    for entry in entries:
        branch = f" of {entry.branch}" if entry.branch else ""
        effect = "now starts at" if accepts else "now leaves out"
        _tell(options, f"The baseline{branch} {effect} {entry.title} ({entry.id}).")
    return SUCCESS


ACTIONS: dict[str, Callable[[Namespace], int]] = {
    "add": _add,
    "index": _index,
    "list": _list,
    "verify": _verify,
    "prune": _prune,
    "accept": _decide,
    "reject": _decide,
}
