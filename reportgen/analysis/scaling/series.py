"""Which runs lie on one curve."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.analysis.identity import other_labels, revision_of, size_of
from reportgen.analysis.listing import listed
from reportgen.analysis.report import RunReport
from reportgen.analysis.scaling.startup import startup_shares, window_ns
from reportgen.analysis.scaling.workers import WorkerTimes, worker_times
from reportgen.model.labels import REPETITION, is_bare_time, is_from_table, is_unfinished
from reportgen.model.operations import MPI_OPS, OPENMP_OPS
from reportgen.model.schema import NS_PER_S

_COSTLIEST = 20
# Of one run's costliest functions, so many must be in another for both to be one program.
_SHARED_FUNCTIONS = 0.7
_FEW_FUNCTIONS = 4
_NO_TIMES = (
    "The runs have several sizes, but hold only counts and no seconds, so they make no scaling "
    "study. Pass recordings with timestamps, or a timings table beside them."
)
_UNFINISHED = (
    "There is no scaling study: the program ran to its end at fewer than two sizes, and the time "
    "of a run that failed or was stopped says nothing of its speed."
)
_MEAN_TIMES = (
    "Some runs state only a sum over all workers. Their time is that sum divided by the size, "
    "which hides idle workers and so flatters the scaling."
)


@dataclass(frozen=True, eq=False)
class Member:
    report: RunReport
    size: int
    revision: str | None

    @cached_property
    def times(self) -> WorkerTimes:
        return worker_times(self.report, self.size)

    @cached_property
    def functions(self) -> list[str]:
        """The costliest first. The runtimes' are left out, unless little else is known."""
        analysed = self.report._details.analysed
        if is_from_table(analysed.run) or analysed.primary is None:
            return []
        about = analysed.functions.loc[analysed.by_function[analysed.primary].index]
        own = about[~about["op"].isin(MPI_OPS | OPENMP_OPS)]
        return list(dict.fromkeys((own if len(own) > _FEW_FUNCTIONS else about)["name"]))

    @cached_property
    def startup(self) -> "pd.Series[float]":
        """By region, what the mean worker spends on start-up and shut-down."""
        means, analysed = self.times.regions["mean"], self.report._details.analysed
        if means.empty:
            return means
        return means * startup_shares(analysed).reindex(means.index, fill_value=0.0)

    @property
    def elapsed_s(self) -> float:
        return self.report.summary["elapsed_s"] or np.nan

    @property
    def longest_s(self) -> float:
        """The time of the slowest worker, or of the mean one where that is all there is."""
        total = self.times.total
        return float(np.fmax(total["max"], total["mean"])) or np.nan


@dataclass(frozen=True, eq=False)
class Series:
    """The runs of one revision, at one or more sizes."""

    # None for the only series, if nothing names its revision.
    name: str | None
    members: list[Member]

    @cached_property
    def uses_elapsed(self) -> bool:
        """All runs are timed in the same way, or their ratios would mean nothing."""
        return all(member.elapsed_s > 0 for member in self.members)

    def time_of(self, member: Member) -> float:
        return member.elapsed_s if self.uses_elapsed else member.longest_s

    def startup_of(self, member: Member) -> float:
        """The part of that time which is start-up and shut-down, or NaN if none is known."""
        time, analysed = self.time_of(member), member.report._details.analysed
        window = None if is_bare_time(analysed.run) else window_ns(analysed)
        startup = time - (window[1] - window[0]) / NS_PER_S if window else member.startup.sum()
        return max(startup, 0) if (window or startup) and startup < time else np.nan

    @cached_property
    def by_size(self) -> dict[int, list[Member]]:
        """The repetitions, from the smallest size up."""
        found: dict[int, list[Member]] = {}
        for member in sorted(self.members, key=lambda member: member.size):
            found.setdefault(member.size, []).append(member)
        return found

    @property
    def is_curve(self) -> bool:
        return len(self.by_size) > 1


