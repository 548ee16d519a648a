"""Finds the catalogue's signs in a run, and gives each piece of its cost to at most one cause."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.analysis.core.causes.cause import Cause, Sign
from reportgen.analysis.core.causes.names import name_set, spell
from reportgen.analysis.core.causes.savings import is_idle, node_calls, node_costs
from reportgen.analysis.core.causes.sites import Site, site_of
from reportgen.analysis.core.charges import lost_callers, own_lines
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.findings.finding import index_of_max
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, column, follow
from reportgen.model.operations import MPI_OPS, OPENMP_OPS, Op
from reportgen.model.schema import NONE
from reportgen.readers.symbolization.symbol_names import bare_name

# Foreign functions and the program's own with less of the cost are not looked at.
_MIN_CALL_SHARE, _MIN_SITE_SHARE = 0.001, 0.01
_MIN_LARGE_SHARE, _MIN_WHOLE = 0.1, 0.8
_MAX_SITES, _MAX_GENERATED_DEPTH = 40, 3
_GENERATED = re.compile(r"\b(\w+)::(?:~\1|\1|operator=)(?:$|\(\)|\(\1 const&\))|Clone>::clone$")
_MIN_BENEATH, _MAX_NOT_BENEATH = 0.3, 0.15
_MIN_CALLED_BACK = 0.95
# Libraries whose functions keep no frame pointer.
_WITHOUT_FRAMES = r"^lib(?:c|m|pthread|stdc\+\+|gfortran)[.-]"
# A side effect is put down to a cause that has at least this much of its cost.
_MIN_OF_SIDE_EFFECT = 0.25
# Steps on the way into a library that say nothing of the call.
_TRANSPARENT = "dl_runtime_resolve* dl_fixup __libc_start_* start start_main* start_call_main"


@dataclass
class Claim:
    """The cost of one cause in one function."""

    cause: Cause
    # NONE where no function of the program is known to be behind it.
    function: int
    # By node: the part of its self cost.
    parts: Array
    # The foreign function that shows it, and the lines of source that do.
    call: int = NONE
    lines: set[int] = field(default_factory=set)
    # False where the stacks do not lead to the function.
    is_direct: bool = True


class _Mark(NamedTuple):
    cause: Cause
    function: int
    nodes: Array
    lines: set[int]


@cached_per_run
def is_part_of_caller(analysis: RunAnalysis) -> Array:
    """True for the program's own nodes, and for the templates that were compiled into them."""
    tree, owned = analysis.tree, ownership(analysis)
    module, names = pd.factorize(analysis.functions["module"])
    is_same = (module[tree.function] == module[owned.own_function]) & (names != "")[
        module[tree.function]
    ]
    result: Array = (owned.entry == NONE) | (is_same & (owned.own_function != NONE))
    return result


