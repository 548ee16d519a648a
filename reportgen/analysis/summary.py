"""The run in a few numbers and a few plain sentences."""

from collections.abc import Sequence
from typing import Any

from reportgen.analysis import counters, parallel, topics
from reportgen.analysis.activity import busy_cores, cpu_time_s
from reportgen.analysis.analysed import Analysed, is_clock_like
from reportgen.analysis.cpi import cpi_figures
from reportgen.analysis.findings import Finding
from reportgen.analysis.identity import other_labels, revision_of, size_of
from reportgen.analysis.prose import Name, Prose
from reportgen.model.ccl import PYTORCH_STEP
from reportgen.model.columns import column
from reportgen.model.labels import failures, mixed_threads_note
from reportgen.model.operations import WAITING_OPS, Op
from reportgen.model.profile import SAMPLES, TIME
from reportgen.model.reduction import folded_count
from reportgen.model.runtimes.pseudo_frames import is_placeholder
from reportgen.model.schema import TrackKind
from reportgen.units import counted, format_value, percent, seconds

_NOTABLE_WAITING = 0.2
_SPREAD_OUT = 0.1
_NO_TIMESTAMPS = "The profile has no timestamps."


def summarise(analysed: Analysed) -> dict[str, Any]:
    run, tracks = analysed.run, analysed.tracks
    threads = tracks.loc[analysed.threads]
    known_threads = threads["ident"].notna()
    # A recording of memory or counters alone has processes, but measures nothing on threads.
    is_process = tracks["kind"] == TrackKind.PROCESS
    processes = tracks.loc[threads["process"].unique()] if len(threads) else tracks[is_process]
    sums = {metric: float(rows["self"].sum()) for metric, rows in analysed.by_function.items()}
    samples = sums.get(SAMPLES)
    return {
        "elapsed_s": run.elapsed_s,
        "cpu_time_s": counters.cpu_time_s(analysed) or cpu_time_s(analysed),
        "traced_time_s": sums.get(TIME),
        "processes": int(processes["ident"].notna().sum()) or None,
        "ranks": run.rank_count or None,
        "threads": int(known_threads.sum()) or None,
        "spans": int(run.spans_on(TrackKind.THREAD, TrackKind.STREAM).sum()) + folded_count(run)
        or None,
        "samples": int(samples) if samples is not None and samples.is_integer() else samples,
        "synthetic": run.synthetic,
        "revision": revision_of(run),
        "size": size_of(analysed),
        "labels": other_labels(run),
        **parallel.figures(analysed),
        "team_sizes": _team_sizes(analysed),
        **cpi_figures(analysed),
        **topics.figures(analysed),
    }


def _team_sizes(analysed: Analysed) -> list[int] | None:
    if not analysed.has_openmp:
        return None
    from reportgen.analysis.openmp.totals import team_sizes

    return sorted(team_sizes(analysed)) or None


def verdict(analysed: Analysed, summary: dict[str, Any], findings: Sequence[Finding]) -> Prose:
    """How long it took, where the time went, and what to do first."""
    parts: list[str] = ["This is synthetic data. "] if analysed.run.synthetic else []
    parts += [f"{cause} " for cause in failures(analysed.run)]
    parts.append(_extent_sentence(analysed, summary))
    if note := mixed_threads_note(analysed.run):
        return (*parts, f" {note}")
    is_rated = summary["parallel_efficiency"] is not None and summary["size"] != 1
    if is_rated:
        from reportgen.analysis.parallel.verdict import efficiency_sentence

        parts.append(efficiency_sentence(analysed, summary))
    elif summary["size"] != 1 and parallel.samples_miss_time(analysed):
        from reportgen.analysis.parallel.verdict import why_unrated

        parts.append(f" {why_unrated(analysed)}")
    # With a poor efficiency, the costliest function is not the point.
    is_explained = topics.replace_cost(analysed) or topics.explaining_time(analysed)
    is_efficient = is_rated and parallel.is_efficient(analysed)
    cost: Prose = ()
    if (not is_rated or is_efficient) and not is_explained:
        cost = _cost_sentence(analysed, mentions_waiting=not is_rated)
    if analysed.has_mpi and not (cost or is_efficient or is_explained or findings):
        from reportgen.analysis.parallel.verdict import where_to_look

        cost = where_to_look(analysed, summary)
    parts += [*cost, *topics.sentences(analysed)]
    # A slight finding may come first for having a price, where a leak has none.
    lead = next((f for f in findings if f.advice or f.severity != "low"), None)
    if lead and lead.advice:
        parts += [" ", *lead.advice]
    if parts[0] == _NO_TIMESTAMPS and len(parts) > 1:
        parts[:2] = [parts[1].lstrip()]
    return tuple(parts)


