"""The program's own functions and lines, each with the cost of the foreign code that it calls."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.analysis.core.ownership import Owner, ownership
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.core.row_statistics import largest_first
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, column, follow
from reportgen.model.nesting import self_and_overlap
from reportgen.model.operations import MPI_OPS, WAITING_OPS, Op
from reportgen.model.owners.rules import qualified_name
from reportgen.model.profile import SAMPLES, TIME, stored_metrics, unit_divisor
from reportgen.model.runtimes.spellings import built_in_name
from reportgen.model.schema import NONE
from reportgen.model.symbols import module_label
from reportgen.model.trees import levels
from reportgen.units import percent

# Foreign code with less of a function's cost is not worth a mention.
_MIN_CALLEE_SHARE = 0.25
_MAX_LOST = 5
# What the C library adds to a function's name.
_DECORATION = re.compile(
    r"^_*GI_+(?:libc_|IO_)?|^__libc_|^_IO_new_|^_+(?=pthread_|mem|str)|_(?:s?sse|avx|evex|erms)\w*$"
    r"|@.*"
)
_IMPORT = ("_find_and_load", "<built-in method builtins.__import__>")
# Estimated paths put the imported modules below the call that runs the script.
_RUNS_SCRIPT = "<built-in method builtins.exec>"


class Place(NamedTuple):
    file: str
    line: int | None

    @property
    def label(self) -> str:
        file = module_label(self.file)
        return file if self.line is None else f"{file}:{self.line}" if file else f"line {self.line}"


def is_traced(analysis: RunAnalysis) -> bool:
    """Whether the stacks are only those that an instrumented program reports."""
    is_timed = analysis.primary == TIME and not analysis.paths_are_estimated
    return is_timed and not analysis.run.sampled_functions.any()


@cached_per_run
def charged_functions(analysis: RunAnalysis) -> Array:
    """By node: the program's nearest function, or the node's where there is none."""
    tree, own = analysis.tree, ownership(analysis).own_function
    is_code = ~analysis.run.functions_of(Op.ANNOTATION)
    if is_traced(analysis):
        # A span may name any region, and a runtime's call in it is a subject of its own.
        is_code = is_code & (analysis.functions["path"] != "").to_numpy()
        is_code = is_code & (not analysis.devices)
    return np.where(follow(own, is_code, False), own, tree.function)


@cached_per_run
def work_by_node(analysis: RunAnalysis) -> Array:
    """Self values of the primary metric, without waits and MPI."""
    assert analysis.primary
    tree = analysis.tree
    counts = np.isin(tree.function, analysis.work["function"], kind="table")
    work: Array = tree.summed(analysis.primary, "self") * counts
    return work * ~tree.is_of(*WAITING_OPS, *MPI_OPS)


@cached_per_run
def charged_work(analysis: RunAnalysis) -> "pd.Series[float]":
    """`RunAnalysis.work_by_function`, with foreign code as a part of its own caller."""
    if analysis.primary is None or analysis.work.empty:
        return analysis.work_by_function
    return largest_first(np.bincount(charged_functions(analysis), work_by_node(analysis)))


def charged_by_thread(analysis: RunAnalysis, function: int) -> Array:
    """By track: a function's part of `charged_work`."""
    assert analysis.primary
    rows = analysis.tree.values[analysis.primary]
    is_charged = (charged_functions(analysis) == function) & (work_by_node(analysis) > 0)
    return np.bincount(rows["track"], rows["self"] * is_charged[rows["node"]], 1)


@cached_per_run
def own_lines(analysis: RunAnalysis) -> pd.DataFrame:
    """The primary metric's `cost` by `node`, and by the program's `file` and `line` above it."""
    run, metric = analysis.run, analysis.primary
    frames, stored = run["frames"], stored_metrics(run)
    if metric is None or frames["line"].null_count == len(frames):
        return pd.DataFrame({"node": [], "cost": [], "file": [], "line": []}).astype({"node": int})
    parent, frame = column(run["stacks"], "parent"), column(run["stacks"], "frame")
    own = np.where(ownership(analysis).is_own[run.stack_functions], frame, NONE)
    for stacks in levels(parent)[1:]:
        own[stacks] = np.where(own[stacks] == NONE, own[parent[stacks]], own[stacks])

    sampled = analysis.sample_rows(metric)
    weights = None if metric == SAMPLES else column(run["samples"], "weight")[sampled]
    cost = np.bincount(column(run["samples"], "stack")[sampled], weights, len(own)).astype(float)
    stated = column(run["profile"], "metric") == (
        stored.index(metric) if metric in stored else NONE
    )
    stacks, values = (column(run["profile"], key, 0)[stated] for key in ("stack", "self"))
    cost += np.bincount(stacks, values, len(own))
    if metric == TIME and run.sampled_functions.any():
        stack, own_time = column(run["spans"], "stack"), self_and_overlap(run["spans"])[0]
        cost += np.bincount(stack[stack != NONE], own_time[stack != NONE], len(own))
    line = follow(own, column(frames, "line", 0), 0)
    known = (cost > 0) & (line > 0)
    return pd.DataFrame(
        {
            "node": analysis.tree.node_of_stack[known],
            "cost": cost[known] / unit_divisor(metric),
            "file": column(frames, "file", "")[own[known]],
            "line": line[known],
        }
    )