class Matcher:
    def __init__(self, analysis: RunAnalysis) -> None:
        self._analysis, self._tree, self._owned = analysis, analysis.tree, ownership(analysis)
        tree, functions = self._tree, analysis.functions
        self._value = node_costs(analysis).value
        self._total = tree.subtree_sums(self._value)
        by_function = np.bincount(tree.function, self._total, len(functions))
        is_large = by_function >= _MIN_CALL_SHARE * self._value.sum()
        foreign = np.flatnonzero(is_large & ~self._owned.is_own)
        about = analysis.run["functions"].select(["name", "module", "path"]).take(foreign)
        self._by_name = defaultdict[str, list[int]](list)
        for function, *texts in zip(foreign.tolist(), *about.to_pydict().values(), strict=True):
            self._by_name[spell(*texts)].append(function)
        self._entry = self._entries()
        # Findings on ranks and teams judge these.
        self._is_open = ~(
            tree.is_of(*MPI_OPS, *OPENMP_OPS) | analysis.starts_or_ends_mpi | is_idle(analysis)
        )
        # A device's runtime spins, locks and allocates as it sees fit.
        self._is_open &= ~tree.with_callees(tree.is_of(Op.DEVICE_API, Op.KERNEL))

    def _functions_named(self, names: str) -> list[int]:
        return [f for name in name_set(names).among(self._by_name) for f in self._by_name[name]]

    def _is_any(self, names: str) -> Array:
        """True for the nodes of these foreign functions."""
        chosen = np.zeros(len(self._analysis.functions), bool)
        chosen[self._functions_named(names)] = True
        result: Array = chosen[self._tree.function]
        return result

    def _entries(self) -> Array:
        """`Ownership.entry`, past the frames that have no name or only pass a call on."""
        tree, functions = self._tree, self._analysis.run["functions"]
        skipped = pc.or_(
            functions["unresolved"], pc.ends_with(functions["name"], "@plt")
        ).to_numpy()
        opens = (self._owned.entry != NONE) & ~skipped[tree.function] & ~self._is_any(_TRANSPARENT)
        # The JVM's interpreter stands for any method, so also for the program's.
        is_program = (self._owned.entry == NONE) | self._is_any("Interpreter")
        entry = np.full(len(tree.parent), NONE, np.int64)
        for nodes in tree.levels:
            above = follow(tree.parent[nodes], entry)
            first = np.where((above == NONE) & opens[nodes], nodes, above)
            entry[nodes] = np.where(is_program[nodes], NONE, first)
        return entry

    def _share_beneath(self, nodes: Array, names: str) -> float:
        sums = self._tree.subtree_sums(self._value * self._tree.with_callees(self._is_any(names)))
        return float(sums[nodes].sum() / self._total[nodes].sum())

    def _marked_calls(self, cause: Cause, sign: Sign) -> Iterator[_Mark]:
        """One for each function of the program in which the sign holds."""
        if not self._functions_named(sign.call):
            return
        marked = self._is_any(sign.call) & self._is_open & (self._total > 0)
        if not marked.any():
            return
        is_entry = self._entry == np.arange(len(marked))
        if sign.via != "*":
            marked &= is_entry | follow(self._entry, self._is_any(sign.via), False)
        marked &= ~follow(self._tree.parent, self._tree.with_callees(marked), False)
        nodes = np.flatnonzero(marked)
        nodes = nodes[sign.only(self._analysis, nodes)] if sign.only and len(nodes) else nodes
        callers = self._owned.own_function[nodes]
        costs = np.bincount(callers + 1, self._total[nodes])
        for caller in np.argsort(-costs, kind="stable")[:_MAX_SITES] - 1:
            if costs[caller + 1] >= _MIN_CALL_SHARE * self._value.sum():
                own = nodes[callers == caller]
                if self._only_runs_program(sign, int(caller), own):
                    continue
                for function in self._likely_callers(cause, sign, int(caller), own):
                    if (lines := self._test_calls(sign, function, own)) is not None:
                        yield _Mark(cause, function, own, lines)
                        break

    def _only_runs_program(self, sign: Sign, caller: int, nodes: Array) -> bool:
        """As a framework's or a thread's start does, whose name may resemble a costly call."""
        if sign.source or sign.beneath or sign.only or node_calls(self._analysis)[nodes].sum() > 1:
            return False
        is_below = self._tree.with_callees(np.isin(np.arange(len(self._value)), nodes))
        inside = self._value[is_below & (self._owned.own_function != caller)].sum()
        least = max(_MIN_WHOLE * self._value.sum(), _MIN_CALLED_BACK * self._total[nodes].sum())
        return bool(inside >= least)

    def _likely_callers(self, cause: Cause, sign: Sign, caller: int, nodes: Array) -> list[int]:
        """The caller in the stacks, and those that the stacks lost and whose text spells it."""
        analysis = self._analysis
        entries = np.where(self._entry[nodes] == NONE, nodes, self._entry[nodes])
        modules = analysis.functions["module"].iloc[self._tree.function[entries]]
        if not (cause.spelled and modules.str.contains(_WITHOUT_FRAMES).any()):
            return [caller]
        lost = [
            one
            for one in lost_callers(analysis, nodes)
            if site_of(analysis, one).listing.find(cause.spelled)
        ]
        listing = None if caller == NONE else site_of(analysis, caller).listing
        is_cleared = listing is not None and listing.text and not listing.find(cause.spelled)
        if sign.source:
            return [caller, *lost]
        return [*lost, caller] if is_cleared else [caller]

    def _marked_callees(self, cause: Cause, sign: Sign) -> Iterator[_Mark]:
        """The same for whatever the lines that a sign finds call by name."""
        assert sign.source
        for site in self._large_sites:
            if not (lines := set(sign.source(site))):
                continue
            caller = follow(self._tree.parent, self._owned.own_function)
            is_called = (caller == site.function) & (
                follow(self._tree.parent, self._owned.entry) == NONE
            )
            called = np.flatnonzero(is_called & self._is_open)
            for function in np.unique(self._tree.function[called]).tolist():
                name = bare_name(self._analysis.name_of(function).removesuffix(">").split(" '")[0])
                uses = set(site.listing.find(rf"\b{re.escape(name)}\(")) if name else set()
                if uses and uses <= lines and function != site.function:
                    nodes = called[self._tree.function[called] == function]
                    yield _Mark(cause, site.function, nodes, uses)

    @cached_property
    def _large_sites(self) -> list[Site]:
        """The program's functions that have source text, and much of the cost in or below them."""
        if not len(self._analysis.run["sources"]):
            return []
        tree, count = self._tree, len(self._analysis.functions)
        totals = np.bincount(tree.function, self._total * tree.is_outermost, count)
        listed = np.unique(column(self._analysis.run["sources"], "function"))
        listed = listed[
            self._owned.is_own[listed] & (totals[listed] >= _MIN_LARGE_SHARE * self._value.sum())
        ]
        return [site_of(self._analysis, function) for function in listed.tolist()]

    def _test_calls(self, sign: Sign, function: int, nodes: Array) -> set[int] | None:
        """The lines that show the sign, or None if it does not hold."""
        if sign.beneath and self._share_beneath(nodes, sign.beneath) < _MIN_BENEATH:
            return None
        if sign.not_beneath and self._share_beneath(nodes, sign.not_beneath) > _MAX_NOT_BENEATH:
            return None
        calls = node_calls(self._analysis)[nodes].sum()
        if calls < sign.min_calls:
            return None
        if function == NONE:
            return None if sign.source else set()
        site = site_of(self._analysis, function)
        if sign.languages and site.language not in sign.languages:
            return None
        if not (sign.source or sign.min_calls):
            return set()
        is_marked = np.zeros(len(self._total), bool)
        is_marked[nodes] = True
        lines = set(self._line_rows(site, self._tree.with_callees(is_marked))["line"])
        if sign.source:
            found = set(sign.source(site))
            if not (lines := lines & found if lines else found):
                return None
        is_once = np.isnan(calls) and bool(lines) and site.repeats(lines) is False
        return None if sign.min_calls and is_once else lines

    def _line_rows(self, site: Site, is_chosen: Array) -> pd.DataFrame:
        rows = own_lines(self._analysis)
        node = rows["node"].to_numpy()
        is_own = is_chosen[node] & (self._owned.own_function[node] == site.function)
        chosen: pd.DataFrame = rows[is_own & (rows["file"] == site.listing.file)]
        return chosen

    def _applies(self, sign: Sign) -> bool:
        return (
            len(self._analysis.threads) >= sign.min_threads
            or not self._analysis.tracks["ident"].notna().any()
        )

    def _claim_calls(self, causes: Sequence[Cause]) -> list[Claim]:
        """The outermost sign on a path wins, and on one node the first in the catalogue."""
        tree = self._tree
        marks: list[_Mark] = []
        mark = np.full(len(tree.parent), NONE, np.int64)
        for cause in causes:
            for sign in filter(self._applies, cause.signs):
                marked = self._marked_callees if sign.with_calls else self._marked_calls
                for one in marked(cause, sign) if sign.call or sign.with_calls else ():
                    mark[one.nodes[mark[one.nodes] == NONE]] = len(marks)
                    marks.append(one)
        for nodes in tree.levels[1:]:
            above = mark[tree.parent[nodes]]
            mark[nodes] = np.where(above == NONE, mark[nodes], above)
        claims = []
        for number in np.unique(mark[mark != NONE]):
            cause, function, nodes, lines = marks[number]
            call = int(np.bincount(tree.function[nodes], self._total[nodes]).argmax())
            call = self._outermost_module(nodes, call)
            parts = (mark == number) & self._is_open
            is_direct = function == follow(tree.parent[nodes[:1]], self._owned.own_function)[0]
            claims.append(Claim(cause, function, parts.astype(np.float32), call, lines, is_direct))
        return claims

    def _outermost_module(self, nodes: Array, call: int) -> int:
        """Estimated paths put nested imports side by side, but the first has the greatest total."""
        analysis = self._analysis
        is_module = (analysis.functions["name"] == "<module>").to_numpy() & ~self._owned.is_own
        if not (analysis.paths_are_estimated and is_module[self._tree.function[nodes]].any()):
            return call
        totals = analysis.by_function[analysis.metrics[0]]["total"]
        return index_of_max(totals[is_module[totals.index]])

    def _claim_own_code(self, causes: Sequence[Cause], is_free: Array) -> Iterator[Claim]:
        owned = self._owned

        is_free = is_free & (owned.own_function != NONE) & ~self._tree.is_of(Op.WAIT, Op.SYSTEM)
        is_free &= is_part_of_caller(self._analysis)
        costs = np.bincount(owned.own_function[is_free], self._value[is_free], 1)
        for function in np.argsort(-costs, kind="stable")[:_MAX_SITES].tolist():
            if costs[function] < _MIN_SITE_SHARE * self._value.sum():
                return
            site = site_of(self._analysis, function)
            is_own = is_free & (owned.own_function == function)
            rows = self._own_rows(site, is_free)
            count = len(rows)
            has_lines = count > 0
            for cause, sign in ((c, s) for c in causes for s in c.signs if s.source and not s.call):
                assert sign.source
                if not self._fits(sign, site, has_lines) or not (lines := set(sign.source(site))):
                    continue
                if has_lines and 0 not in lines:
                    found, rows = rows[rows["line"].isin(lines)], rows[~rows["line"].isin(lines)]
                    if len(found):
                        parts = self._parts_of(found) + self._inlined_parts(site, found, is_own)
                        yield Claim(cause, function, parts, NONE, lines)
                elif _is_innermost(site, lines) and (len(rows) == count):
                    yield Claim(cause, function, is_own.astype(np.float32), NONE, lines - {0})
                    break

    def _own_rows(self, site: Site, is_free: Array) -> pd.DataFrame:
        """V8 may book the lines of an inlined function under its caller."""
        if site.language != "javascript" or not site.listing.text:
            return self._line_rows(site, is_free)
        rows = own_lines(self._analysis)
        rows = rows[is_free[rows["node"]] & (rows["file"] == site.listing.file)]
        is_here = rows["line"].isin(list(site.listing.code))
        if site.is_top_level:
            is_here &= ~rows["line"].isin([n for one in site.callees for n in one.listing.code])
            is_here &= self._owned.own_function[rows["node"]] == site.function
        return rows[is_here]

    def _parts_of(self, rows: pd.DataFrame) -> Array:
        cost = np.bincount(rows["node"], rows["cost"], len(self._value))
        parts: Array = cost / np.where(cost > 0, np.maximum(self._value, cost), 1)
        return parts.astype(np.float32)

    def _inlined_parts(self, site: Site, found: pd.DataFrame, is_own: Array) -> Array:
        """Once V8 has inlined a function, it books most of its time on the line that calls it."""
        is_whole = found["cost"].sum() >= _MIN_WHOLE * self._value[is_own].sum()
        if site.language != "javascript" or not (site.caller and is_whole):
            return np.zeros(len(is_own), np.float32)
        rows = self._line_rows(site.caller, self._owned.entry == NONE)
        return self._parts_of(rows[rows["line"].isin(site.call_lines)])

    def _fits(self, sign: Sign, site: Site, has_lines: bool) -> bool:
        if sign.languages and site.language not in sign.languages:
            return False
        return self._applies(sign) and (has_lines or not sign.needs_lines)

    def _callers_in_time(self, claim: Claim) -> Array:
        """By function: the claim's samples that directly follow one of its own on their thread."""
        samples, count = self._analysis.run["samples"], len(self._analysis.functions)
        track, time = column(samples, "track"), column(samples, "time", NONE)
        if not len(time) or (time == NONE).any():
            return np.zeros(count)
        order = np.lexsort((time, track))
        node = follow(column(samples, "stack")[order], self._tree.node_of_stack)
        function = self._owned.own_function[node]
        last = np.maximum.accumulate(np.where(function != NONE, np.arange(len(node)), 0))
        follows = (claim.parts[node] > 0) & (function[last] != NONE)
        follows &= track[order] == track[order][last]
        return np.bincount(function[last][follows], minlength=count).astype(float)

    def _attach(self, claim: Claim, claims: Sequence[Claim]) -> Iterator[Claim]:
        """Shares out cost that has no caller, as a collector's has, or whose stacks are broken."""
        weights = np.zeros(len(self._analysis.functions))
        if self._analysis.name_of(claim.call).startswith("("):
            weights = self._callers_in_time(claim)
        related = [
            other
            for other in claims
            if other.function != NONE and claim.cause.id in (other.cause.id, *other.cause.brings)
        ]
        for other in related if not weights.any() else ():
            weights[other.function] += other.parts @ self._value
        if claim.cause.spelled and weights.sum() < _MIN_CALL_SHARE * (claim.parts @ self._value):
            functions = np.unique(column(self._analysis.run["sources"], "function")).tolist()
            sites = [site_of(self._analysis, f) for f in functions if self._owned.is_own[f]]
            found = [
                site.function
                for site in sites
                if (lines := site.listing.find(claim.cause.spelled)) and site.repeats(lines)
            ]
            weights[found] = len(found) == 1
        if not weights.any() and claim.cause.runs_apart:
            is_owned = self._owned.own_function != NONE
            own = np.bincount(self._owned.own_function[is_owned], self._value[is_owned], 1)
            weights[own.argmax()] = own.max() > _MIN_WHOLE * own.sum()
        if not weights.any():
            yield claim
        for function in np.argsort(-weights, kind="stable")[:_MAX_SITES].tolist():
            if weights[function]:
                parts = claim.parts * np.float32(weights[function] / weights.sum())
                yield Claim(claim.cause, function, parts, claim.call, is_direct=False)

    def _writer_of(self, function: int) -> int:
        """A constructor or destructor that the compiler wrote is not where anything is changed."""
        for _ in range(_MAX_GENERATED_DEPTH):
            if function == NONE or not _GENERATED.search(self._analysis.name_of(function)):
                break
            if not (caller := site_of(self._analysis, function).caller):
                break
            function = caller.function
        return function

    def _joined(self, claims: Sequence[Claim]) -> list[Claim]:
        """One claim for each cause and function, with its side effects. The costliest leads."""
        groups: dict[tuple[Cause, int], list[Claim]] = defaultdict(list)
        for claim in sorted(claims, key=lambda claim: -(claim.parts @ self._value)):
            claim.function = self._writer_of(claim.function)
            groups[claim.cause, claim.function].append(claim)
        joined = {}
        for key, (first, *others) in groups.items():
            joined[key] = replace(first, parts=first.parts + sum(one.parts for one in others))
        for key, claim in list(joined.items()):
            cause, function = key
            for other in [
                one for one in joined if one[1] == function and one[0].id in cause.brings
            ]:
                least = _MIN_OF_SIDE_EFFECT * (joined[other].parts @ self._value)
                if key in joined and claim.parts @ self._value >= least:
                    claim.parts = claim.parts + joined.pop(other).parts
        return list(joined.values())

    def claims(self, causes: Sequence[Cause]) -> list[Claim]:
        claims = self._claim_calls(causes)
        is_free = self._is_open & (sum(claim.parts for claim in claims) == 0)
        claims += self._claim_own_code(causes, is_free)
        attached = [
            part
            for claim in claims
            for part in ([claim] if claim.function != NONE else self._attach(claim, claims))
        ]
        return self._joined(attached)


def _is_innermost(site: Site, lines: Collection[int]) -> bool:
    """Whether these lines are as likely as any to hold the function's cost. 0 stands for all."""
    listing = site.listing
    if 0 in lines:
        return True
    return not site.is_top_level and max(map(listing.depth, lines)) >= listing.greatest_depth
