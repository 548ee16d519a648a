"""Turns the causes that a run shows into findings, each with its place and its saving."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.core.causes.catalogue import CAUSES
from reportgen.analysis.core.causes.cause import Cause
from reportgen.analysis.core.causes.matching import Claim, Matcher, is_part_of_caller
from reportgen.analysis.core.causes.places import describe, locate, place_text
from reportgen.analysis.core.causes.savings import node_costs
from reportgen.analysis.core.causes.sites import program_language, site_of
from reportgen.analysis.core.charges import as_subject
from reportgen.analysis.core.findings.hotspot import DEVICE_BOUND, device_busy_share
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.findings.finding import (
    ALL_CODE,
    MIN_GAIN_SHARE,
    Evidence,
    Finding,
    severity_of_share,
)
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.profile import SAMPLES
from reportgen.model.schema import NONE
from reportgen.units import percent

_MIN_SAMPLES, _MIN_GAIN_S = 15, 0.02
# A function with less of the cost is not worth changing, and so does not count.
_MIN_SITE_SHARE = 0.02
_MAX_NAMED_SITES = 3

_MAX_SAVED_SHARE = 0.97
_COMMENT_MARKS = {"python": "#", "fortran": "!"}


def has_stacks_of_work(analysis: RunAnalysis) -> bool:
    """With busy devices, the time of the host's functions is not what a run waits for."""
    return analysis.measures_work and device_busy_share(analysis) < DEVICE_BOUND


def known_causes(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if not has_stacks_of_work(analysis) or not (whole := node_costs(analysis).value.sum()):
        return
    value, by_cause = node_costs(analysis).value, defaultdict(list)
    for claim in sorted(Matcher(analysis).claims(CAUSES), key=lambda one: -(one.parts @ value)):
        if claim.parts @ value >= _MIN_SITE_SHARE * whole:
            by_cause[claim.cause].append(claim)
    for cause, claims in by_cause.items():
        if finding := _judge(analysis, claims, thresholds.of(cause.id, cause.threshold)):
            yield finding


def _judge(analysis: RunAnalysis, claims: Sequence[Claim], threshold: float) -> Finding | None:
    assert analysis.primary
    cause, costs, tree = claims[0].cause, node_costs(analysis), analysis.tree
    parts = np.sum([claim.parts for claim in claims], axis=0, dtype=float)
    share = min(1.0, float(parts @ costs.value / costs.value.sum()))
    if share < threshold or (
        SAMPLES in tree.values and parts @ tree.summed(SAMPLES, "self") < _MIN_SAMPLES
    ):
        return None
    owned = ownership(analysis)
    is_own = np.isin(owned.own_function, [claim.function for claim in claims])
    claimed = float(parts @ costs.share)
    own = float((is_own * is_part_of_caller(analysis) * (1 - parts).clip(0)) @ costs.share)
    saved = min(cause.saves * claimed + cause.saves_of_own * own, _MAX_SAVED_SHARE)
    # A device would have worked through the rest of that time anyway.
    saved *= 1 - (busy := device_busy_share(analysis))
    gain = costs.length_s and saved * costs.length_s
    if saved < min(MIN_GAIN_SHARE, threshold / 2) or (gain is not None and gain < _MIN_GAIN_S):
        return None

    claims = sorted(claims, key=lambda claim: (claim.function == NONE, _frees(analysis, claim)))
    places = [locate(analysis, claim) for claim in claims[:_MAX_NAMED_SITES]]
    subject = as_subject(*places[0][:2]) if claims[0].function != NONE else ("The program",)
    # The summary's share of the profiled time still holds the profiler's cost, and so differs.
    noun = "time without the profiler" if costs.is_corrected else analysis.noun(analysis.primary)
    shown = analysis.name_of(claims[0].call if claims[0].function == NONE else claims[0].function)
    return Finding(
        id=cause.id,
        severity=severity_of_share(saved),
        title=(*subject, f" {cause.does}: {percent(share)} of the {noun}"),
        value=share,
        threshold=threshold,
        measured=describe(analysis, claims, places),
        place=place_text(places),
        next_step=(cause.next_step,),
        evidence=_evidence(analysis, claims[0], shown, has_line=bool(places[0].code)),
        gain_s=gain,
        gain_share=saved,
        assumption=_assumption(cause, costs.is_corrected)
        + (", counting only the share of the run in which the GPUs are idle" if busy else ""),
        problem=(
            *subject,
            f" {cause.does}",
        ),
        remedy=("mending that",),
        sample=_sample(analysis, claims[0]),
        function=shown,
        names_cause=True,
    )


def _evidence(analysis: RunAnalysis, claim: Claim, shown: str, *, has_line: bool) -> Evidence:
    if has_line and claim.call == NONE:
        from reportgen.analysis.topics.source.hot_lines import SETTING, listed_functions

        if key := listed_functions(analysis).get(claim.function):
            return Evidence("source", "See the line", {SETTING: key})
    is_own = claim.function != NONE and ownership(analysis).is_own[claim.function]
    settings = {"graph": "icicle", "flame": shown[:200]} | ({} if is_own else ALL_CODE)
    return Evidence("functions", "See its calls", settings)


def _frees(analysis: RunAnalysis, claim: Claim) -> bool:
    """The fix is made where memory is taken, not where it is given back."""
    return claim.call != NONE and bool(
        re.search(r"free|delete|::~|unmap|drop|dealloc", analysis.name_of(claim.call))
    )


def _assumption(cause: Cause, is_corrected: bool) -> str:
    text = f"if {cause.condition or f'the fix removes {percent(cause.saves)} of this cost'}"
    if is_corrected:
        text += ". Shares leave out the profiler's own cost; seconds are those of the profiled run"
    return text


def _sample(analysis: RunAnalysis, claim: Claim) -> str:
    is_known = claim.function != NONE
    language = (
        site_of(analysis, claim.function).language if is_known else program_language(analysis)
    )
    samples = {str(key): sample for key, sample in claim.cause.samples.items()}
    sample = samples.get(language or "") or (samples.get("c") if language == "cpp" else None)
    mark = _COMMENT_MARKS.get(language or "", "//")
    return f"{mark} Before\n{sample[0]}\n{mark} After\n{sample[1]}" if sample else ""


RULES = tuple(
    RunRule(
        id=cause.id,
        default_threshold=cause.threshold,
        looks_for="known causes of wasted time in the program's code",
        description=f"The program {cause.does}, for {percent(cause.threshold)} of the time.",
        check=known_causes,
        has_data=has_stacks_of_work,
    )
    for cause in CAUSES
)