def series_of(runs: Sequence[RunReport], is_wanted: bool) -> tuple[list[Series], list[str]]:
    """The series, or none if no two sizes belong together, and notes on what was left out."""
    sized = [
        Member(run, size, revision_of(run._details.analysed.run))
        for run in runs
        if (size := size_of(run._details.analysed))
    ]
    if len({member.size for member in sized}) < 2:
        return [], []
    whole = [member for member in sized if not is_unfinished(member.report._details.analysed.run)]
    if not _has_sizes(whole):
        return [], [_UNFINISHED]
    timed = [member for member in whole if member.elapsed_s > 0 or member.longest_s > 0]
    if not timed:
        return [], [_NO_TIMES]
    groups = _groups(timed, by_program=True)
    if is_wanted and not any(map(_has_sizes, groups)):
        groups = _groups(timed, by_program=False)
    groups = [_timed_alike(group) for group in groups]
    if not any(map(_has_sizes, groups)):
        return [], []
    curves = {group[0].revision for group in groups if _has_sizes(group)}
    groups = [g for g in groups if _has_sizes(g) or g[0].revision not in {None, *curves}]
    series = [Series(name, group) for name, group in zip(_names(groups), groups, strict=True)]
    stages = (
        (sized, "no size is known"),
        (whole, "the program failed or was stopped"),
        (timed, "no time is known"),
        ([m for group in groups for m in group], "no run of another size is like them"),
    )
    notes, left = [], list(runs)
    for members, cause in stages:
        kept = {id(member.report) for member in members}
        if lost := [run.name for run in left if id(run) not in kept]:
            notes.append(f"Left out, as {cause}: {listed(lost)}.")
        left = [run for run in left if id(run) in kept]
    totals = (m.times for one in series if not one.uses_elapsed for m in one.members)
    if any(np.isnan(times.total["max"]) and not times.sum_is_estimated for times in totals):
        notes.append(_MEAN_TIMES)
    return series, notes + _mixed_settings(series)


def _has_sizes(group: Iterable[Member]) -> bool:
    return len({member.size for member in group}) > 1


def _timed_alike(group: list[Member]) -> list[Member]:
    """The runs that can be timed in the way that suits most of them."""
    ways = [[m for m in group if m.elapsed_s > 0], [m for m in group if m.longest_s > 0]]
    return max(ways, key=len)


def _groups(members: list[Member], by_program: bool) -> list[list[Member]]:
    """Recorders differ in overhead and in what they cover, so each has its own curve."""
    by_revision: dict[str | None, list[Member]] = {}
    for member in members:
        by_revision.setdefault(member.revision, []).append(member)
    result = []
    for revision, own in by_revision.items():
        groups: list[list[Member]] = []
        for member in own:
            alike = (g for g in groups if _alike(g, member, by_program and revision is None))
            if group := next(alike, None):
                group.append(member)
            else:
                groups.append([member])
        # The user has put these together, and no other reading gives a curve.
        is_meant = revision is not None or not by_program
        distinct = len({group[0].size for group in groups}) == len(groups)
        result += [own] if is_meant and distinct and not any(map(_has_sizes, groups)) else groups
    return result


def _alike(group: list[Member], member: Member, by_program: bool) -> bool:
    if group[0].report.format != member.report.format:
        return False
    if by_program and is_from_table(run := member.report._details.analysed.run):
        # Tables know no program. One that has several sizes is a study of its own.
        own = [m for m in group if m.report._details.analysed.run.paths == run.paths]
        return bool(own) or not _has_sizes(group)
    return not by_program or _same_program(group[-1].functions, member.functions)


def _same_program(first: list[str], second: list[str]) -> bool:
    if not first or not second:
        return first == second
    shares = (
        len(set(one[:_COSTLIEST]) & set(other)) / len(one[:_COSTLIEST])
        for one, other in ((first, second), (second, first))
    )
    return max(shares) >= _SHARED_FUNCTIONS


def _names(groups: list[list[Member]]) -> list[str | None]:
    revisions = Counter(group[0].revision for group in groups)
    kinds = Counter((group[0].revision, group[0].report.format) for group in groups)
    names: list[str | None] = []
    for first, *_ in groups:
        own = first.report.format
        own = own if kinds[first.revision, own] == 1 else first.report.name
        if first.revision is None:
            names.append(own if len(groups) > 1 else None)
        else:
            names.append(first.revision + (f" ({own})" if revisions[first.revision] > 1 else ""))
    return names


def _mixed_settings(series: list[Series]) -> list[str]:
    """Labels that run across the sizes like a second parameter, while counting as repetitions."""
    notes = {}
    for one in series:
        sizes: dict[str, dict[str, set[int]]] = {}
        for member in one.members:
            for key, value in other_labels(member.report._details.analysed.run).items():
                sizes.setdefault(key, {}).setdefault(value, set()).add(member.size)
        for key, found in sizes.items():
            shared = set.intersection(*found.values())
            if len(found) > 1 and len(shared) > 1 and not _counts_repetitions(key, found):
                notes[key] = (
                    f"Runs that differ in {key} ({listed(found)}) count as repetitions. "
                    "To give each its own line, make that label the revision."
                )
    return list(notes.values())


def _counts_repetitions(key: str, values: Iterable[str]) -> bool:
    numbers = sorted(int(value) for value in values if value.isdecimal() and len(value) < 6)
    is_counter = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return key in (REPETITION, "rep", "run", "trial", "seed") or (is_counter and numbers[0] <= 1)
