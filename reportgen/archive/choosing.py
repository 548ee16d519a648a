"""Which archived builds a candidate is compared with."""

import os
from collections.abc import Sequence
from dataclasses import replace

from reportgen.analysis.identity import revision_of
from reportgen.api import load
from reportgen.archive import history
from reportgen.archive.entry import BRANCH
from reportgen.archive.history import Build, Series
from reportgen.archive.kinds import Group
from reportgen.archive.labels import ci_labels, in_series_of, target_branch
from reportgen.archive.programs import SAME_PROGRAM
from reportgen.archive.store import Contents
from reportgen.errors import InputError
from reportgen.model.labels import REVISION
from reportgen.model.redaction import is_redacted
from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.model.series_labels import BASELINE_OF, SERIES
from reportgen.units import counted

# Of diagnostics.
SOURCE = "archive"


def series_of_candidate(group: Group, run: Run, known: Sequence[Series]) -> Series | None:
    """Without a label of its own, a candidate may also belong to a labelled series."""
    of_revision = replace(group, series=in_series_of(revision_of(run), run).labels.get(SERIES))
    series = history.series_for(group, known) or history.series_for(of_revision, known)
    if series or group.series:
        return series
    alike = [one for one in known if one.kind == group.kind and one.likeness(group) >= SAME_PROGRAM]
    if len(alike) > 1:
        names = ", ".join(sorted(str(one.label) for one in alike))
        raise InputError(
            f"{group.name}: fits several series of the archive ({names}); "
            f"give it the label {SERIES} to say which"
        )
    return alike[0] if alike else None


def _branches_to_try(series: Series, candidate: Run) -> list[str]:
    own = candidate.labels.get(BRANCH) or ci_labels().get(BRANCH, "")
    default, target = os.environ.get("CI_DEFAULT_BRANCH", ""), target_branch()
    if own and not target and own in (default, *history.MAIN_BRANCHES[:2]):
        # Work in progress on other branches is no measure for it.
        return [own, ""]
    main = history.main_branch([build.entry.branch for build in series.builds])
    return [*filter(None, (target, own, default)), main]


def require_builds(last: int) -> None:
    if last < 1:
        raise InputError(f"--last {last}: a baseline needs at least 1 run")


def baseline_builds(
    series: Series, candidate: Run, branch: str | None, last: int, recording: str | None = None
) -> list[Build]:
    """The newest build with this `recording` is the candidate itself, and stays out."""
    require_builds(last)
    itself = next((one for one in series.builds[::-1] if one.point.recording == recording), None)
    branches = series.branches
    for name in _branches_to_try(series, candidate) if branch is None else [branch]:
        counting = history.since_accepted(branches.get(name, []))
        others = [build for build in counting if build is not itself]
        if others or any(build.entry.accepted for build in counting):
            return history.since_speed_up(history.newest(others, last))
    return []


def why_unmatched(
    group: Group, run: Run, series: Series | None, known: Sequence[Series], branch: str | None
) -> str | None:
    """For a candidate without a baseline: the fault, or None if none was to be expected."""
    usable = [one for one in known if any(build.entry.counts for build in one.builds)]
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


def _runs_of(contents: Contents, build: Build, candidate: Run, position: int) -> list[Run]:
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


def _described(builds: Sequence[Build]) -> str:
    first, final = builds[0].entry, builds[-1].entry
    branch = f" of {final.branch}" if final.branch else ""
    span = first.title if first is final else f"{first.title} to {final.title}"
    return f"The baseline is {counted(len(builds), 'archived build')}{branch}: {span}."


def load_builds(
    contents: Contents, builds: Sequence[Build], candidate: Run, position: int = 0
) -> list[Run]:
    """The baseline of the candidate's run at this position.

    Damaged bundles are named in a warning. If all are, a gate must not pass for that.
    """
    runs, used, problems = [], [], []
    for build in builds:
        try:
            runs += _runs_of(contents, build, candidate, position)
            used.append(build)
        except InputError as error:
            problems.append(str(error))
    if problems and not runs:
        raise InputError(f"{problems[-1]}; no other build of the baseline can be read")
    if runs:
        runs[0] = runs[0].with_diagnostic(Level.INFO, SOURCE, _described(used))
        for problem in (*problems, *contents.damaged.values()):
            cause = problem.removeprefix(f"{contents.folder}{os.sep}")
            runs[0] = runs[0].with_diagnostic(Level.WARNING, SOURCE, f"Left out: {cause}")
    return runs
