"""One sentence with at most two numbers: what holds a run back, or that it is healthy."""

import re
from collections.abc import Sequence

from reportgen.analysis.core.causes.savings import is_cprofile
from reportgen.analysis.core.charges import as_subject, charged_work, definition_place, is_traced
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.core.prose import Name, Prose, to_plain_text
from reportgen.analysis.core.row_statistics import value_at
from reportgen.analysis.core.time_parts import WORK, Part, TimeParts
from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics import parallel, source
from reportgen.model.ccl import PYTORCH_STEP
from reportgen.model.columns import column
from reportgen.model.labels import diagnostics_with_state
from reportgen.model.runtimes.pseudo_frames import is_placeholder
from reportgen.model.schema import RunState
from reportgen.units import percent, seconds

_MAX_NUMBERS = 2
# Digits inside a name, as in `sha256`, `render-3` or `heat.c:12`, are no number.
_NUMBER = re.compile(r"(?<![\w.,:@#-])\d")
MIN_STANDOUT_SHARE, _MIN_DOMINANT_SHARE = 0.1, 0.5
# Any program waits and reads a little, so these are its bound only where they take most of it.
_MIN_BOUND_SHARE = 0.5
_BOUNDS = {
    Part.WAITING: "The run waits for {} of its time, so faster code would hardly shorten it.",
    Part.IO: "I/O bounds the run, with {} of its time.",
    Part.OFF_CPU: "The program is off the CPU for {} of the run, asleep or without a core, and "
    "the samples show only the rest.",
    Part.KERNEL_OR_OFF_CPU: "The program is in the kernel or off the CPU for {} of the run, and "
    "the samples show only the rest.",
    Part.NOT_RECORDED: "The recording leaves {} of the run unexplained, so it cannot tell what "
    "bounds it.",
}
_LOSSES = {
    Part.GPU_COMMUNICATION: "communication that no compute hides takes {} of the run",
    Part.GPU_COPIES: "copies that no kernel hides take {} of the run",
    Part.IDLE_GPU: "the GPU is idle for {} of the run",
    Part.GC: "garbage collection takes {} of the run",
    Part.MPI: "MPI takes {} of the run",
    Part.COMMUNICATION: "communication takes {} of the run",
    Part.STARTUP: "start-up and shut-down take {} of the run",
    Part.IDLE_THREADS: "threads are idle for {} of their time",
    Part.WAITING: "waiting takes {} of the run",
}


def count_numbers(prose: Prose) -> int:
    return len(_NUMBER.findall(to_plain_text(prose)))


def headline_of_finding(finding: Finding) -> Prose:
    """Its problem, and what its remedy would save in as many numbers as there is room for."""
    problem = finding.problem or finding.title
    remedy = finding.remedy if finding.problem else ("mending that",)
    savings = [seconds(finding.gain_s)] if finding.gain_s else []
    savings += [f"{percent(finding.gain_share)} of the run"] if finding.gain_share else []
    room = _MAX_NUMBERS - count_numbers((*problem, " ", *remedy))
    if not (remedy and savings and room > 0):
        return (*problem, ".")
    about = "up to" if finding.gain_is_upper_bound else "about"
    return (*problem, "; ", *remedy, f" would save {about} {', '.join(savings[-room:])}.")


def costliest_function(analysis: RunAnalysis) -> tuple[int, float] | None:
    """With its charged work. None where what leads is no function of the program."""
    for function, work in charged_work(analysis).items():
        assert isinstance(function, int)
        # A step's own time is whatever ran between its operators.
        name = analysis.name_of(function)
        if not (name.startswith(PYTORCH_STEP) or is_placeholder(name)):
            return (
                None if parallel.stands_for_untraced_code(analysis, function) else (function, work)
            )
    return None


def _name_costliest(analysis: RunAnalysis) -> Prose:
    """Nothing where no function stands out."""
    function, work = costliest_function(analysis) or (0, 0)
    if not work or work < MIN_STANDOUT_SHARE * charged_work(analysis).sum():
        return ()
    if analysis.functions["unresolved"].iat[function]:
        return ()
    *opening, name = as_subject(analysis.name_of(function), definition_place(analysis, function))
    return (*(words.lower() for words in opening), Name(name))


def _scope_of_costliest(analysis: RunAnalysis) -> str:
    """It is the costliest at work, and a function that does none may take longer."""
    longest = analysis.by_function[analysis.metrics[0]]["self"].iat[0]
    return (
        "among the functions at work "
        if longest > (1 + 1e-9) * charged_work(analysis).iat[0]
        else ""
    )


