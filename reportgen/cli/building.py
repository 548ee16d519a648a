"""From options to runs, a report and its files: the steps that commands share."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import reportgen
from reportgen.cli import messages
from reportgen.cli.config import run_entries_for_inputs
from reportgen.cli.terminal import print_line, progress_bar
from reportgen.errors import InputError, OutputError
from reportgen.progress import Progress
from reportgen.units import format_exact_share

if TYPE_CHECKING:
    from reportgen.analysis.core.style import Style

SUCCESS, CHECK_FAILED, BAD_INPUT, OUTPUT_FAILED, RECORDING_FAILED = range(5)
_READ_OPTIONS = ("format", "merge", "keep_going", "strict", "pattern", "jobs", "scheduler")
_ANALYSIS_OPTIONS = (
    "title",
    "notes",
    "aggregate",
    "scaling",
    "align",
    "align_on",
    "per",
    "warm_up",
)
_STYLE_OPTIONS = ("audience", "sections", "logo", "accent", "footer", "templates")
_OUTPUT_OPTIONS = (
    "stylesheet",
    "pdf",
    "json",
    "markdown",
    "junit",
    "tables",
    "bundle",
    "paper",
    "max_size",
)


def _pick_options(options: Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names}


def inputs_of(options: Namespace) -> list[str]:
    if inputs := options.inputs or list(dict.fromkeys(entry["path"] for entry in options.run)):
        return inputs
    raise InputError("no input was given: name an INPUT, or add [[run]] entries to reportgen.toml")


def read_runs(
    inputs: Sequence[str], options: Namespace, progress: Progress, **more: Any
) -> list[reportgen.Run]:
    entries = run_entries_for_inputs(options.run, inputs)
    settings: dict[str, Any] = (
        _pick_options(options, _READ_OPTIONS) | {"owners": dict(options.owner)} | more
    )
    return reportgen.load(*inputs, **settings, descriptions=entries, progress=progress)


def _selection_options(options: Namespace) -> dict[str, Any]:
    """Those that hold for a baseline too."""
    include = ",".join(options.include) if options.include else None
    names = ("window", "show_secrets", "redact", "ceilings_from")
    return {"include": include, "ceilings": dict(options.ceiling), **_pick_options(options, names)}


def style_of(options: Namespace) -> Style:
    texts, files = dict(options.section_note), dict(options.section_note_file)
    for section in sorted(texts.keys() & files.keys()):
        raise InputError(f"--section-note {section}: this section also has a --section-note-file")
    notes, findings = texts | files, dict(options.finding)
    return reportgen.house_style(
        **_pick_options(options, _STYLE_OPTIONS), section_notes=notes, findings=findings
    )


def analysis_options(options: Namespace) -> dict[str, Any]:
    from reportgen.analysis.core.checks import GateContext
    from reportgen.cli.gate_settings import gate_settings

    offsets: dict[str | int, int] = {}
    for run, shift in options.offset:
        offsets[run] = offsets.get(run, 0) + shift
    more = {
        "offsets": offsets,
        "budgets": options.budget,
        "style": style_of(options),
        "accept": getattr(options, "accept", False),
        "gate": GateContext(
            list(gate_settings(options)),
            fails_inconclusive=getattr(options, "fail_inconclusive", False),
        ),
    }
    if options.title and not options.show_secrets:
        from reportgen.model.secrets import Masker

        more["title"] = Masker().mask_name(options.title)
    return _pick_options(options, (*_ANALYSIS_OPTIONS, "strict")) | more


def load_runs(
    options: Namespace, progress: Progress, inputs: Sequence[str] | None = None
) -> list[reportgen.Run]:
    """The runs that are reported on or judged."""
    inputs = inputs or inputs_of(options)
    additions = {
        "figures": options.figure,
        "source_roots": options.source_root,
        "source_map": dict(options.source_map),
        "logs": options.log,
    }
    return read_runs(inputs, options, progress, **_selection_options(options), **additions)


def analyse_runs(
    options: Namespace, runs: Sequence[reportgen.Run], progress: Progress, **more: Any
) -> reportgen.Report:
    return reportgen.analyse(runs, **analysis_options(options) | more, progress=progress)


def build_report(options: Namespace, progress: Progress) -> reportgen.Report:
    return analyse_runs(options, load_runs(options, progress), progress)


def labels_of(options: Namespace) -> dict[str, str]:
    from reportgen.archive.labels import parse_labels, redact_build_labels
    from reportgen.model.secrets import Masker

    labels = parse_labels(options.label)
    labels = labels if options.show_secrets else Masker().mask_labels(labels)
    return redact_build_labels(labels) if options.redact else labels


def _load_archive_baseline(
    options: Namespace, archive: str, runs: Sequence[reportgen.Run]
) -> tuple[list[reportgen.Run], list[reportgen.Run], dict[str, Any]]:
    """The baseline, which may be empty, the candidate, and what the gate learns of the archive."""
    from reportgen.analysis.core.run_identity import revision_of
    from reportgen.archive.baseline import baseline_runs
    from reportgen.archive.labels import with_revision_series
    from reportgen.model.stored_runs import without_stored_baselines

    new = sought = without_stored_baselines(runs)
    if options.revisions:
        old, wanted = options.revisions
        if not (new := [run for run in new if revision_of(run) == wanted]):
            raise InputError(f"--revisions: the candidate has no revision {wanted}")
        sought = [with_revision_series(old, run) for run in new]
    found, histories, problems = baseline_runs(
        archive, sought, branch=options.branch, last=options.last
    )
    return found, new, {"histories": histories, "problems": [] if options.accept else problems}


def _describe_origin(options: Namespace, archive: str) -> dict[str, Any]:
    """What a summary needs to name the build, and the command that accepts it."""
    from reportgen.archive.labels import ci_labels
    from reportgen.model.secrets import Masker
    from reportgen.readers.grouping import printable

    inputs = [options.candidate] if getattr(options, "candidate", None) else options.inputs or ()
    # Without its labels, the build would be accepted into another series or branch.
    labels = {**({"branch": options.branch} if options.branch else {}), **labels_of(options)}
    words = (archive, *inputs, *(f"--label={key}={value}" for key, value in labels.items()))
    paths = [Masker().mask_name(printable(str(word))) for word in words]
    shown = {} if options.redact else {"archive": paths[0], "inputs": paths[1:]}
    in_ci = getattr(options, "accepts_in_ci", False)
    return {**shown, "ci_labels": ci_labels(), "accepts_in_ci": in_ci}


def _check_sides_disjoint(
    baseline: str, old: Sequence[reportgen.Run], new: Sequence[reportgen.Run]
) -> None:
    """Refuses a baseline that is also part of the candidate: it would dilute a regression."""
    files = {run.paths for run in old if run.paths}
    if files and files < {run.paths for run in new}:
        raise InputError(
            f"{baseline}: is the baseline, and is also read as a part of the candidate; "
            "name the candidate's profiles themselves, or keep the baseline elsewhere"
        )


def compare_report(
    options: Namespace, baseline: str, candidates: Sequence[str], progress: Progress
) -> reportgen.Report:
    """`baseline` is an input or an archive. The options include the comparison's."""
    from reportgen.archive.layout import is_archive, is_url, require_outside

    if is_archive(baseline):
        require_outside(baseline, candidates)
    for given in filter(is_url, candidates):
        raise InputError(f"{given}: only an archive, as the baseline, can be given by a URL")
    for given in filter(is_archive, candidates):
        raise InputError(f"{given}: is an archive, which can only be the baseline")
    return compare_loaded(options, baseline, load_runs(options, progress, candidates), progress)


