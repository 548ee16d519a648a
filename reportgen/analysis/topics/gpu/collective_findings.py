"""Findings on collectives: a rank that the others wait for, and transfers that nothing hides."""

from collections.abc import Iterator

import pandas as pd

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import Evidence, Finding, index_of_max, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_shards import shard_of
from reportgen.analysis.topics.gpu.collectives import members_table, operations_table
from reportgen.analysis.topics.gpu.devices import devices_table
from reportgen.analysis.topics.gpu.gaps import device_gaps
from reportgen.analysis.topics.gpu.host_activity import host_activity_in
from reportgen.analysis.topics.gpu.idle_findings import is_worth_reporting
from reportgen.model.ccl import PYTORCH_STEP
from reportgen.model.ccl.kinds import UNKNOWN
from reportgen.model.operations import Op
from reportgen.units import format_count, percent, seconds

_MIN_MATCHED_COLLECTIVES = 3
# Where ranks take turns at being last, none of them is the cause.
_MIN_LATENESS_SHARE = 0.5
_MIN_LATENESS_SHARE_OF_TWO = 0.75
# A difference from the other ranks is named if it is this much of the lateness.
_MIN_EXPLAINED_SHARE = 0.25

_OVERLAP_SAMPLE = """\
# Reduce gradients once for several batches, and in half the bytes
with model.no_sync():
    model(first_batch).backward()
model.register_comm_hook(None, default_hooks.bf16_compress_hook)"""


def _explain_late_device(
    analysis: RunAnalysis, member: int, others: pd.Index, late_s: float
) -> Prose:
    devices = devices_table(analysis)[["compute_s", "exposed_memory_s", "idle_s"]]
    excess = devices.loc[member] - devices.loc[devices.index.intersection(others)].median()
    part, more = excess.fillna(0).idxmax(), float(excess.fillna(0).to_numpy().max())
    if more < _MIN_EXPLAINED_SHARE * late_s:
        return ()
    verb = {"compute_s": "computes", "exposed_memory_s": "copies", "idle_s": "is idle"}[str(part)]
    sentence = f" Its device {verb} for {seconds(more)} more than the median of the others"
    cause = (
        host_activity_in(analysis, device_gaps(shard_of(analysis, member))[member]).cause
        if part == "idle_s"
        else None
    )
    if cause is not None:
        return (f"{sentence}, mostly while its host is in ", Name(cause), ".")
    return (f"{sentence}.",)


def _explain_late_host(
    analysis: RunAnalysis, member: int, others: pd.Index, late_s: float
) -> Prose:
    work, functions = analysis.work, analysis.functions
    is_own = (functions["op"] != Op.COMMUNICATION) & ~functions["name"].str.startswith(PYTORCH_STEP)
    work = work[is_own.to_numpy()[work["function"]]]
    process = analysis.tracks["process"].to_numpy()[work["track"]]
    own, rest = (
        work[rows].groupby("function")["self"].sum()
        for rows in (process == member, pd.Index(process).isin(others))
    )
    # The others' waiting is the own time of some function too, so only the surplus counts.
    excess = own.sub(rest / len(others), fill_value=0).clip(lower=0)
    if excess.sum() < _MIN_EXPLAINED_SHARE * late_s:
        return ()
    return (
        " The function in which it most exceeds the others is ",
        Name(analysis.name_of(index_of_max(excess))),
        f", by {seconds(excess.max())}.",
    )


def _check_straggler(analysis: RunAnalysis, threshold: float) -> Finding | None:
    members, elapsed = members_table(analysis), analysis.run.elapsed_s
    if len(members) < 2 or not elapsed:
        return None
    member = index_of_max(members["late_s"])
    worst, others = members.loc[member].to_dict(), members.drop(member)
    is_device = member in analysis.devices
    others = others[others.index.isin(analysis.devices) == is_device]
    late_s, lateness = worst["late_s"], worst["late_s"] + others["late_s"].sum()
    least = _MIN_LATENESS_SHARE_OF_TWO if len(others) == 1 else _MIN_LATENESS_SHARE
    if worst["matched_calls"] < _MIN_MATCHED_COLLECTIVES or late_s < least * lateness:
        return None
    waits = others["exposed_wait_s"][others["wait_s"] > 0]
    # Only some of the others may share a group with it.
    waits = waits[waits >= _MIN_EXPLAINED_SHARE * waits.max()]
    gain = min(late_s, float(waits.median())) if len(waits) else 0
    if (share := gain / elapsed) < threshold:
        return None
    name = Name(worst["name"])
    why = (_explain_late_device if is_device else _explain_late_host)(
        analysis, member, others.index, late_s
    )
    return Finding(
        id=STRAGGLER.id,
        severity=severity_of(analysis, gain),
        title=("The others wait for ", name, f" in collectives, for {percent(share)} of the time"),
        value=share,
        threshold=threshold,
        measured=(
            f"It is the last to begin {worst['last_calls']:,} of "
            f"{format_count(worst['matched_calls'], 'collective')}, by {seconds(late_s)} in all.",
            *why,
        ),
        place=name,
        next_step=(
            "Give all ranks equal work, such as batches of equal size and length. If it is equal "
            "already, check that rank's host and device for throttling or other load.",
        ),
        evidence=Evidence("collectives", "See who waits for whom"),
        gain_s=gain,
        assumption="if it arrived together with the others",
        problem=(
            "The others wait for ",
            name,
            " in collectives",
        ),
        remedy=("keeping it in step",),
    )