def _extent_sentence(analysed: Analysed, summary: dict[str, Any]) -> str:
    workers = ""
    if (summary["ranks"] or 0) > 1:
        ranks = max(summary["ranks"], analysed.run.world_size or 0)
        part = f"{summary['ranks']:,} of " * (summary["ranks"] < ranks)
        workers = f" on {part}{counted(ranks, 'rank')}"
        if (largest := max(summary["team_sizes"] or [1])) > 1:
            workers += f" of {'up to ' * (len(summary['team_sizes']) > 1)}{largest} threads"
    elif summary["threads"] and not topics.replace_cost(analysed):
        workers = f" on {counted(summary['threads'], 'thread')}"
    if summary["elapsed_s"] is None:
        if summary["traced_time_s"] is not None:
            return f"The profile covers {seconds(summary['traced_time_s'])}{workers}."
        if summary["samples"] is None and analysed.primary:
            total = analysed.by_function[analysed.primary]["self"].sum()
            amount, noun = (
                format_value(total, analysed.primary.unit),
                analysed.noun(analysed.primary),
            )
            return f"The profile holds {amount}{' of' * (analysed.primary.unit == 's')} {noun}."
        if summary["samples"] is None and summary["cpu_time_s"]:
            return f"The program used {seconds(summary['cpu_time_s'])} of CPU time."
        if summary["samples"] is None and topics.present(analysed):
            return _NO_TIMESTAMPS
        if summary["samples"] is None:
            return f"The profile holds neither times nor samples{workers}."
        samples = counted(summary["samples"], "sample")
        return f"The profile holds {samples}{workers}, without timestamps."
    sentence = f"The recording covers {seconds(summary['elapsed_s'])}{workers}"
    if summary["gpu_utilisation"] is not None:
        from reportgen.analysis.gpu.boards import boards

        busy, count = percent(summary["gpu_utilisation"]), len(boards(analysed))
        subject = "the GPU was" if count == 1 else f"its {count:,} GPUs were on average"
        return f"{sentence}, and {subject} busy for {busy} of that time."
    if summary["cpu_time_s"] and summary["elapsed_s"] and analysed.primary != TIME:
        cores = format_value(
            busy_cores(analysed, summary["cpu_time_s"], summary["elapsed_s"]), "ratio"
        )
        return f"{sentence}, which kept {cores} cores busy on average."
    return f"{sentence}."


def _never_ended(analysed: Analysed, function: int) -> bool:
    unfinished = column(analysed.run["spans"], "unfinished").astype(bool)
    return function in analysed.run.span_functions[unfinished]


def _is_no_function(name: str) -> bool:
    # A step's own time is whatever ran between its operators.
    return name.startswith(PYTORCH_STEP) or is_placeholder(name)


def _cost_sentence(analysed: Analysed, *, mentions_waiting: bool) -> Prose:
    metric, own = analysed.primary, analysed.work_by_function
    if metric is None or analysed.measures_waiting:
        # The innermost functions of a block profile are the runtime's locks and channels.
        return ()
    if own.empty and metric.sampled and analysed.measures(Op.WAIT) and not analysed.has_mpi:
        return (" No function was seen at work: the profile holds only waiting.",)
    while len(own) and _is_no_function(analysed.name_of(own.index[0])):
        own = own.iloc[1:]
    if own.empty or parallel.stands_for_untraced_code(analysed, own.index[0]):
        return ()
    values = analysed.tree.summed(metric, "self") * ~analysed.starts_or_ends_mpi
    share, noun = own.iloc[0] / values.sum(), analysed.noun(metric)
    waiting = values[analysed.tree.is_of(*WAITING_OPS)].sum() / values.sum()
    name = Name(analysed.name_of(own.index[0]))
    if analysed.has_mpi and not (mentions_waiting and waiting >= _NOTABLE_WAITING):
        lead = " The costliest function outside MPI is "
        return (lead, name, f", with {percent(share)} of the {noun}.")
    if mentions_waiting and waiting >= _NOTABLE_WAITING:
        locks = values[analysed.tree.is_of(Op.LOCK)].sum() / values.sum()
        # On the CPU, a lock's time is spinning and system calls, not sleep.
        spins = metric.sampled and is_clock_like(metric) and 2 * locks > waiting
        cost = f"Locks take {percent(locks)}" if spins else f"Waiting takes {percent(waiting)}"
        lead = f" {cost} of the {noun}. The costliest other function is "
        return (lead, name, f", with {percent(share)}.")
    rows = analysed.by_function[metric]["self"]
    if rows.iloc[0] > own.iloc[0] and _never_ended(analysed, rows.index[0]):
        lead = " Apart from spans that never ended, the costliest function is "
        return (lead, name, f", with {percent(share)} of the {noun}.")
    if share < _SPREAD_OUT:
        return (
            " No function stands out: the costliest, ",
            name,
            f", takes {percent(share)} of the {noun}.",
        )
    return (" The costliest function is ", name, f", with {percent(share)} of the {noun}.")
