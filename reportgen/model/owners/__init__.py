"""Whose code each function is: the program's own, a library's, the runtime's or the kernel's."""

import re
from collections.abc import Callable, Mapping
from fnmatch import translate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.errors import InputError
from reportgen.model.columns import Array, column, distinct_with_inverse, follow, table_of_rows
from reportgen.model.distinct_texts import holds_for
from reportgen.model.name_search import NameFilter
from reportgen.model.operations import Op
from reportgen.model.owners import names, rules
from reportgen.model.run import Run
from reportgen.model.runtimes import is_script
from reportgen.model.schema import NONE
from reportgen.model.schema.code import Owner
from reportgen.model.trees import depths

_CALLS_BACK = NameFilter(search=(names.CALLS_BACK,))
_INTERPRETER = NameFilter(match=(names.INTERPRETER_SYMBOL,))
_LAUNCHER_PACKAGE = re.compile(names.LAUNCHER_PACKAGE)
_LAUNCHER_SCRIPT = re.compile(names.LAUNCHER_SCRIPT)
_CLASS_METHOD = NameFilter(
    match=(r"(?:[\w.$\[\]]+ )?[\w/.$]+[./;](?!part|isra|cold|constp)[\w$<]|L[\w/$]+;",)
)

OWNERS = tuple(Owner)
_OWN, _LIBRARY, _RUNTIME, _KERNEL = map(
    OWNERS.index, (Owner.OWN, Owner.LIBRARY, Owner.RUNTIME, Owner.KERNEL)
)
_POSITIONS: dict[str | None, int] = {None: NONE, **{one: OWNERS.index(one) for one in OWNERS}}


def owner_positions(run: Run) -> Array:
    """By function, in OWNERS: what the run has stored, or else what its names and paths tell."""
    stored = np.full(len(run["functions"]), NONE, np.int8)
    texts = (run["owners"][key].to_pylist() for key in ("function", "owner"))
    for function, owner in zip(*texts, strict=True):
        if owner and function != NONE:
            stored[function] = _POSITIONS[owner]
    return np.where(stored == NONE, _classify(run), stored) if NONE in stored else stored


def owners_of(run: Run) -> list[Owner]:
    return [OWNERS[position] for position in owner_positions(run).tolist()]


def with_owners(run: Run, changes: Mapping[int, Owner] | None = None) -> Run:
    """The run with every function's owner stored, so that it outlasts the paths."""
    owners = dict(enumerate(owners_of(run))) | dict(changes or {})
    return run.with_tables(owners=table_of_rows("owners", owners.items()))


def with_own_files(run: Run, is_own: Callable[[str], bool]) -> Run:
    """Functions in these source files are the program's, wherever they were installed."""
    places = zip(run["functions"]["path"].to_pylist(), _source_files(run), strict=True)
    files = [path if is_script(path) else file for path, file in places]
    own = {file for file in set(files) if rules.owner_of_file(file) and is_own(file)}
    changes = {function: Owner.OWN for function, file in enumerate(files) if file in own}
    return with_owners(run, changes) if changes else run


def with_corrections(run: Run, corrections: Mapping[str, str]) -> Run:
    """By a glob for a function's name, module or file. A later one wins."""
    texts = [run["functions"][key].to_pylist() for key in ("name", "module", "path")]
    places = list(zip(*texts, _source_files(run), strict=True))
    changes: dict[int, Owner] = {}
    for pattern, owner in corrections.items():
        if owner not in list(Owner):
            raise InputError(f"--owner {pattern}={owner}: choose from {', '.join(Owner)}")
        # A path may be given from any of its folders on.
        matches = re.compile(rf"(?:.*[/\\])?{translate(pattern)}").match
        for function, place in enumerate(places):
            if pattern in place or any(map(matches, filter(None, place))):
                changes[function] = Owner(owner)
    return with_owners(run, changes) if changes else run


