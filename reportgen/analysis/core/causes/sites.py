"""A function of the program, with its language, its source and the loop that calls it."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.core.causes.listing import Listing, split_arguments
from reportgen.analysis.core.charges import is_top_level, own_lines
from reportgen.analysis.core.ownership import is_nameless, ownership
from reportgen.analysis.core.row_statistics import value_at
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.builder import Memo
from reportgen.model.columns import Array, follow
from reportgen.model.openmp_constructs import source_function
from reportgen.model.owners.rules import file_in_name
from reportgen.model.schema import NONE
from reportgen.readers.symbolization.languages import language_of
from reportgen.readers.symbolization.symbol_names import bare_name

# A function that is called this much more often than its caller is called in a loop.
_MIN_CALLS_PER_CALL = 5
_MAX_CALLERS = 4
_SAME_LANGUAGE = {"cuda": "cpp", "fortranfixed": "fortran", "typescript": "javascript"}
# The first that any function's name or module matches is the language of a program without files.
_TELLING_NAMES = {
    "java": r"^L?(?:java|jdk)[./]|libjvm",
    "go": r"^runtime\.(?:main|goexit)|^main\.main",
    "rust": r"^<?(?:core|alloc)::|^std::rt::|::main$",
    "fortran": r"_MOD_|^MAIN__|gfortran",
    "cpp": r"::|libstdc\+\+|libc\+\+|operator new",
    "c": r"libc[.-]|^main$",
}
_SETTING = re.compile(r"(?i)\b(?:self|this)\.\w*(?:conf|setting|templ|schema|path|pattern)\w*")


class Site:
    def __init__(self, analysis: RunAnalysis, function: int) -> None:
        self.analysis, self.function = analysis, function
        self.name = analysis.name_of(function)
        self.bare_name = bare_name(self.name)
        self.label = re.sub(r"\[abi:\w+\]", "", source_function(self.name))

    @cached_property
    def _sources(self) -> list[dict[str, Any]]:
        """Its rows of source text, and those of the lambdas in it."""
        analysis, owned = self.analysis, ownership(self.analysis)
        if not len(table := analysis.run["sources"]):
            return []
        parts = analysis.tree.function[
            (owned.own_function == self.function) & (owned.entry == NONE)
        ]
        rows: list[dict[str, Any]] = table.filter(
            np.isin(table["function"].to_numpy(), parts)
        ).to_pylist()
        own = [row for row in rows if row["function"] == self.function]
        # A module's own code is shown only around its hot lines.
        return own if own and not self.is_top_level else rows

    @property
    def is_top_level(self) -> bool:
        return is_top_level(self.name)

    @cached_property
    def language(self) -> str | None:
        path = self.analysis.functions["path"].iat[self.function]
        files = (*(str(row["file"]) for row in self._sources), path, file_in_name(self.name))
        language = next(filter(None, map(language_of, files)), None)
        return _SAME_LANGUAGE.get(language or "", language) or program_language(self.analysis)

    @cached_property
    def listing(self) -> Listing:
        file = str(self._sources[0]["file"]) if self._sources else ""
        rows = (row for row in self._sources if row["file"] == file)
        return Listing(file, _numbered_lines(rows), self.language)

    @cached_property
    def file_listing(self) -> Listing:
        """All that the run holds of its file."""
        rows = (
            r for r in self.analysis.run["sources"].to_pylist() if r["file"] == self.listing.file
        )
        return Listing(self.listing.file, _numbered_lines(rows), self.language)

    @cached_property
    def calls(self) -> float:
        """NaN where calls were not counted."""
        assert self.analysis.primary
        calls = self.analysis.by_function[self.analysis.primary]["calls"]
        return value_at(calls, self.function, np.nan)

    @cached_property
    def line_costs(self) -> "pd.Series[float]":
        """Its own cost by line, where the profile has lines."""
        rows, owned = own_lines(self.analysis), ownership(self.analysis)
        node = rows["node"].to_numpy()
        is_own = (owned.own_function[node] == self.function) & (owned.entry[node] == NONE)
        costs: pd.Series[float] = rows[is_own].groupby("line")["cost"].sum()
        return costs

    @cached_property
    def nodes(self) -> Array:
        return np.flatnonzero(self.analysis.tree.function == self.function)

    @cached_property
    def caller(self) -> "Site | None":
        """The program's function through which most of its cost comes."""
        tree, owned = self.analysis.tree, ownership(self.analysis)
        above = tree.parent[self.nodes]
        callers = owned.own_function[above]
        others = (above != NONE) & (callers != NONE) & (callers != self.function)
        if not others.any():
            return None
        totals = tree.summed(self.analysis.metrics[0], "total")
        costs = np.bincount(callers[others], totals[self.nodes[others]])
        return site_of(self.analysis, int(costs.argmax()))

    @cached_property
    def callees(self) -> "list[Site]":
        tree, owned = self.analysis.tree, ownership(self.analysis)
        is_called = follow(tree.parent, owned.own_function) == self.function
        functions = np.unique(owned.own_function[is_called]).tolist()
        return [site_of(self.analysis, one) for one in functions if one != self.function]

    @cached_property
    def call_lines(self) -> list[int]:
        """The lines of its caller that name it."""
        if not (self.caller and self.bare_name):
            return []
        return list(self.caller.listing.find(rf"(?<!def )\b{re.escape(self.bare_name)}\b"))

    @cached_property
    def _is_called_in_loop(self) -> bool:
        if self.caller is None:
            return False
        if pd.notna(self.calls) and self.caller.calls > 0:
            return self.calls >= _MIN_CALLS_PER_CALL * self.caller.calls
        tree = self.analysis.tree
        above = set(follow(tree.parent[self.nodes], tree.function).tolist()) - {NONE}
        names = [self.analysis.name_of(function) for function in above]
        in_comprehension = any(
            is_nameless(name) and name.endswith(("comp>", "expr>")) for name in names
        )
        return in_comprehension or any(map(self.caller.listing.is_in_long_loop, self.call_lines))

    @cached_property
    def looping_caller(self) -> "Site | None":
        """The nearest caller that is known to call it in a loop."""
        site: Site | None = self
        for _ in range(_MAX_CALLERS):
            if site is None or site._is_called_in_loop:
                return site and site.caller
            site = site.caller
        return None

    def repeats(self, lines: Collection[int], column: int | None = None) -> bool | None:
        """Whether one of these lines runs for many items. None where nothing tells."""
        # Python names a comprehension's loop after the item.
        column = None if self.language == "python" else column
        if any(self.listing.is_in_long_loop(at, column) for at in lines) or self.looping_caller:
            return True
        if any(map(self.listing.depth, lines)):
            return None
        site: Site | None = self
        for _ in range(_MAX_CALLERS):
            if site is None or not site.listing.text or site._is_called_back:
                break
            if site.is_top_level or site.bare_name == "main":
                return False
            if (
                site.caller and any(map(site.caller.listing.depth, site.call_lines))
            ) or not site.call_lines:
                break
            site = site.caller
        return None

    @cached_property
    def _is_called_back(self) -> bool:
        """As a handler of requests is."""
        if self.is_top_level or self.bare_name == "main":
            return False
        entry = follow(self.analysis.tree.parent[self.nodes], ownership(self.analysis).entry)
        return bool((entry != NONE).any())

    @cached_property
    def parameters(self) -> list[str]:
        heads = self.listing.find(rf"\b{re.escape(self.bare_name)}\b[^(]*\((.*)")
        if not (heads and self.bare_name):
            return []
        declared = (re.split("[=:]", one)[0] for one in split_arguments(heads[min(heads)][1]))
        names = [re.findall(r"\w+", one) or [""] for one in declared]
        return [one[0 if self.language == "go" else -1] for one in names if one != ["self"]]

    def arguments_for(self, parameter: str) -> dict[int, str]:
        """By line of the caller: what it passes, or "" for the default."""
        assert self.caller
        passed = {}
        for line, call in self.caller.listing.find(rf"\b{re.escape(self.bare_name)}\((.*)").items():
            given = split_arguments(call[1])
            named = [one.partition("=")[2] for one in given if one.startswith(f"{parameter}=")]
            placed = [one for one in given if not re.match(r"\w+=[^=]", one)]
            passed[line] = next(iter(named + placed[self.parameters.index(parameter) :]), "")
        return passed

    def is_same_for_each_item(self, code: str, line: int, callers: int = _MAX_CALLERS) -> bool:
        """Whether an expression has one value all through the nearest loop, here or in a caller."""
        listing, code = self.listing, _SETTING.sub("", code)
        loops = listing.loops(line)
        # Those on the line itself may be a part of the expression, or stand beside it.
        loops = loops[: sum(at == line for at, _ in loops) or 1]
        scope = listing.block(min(line, loops[-1][0])) if loops else list(listing.code)[1:]
        if (variables := listing.inputs(code, line, scope)) is None:
            return False
        if loops:
            items = set().union(*map(listing.loop_variables, loops))
            is_long = listing.is_for_each_item(loops[-1]) and not listing.is_short(loops[-1])
            return bool(items) and not variables & items and is_long
        if (inner := listing.function_at(line)) not in (None, self.bare_name):
            # Of an inlined function, only constants are known to stay the same.
            return all(one.isupper() for one in variables) and bool(
                inner and listing.is_in_long_loop(line)
            )
        if not (self.caller and callers and self.call_lines) or variables & {"self", "this"}:
            return False
        passed = [self.arguments_for(one) for one in variables if one in self.parameters]
        return all(passed) and all(
            self.caller.is_same_for_each_item(
                " ".join(one.get(at, "") for one in passed), at, callers - 1
            )
            for at in (passed[0] if passed else self.call_lines)
        )

    def is_declared_as(self, variable: str, pattern: str, callers: int = _MAX_CALLERS) -> bool:
        """Whether a line of the file matches `pattern`, in which NAME stands for the variable."""
        declaration = pattern.replace("NAME", rf"\b{re.escape(variable)}")
        if self.listing.find(declaration):
            return True
        if variable not in self.parameters:
            return bool(self.file_listing.find(declaration))
        if not (self.caller and callers):
            return False
        return any(
            self.caller.is_declared_as(passed.rpartition(".")[2], pattern, callers - 1)
            for passed in self.arguments_for(variable).values()
            if passed
        )


def _numbered_lines(rows: Iterable[Mapping[str, Any]]) -> dict[int, str]:
    return {
        number: line
        for row in rows
        for number, line in enumerate((row["text"] or "").split("\n"), row["first_line"] or 1)
    }


@cached_per_run
def _sites(analysis: RunAnalysis) -> Memo[int, Site]:
    return Memo(lambda function: Site(analysis, function))


def site_of(analysis: RunAnalysis, function: int) -> Site:
    return _sites(analysis)[function]


@cached_per_run
def program_language(analysis: RunAnalysis) -> str | None:
    functions = analysis.functions
    texts = (functions["name"], functions["module"].drop_duplicates())

    def has(pattern: str) -> bool:
        return any(own.str.contains(pattern).any() for own in texts)

    for language in ("python", "javascript"):
        if language in set(map(language_of, functions["module"].unique())):
            return language
    if has("^_?PyEval_"):
        return "python"
    return next((one for one, name in _TELLING_NAMES.items() if has(name)), None)