def costliest_line(
    analysis: RunAnalysis, nodes: Array, among: Collection[int] = ()
) -> Place | None:
    rows = own_lines(analysis)
    rows = rows[rows["line"].isin(among)] if among else rows
    sums = rows[np.isin(rows["node"], nodes)].groupby(["file", "line"])["cost"].sum()
    return Place(*sums.index[int(sums.argmax())]) if len(sums) else None


def definition_place(analysis: RunAnalysis, function: int) -> Place | None:
    about = analysis.functions.iloc[function]
    if about["path"] and pd.notna(about["line"]):
        return Place(about["path"], int(about["line"]))
    return None


def place_of(analysis: RunAnalysis, function: int) -> Place | None:
    """The line with most of a function's charged work, or else its first."""
    nodes = np.flatnonzero((charged_functions(analysis) == function) & (work_by_node(analysis) > 0))
    place = costliest_line(analysis, nodes) or definition_place(analysis, function)
    return None if place and place.label in analysis.name_of(function) else place


def lost_callers(analysis: RunAnalysis, nodes: Array) -> list[int]:
    """The program's functions that may have made these foreign calls, the costliest first.

    Frame pointers skip the caller of a function without a frame, so it stands beside the call.
    """
    tree, owned = analysis.tree, ownership(analysis)
    if analysis.paths_are_estimated or is_traced(analysis):
        return []
    entries = follow(nodes, owned.entry)
    above = tree.parent[entries[entries != NONE]]
    is_beside = np.isin(tree.parent, above[above != NONE])
    if (owned.own_function[nodes] == NONE).any():
        is_beside |= follow(tree.parent, owned.own_function) == NONE
    is_beside &= owned.entry == NONE
    # One that is seen to make the same call has lost no frame.
    seen = owned.own_function[np.isin(tree.function, tree.function[nodes])]
    is_beside &= ~np.isin(owned.own_function, seen)
    costs = np.bincount(owned.own_function[is_beside], work_by_node(analysis)[is_beside], 1)
    return [one for one in np.argsort(-costs, kind="stable").tolist() if costs[one]][:_MAX_LOST]


def as_subject(name: str, place: Place | None) -> Prose:
    """A function's name at the start of a sentence."""
    if place and place.file and is_top_level(name):
        return ("The top level of ", Name(Place(place.file, None).label))
    return (Name(name),)


def is_top_level(name: str) -> bool:
    return bool(re.fullmatch(r"<module>|\(anonymous .*:1\)", name))


def short_name(analysis: RunAnalysis, function: int) -> Name:
    """A foreign function as the program's text calls it."""
    name, module = analysis.name_of(function), str(analysis.functions["module"].iat[function])
    if call := built_in_name(name):
        return Name(call.removeprefix("builtins."))
    if module.endswith(".py"):
        # A file's name says little of a package that is not the standard library's.
        is_library = ownership(analysis).owner_of(function) == Owner.LIBRARY
        stem = module.removesuffix(".py").removesuffix("/__init__")
        if name == "<module>":
            return Name(stem)
        is_bare = "." not in name and (module.endswith("__init__.py") or not is_library)
        return Name(f"{stem}.{name}" if is_bare else name)
    if "::" in name and not name.startswith("<"):
        operator = re.search(r"operator(?:<<|>>|<|\(\))", name)
        name = re.sub(r"::(?:__cxx11|__1|(?=::))", "", qualified_name(name))
        return Name(
            name.removesuffix("operator") + operator[0]
            if operator and name.endswith("operator")
            else name
        )
    return Name(_DECORATION.sub("", name))


def describe_callees(analysis: RunAnalysis, function: int) -> Prose:
    """As in ", 92 % of it in `std::endl`", for a function's costliest foreign call."""
    tree, entry, work = analysis.tree, ownership(analysis).entry, work_by_node(analysis)
    charged = charged_functions(analysis) == function
    foreign = charged & (entry != NONE) & (tree.function != function)
    by_callee = np.bincount(tree.function[entry[foreign]], work[foreign], 1)
    if (share := by_callee.max() / work[charged].sum()) < _MIN_CALLEE_SHARE:
        return ()
    name, part = analysis.name_of(int(by_callee.argmax())), percent(share)
    if name.endswith(_IMPORT) or (
        name in (_RUNS_SCRIPT, "require") and is_top_level(analysis.name_of(function))
    ):
        return (f", {part} of it in imports",)
    return (f", {part} of it in ", short_name(analysis, int(by_callee.argmax())))
