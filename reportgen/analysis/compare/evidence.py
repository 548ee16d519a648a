"""Checks that runs are complete and successful enough for a gate to pass on them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from reportgen.analysis.core.checks import WHOLE_RECORDING, Check
from reportgen.analysis.core.prose import Name, Prose, format_list
from reportgen.analysis.core.run_identity import stated_size
from reportgen.analysis.run_report import RunReport
from reportgen.model.labels import diagnostics_with_state, failure_messages
from reportgen.model.run import Run
from reportgen.model.schema import RunState
from reportgen.units import format_count

ACCEPT_HINT = "If that is intended, add --accept."
_ALL_RANKS, _RAN_TO_END = "all ranks", "ran to its end"
# The checks that find fault with the judged runs themselves.
RUN_CHECK_NAMES = (WHOLE_RECORDING, _ALL_RANKS, _RAN_TO_END)


class Problem(NamedTuple):
    """A fault of the evidence, in the two forms that its check has."""

    short_form: Prose
    message: Prose

    @classmethod
    def with_detail(cls, clause: Prose, detail: str) -> "Problem":
        return cls(clause, (*clause, f". {detail}"))


def failures_in(runs: Iterable[RunReport]) -> list[tuple[str, str]]:
    """Return the name of each failed run, with the cause as a sentence."""
    return [(run.name, cause) for run in runs for cause in failure_messages(run.analysis.run)]


def name_with_side(run: Run, side: str) -> str:
    return f"{side}: {run.name}"


def name_without_side(report: RunReport) -> Name:
    """The run's name without its side in a comparison."""
    return Name(report.name.removeprefix("candidate: ").removeprefix("baseline: "))


def is_stopped(report: RunReport) -> bool:
    return bool(diagnostics_with_state(report.analysis.run, RunState.STOPPED))


def describe_damage(report: RunReport) -> Problem | None:
    """Say why the run is unusable (failed or incomplete), or return None if it is complete."""
    name = name_without_side(report)
    for _, cause in diagnostics_with_state(report.analysis.run, RunState.FAILED):
        return Problem.with_detail(("the run ", name, " failed"), cause)
    for source, cause in diagnostics_with_state(report.analysis.run, RunState.INCOMPLETE):
        # Among the files of many ranks, the reader needs to know which.
        place = (" in ", Name(source)) if len(report.analysis.run.paths) > 1 else ()
        return Problem.with_detail(("the recording ", name, " is incomplete", *place), cause)
    return None


def invalid_check(name: str, problems: Iterable[Problem | None]) -> list[Check]:
    """One check that tells the first problem, or none if there is no problem."""
    if not (found := [problem for problem in problems if problem]):
        return []
    more = f" {format_count(len(found) - 1, 'more problem')} of this kind." if found[1:] else ""
    return [Check("evidence", name, "invalid", (*found[0].message, more), found[0].short_form)]


def _is_chosen_subset(run: Run) -> bool:
    """Whether the recorded ranks look chosen: those of one file, or every n-th."""
    ranks, size = run.ranks, run.world_size or run.ranks[-1] + 1
    step = ranks[1] if len(ranks) > 1 else size
    return len(run["files"]) == 1 or ranks == list(range(0, size, step))


def _describe_missing_ranks(report: RunReport, baseline: Sequence[RunReport]) -> Problem | None:
    run = report.analysis.run
    if not run.ranks:
        return None
    smallest = min(
        (one.analysis.run for one in baseline), key=lambda one: len(one.ranks), default=None
    )
    if smallest and smallest.ranks == run.ranks:
        return None
    expected: Iterable[int] = ()
    # Without a stated size, a job that has lost its last file looks like a smaller job.
    is_unsized = not (run.world_size or stated_size(run)) and len(run["files"]) == len(run.ranks)
    is_same_job = smallest and (is_unsized or run.world_size == (smallest.world_size or 0))
    if smallest and is_same_job and len(run.ranks) < len(smallest.ranks):
        expected = smallest.ranks
    elif not _is_chosen_subset(run):
        expected = range(run.world_size or run.ranks[-1])
    if not (missing := set(expected) - set(run.ranks)):
        return None
    noun = "rank" if len(missing) == 1 else "ranks"
    clause = ("the recording ", name_without_side(report), f" lacks {noun} {format_list(missing)}")
    return Problem.with_detail(clause, ACCEPT_HINT)


def _describe_early_stop(report: RunReport, baseline: Sequence[RunReport]) -> Problem | None:
    if not baseline or not is_stopped(report) or any(map(is_stopped, baseline)):
        return None
    cause = " was stopped, while the baseline ran to its end"
    return Problem.with_detail(("the run ", name_without_side(report), cause), ACCEPT_HINT)


def check_runs(
    runs: Sequence[RunReport], baseline: Sequence[RunReport] = (), *, accept: bool = False
) -> list[Check]:
    """The faults of the runs that are judged. `accept` excuses those that may be intended."""
    checks = invalid_check(WHOLE_RECORDING, map(describe_damage, runs))
    if not accept:
        checks += invalid_check(
            _ALL_RANKS, (_describe_missing_ranks(run, baseline) for run in runs)
        )
        checks += invalid_check(_RAN_TO_END, (_describe_early_stop(run, baseline) for run in runs))
    return checks


def check_inputs(runs: Sequence[RunReport]) -> list[Check]:
    """Return an invalid check if an input was skipped: it may have been the slow one."""
    skipped = (
        one
        for run in runs
        for one in diagnostics_with_state(run.analysis.run, RunState.INPUT_SKIPPED)
    )
    problems = (
        Problem.with_detail((Name(source), " could not be used"), cause)
        for source, cause in skipped
    )
    return invalid_check(WHOLE_RECORDING, problems)


def distinct_checks(checks: Iterable[Check]) -> list[Check]:
    """Keep the first check of each kind and name."""
    first: dict[tuple[str, str], Check] = {}
    for check in checks:
        first.setdefault((check.kind, check.name), check)
    return list(first.values())


def invalidate_check(check: Check) -> Check:
    """Mark a check invalid, so that what incomplete runs measured is not read as a result."""
    message = ("not judged, as the evidence is invalid",)
    return replace(check, outcome="invalid", message=message, short_form=message)