def compare_loaded(
    options: Namespace, baseline: str, new: Sequence[reportgen.Run], progress: Progress
) -> reportgen.Report:
    """Like `compare_report`, for a candidate that is read already."""
    from reportgen.archive.layout import is_archive

    if options.label:
        from reportgen.archive.labels import merge_labels

        labels = labels_of(options)
        new = [replace(run, labels=merge_labels(run.labels, labels)) for run in new]
    settings = analysis_options(options)
    settings["threshold"] = format_exact_share(options.threshold)
    if is_archive(baseline):
        old, new, learnt = _load_archive_baseline(options, baseline, new)
        origin = _describe_origin(options, baseline)
        settings["gate"] = replace(settings["gate"], **learnt, **origin, is_gated=True)
        if not old:
            from reportgen.archive.baseline_selection import DIAGNOSTIC_SOURCE
            from reportgen.model.schema import Level

            cause = "The archive holds no comparable run yet, so nothing was compared."
            if not learnt["problems"]:
                new[0] = new[0].with_diagnostic(Level.WARNING, DIAGNOSTIC_SOURCE, cause)
            return analyse_runs(options, new, progress, gate=settings["gate"])
    else:
        selection = _selection_options(options)
        old = read_runs([baseline], options, progress, **selection, figures=options.baseline_figure)
        settings["revisions"] = options.revisions
        if not options.revisions:
            _check_sides_disjoint(baseline, old, new)
    return reportgen.compare(old, new, **settings, progress=progress)


def check_style_and_budgets(options: Namespace) -> None:
    """Checks these options early, so a mistake does not show only after minutes of work."""
    style_of(options)
    if options.ceiling:
        from reportgen.readers.ceilings import parse_ceiling

        for name, rate in options.ceiling:
            parse_ceiling(name, rate)
    if options.budget:
        from reportgen.analysis.budgets.expression import parse_budget

        for budget in options.budget:
            parse_budget(budget)


def make_and_write_report(
    options: Namespace,
    make: Callable[[Progress], reportgen.Report],
    then: Callable[[reportgen.Report], None] | None = None,
) -> int:
    """Make a report, write its files, pass it to `then`, and return the exit code."""
    check_style_and_budgets(options)
    failures, omissions = [], list[str]()
    with progress_bar(quiet=options.quiet) as progress:
        report = make(progress)
        try:
            outputs = _pick_options(options, _OUTPUT_OPTIONS)
            written = reportgen.write(
                report, html=options.output, **outputs, progress=progress, warn=omissions.append
            )
        except OutputError as error:
            written = error.written
            failures.append(error)
    for line in messages.warning_lines(report, list(dict.fromkeys(omissions))):
        print_line(line)
    for line in () if options.quiet else messages.closing_summary(report, written, options.tables):
        print_line(line)
    try:
        if then:
            then(report)
    except OutputError as error:
        failures.append(error)
    for line in messages.failed_check_lines(report):
        print_line(line)
    for failure in failures:
        for line in messages.error_lines(failure):
            print_line(line)
    return CHECK_FAILED if not report.passed else OUTPUT_FAILED if failures else SUCCESS