def _check_exposed_communication(
    analysis: RunAnalysis, threshold: float, *, has_straggler: bool
) -> Finding | None:
    devices, members = devices_table(analysis), members_table(analysis)
    if not len(devices) or not (communicates := devices["communication_s"].to_numpy() > 0).any():
        return None
    devices = devices[communicates]
    exposed, waiting = devices["exposed_communication_s"], 0.0
    if len(members):
        waits = members["exposed_wait_s"].reindex(devices.index, fill_value=0)
        # A straggler's finding has the waiting, which leaves the transfers themselves.
        exposed, waiting = (exposed - waits, 0.0) if has_straggler else (exposed, waits.mean())
    exposed_s, compute_s = float(exposed.mean()), float(devices["compute_s"].mean())
    hidden_s = float((devices["communication_s"] - devices["exposed_communication_s"]).mean())
    # Only compute that hides nothing yet can hide more.
    share, gain = exposed_s / devices["active_s"].mean(), min(exposed_s, compute_s - hidden_s)
    if share < threshold or not is_worth_reporting(analysis, gain):
        return None
    operation = next(iter(operations_table(analysis).get("operation", ())), UNKNOWN)
    measured = (
        f"A device spends {seconds(exposed_s)} in collectives with no compute beside them"
        f"{', apart from waiting for the straggler' if has_straggler else ''}. Compute overlaps "
        f"{percent(hidden_s / devices['communication_s'].mean())} of the communication."
    )
    if waiting >= _MIN_EXPLAINED_SHARE * exposed_s:
        measured += f" Ranks that arrive late account for {seconds(waiting)} of the exposed time."
    elif not len(members):
        measured += " This includes any waiting for other ranks, which needs their traces."
    return Finding(
        id=EXPOSED_COMMUNICATION.id,
        severity=severity_of(analysis, gain),
        title=(f"Communication that no compute hides takes {percent(share)} of the devices' time",),
        value=float(share),
        threshold=threshold,
        measured=(measured,),
        place=operation,
        next_step=(
            "Start collectives earlier on a stream of their own, send fewer bytes, or compute "
            "more between them.",
        ),
        evidence=Evidence("collectives", "See the collectives"),
        gain_s=gain,
        assumption="if communication ran beside compute wherever there is some",
        problem=("Communication holds up the compute",),
        remedy=("overlapping the two",),
        gain_is_upper_bound=True,
        sample=_OVERLAP_SAMPLE if operation == "allreduce" and _is_pytorch(analysis) else "",
    )


def _is_pytorch(analysis: RunAnalysis) -> bool:
    return bool(analysis.functions["name"].str.startswith("c10d::").any())


def slow_collectives(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    straggler = _check_straggler(analysis, STRAGGLER.threshold(thresholds))
    threshold = EXPOSED_COMMUNICATION.threshold(thresholds)
    exposed = _check_exposed_communication(analysis, threshold, has_straggler=straggler is not None)
    yield from filter(None, [straggler, exposed])


STRAGGLER = RunRule(
    id="straggler",
    default_threshold=0.05,
    looks_for="stragglers, exposed communication",
    description=(
        "One member of the collectives has half of all lateness, or three quarters if there are "
        "two members, and that costs 5 % of the run."
    ),
    check=slow_collectives,
)
EXPOSED_COMMUNICATION = RunRule(
    id="exposed_communication",
    default_threshold=0.1,
    looks_for="stragglers, exposed communication",
    description=(
        "Communication with no compute beside it takes 10 % of the devices' time. Waiting for a "
        "straggler does not count."
    ),
    check=slow_collectives,
)
