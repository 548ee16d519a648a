"""Which of a Python program's imports cost time although the run does not use them."""

import re

import numpy as np

from reportgen.analysis.core.causes.savings import is_cprofile, node_costs
from reportgen.analysis.core.causes.sites import site_of
from reportgen.analysis.core.ownership import Owner, ownership
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, follow
from reportgen.model.owners.rules import package_of
from reportgen.model.schema import NONE

_MIN_IMPORT_S = 0.15


@cached_per_run
def _is_importing(analysis: RunAnalysis) -> Array:
    tree = analysis.tree
    inside: Array = analysis.functions["path"].str.contains("importlib._boot").to_numpy(bool)
    if is_cprofile(analysis):
        # Imports nest, so estimated paths put some modules below other callers.
        is_module = (analysis.functions["name"] == "<module>").to_numpy()
        inside = inside | (is_module & ~ownership(analysis).is_own)
    return tree.with_callees(inside[tree.function])


def _package(analysis: RunAnalysis, function: int) -> str:
    """A library's package, or the module of the standard library or the program."""
    name, module, path = map(str, analysis.functions.loc[function, ["name", "module", "path"]])
    return package_of(name, path) or module.removesuffix(".py").partition("/")[0]


def _is_used(analysis: RunAnalysis, module: int) -> bool:
    """Whether anything outside imports is known to use a module's package."""
    tree, owned, package = analysis.tree, ownership(analysis), _package(analysis, module)
    is_later = ~_is_importing(analysis) & (node_costs(analysis).value > 0)
    entered = follow(owned.entry[is_later], tree.function)
    running = np.union1d(entered, owned.own_function[is_later])
    word = re.compile(rf"(?<![\w-])_?{re.escape(package)}\b")
    for function in running[running != NONE].tolist():
        about = analysis.functions.iloc[function]
        if word.search(f"{about['path']} {about['name']}"):
            return True
        # Redaction leaves nothing to tell the libraries apart by.
        if (
            owned.owner_of(function) == owned.owner_of(module) == Owner.LIBRARY
            and "/" not in about["path"]
        ):
            return True
    sites = [site_of(analysis, f) for f in running[running != NONE].tolist() if owned.is_own[f]]
    # Compiled code leaves no frames, but the program's text names it.
    imports = (
        rf"^\s*(?:import {word.pattern}[\w.]*(?: as (\w+))?|from {word.pattern}\S* import (.*))"
    )
    text = "\n".join(row or "" for row in analysis.run["sources"]["text"].to_pylist())
    names = {package, *re.findall(r"\w+", " ".join(map(" ".join, re.findall(imports, text, re.M))))}
    use = rf"^(?!\s*(?:import|from) ).*\b(?:{'|'.join(map(re.escape, names - {'as'}))})[.(]"
    return any(
        not (
            site.is_top_level
            and re.match(r"def |class ", site.listing.code[min(site.listing.heads(at))])
        )
        for site in sites
        for at in site.listing.find(use)
    )


def is_unused_import(analysis: RunAnalysis, nodes: Array) -> Array:
    """True for the modules that the program imports, at some cost, and is not seen to use."""
    tree, costs = analysis.tree, node_costs(analysis)
    assert analysis.primary
    is_imported = _is_importing(analysis) & (ownership(analysis).own_function != NONE)
    if costs.length_s and costs.share[is_imported].sum() * costs.length_s < _MIN_IMPORT_S:
        return np.zeros(len(nodes), bool)
    modules = tree.function[nodes]
    if is_cprofile(analysis):
        # Caller pairs do not tell which import loads which module, so the costliest stands for all.
        totals = analysis.by_function[analysis.primary]["total"]
        is_module = (analysis.functions["name"] == "<module>") & ~ownership(analysis).is_own
        if not is_module.any():
            return np.zeros(len(nodes), bool)
        modules = np.full(len(nodes), totals[is_module[totals.index]].idxmax())
    unused = [one for one in np.unique(modules).tolist() if not _is_used(analysis, one)]
    result: Array = np.isin(modules, unused) & is_imported[nodes]
    return result


def starts_unused_imports(analysis: RunAnalysis, nodes: Array) -> Array:
    """The same for the calls of the import system, where the paths below them are estimates."""
    return (
        is_unused_import(analysis, nodes) if is_cprofile(analysis) else np.zeros(len(nodes), bool)
    )
