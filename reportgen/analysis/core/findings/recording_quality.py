"""Findings on the quality of a recording: unresolved symbols and broken stacks."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.core.prose import Name
from reportgen.analysis.findings.finding import ALL_CODE, Evidence, Finding
from reportgen.analysis.findings.rule import RunRule, has_functions_or_kernels
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.distinct_texts import holds_for
from reportgen.model.operations import Op, is_kernel_module
from reportgen.model.schema import NONE
from reportgen.model.trees import roots_of
from reportgen.units import percent

_SCRIPT = r"\.(?:py|[cm]?[jt]sx?|rb|php|lua)$|^(?:<|node:|https?:)"
_ENTRY_POINT = (
    r"(?:main|MAIN__|_start|__libc_start_\w+|_*start_thread|_*clone3?|__GI___clone3?|thread_start"
    r"|runtime\.(?:goexit|main|mstart)\S*|ret_from_fork\w*|start_(?:secondary|kernel)|_dl_start\w*)"
)


def unresolved_symbols(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    metric = analysis.primary
    if metric is None:
        return
    tree, own = analysis.tree, analysis.by_function[metric]["self"]
    if not analysis.functions["unresolved"].any():
        return
    about = analysis.functions.loc[own.index, ["module", "unresolved"]]
    # Code below a known wait needs no name.
    waits = tree.summed(metric, "self") * tree.is_of(Op.WAIT, Op.LOCK, Op.IDLE)
    waited = np.bincount(tree.function, waits, len(analysis.functions))[own.index]
    unknown = (own - waited)[about["unresolved"]]
    threshold = UNRESOLVED_SYMBOLS.threshold(thresholds)
    if not own.sum() or (share := unknown.sum() / own.sum()) < threshold:
        return
    module = str(unknown.groupby(about["module"]).sum().idxmax())
    yield Finding(
        id=UNRESOLVED_SYMBOLS.id,
        severity="high" if share >= 0.5 else "medium",
        title=(
            f"{percent(share)} of the {analysis.noun(metric)} could not be tied to a function name",
        ),
        value=share,
        threshold=threshold,
        measured=("The largest part of it is in ", Name(module), ".")
        if module
        else ("The module is unknown too, as with generated code.",),
        place=module or "unknown code",
        next_step=(
            "Keep the symbols of this code or install its debug package, and export the profile on "
            "the machine that recorded it. A JIT compiler must write a perf map; kernel symbols "
            "need access to /proc/kallsyms. A profile of Firefox gets its names when it is saved "
            "from the Firefox Profiler.",
        ),
        evidence=Evidence(
            "hotspots",
            "See the addresses",
            {"group": "function", "hotspots.search": "[unknown]"} | ALL_CODE,
        ),
        problem=("Too much of this profile has no names, so record again with symbols",),
        sample="cc -O2 -g app.c -o app    # and do not strip it\nnode --perf-basic-prof app.js"
        "\nsamply record --save-only --unstable-presymbolicate ./app",
    )


UNRESOLVED_SYMBOLS = RunRule(
    id="unresolved_symbols",
    default_threshold=0.1,
    looks_for="unresolved symbols",
    description=("10 % of the samples lie in code without a name, outside known waits."),
    check=unresolved_symbols,
    has_data=has_functions_or_kernels,
)


def broken_stacks(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    metric, tree, functions = analysis.primary, analysis.tree, analysis.functions
    if metric is None or not metric.sampled:
        return
    own = tree.summed(metric, "self")
    if not own[tree.parent != NONE].any():
        return
    in_kernel = analysis.run.functions_of(Op.SYSTEM) | holds_for(
        is_kernel_module, analysis.run["functions"]["module"]
    )
    has_binary = (functions["path"] != "") & ~functions["path"].str.contains(_SCRIPT) & ~in_kernel
    # Only native code must have callers; an interpreter's stack may well be one frame.
    is_native = (has_binary | functions["unresolved"]).to_numpy()
    if not is_native.any():
        return
    reaches_entry = functions["name"].str.fullmatch(_ENTRY_POINT).to_numpy(bool)[tree.function]
    user_frames = (has_binary | ~(functions["unresolved"] | in_kernel)).to_numpy(int)[tree.function]
    for nodes in tree.levels[1:]:
        reaches_entry[nodes] |= reaches_entry[tree.parent[nodes]]
        user_frames[nodes] += user_frames[tree.parent[nodes]]
    needs_caller = is_native[tree.function[roots_of(tree.parent)]]
    broken = needs_caller & ~reaches_entry & (user_frames <= 1)
    threshold = BROKEN_STACKS.threshold(thresholds)
    if (share := float(np.sum(own[broken]) / own.sum())) < threshold:
        return
    yield Finding(
        id=BROKEN_STACKS.id,
        severity="high" if share >= 0.5 else "medium",
        title=(f"Call stacks are broken for {percent(share)} of the {analysis.noun(metric)}",),
        value=share,
        threshold=threshold,
        measured=(
            "These stacks stop after one frame of the program. Self values are right, but "
            "total values are too low and the flame graph is split.",
        ),
        place="call stacks",
        next_step=(
            "Build with frame pointers, or let the profiler unwind with debug information.",
        ),
        evidence=Evidence("functions", "See the flame graph", {"graph": "flame"} | ALL_CODE),
        problem=("Many call stacks are broken, so record again before trusting the totals",),
        sample="cc -O2 -g -fno-omit-frame-pointer app.c -o app\n"
        "perf record --call-graph dwarf ./app    # needs no rebuild",
    )


BROKEN_STACKS = RunRule(
    id="broken_stacks",
    default_threshold=0.2,
    looks_for="broken stacks",
    description=(
        "20 % of the samples have at most one frame of the program and reach no entry point."
    ),
    check=broken_stacks,
    has_data=lambda analysis: any(metric.sampled for metric in analysis.metrics),
)
