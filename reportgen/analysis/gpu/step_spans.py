"""Which repeated span is the program's step."""

import re

import numpy as np

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.gpu.numbered import families
from reportgen.analysis.kernels.work import device_work
from reportgen.model.ccl import PYTORCH_STEP
from reportgen.model.columns import Array, column, group_slices
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, TrackKind

_STEP_WORD = re.compile(r"step|iter|batch", re.IGNORECASE)
_FEWEST_STEPS = 3
# Of all launches, the share that must be made while a step is open.
_LEAST_LAUNCHES, _LEAST_IF_NAMED = 0.8, 0.5
_MOST_CANDIDATES = 12


def _by_process(analysed: Analysed, chosen: Array) -> dict[int, Array]:
    """The outermost spans of these functions, on each process's thread that has most."""
    run, spans = analysed.run, analysed.run["spans"]
    rows = np.flatnonzero(chosen[run.span_functions])
    track, duration = column(spans, "track"), column(spans, "duration")
    is_whole = ~column(spans.select(["unfinished"]).take(rows), "unfinished", False).astype(bool)
    rows = rows[run.tracks_of(TrackKind.THREAD)[track[rows]] & is_whole & (duration[rows] > 0)]
    process_of, found = analysed.tracks["process"].to_numpy(), dict[int, Array]()
    for thread, part in group_slices(track[rows]):
        own = rows[part]
        # Rounded times make neighbours overlap a little, so only one that lies inside is left out.
        end = column(spans, "start")[own] + duration[own]
        own = own[np.append(True, end[1:] > np.maximum.accumulate(end)[:-1])]
        if len(own) > len(found.get(process_of[thread], ())):
            found[int(process_of[thread])] = own
    return found


def _launch_share(analysed: Analysed, steps: dict[int, Array], launched: dict[int, Array]) -> float:
    spans, inside = analysed.run["spans"], 0
    for process, rows in steps.items():
        if len(rows) >= _FEWEST_STEPS and process in launched:
            start = column(spans, "start")[rows]
            edges = np.searchsorted(
                launched[process], [start, start + column(spans, "duration")[rows]]
            )
            inside += int(np.diff(edges, axis=0).sum())
    return inside / sum(map(len, launched.values()))


def launch_times(analysed: Analysed) -> tuple[Array, Array]:
    """For each piece of work: its process, and when it was launched or else when it began."""
    work = device_work(analysed)
    called = column(analysed.run["spans"], "start")[work.launch]
    process = analysed.tracks["process"].to_numpy(np.int32)[work.device]
    return process, np.where(work.launch == NONE, work.start, called)


def _repeated_range(analysed: Analysed) -> tuple[str, dict[int, Array]] | None:
    """The longest repeated span that holds most launches, but first one with a telling name."""
    run, functions = analysed.run, analysed.functions
    stem, names = families(analysed).first, families(analysed).names
    is_own_code = functions["op"].isin([Op.COMPUTE, Op.ANNOTATION]).to_numpy()
    is_own_code = is_own_code & ~functions["name"].str.startswith("aten::").to_numpy(bool)
    rows = np.flatnonzero(is_own_code[run.span_functions] & run.spans_on(TrackKind.THREAD))
    of_span = stem[run.span_functions[rows]]
    time = np.bincount(of_span, column(run["spans"], "duration")[rows], len(names))
    is_repeated = np.bincount(of_span, minlength=len(names)) >= _FEWEST_STEPS
    longest = [n for n in np.argsort(-time, kind="stable") if is_repeated[n]]
    named = [n for n in longest if _STEP_WORD.search(names[n])][:_MOST_CANDIDATES]

    process, when = launch_times(analysed)
    order = np.lexsort((when, process))
    launched = {key: when[order[own]] for key, own in group_slices(process[order])}
    for candidates, least in ((named, _LEAST_IF_NAMED), (longest, _LEAST_LAUNCHES)):
        for candidate in candidates[:_MOST_CANDIDATES]:
            steps = _by_process(analysed, is_own_code & (stem == candidate))
            if _launch_share(analysed, steps, launched) >= least:
                return names[candidate], steps
    return None


def find_steps(analysed: Analysed) -> tuple[str, dict[int, Array]] | None:
    """The step's name, and by process its spans."""
    is_step = analysed.functions["name"].str.startswith(PYTORCH_STEP).to_numpy(bool)
    if is_step.any() and (steps := _by_process(analysed, is_step)):
        return PYTORCH_STEP.rstrip("#"), steps
    return _repeated_range(analysed) if len(device_work(analysed)) else None
