"""The lines to which allocations are put down: the innermost ones outside libraries."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.memory.pools import NO_STACK
from reportgen.model.columns import Array, column, follow
from reportgen.model.schema import NONE
from reportgen.model.trees import levels

_LIBRARY_NAME = re.compile(
    r"(?:[\w:*& ]+ )?<?(?:std|__gnu_cxx|alloc|core|hashbrown|boost|Eigen)::|operator new"
    r"|runtime\.|_start$|__libc_|__GI_|__mmap|_IO_|aten::(?:empty|resize)|(?:java|jdk\.internal|sun)\."
)
_LIBRARY_PATH = re.compile(
    r"(?:/usr)?/(?:lib(?:32|64)?|include)/|/rustc/|<frozen |.*/(?:site|dist)-packages/"
    r"|.*/lib/python\d|lib(?:c|stdc\+\+|c\+\+|cuda(?:rt)?)[.-]"
    # Valgrind gives the C++ library's headers without their folder.
    r"|(?:stl_\w+|basic_string|(?:new_)?allocator|alloc_traits|hashtable\w*|shared_ptr\w*"
    r"|unique_ptr|std_\w+)\.h$|\w+\.tcc$|(?:strn?dup|mmap(?:64)?|s?brk|morecore)\.c$"
)
_LOADER = re.compile(r"_dl_init|call_init|_*dlopen\w*|_find_and_load")


@dataclass(frozen=True)
class AllocationSites:
    # `name`, `file` and `line`.
    places: pd.DataFrame
    # These two are by stack, and can be indexed with the keys of NO_STACK too.
    of_stack: Array
    # Whether it runs while a library or a module is loaded, which keeps its memory by design.
    is_loading: Array

    def describe(self, site: int) -> tuple[str, str]:
        """Return a site's function, and `file:line` as far as that is known."""
        name, file, line = self.places.iloc[site]
        file = "" if pd.isna(file) else re.split(r"[/\\]", file)[-1]
        return name, file if pd.isna(line) or not file else f"{file}:{line}"


def _match_texts(pattern: re.Pattern[str], texts: "pd.Series[str]") -> Array:
    number, distinct = pd.factorize(texts)
    return follow(number, np.array([bool(pattern.match(text)) for text in distinct], bool), False)


def _pseudo_names() -> list[str]:
    return [NO_STACK[stack] for stack in sorted(NO_STACK)]


@cached_per_run
def allocating_names(analysis: RunAnalysis) -> Array:
    """The innermost function of each stack, and of the keys of NO_STACK."""
    names = analysis.functions["name"].to_numpy(object)[analysis.run.stack_functions]
    return np.append(names, np.array(_pseudo_names(), object))


@cached_per_run
def allocation_sites(analysis: RunAnalysis) -> AllocationSites:
    run, functions = analysis.run, analysis.functions
    frames = run["frames"].select(["function", "file", "line"]).to_pandas()
    function = frames.pop("function").to_numpy()
    in_library = _match_texts(_LIBRARY_NAME, functions["name"])
    in_library |= _match_texts(_LIBRARY_PATH, functions["path"])
    is_header = frames["file"].str.startswith(("/usr/include/", "/rustc/"), na=False)
    in_library = in_library[function] | is_header.to_numpy(bool)
    parent, frame = column(run["stacks"], "parent"), column(run["stacks"], "frame")
    own = np.where(in_library[frame], NONE, frame)
    # No path tells a JVM's libraries, but their packages do.
    is_jvm = any(len(run[name]) for name in ("object_samples", "stalls", "native_samples"))
    mine = np.where(is_jvm and ownership(analysis).is_own[function[frame]], frame, NONE)
    is_loading = _match_texts(_LOADER, functions["name"])[function[frame]]
    for nodes in levels(parent)[1:]:
        for found in (own, mine):
            found[nodes] = np.where(found[nodes] == NONE, found[parent[nodes]], found[nodes])
        is_loading[nodes] |= is_loading[parent[nodes]]
    own = np.where(mine == NONE, own, mine)
    frames.insert(0, "name", functions["name"].to_numpy(object)[function])
    frames = pd.concat([frames, pd.DataFrame({"name": _pseudo_names()})], ignore_index=True)
    site = frames.groupby(list(frames), sort=False, dropna=False).ngroup().to_numpy()
    return AllocationSites(
        frames.drop_duplicates(ignore_index=True).astype({"line": "Int64"}),
        site[np.r_[np.where(own == NONE, frame, own), sorted(NO_STACK)]],
        np.r_[is_loading, np.zeros(len(NO_STACK), bool)],
    )