def _unexamined_share(analysis: RunAnalysis) -> float | None:
    """The costliest function's own statements, if they dominate and their text is not there."""
    function, _ = costliest_function(analysis) or (0, 0)
    work = analysis.work_by_function
    share = value_at(work, function, 0) / float(work.sum())
    is_unexamined = ownership(analysis).is_own[function] and not source.has_text(analysis)
    return share if is_unexamined and share >= _MIN_DOMINANT_SHARE else None


def _describe_loss(parts: TimeParts, *, is_parallel: bool) -> Prose:
    """What is not work, where there is too much of it."""
    for part, sentence in _BOUNDS.items():
        if parts.share_of(part) >= _MIN_BOUND_SHARE and not (is_parallel and part in _LOSSES):
            return (sentence.format(percent(parts.share_of(part))),)
    losses = [part for part in _LOSSES if is_parallel or part not in _BOUNDS]
    if parts.share_of(*losses) <= 1 - parallel.ACCEPTABLE:
        return ()
    worst = max(losses, key=parts.share_of)
    loss = _LOSSES[worst].format(percent(parts.share_of(worst)))
    if worst == Part.STARTUP and parts.share_of(worst) >= _MIN_BOUND_SHARE:
        return (f"{loss.capitalize()}, so record a longer one to judge the program.",)
    return (f"No single fix stands out, but {loss}.",)


def _is_damaged(analysis: RunAnalysis) -> bool:
    is_repaired = column(analysis.run["diagnostics"], "repair", False).any()
    return bool(is_repaired or diagnostics_with_state(analysis.run, RunState.INCOMPLETE))


def _tells_threads_apart(analysis: RunAnalysis) -> bool:
    """Without ids, it has just one if it was traced, or if all stacks start alike."""
    assert analysis.primary
    has_ids = analysis.tracks["ident"].iloc[analysis.threads].notna().all()
    return bool(has_ids or not analysis.primary.sampled or len(analysis.tree.levels[0]) == 1)


def headline_of_parts(
    analysis: RunAnalysis, parts: TimeParts, efficiency: float | None, findings: Sequence[Finding]
) -> Prose:
    """For a run whose findings are all slight. `efficiency` is the parallel one."""
    waiting = parts.share_of(Part.WAITING)
    if waiting >= _MIN_BOUND_SHARE and is_cprofile(analysis):
        return (
            f"The thread that cProfile measured waits for {percent(waiting)} of its time, and "
            "whatever it waits for is not in the profile.",
        )
    if waiting >= _MIN_BOUND_SHARE and not (parts.has_clock or _tells_threads_apart(analysis)):
        return (
            f"Waiting takes {percent(waiting)} of the profile, which does not tell idle threads "
            "from those that hold the run up.",
        )
    if loss := _describe_loss(parts, is_parallel=efficiency is not None):
        return loss
    opening = (
        "No flaw shows in this damaged recording"
        if _is_damaged(analysis)
        else "The run looks healthy"
    )
    if parts.kernel:
        busy = percent(parts.share_of(Part.GPU_COMPUTE))
        return (f"{opening}: the GPU computes for {busy} of it, above all in ", parts.kernel, ".")
    where = (", above all in ", *name) if (name := _name_costliest(analysis)) else ()
    if efficiency is not None:
        rating = f"{opening}, with a parallel efficiency of {percent(efficiency)}"
        return (f"{rating}: computation bounds it", *where, ".")
    # A span may hide any wait, and most causes show only in stacks.
    if is_traced(analysis) or parts.share_of(*WORK) < _MIN_BOUND_SHARE:
        most = (
            (f", and {_scope_of_costliest(analysis)}the most time goes to ", *name)
            if name
            else (", and no function stands out",)
        )
        return ("No known flaw shows in this recording", *most, ".")
    if slight := next((f.problem for f in findings if f.problem and not f.doubt), None):
        first = slight[0] if isinstance(slight[0], Name) else slight[0][0].lower() + slight[0][1:]
        return (
            "Computation bounds the run, and only a slight flaw shows: ",
            first,
            *slight[1:],
            ".",
        )
    if name and (share := _unexamined_share(analysis)):
        lead = ("No flaw shows without the source, but the statements of ", *name)
        return (*lead, f" take {percent(share)} of the work.")
    spread = () if where else (", spread over many functions",)
    return (f"{opening}: computation bounds it", *where, *spread, ".")
