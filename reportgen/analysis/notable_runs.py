"""Which of a report's runs are worth a page: those that stand for the others, and the outliers."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from statistics import median

from reportgen.analysis.compare.evidence import is_stopped
from reportgen.analysis.core.program_identity import (
    group_by_program,
    naming_words,
    signature_of,
    varying_labels,
)
from reportgen.analysis.core.prose import Prose, join_sentences
from reportgen.analysis.core.run_identity import layout_of, revision_of, size_of
from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.repetitions import repetition_groups
from reportgen.analysis.report import Report
from reportgen.analysis.run_report import RunReport
from reportgen.model.labels import diagnostics_with_state, is_from_table
from reportgen.model.schema import RunState
from reportgen.units import Unit, format_value, percent

# So few runs were put together in order to be looked at one by one.
_FEW_RUNS = 8
MAX_RUN_PAGES = 32
_MAX_OUTLIER_PAGES, _MAX_PAGES_OF_A_KIND = 12, 3
# Among fewer runs, there is no telling what is usual.
_MIN_PEERS = 5
# An outlier is this many deviations from the median, and differs from it by at least this factor.
_MIN_DEVIATIONS, _MIN_FACTOR = 3.5, 1.1
_MAD_TO_DEVIATION = 1.4826
_MAX_RARE_SHARE = 0.2
# The first that all peers have is compared.
_MEASURES: dict[str, tuple[str, Unit]] = {
    "elapsed_s": ("elapsed time", "s"),
    "cpu_time_s": ("CPU time", "s"),
    "traced_time_s": ("traced time", "s"),
    "samples": ("number of samples", "count"),
}


@dataclass(frozen=True)
class RunChoice:
    # The runs that get a page, the most important first.
    paged: Sequence[RunReport]
    # What sets a run apart, also one for which there was no page left.
    reasons: dict[RunReport, Prose] = field(default_factory=dict)


@dataclass(frozen=True)
class _Remark:
    run: RunReport
    # The outliers of one kind share their pages, which go to those of the largest weight.
    kind: str
    sentence: Prose
    weight: float = 0


def largest_gain(run: RunReport) -> float | None:
    """As a share of the run. None without a flaw that matters."""
    flaws = (f for f in run.findings if f.severity != "low" and not f.doubt)
    return max((flaw.gain_share or 0 for flaw in flaws), default=None)


def sort_by_gain(runs: Sequence[RunReport]) -> list[RunReport]:
    return sorted(runs, key=lambda run: 1 if (gain := largest_gain(run)) is None else -gain)


def can_have_page(run: RunReport, report: Report) -> bool:
    """Rows of a timings table are too little for a page: the overview shows all they hold."""
    return len(report.runs) == 1 or not is_from_table(run.analysis.run)


def _peer_groups(report: Report, runs: Sequence[RunReport]) -> list[list[RunReport]]:
    """Repetitions, or runs that are ever less alike if there are too many for a page each."""
    wanted = set(runs)
    own = ([run for run in group if run in wanted] for group in repetition_groups(report))
    groups = list(filter(None, own))
    if len(groups) <= MAX_RUN_PAGES:
        return groups
    curves = report.study.curves if report.study else ()
    points = {m.report for one in curves if one.series.is_curve for m in one.series.members}
    kept = [group for group in groups if group[0] in points]
    others = [run for run in runs if run not in points]
    labels = varying_labels([run.analysis for run in others])

    def by_size(run: RunReport) -> Hashable:
        # Without functions to tell programs apart by, only the name does.
        name = naming_words(run.name) if signature_of(run.analysis).shares.empty else None
        return run.format, size_of(run.analysis), layout_of(run.analysis), name

    def by_name(run: RunReport) -> Hashable:
        return by_size(run), naming_words(run.name), *map(run.analysis.run.labels.get, labels)

    def by_revision(run: RunReport) -> Hashable:
        return by_name(run), revision_of(run.analysis.run)

    for key in (by_revision, by_name, by_size):
        groups = kept + group_by_program(others, lambda run: run.analysis, key)
        if len(groups) <= MAX_RUN_PAGES:
            break
    return groups


def _damage(run: RunReport) -> _Remark | None:
    if diagnostics_with_state(run.analysis.run, RunState.FAILED):
        return _Remark(run, "failed", ("It failed.",))
    if diagnostics_with_state(run.analysis.run, RunState.INCOMPLETE):
        return _Remark(run, "incomplete", ("Its recording is incomplete.",))
    return _Remark(run, "incomplete", ("It was stopped early.",)) if is_stopped(run) else None


def _measure_of(peers: Sequence[RunReport]) -> str | None:
    return next((key for key in _MEASURES if all(run.summary[key] for run in peers)), None)


def _typical(peers: Sequence[RunReport], unusual: set[RunReport]) -> _Remark:
    """The run nearest to the median, of those that are not unusual in another way."""
    if (key := _measure_of(peers)) is None:
        run = next((run for run in peers if run not in unusual), peers[0])
        return _Remark(run, "typical", (f"It stands for {len(peers):,} similar runs.",))
    ranked = sorted(peers, key=lambda run: run.summary[key])
    middle = ranked[(len(ranked) - 1) // 2].summary[key]
    run = min(peers, key=lambda run: (run in unusual, abs(run.summary[key] - middle)))
    how = f"Typical of {len(peers):,} similar runs in its {_MEASURES[key][0]}."
    return _Remark(run, "typical", (how,))


def _time_outliers(peers: Sequence[RunReport]) -> Iterator[_Remark]:
    """Also the two ends of a wide spread, within which no run is an outlier."""
    if (key := _measure_of(peers)) is None:
        return
    (noun, unit), middle = _MEASURES[key], median(run.summary[key] for run in peers)
    logs = {run: math.log(run.summary[key] / middle) for run in peers}
    limit = _MIN_DEVIATIONS * _MAD_TO_DEVIATION * median(map(abs, logs.values()))
    ends = (min(peers, key=logs.__getitem__), max(peers, key=logs.__getitem__))
    for run, log in logs.items():
        if abs(log) >= math.log(_MIN_FACTOR) and (abs(log) > limit or run in ends):
            ratio, side = run.summary[key] / middle, "above" if log > 0 else "below"
            gap = f"{ratio:,.1f} times" if ratio >= 2 else f"{percent(abs(ratio - 1))} {side}"
            usual = format_value(middle, unit)
            yield _Remark(run, side, (f"Its {noun} is {gap} the median of {usual}.",), abs(log))


def _finding_outliers(peers: Sequence[RunReport]) -> Iterator[_Remark]:
    """A finding that is only slight in the others is not unusual: it is near its threshold."""
    holders = Counter(id for run in peers for id in {finding.id for finding in run.findings})
    serious: dict[str, dict[RunReport, Finding]] = {}
    for run in peers:
        for finding in run.findings:
            if finding.severity != "low":
                serious.setdefault(finding.id, {}).setdefault(run, finding)
    rare = _MAX_RARE_SHARE * len(peers)
    for id, found in serious.items():
        share = f"{holders[id]:,} of {len(peers):,} similar runs"
        if holders[id] <= rare:
            for run, finding in found.items():
                sentence = (f"A finding in only {share}: ", *finding.title, ".")
                yield _Remark(run, f"has {id}", sentence, finding.gain_share or 0)
        elif len(peers) - len(found) <= rare:
            example = next(iter(found.values()))
            words = example.problem or example.title
            sentence = (f"It lacks a finding that {share} have: “", *words, "”.")
            for run in peers:
                if all(finding.id != id for finding in run.findings):
                    yield _Remark(run, f"lacks {id}", sentence)


def _in_turns(outliers: Sequence[_Remark]) -> list[RunReport]:
    """The worst of each kind, then the second worst, so that no kind takes all pages."""
    kinds: dict[str, list[_Remark]] = {"failed": [], "above": []}
    for remark in outliers:
        kinds.setdefault(remark.kind, []).append(remark)
    worst = (sorted(own, key=lambda r: -r.weight)[:_MAX_PAGES_OF_A_KIND] for own in kinds.values())
    runs = (remark.run for remark in chain(*zip_longest(*worst)) if remark)
    return list(dict.fromkeys(runs))[:_MAX_OUTLIER_PAGES]


def _choose_among_many(report: Report, runs: Sequence[RunReport]) -> RunChoice:
    damaged = {run: remark for run in runs if (remark := _damage(run))}
    outliers, remarks, typical = list(damaged.values()), [], []
    groups = _peer_groups(report, runs)
    for group in groups:
        # How long a failed run took says nothing of the others.
        peers = [run for run in group if run not in damaged] or group
        unusual = list(_finding_outliers(peers)) if len(peers) >= _MIN_PEERS else []
        middle = _typical(peers, {remark.run for remark in unusual})
        typical.append(middle.run)
        if peers[1:]:
            remarks.append(middle)
        elif len(group) == 1 and len(groups) < len(runs):
            remarks.append(_Remark(middle.run, "typical", ("The only run of its kind.",)))
        if (count := len({revision_of(run.analysis.run) for run in peers} - {None})) > 1:
            unusual.append(_Remark(peers[-1], "last", (f"The last of {count:,} revisions.",)))
        outliers += [*(_time_outliers(peers) if len(peers) >= _MIN_PEERS else ()), *unusual]
    is_study = bool(report.study and report.study.curves)
    # A study is judged at its largest size.
    typical.sort(key=lambda run: -(size_of(run.analysis) or 0) if is_study else 0)
    typical = typical if is_study else sort_by_gain(typical)
    leader = sort_by_gain(runs)[0]
    # The overview's headline names it.
    named = [leader] if largest_gain(leader) and not is_study else []
    remarks += [_Remark(run, "gain", ("It has the most to gain.",)) for run in named]
    ranked = dict.fromkeys([*typical[:1], *_in_turns(outliers), *named, *typical[1:]])
    reasons: dict[RunReport, Prose] = {}
    for remark in (*outliers, *remarks):
        reasons[remark.run] = join_sentences(reasons.get(remark.run, ()), remark.sentence)
    return RunChoice(list(ranked)[:MAX_RUN_PAGES], reasons)


def choose_runs(report: Report) -> RunChoice:
    runs = report.comparison.lead.typical if report.comparison else report.runs
    possible = [run for run in dict.fromkeys(runs) if can_have_page(run, report)]
    if len(runs) <= _FEW_RUNS or not possible:
        return RunChoice(possible)
    return _choose_among_many(report, possible)
