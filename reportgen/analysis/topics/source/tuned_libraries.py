"""Time in routines that another build of the same library does faster."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.analysis.core.charges import lost_callers
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.core.prose import Name
from reportgen.analysis.findings.finding import (
    ALL_CODE,
    Evidence,
    Finding,
    severity_of,
    wall_clock_gain,
)
from reportgen.analysis.findings.rule import RunRule, has_functions_or_kernels
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.name_search import NameFilter
from reportgen.model.schema import NONE
from reportgen.units import format_value, percent

_MIN_SAMPLES = 30
# Of the threshold: a smaller part of the run's length is not worth a finding.
_MIN_RUN_FRACTION = 0.5
_TUNED = r"(?i)openblas|mkl|blis|atlas|armpl|libsci|nvpl|kml|accelerate|zlib-ng"


class _LibraryFamily(NamedTuple):
    label: str
    # All of a module that matches belongs to it, and so does a function whose name matches.
    modules: str
    names: str
    # How much faster the tuned routines are supposed to be: a cautious figure. None where using the
    # common library is no flaw, and a change may alter the results.
    speedup: float | None
    next_step: str


_FAMILIES = (
    _LibraryFamily(
        "the reference BLAS",
        r"lib(?:ref|gslc)blas\b.*",
        # In a tuned library these only pass the work on to its kernels.
        r"(?:f2c_)?[sdcz](?:gemm|gemv|symm|symv|syrk|syr2k|herk|hemm|tr[sm][mv]|ger[uc]?)_",
        4,
        "Link a tuned BLAS in its place: OpenBLAS, BLIS, or the processor vendor's (MKL, AOCL, "
        "Arm Performance Libraries, KML). The calls stay the same.",
    ),
    _LibraryFamily(
        "zlib",
        r"libz(?:\.so|\.\d|-1\.).*",
        r"longest_match|deflate_(?:slow|fast)|inflate_fast|(?:crc32|adler32)_z"
        r"|<built-in method zlib\.\w+>|<method '\w+' of 'zlib\.\w+' objects>",
        None,
        "Use zlib-ng, which can stand in for zlib, or ISA-L or libdeflate. Where the format is "
        "yours to choose, zstd and LZ4 are faster still.",
    ),
    _LibraryFamily(
        "scalar maths functions",
        r"libm(?:\.so|-2\.).*",
        r"__ieee754_\w+|__(?:sin|cos|sincos|tan|atan|exp|log|pow)[2f]*_(?:fma4?|avx2?|sse2)",
        None,
        "Let the calling loops use vector versions: glibc's libmvec (-O3 -ffast-math, which "
        "changes rounding), SLEEF, or the processor vendor's maths library.",
    ),
)
# Symbol versions and compiler clones.
_SUFFIX = r"(?:@.*|\.(?:part|isra|constprop|cold)\b.*)?"


def _family_functions(family: _LibraryFamily, functions: pa.Table) -> list[int]:
    is_named = NameFilter(fullmatch=(f"(?:{family.names}){_SUFFIX}",)).matches(functions["name"])
    modules = [
        m for m in functions["module"].unique().to_pylist() if re.fullmatch(family.modules, m)
    ]
    rows = np.flatnonzero(
        is_named | pc.is_in(functions["module"], pa.array(modules, pa.string())).to_numpy()
    )
    places = functions.select(["module", "path"]).take(rows).to_pydict().values()
    return [
        function
        for function, module, path in zip(rows.tolist(), *places, strict=True)
        if not re.search(_TUNED, path or module) and not path.endswith((".py", ".js", ".go"))
    ]


def _main_caller(analysis: RunAnalysis, members: list[int]) -> Name | None:
    assert analysis.primary
    caller = ownership(analysis).own_function
    is_member = np.isin(analysis.tree.function, members)
    chosen = is_member & (caller != NONE)
    if not chosen.any() and (lost := lost_callers(analysis, np.flatnonzero(is_member))):
        return Name(analysis.name_of(lost[0]))
    costs = np.bincount(caller[chosen], analysis.tree.summed(analysis.primary, "self")[chosen], 1)
    is_caller = costs.any() and costs.argmax() not in members
    return Name(analysis.name_of(int(costs.argmax()))) if is_caller else None


def tuned_library(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    metric, run = analysis.primary, analysis.run
    # In a trace, a routine's span says nothing of which library did the work inside it.
    if metric is None or not analysis.measures_work or (len(run["spans"]) and not metric.sampled):
        return
    own, work = analysis.work_by_function, analysis.work
    if 0 < len(run["samples"]) < _MIN_SAMPLES or not own.sum():
        return
    threshold = TUNED_LIBRARY.threshold(thresholds)
    for family in _FAMILIES:
        costs = own[np.isin(own.index, _family_functions(family, run["functions"]))]
        members = costs.index.tolist()
        if (share := costs.sum() / own.sum()) < threshold:
            continue
        by_thread = work[work["function"].isin(members)].groupby("track")["self"].sum()
        time_s = wall_clock_gain(analysis, by_thread.max())
        if time_s is not None and time_s < _MIN_RUN_FRACTION * threshold * (run.elapsed_s or 0):
            continue
        gain = time_s * (1 - 1 / family.speedup) if time_s and family.speedup else None
        caller = _main_caller(analysis, members)
        name, module = (
            Name(analysis.name_of(members[0])),
            str(analysis.functions.at[members[0], "module"]),
        )
        amount = format_value(own.loc[members].sum(), metric.unit)
        yield Finding(
            id=TUNED_LIBRARY.id,
            severity=severity_of(analysis, gain) if family.speedup else "low",
            title=(
                f"{percent(share)} of the {analysis.noun(metric)} goes to {family.label}",
                *((", mostly for ", caller) if caller else ()),
            ),
            value=share,
            threshold=threshold,
            measured=(
                f"These routines account for {amount} of {format_value(own.sum(), metric.unit)}. "
                "The costliest is ",
                name,
                ".",
            ),
            place=caller or (f"{name} in {module}" if module else name),
            next_step=(family.next_step,),
            evidence=Evidence(
                "functions", "See who calls it", {"graph": "icicle", "flame": name[:200]} | ALL_CODE
            ),
            gain_s=gain,
            assumption=f"if they were {family.speedup} times as fast, on the busiest thread"
            if gain
            else "",
            problem=(f"Much time goes to {family.label}",),
            remedy=("a tuned library",),
            function=caller or name,
        )


TUNED_LIBRARY = RunRule(
    id="tuned_library",
    default_threshold=0.1,
    looks_for="routines that a tuned library does faster",
    description="The reference BLAS, zlib or scalar maths functions have 10 % of the work.",
    check=tuned_library,
    has_data=has_functions_or_kernels,
)
