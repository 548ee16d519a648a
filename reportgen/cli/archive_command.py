"""What the actions of `reportgen archive` do and print."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import msgspec

from reportgen.analysis.compare.instances import InstanceSelector
from reportgen.analysis.core.checks import describe_settings
from reportgen.analysis.core.prose import to_plain_text
from reportgen.archive import adding, layout, maintenance, retention, searching, store
from reportgen.archive.entry import ArchiveEntry, BuildStatus
from reportgen.archive.gate import GateOptions
from reportgen.archive.labels import ci_labels
from reportgen.archive.site.wording import format_build_time
from reportgen.cli import building, messages
from reportgen.cli.building import BAD_INPUT, CHECK_FAILED, SUCCESS
from reportgen.cli.gate_settings import gate_settings
from reportgen.cli.option_values import InputName
from reportgen.cli.terminal import print_line, progress_bar
from reportgen.errors import InputError
from reportgen.files import write_together
from reportgen.model.labels import BRANCH, COMMIT, JOB
from reportgen.progress import Progress
from reportgen.units import format_count, format_value, shorten

_LIST_SCHEMA = 1
_MAX_NAMES_LENGTH = 40
_EXPORTED = {".html": layout.HTML, ".htm": layout.HTML, ".pdf": layout.PDF, ".zip": layout.BUNDLE}


def _print_unless_quiet(options: Namespace, line: str) -> None:
    if not options.quiet:
        print_line(line)


def _warn(problems: Iterable[str]) -> None:
    for problem in problems:
        print_line(f"reportgen: warning: {problem}")


def _operands(options: Namespace) -> list[str]:
    """The words after DIR, and never the inputs that a configuration names."""
    return [str(word) for word in options.inputs or () if isinstance(word, InputName)]


def _refuse_operands(options: Namespace) -> None:
    if words := _operands(options):
        raise InputError(f"archive {options.action} takes only DIR, not {words[0]}")


def _gate_options(options: Namespace) -> GateOptions:
    return GateOptions(
        options.branch,
        options.last,
        options.threshold,
        InstanceSelector(options.per, options.warm_up),
        options.gate,
        list(gate_settings(options)),
        options.fail_inconclusive,
    )


def add_request(options: Namespace, progress: Progress) -> adding.AddRequest:
    found = {BRANCH: options.branch or "", **ci_labels()}
    if options.redact:
        # It names a host.
        found.pop(JOB, None)
    return adding.AddRequest(
        labels=building.labels_of(options),
        fallback_labels=found,
        gate=_gate_options(options),
        inputs=[str(one) for one in options.inputs or ()],
        status=options.status,
        accept=options.accept,
        pdf=options.archive_pdf,
        keep_details=options.keep_details,
        style=building.style_of(options),
        analyse=partial(building.analyse_runs, options, progress=progress),
        output_options={
            "max_size": options.max_size,
            "paper": options.paper,
            "warn": lambda text: _warn([text]),
        },
    )


def _add(options: Namespace) -> int:
    folder = store.open_folder(options.archive_folder)
    with progress_bar(quiet=options.quiet) as progress:
        request = add_request(options, progress)
        store.check_archive_location(folder)
        layout.require_outside(options.archive_folder, building.inputs_of(options))
        runs = building.load_runs(options, progress)
        progress(f"Adding to {folder}", None)
        added = adding.add(folder, runs, request)
        fails_gate = added.entry.has_failed and (
            options.gate or (options.budget and adding.breaks_budget(added, runs, request))
        )
    entry, report = added.entry, added.report
    for line in messages.warning_lines(report) if report else ():
        print_line(line)
    _warn(added.warnings)
    _print_unless_quiet(options, entry.verdict)
    if entry.outcome and request.gate.settings:
        _print_unless_quiet(options, to_plain_text(describe_settings(request.gate.settings)))
    done = f"Added {entry.id} to {folder}" if report else f"{folder} already holds {entry.id}"
    _print_unless_quiet(options, f"{done}: {entry.state}.")
    if added.thinned:
        _print_unless_quiet(options, f"Thinned {_format_build_count(added.thinned)}.")
    if not entry.is_baseline_eligible:
        for reason in entry.reasons:
            print_line(
                f"reportgen: check {'failed' if entry.has_failed else 'is inconclusive'}: {reason}"
            )
        accept = f" If the change is intended: reportgen archive accept {folder} {entry.id}"
        _print_unless_quiet(
            options, f"It stays out of the baseline.{'' if entry.damaged else accept}"
        )
    return CHECK_FAILED if fails_gate else SUCCESS


def _import(options: Namespace) -> int:
    from reportgen.archive.action_data import read_action_data
    from reportgen.archive.importing import describe_import, judge_builds

    if len(files := _operands(options)) != 1:
        raise InputError("archive import needs one file after DIR: the data.js of a history")
    folder, builds = options.archive_folder, read_action_data(Path(files[0]))
    store.check_archive_location(folder)
    if options.redact:
        builds = [build._replace(subject="", url="") for build in builds]
    labels = {BRANCH: options.branch or "", **building.labels_of(options)}
    entries = judge_builds(builds, store.read(folder).entries, labels, _gate_options(options))
    added = store.add_entries(folder, entries)
    for line in describe_import(added, len(builds) - len(added)):
        _print_unless_quiet(options, line)
    return SUCCESS


def _index(options: Namespace) -> int:
    _refuse_operands(options)
    contents, problems = maintenance.rebuild(options.archive_folder)
    _warn(problems)
    index = contents.folder.path(layout.INDEX)
    _print_unless_quiet(options, f"Wrote {index}: {_format_build_count(contents.entries)}.")
    return SUCCESS


def _format_build_count(entries: Sequence[ArchiveEntry]) -> str:
    return format_count(len(entries), "build")


def _table_lines(entries: Sequence[ArchiveEntry]) -> Iterator[str]:
    rows = [("id", "date (UTC)", "status", "time", "change", "branch", "commit", "input", "labels")]
    for entry in entries:
        labels = " ".join(f"{key}={value}" for key, value in entry.other_labels.items())
        numbers = format_build_time(entry), format_value(entry.change, "change")
        commit = entry.title if COMMIT in entry.labels else ""
        names = entry.branch, commit, shorten(", ".join(entry.input_names), _MAX_NAMES_LENGTH)
        rows.append((entry.id, entry.date_text, entry.state, *numbers, *names, labels))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if entries else ():
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _as_json(entry: ArchiveEntry) -> dict[str, object]:
    endings = (layout.BUNDLE, *entry.pages) if entry.has_details else ()
    files = [layout.entry_path(entry.id, ending) for ending in endings]
    return {**msgspec.to_builtins(entry), "files": files}


def _list(options: Namespace) -> int:
    store.require_archive(options.archive_folder)
    contents = store.read(options.archive_folder)
    entries = searching.filter_entries(contents.entries, _operands(options))
    _warn(contents.damaged.values())
    if options.list_json:
        print(json.dumps({"schema": _LIST_SCHEMA, "entries": list(map(_as_json, entries))}))
        return SUCCESS
    for line in _table_lines(entries):
        print_line(line, sys.stdout)
    _print_unless_quiet(options, f"{len(entries):,} of {_format_build_count(contents.entries)}.")
    return SUCCESS


def _verify(options: Namespace) -> int:
    _refuse_operands(options)
    found = maintenance.verify(options.archive_folder)
    _warn(found.unfinished)
    for problem in found.damage:
        print_line(f"reportgen: error: {problem}")
    damage = format_count(len(found.damage), "problem") if found.damage else "no damage"
    _print_unless_quiet(options, f"{format_count(found.sound, 'sound bundle')}, {damage}.")
    return BAD_INPUT if found.damage else SUCCESS


def _select_for_pruning(
    options: Namespace, entries: Sequence[ArchiveEntry]
) -> tuple[list[ArchiveEntry], list[ArchiveEntry], list[ArchiveEntry]]:
    """The builds to delete, those to thin, and those that only a baseline saves from either."""
    deleted: list[ArchiveEntry] = []
    thinned: list[ArchiveEntry] = []
    needed: list[ArchiveEntry] = []
    if options.keep is not None or options.older_than is not None:
        before = None if options.older_than is None else retention.date_before(options.older_than)
        deleted, needed = retention.select_for_pruning(entries, options.keep, before, options.last)
    if options.keep_details is not None:
        thinned, more = retention.select_for_thinning(entries, options.keep_details, options.last)
        gone = {entry.id for entry in deleted}
        thinned = [entry for entry in thinned if entry.id not in gone]
        needed = list({entry.id: entry for entry in (*needed, *more)}.values())
    matching = partial(searching.filter_entries, terms=_operands(options))
    return matching(deleted), matching(thinned), matching(needed)


def _describe_pruning(
    options: Namespace, deleted: Sequence[ArchiveEntry], thinned: Sequence[ArchiveEntry], size: int
) -> str:
    if not (deleted or thinned):
        return "There is nothing to delete."
    parts = [_format_build_count(deleted)] if deleted else []
    parts += [f"the details of {_format_build_count(thinned)}"] if thinned else []
    what = f"{' and '.join(parts)}, {format_value(size, 'bytes')}"
    return f"Deleted {what}." if options.delete else f"Would delete {what}. Add --delete to do so."


def _prune(options: Namespace) -> int:
    if (options.keep, options.older_than, options.keep_details) == (None, None, None):
        raise InputError("archive prune needs --keep N, --older-than AGE or --keep-details LIMIT")
    store.require_archive(folder := store.open_folder(options.archive_folder))
    with (
        store.lock_and_read(folder, find_bundles=True)
        if options.delete
        else nullcontext(store.read(folder))
    ) as contents:
        deleted, thinned, needed = _select_for_pruning(options, contents.entries)
        size = retention.measure_details(contents, [*deleted, *thinned])
        if options.delete and (deleted or thinned):
            retention.remove(contents, thin=thinned, delete=deleted)
            _warn(maintenance.convert_builds(contents))
        if options.delete:
            retention.remove_leftovers(contents)
    _warn(contents.damaged.values())
    for line in _table_lines(sorted([*deleted, *thinned], key=lambda entry: entry.order)):
        print_line(line, sys.stdout)
    _print_unless_quiet(options, _describe_pruning(options, deleted, thinned, size))
    if needed:
        _print_unless_quiet(
            options,
            f"Kept for baselines of the --last {options.last}: {_format_build_count(needed)}.",
        )
    return SUCCESS


def _export(options: Namespace) -> int:
    from reportgen.archive.exporting import export
    from reportgen.render.overwrite_checks import check_replaceable

    if len(names := _operands(options)) != 1:
        raise InputError("archive export needs one build's id, commit or input after DIR")
    target = options.archive_output or Path("report.html")
    ending = _EXPORTED.get(target.suffix.lower())
    if ending is None or (options.comparison and ending != layout.HTML):
        kinds = ".html" if options.comparison else ".html, .pdf or .zip"
        raise InputError(f"-o {target}: the name must end in {kinds}")
    store.require_archive(folder := store.open_folder(options.archive_folder))
    contents = store.read(folder)
    _warn(contents.damaged.values())
    entry, *others = searching.find_named(folder, contents.entries, names[0])
    if others:
        ids = ", ".join(one.id for one in (entry, *others))
        raise InputError(f"{names[0]}: has several builds; name one of {ids}")
    own = (Path(folder.path(name)).resolve() for name in (layout.RUNS, layout.INDEX))
    if folder.is_local and any(map(target.resolve().is_relative_to, own)):
        raise InputError(f"-o {target}: is among the archive's own files; choose another path")
    check_replaceable(target, "bundle" if ending == layout.BUNDLE else None)
    content = export(contents, entry, layout.COMPARISON if options.comparison else ending)
    write_together({target: content})
    _print_unless_quiet(options, f"Wrote {target}.")
    return SUCCESS


def _accept_or_reject(options: Namespace) -> int:
    folder, accepts = options.archive_folder, options.action == "accept"
    if not (names := _operands(options)):
        raise InputError(f"archive {options.action} needs a build's id, commit or input after DIR")
    store.require_archive(folder)
    with store.lock_and_read(folder) as contents:
        known = contents.entries
        named = {one.id: one for name in names for one in searching.find_named(folder, known, name)}
        for entry in (entry for entry in named.values() if accepts and entry.damaged):
            raise InputError(f"{entry.title}: cannot be a baseline. {entry.verdict}")
        status: BuildStatus | None = None if accepts else "failed"
        entries = maintenance.update_entries(
            contents, [*named.values()], status=status, accepted=accepts
        )
    _warn(contents.damaged.values())
    for entry in entries:
        branch = f" of {entry.branch}" if entry.branch else ""
        effect = "now starts at" if accepts else "now leaves out"
        _print_unless_quiet(options, f"The baseline{branch} {effect} {entry.title} ({entry.id}).")
    return SUCCESS


ACTIONS: dict[str, Callable[[Namespace], int]] = {
    "add": _add,
    "import": _import,
    "index": _index,
    "list": _list,
    "verify": _verify,
    "prune": _prune,
    "export": _export,
    "accept": _accept_or_reject,
    "reject": _accept_or_reject,
}
