"""The run in a few numbers and a few plain sentences."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from reportgen.analysis import registry
from reportgen.analysis.core.activity import busy_cores, cpu_time_s, space_of_cpu_time
from reportgen.analysis.core.charges import charged_work, describe_callees, place_of
from reportgen.analysis.core.cpi import cpi_summary_metrics
from reportgen.analysis.core.elapsed_time import time_parts
from reportgen.analysis.core.headline import (
    MIN_STANDOUT_SHARE,
    costliest_function,
    headline_of_finding,
    headline_of_parts,
)
from reportgen.analysis.core.prose import Name, Prose, join_sentences, split_first_sentence
from reportgen.analysis.core.run_identity import other_labels, revision_of, size_of
from reportgen.analysis.core.time_parts import Part
from reportgen.analysis.core.validity.holding_back import RESTS_ON
from reportgen.analysis.findings.finding import Basis, Finding, has_rough_length
from reportgen.analysis.run_analysis import RunAnalysis, is_clock_like
from reportgen.analysis.topics import counters
from reportgen.model.columns import column, not_null
from reportgen.model.labels import failure_messages, mixed_threads_note
from reportgen.model.operations import WAITING_OPS, Op
from reportgen.model.profile import SAMPLES, TIME
from reportgen.model.reduction import folded_count
from reportgen.model.schema import StatedKey, TrackKind
from reportgen.units import format_count, format_value, percent, seconds

_NOTABLE_WAITING = 0.2


def summarise(analysis: RunAnalysis) -> dict[str, Any]:
    run, tracks = analysis.run, analysis.tracks
    threads, is_known = analysis.threads, not_null(run["tracks"], "ident")
    # A recording of memory or counters alone has processes, but measures nothing on threads.
    processes = np.unique(tracks["process"].to_numpy()[threads])
    processes = processes if len(threads) else run.tracks_of(TrackKind.PROCESS)
    sums = {metric: float(rows["self"].sum()) for metric, rows in analysis.by_function.items()}
    samples = sums.get(SAMPLES)
    return {
        "elapsed_s": run.elapsed_s,
        "cpu_time_s": run.stated_totals.get(StatedKey.CPU_TIME)
        or counters.cpu_time_s(analysis)
        or cpu_time_s(analysis),
        "traced_time_s": sums.get(TIME),
        "processes": int(is_known[processes].sum()) or None,
        "ranks": run.rank_count or None,
        "threads": int(is_known[threads].sum()) or None,
        "spans": int(run.spans_on(TrackKind.THREAD, TrackKind.STREAM).sum()) + folded_count(run)
        or None,
        "samples": int(samples) if samples is not None and samples.is_integer() else samples,
        "synthetic": run.synthetic,
        "revision": revision_of(run),
        "size": size_of(analysis),
        "labels": other_labels(run),
        **registry.summary_metrics(analysis, registry.HPC_TOPICS),
        **cpi_summary_metrics(analysis),
        **registry.summary_metrics(analysis, registry.OTHER_TOPICS),
    }


class Verdict(NamedTuple):
    headline: Prose = ()
    # What must be read with the headline.
    caveats: Prose = ()
    # How long the run took, and where the time went.
    details: Prose = ()


def build_verdict(
    analysis: RunAnalysis, summary: dict[str, Any], findings: Sequence[Finding]
) -> Verdict:
    run, note = analysis.run, mixed_threads_note(analysis.run)
    extent = _extent_sentence(analysis, summary)
    explanation = (note,) if note else _explain_time(analysis, summary, findings)
    flaw = next((f for f in findings if f.invalidates), None)
    # A slight finding may come first for having a gain, where a leak has none.
    lead = next((f for f in findings if f.severity != "low"), None)
    parts = time_parts(analysis)
    if not (lead or parts):
        lead = next((f for f in findings if f.problem and not f.gain_s and not f.doubt), None)
    sentences: list[Prose] = [(cause,) for cause in failure_messages(run)]
    sentences += [headline_of_finding(lead)] if lead else []
    sentences += [headline_of_finding(flaw)] if flaw and flaw is not lead else []
    if sentences:
        headline, caveats = split_first_sentence(join_sentences(*sentences))
    elif parts and not (explanation and parts.shares.keys() <= {Part.IO, Part.NOT_RECORDED}):
        efficiency = summary["parallel_efficiency"] if summary["size"] != 1 else None
        headline, caveats = headline_of_parts(analysis, parts, efficiency, findings), ()
    elif explanation:
        (headline, caveats), explanation = split_first_sentence(join_sentences(explanation)), ()
    elif summary["elapsed_s"]:
        headline, caveats, extent = (f"The run took {seconds(summary['elapsed_s'])}.",), (), None
    else:
        headline, caveats, extent = (extent or "The profile has no timestamps.",), (), None
    return Verdict(
        headline,
        join_sentences(("This is synthetic data.",) if run.synthetic else (), caveats),
        join_sentences((extent,) if extent else (), explanation),
    )


def _explain_time(
    analysis: RunAnalysis, summary: dict[str, Any], findings: Sequence[Finding]
) -> Prose:
    """Return the sentences on where the time went."""
    doubts = [f.doubt for f in findings if f.doubt and f.invalidates]
    findings = [f for f in findings if not f.doubt]
    # Where advice on the waits holds all the same, so does what the efficiency is lost to.
    is_rated = not any(Basis.WAITS in doubt.spoils for doubt in doubts) or any(
        Basis.WAITS in RESTS_ON.get(f.id, ()) for f in findings
    )
    rating = registry.efficiency_rating(analysis, summary) if is_rated else None
    is_good = rating.is_good if rating else None
    cost: Prose = ()
    if not (registry.measures_no_code(analysis) or registry.results_explaining_time(analysis)):
        # With a poor efficiency, the costliest function is not the point.
        if is_good is not False:
            cost = _cost_sentence(analysis, mentions_waiting=is_good is None)
        if not (cost or is_good or findings or doubts):
            cost = registry.fallback_sentence(analysis, summary)
    return (*([rating.sentence] if rating else []), *cost, *registry.verdict_sentences(analysis))


def _extent_sentence(analysis: RunAnalysis, summary: dict[str, Any]) -> str | None:
    """Return how long the run took, or None if only a topic has something to say of it."""
    workers = ""
    if (summary["ranks"] or 0) > 1:
        ranks = max(summary["ranks"], analysis.run.world_size or 0)
        part = f"{summary['ranks']:,} of " if summary["ranks"] < ranks else ""
        workers = f" on {part}{format_count(ranks, 'rank')}"
        if (largest := max(summary["team_sizes"] or [1])) > 1:
            limit = "up to " if len(summary["team_sizes"]) > 1 else ""
            workers += f" of {limit}{largest} threads"
    elif summary["threads"] and not registry.measures_no_code(analysis):
        workers = f" on {format_count(summary['threads'], 'thread')}"
    if summary["elapsed_s"] is None:
        if summary["traced_time_s"] is not None:
            return f"The profile covers {seconds(summary['traced_time_s'])}{workers}."
        if summary["samples"] is None and analysis.primary:
            total = analysis.by_function[analysis.primary]["self"].sum()
            amount, noun = (
                format_value(total, analysis.primary.unit),
                analysis.noun(analysis.primary),
            )
            joiner = " of " if analysis.primary.unit == "s" else " "
            return f"The profile holds {amount}{joiner}{noun}."
        if summary["samples"] is None and summary["cpu_time_s"]:
            return f"The program used {seconds(summary['cpu_time_s'])} of CPU time."
        if summary["samples"] is None and registry.present_topics(analysis):
            return None
        if summary["samples"] is None:
            return f"The profile holds neither times nor samples{workers}."
        samples = format_count(summary["samples"], "sample")
        return f"The profile holds {samples}{workers}, without timestamps."
    bound = "at most " * has_rough_length(analysis)
    sentence = f"The recording covers {bound}{seconds(summary['elapsed_s'])}{workers}"
    if clause := registry.load_clause(analysis, summary):
        return f"{sentence}, {clause}."
    if summary["cpu_time_s"] and summary["elapsed_s"] and analysis.primary != TIME:
        cores = format_value(
            busy_cores(analysis, summary["cpu_time_s"], summary["elapsed_s"]), "ratio"
        )
        space = space_of_cpu_time(analysis, summary["cpu_time_s"])
        where = f" in {space} space" if space else ""
        return f"{sentence}, which kept {cores} cores busy{where} on average."
    return f"{sentence}."


def _never_ended(analysis: RunAnalysis, function: int) -> bool:
    unfinished = column(analysis.run["spans"], "unfinished").astype(bool)
    return function in analysis.run.span_functions[unfinished]


def _sampled_waiting(analysis: RunAnalysis) -> float:
    counts = analysis.tree.summed(SAMPLES, "self")
    return float(counts[analysis.tree.is_of(*WAITING_OPS)].sum() / counts.sum())


def _cost_sentence(analysis: RunAnalysis, *, mentions_waiting: bool) -> Prose:
    metric, own = analysis.primary, charged_work(analysis)
    if metric is None or analysis.measures_waiting:
        # The innermost functions of a block profile are the runtime's locks and channels.
        return ()
    excluded = registry.excluded_from_work(analysis)
    if own.empty and metric.sampled and analysis.measures(Op.WAIT) and not excluded:
        return (" No function was seen at work: the profile holds only waiting.",)
    if (costliest := costliest_function(analysis)) is None:
        return ()
    function, work = costliest
    values = analysis.tree.summed(metric, "self") * ~analysis.starts_or_ends_mpi
    share, noun = work / values.sum(), analysis.noun(metric)
    waiting = values[analysis.tree.is_of(*WAITING_OPS)].sum() / values.sum()
    if analysis.running_samples is not None and waiting >= _NOTABLE_WAITING:
        # The little CPU time lands on the wait in which the next sample finds the thread.
        return (f" The threads wait in {percent(_sampled_waiting(analysis))} of the samples.",)
    place = place_of(analysis, function)
    name = (
        Name(analysis.name_of(function)),
        *((" (", Name(place.label), ")") if place else ()),
    )
    callees = describe_callees(analysis, function)
    if excluded and not (mentions_waiting and waiting >= _NOTABLE_WAITING):
        lead = f" The costliest function outside {excluded} is "
        return (lead, *name, f", with {percent(share)} of the {noun}", *callees, ".")
    if mentions_waiting and waiting >= _NOTABLE_WAITING:
        locks = values[analysis.tree.is_of(Op.LOCK)].sum() / values.sum()
        # On the CPU, a lock's time is spinning and system calls, not sleep.
        spins = metric.sampled and is_clock_like(metric) and 2 * locks > waiting
        cost = f"Locks take {percent(locks)}" if spins else f"Waiting takes {percent(waiting)}"
        lead = f" {cost} of the {noun}. The costliest other function is "
        return (lead, *name, f", with {percent(share)}", *callees, ".")
    rows = analysis.by_function[metric]["self"]
    if rows.iloc[0] > work and _never_ended(analysis, rows.index[0]):
        lead = " Apart from spans that never ended, the costliest function is "
        return (lead, *name, f", with {percent(share)} of the {noun}", *callees, ".")
    if share < MIN_STANDOUT_SHARE:
        return (
            " No function stands out: the costliest, ",
            *name,
            f", takes {percent(share)} of the {noun}.",
        )
    return (
        " The costliest function is ",
        *name,
        f", with {percent(share)} of the {noun}",
        *callees,
        ".",
    )
