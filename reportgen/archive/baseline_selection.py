"""Which archived builds a candidate is compared with."""

import os
from collections.abc import Sequence
from dataclasses import replace

from reportgen.analysis.core.run_identity import revision_of
from reportgen.api import load
from reportgen.archive import history
from reportgen.archive.entry import BRANCH
from reportgen.archive.history import MIN_PROGRAM_SIMILARITY, Build, BuildSeries
from reportgen.archive.labels import ci_labels, target_branch, with_revision_series
from reportgen.archive.run_groups import RunGroup
from reportgen.archive.store import ArchiveContents
from reportgen.errors import InputError
from reportgen.model.applied_options import is_redacted
from reportgen.model.labels import BASELINE_OF, REVISION, SERIES
from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.units import format_count

DIAGNOSTIC_SOURCE = "archive"


def series_of_candidate(
    group: RunGroup, run: Run, known: Sequence[BuildSeries]
) -> BuildSeries | None:
    """Finds a candidate's series. One without a label may match a labelled series."""
    of_revision = replace(
        group, series=with_revision_series(revision_of(run), run).labels.get(SERIES)
    )
    series = history.find_series(group, known) or history.find_series(of_revision, known)
    if series or group.series:
        return series
    alike = [
        one
        for one in known
        if one.kind == group.kind and one.similarity(group) >= MIN_PROGRAM_SIMILARITY
    ]
    if len(alike) > 1:
        names = ", ".join(sorted(str(one.label) for one in alike))
        raise InputError(
            f"{group.name}: fits several series of the archive ({names}); "
            f"give it the label {SERIES} to say which"
        )
    return alike[0] if alike else None


def _branches_to_try(series: BuildSeries, candidate: Run) -> list[str]:
    own = candidate.labels.get(BRANCH) or ci_labels().get(BRANCH, "")
    default, target = os.environ.get("CI_DEFAULT_BRANCH", ""), target_branch()
    if own and not target and own in (default, *history.MAIN_BRANCHES[:2]):
        # Work in progress on other branches is no measure for it.
        return [own, ""]
    main = history.main_branch([build.entry.branch for build in series.builds])
    return [*filter(None, (target, own, default)), main]


def check_build_count(last: int) -> None:
    if last < 1:
        raise InputError(f"--last {last}: a baseline needs at least 1 run")


def baseline_builds(
    series: BuildSeries, candidate: Run, branch: str | None, last: int, recording: str | None = None
) -> list[Build]:
    """Selects the baseline. The newest build of `recording` is the candidate, and left out."""
    check_build_count(last)
    itself = next((one for one in series.builds[::-1] if one.point.recording == recording), None)
    branches = series.branches
    for name in _branches_to_try(series, candidate) if branch is None else [branch]:
        eligible = history.builds_since_accepted(branches.get(name, []))
        others = [build for build in eligible if build is not itself]
        if others or any(build.entry.accepted for build in eligible):
            return history.builds_since_speed_up(history.newest_builds(others, last))
    return []


def explain_missing_baseline(
    group: RunGroup,
    run: Run,
    series: BuildSeries | None,
    known: Sequence[BuildSeries],
    branch: str | None,
) -> str | None:
    """Says why a candidate has no baseline, or returns None if none was expected."""
    usable = [one for one in known if any(build.entry.is_baseline_eligible for build in one.builds)]
    if series and series in usable:
        own = run.labels.get(BRANCH) or ci_labels().get(BRANCH, "")
        if branch is None or branch == own or branch in series.branches:
            return None
        return (
            f"the archive has builds of {group.name}, but none on the branch {branch}, so nothing "
            "was compared. If that is intended, add --accept."
        )
    if not usable or (group.series and all(one.label != group.series for one in usable)):
        return None
    is_of_kind = any(one.kind == group.kind for one in usable)
    difference = "functions" if is_of_kind else "format, size or GPU"
    return (
        f"no build in the archive has the {difference} of {group.name}, so nothing was compared. "
        f"If it is new, give it a new label {SERIES}, or add --accept."
    )


def _load_build_runs(
    contents: ArchiveContents, build: Build, candidate: Run, position: int
) -> list[Run]:
    path = contents.path(build.entry.id)
    # A report that is to be redacted must not show the baseline's names either.
    runs = load(path, redact=is_redacted(candidate))
    if not all(0 <= position < len(runs) for position in build.point.runs):
        raise InputError(f"{path}: holds fewer runs than its entry says")
    return [
        replace(
            run,
            name=f"{run.name} at {build.entry.title}",
            # To a comparison, several revisions would be a choice and not a history.
            labels={key: value for key, value in run.labels.items() if key != REVISION}
            | {BASELINE_OF: str(position)},
        )
        for run in map(runs.__getitem__, build.point.runs)
    ]


def _describe_baseline(builds: Sequence[Build]) -> str:
    first, final = builds[0].entry, builds[-1].entry
    branch = f" of {final.branch}" if final.branch else ""
    span = first.title if first is final else f"{first.title} to {final.title}"
    return f"The baseline is {format_count(len(builds), 'archived build')}{branch}: {span}."


def load_builds(
    contents: ArchiveContents, builds: Sequence[Build], candidate: Run, position: int = 0
) -> tuple[list[Run], list[str]]:
    """Returns the baseline of the candidate's run at this position, and warnings.

    These name the damaged bundles, and are diagnostics of the first run too. If all bundles are
    damaged, it raises InputError, since a gate must not pass for that.
    """
    runs, used, problems = [], [], []
    for build in builds:
        try:
            runs += _load_build_runs(contents, build, candidate, position)
            used.append(build)
        except InputError as error:
            problems.append(str(error))
    if problems and not runs:
        raise InputError(f"{problems[-1]}; no other build of the baseline can be read")
    if not runs:
        return [], []
    warnings = [
        f"Left out: {problem.removeprefix(f'{contents.folder}{os.sep}')}"
        for problem in (*problems, *contents.damaged.values())
    ]
    runs[0] = runs[0].with_diagnostic(Level.INFO, DIAGNOSTIC_SOURCE, _describe_baseline(used))
    for warning in warnings:
        runs[0] = runs[0].with_diagnostic(Level.WARNING, DIAGNOSTIC_SOURCE, warning)
    return runs, warnings