def _classify(run: Run) -> Array:
    functions = run["functions"]
    name, module, path = (functions[key] for key in ("name", "module", "path"))
    files = pa.array(_source_files(run), pa.string())
    verdicts, position = rules.judge_all(name, module, path, files)
    owners: Array = np.array([_POSITIONS[one] for one in verdicts], np.int8)[position]

    is_open = (owners == NONE) & ~run.functions_of(Op.KERNEL, Op.ANNOTATION)
    owners[is_open & ~run.functions_of(Op.COMPUTE)] = _RUNTIME
    owners[is_open & run.functions_of(Op.SYSTEM)] = _KERNEL
    owners[is_open & (owners == NONE) & column(functions, "unresolved", False)] = _LIBRARY
    if holds_for(is_script, path).any() or _INTERPRETER.matches(name).any():
        rest = np.flatnonzero(is_open & (owners == NONE))
        owners[rest[~_CLASS_METHOD.matches(name.take(rest))]] = _RUNTIME
    if NONE in owners:
        _decide_by_callers(owners, run)
    owners[owners == NONE] = _OWN
    main = pc.index(name, "main").as_py()
    if main != NONE and pc.any(pc.starts_with(name, "std::rt::lang_start")).as_py():
        # Rust's compiler writes this one, and the program's has its crate's name.
        owners[main] = _RUNTIME
    if _LIBRARY in owners:
        owners[_installed_program(run, owners)] = _OWN
    return owners


def _source_files(run: Run) -> list[str]:
    """One source file of each function, and the program's if it has lines in several."""
    files = [""] * len(run["functions"])
    frames = run["frames"].select(["function", "file", "inlined"])
    if frames["file"].null_count == len(frames):
        return files
    places = frames.to_pandas().dropna(subset="file").drop_duplicates().sort_values("file")
    for function, file, inlined in places.itertuples(index=False, name=None):
        # All samples of a function may lie in the templates that were inlined into it.
        if rules.is_standard_header(file) and inlined is not True:
            continue
        if not files[function] or rules.owner_of_file(files[function]):
            files[function] = file
    return files


def _decide_by_callers(owners: Array, run: Run) -> None:
    """A function without a place is a helper of the foreign code that alone calls it."""
    callee, radix = run.stack_functions, len(owners)
    caller = follow(column(run["stacks"], "parent"), callee)
    pairs = np.sort((caller.astype(np.int64) * radix + callee)[owners[callee] == NONE])
    caller, callee = np.divmod(pairs[np.diff(pairs, prepend=pairs[:1] - 1) != 0], radix)

    def spread(sources: Array, owner: int) -> None:
        while len(sources):
            first = np.searchsorted(caller, sources)
            count = np.searchsorted(caller, sources, "right") - first
            calls = np.arange(count.sum()) + np.repeat(first - np.cumsum(count) + count, count)
            called = callee[calls]
            sources = distinct_with_inverse(called[owners[called] == NONE])[0]
            owners[sources] = owner

    def of(*wanted: int) -> Array:
        return np.flatnonzero(np.isin(owners, wanted))

    spread(of(_KERNEL), _KERNEL)
    foreign = of(_RUNTIME, _LIBRARY)
    calling_back = foreign[_CALLS_BACK.matches(run["functions"]["name"].take(foreign))]
    # NONE calls the outermost functions.
    spread(np.concatenate([[NONE], of(_OWN), calling_back]), _OWN)
    for owner in (_RUNTIME, _LIBRARY):
        spread(of(owner), owner)


def _is_launcher(name: pa.StringScalar, path: pa.StringScalar) -> bool:
    is_top_level = name.as_py().startswith(("<module>", "(anonymous"))
    file = path.as_py()
    return bool(file.startswith("<") or (is_top_level and _LAUNCHER_SCRIPT.search(file)))


def _installed_program(run: Run, owners: Array) -> list[int]:
    """The functions of what looks like a library, but is the program that was started."""
    own, foreign = (run["functions"].filter(owners == one) for one in (_OWN, _LIBRARY))
    libraries = np.flatnonzero(owners == _LIBRARY).tolist()
    name, module, path = (
        dict(zip(libraries, foreign[key].to_pylist(), strict=True))
        for key in ("name", "module", "path")
    )
    if not all(map(_is_launcher, own["name"], own["path"])):
        # The program `curl` does its work in libcurl.
        stems = {f"lib{one}" for one in own["module"].unique().to_pylist() if one}
        return [f for f in libraries if module[f].partition(".")[0] in stems]
    packages = {
        function: rules.package_of(name[function], path[function]) for function in libraries
    }
    depth = np.full(len(owners), np.inf)
    np.minimum.at(depth, run.stack_functions, depths(column(run["stacks"], "parent")))
    # Its main module comes first, and otherwise the package that is entered first.
    candidates = [
        (not path[f].endswith("__main__.py"), name[f] == "<module>", depth[f], package)
        for f, package in packages.items()
        if package and not _LAUNCHER_PACKAGE.fullmatch(package)
    ]
    program = min(candidates)[-1] if candidates else None
    return [function for function, package in packages.items() if package == program]
