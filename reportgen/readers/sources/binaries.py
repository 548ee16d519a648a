"""Lines for the frames that have only an address."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.model.symbols import module_label
from reportgen.readers.sources.addresses import Locator
from reportgen.readers.sources.elf import Elf
from reportgen.readers.sources.languages import language_of
from reportgen.readers.sources.names import bare_name
from reportgen.readers.sources.notes import Notes, is_newer, recording_end
from reportgen.readers.sources.roots import Roots
from reportgen.readers.sources.tools import Place, ToolError, places_of

_MOST_ALIKE = 50


@dataclass
class Binary:
    elf: Elf
    # By frame: an address inside its instruction.
    addresses: dict[int, int]
    # Why it seems not to be the one that ran.
    doubt: str | None


def located_binaries(
    run: Run, frames: pd.DataFrame, roots: Roots, notes: Notes
) -> Iterator[Binary]:
    """`frames` has the model's columns, with `offset`, `is_leaf` and those of their functions."""
    by_path: dict[str, list[dict[str, Any]]] = {}
    for row in run["mappings"].to_pylist():
        if None not in (row["start"], row["bytes"], row["offset"]):
            by_path.setdefault(row["path"], []).append(row)
    for key, rows in frames[frames["address"].notna()].groupby("path", sort=False):
        path = str(key)
        if not path or path.startswith("[") or language_of(path):
            continue
        mappings = by_path.get(path, [])
        build_ids = {row["build_id"] for row in mappings if row["build_id"]}
        if not (elf := _binary_of(path, build_ids, roots, notes)):
            if rows["line"].isna().all() and rows["is_hot"].any():
                message = "Binaries with hot code were not found under the source roots"
                notes.add(Level.INFO, message, module_label(path))
            continue
        locator = Locator(elf, mappings)
        addresses = _addresses(rows, locator)
        if build_ids and elf.build_id:
            # The build id settles it either way.
            doubt = None if _has_id(elf, build_ids) else "its build id is not the recorded one"
        elif not addresses:
            doubt = locator.doubt or "none of the recorded addresses can be placed in it"
        elif is_newer(elf.path, recording_end(run)):
            doubt = locator.doubt or "it was modified after the recording"
        else:
            doubt = locator.doubt
        yield Binary(elf, addresses, doubt and doubted_binary(elf, doubt, notes))


def doubted_binary(elf: Elf, reason: str, notes: Notes) -> str:
    sentence = f"The binary {elf.path.name} may not be the one that ran: {reason}"
    notes.add(Level.WARNING, sentence)
    return f"{sentence}."


def _has_id(elf: Elf, build_ids: set[str]) -> bool:
    # perf pads a short id with zeros, and cuts a long one at 20 bytes.
    own = (elf.build_id or "")[:40].rstrip("0")
    return any(own == one.rstrip("0") for one in build_ids)


def _binary_of(path: str, build_ids: set[str], roots: Roots, notes: Notes) -> Elf | None:
    found = []
    for file in roots.find(path)[:_MOST_ALIKE]:
        with suppress(ValueError):
            found.append(Elf(file))
    if same := [elf for elf in found if _has_id(elf, build_ids)]:
        return same[0]
    if len({elf.build_id or elf.path for elf in found}) > 1:
        message = "Several binaries under the source roots fit; choose one with --source-map"
        notes.add(Level.WARNING, message, module_label(path))
        return None
    return found[0] if found else None


def _addresses(rows: pd.DataFrame, locator: Locator) -> dict[int, int]:
    """An inlined frame has no symbol of its own, and shares the place of the one that holds it."""
    bare = cache(bare_name)
    leaves = set(rows.loc[rows["is_leaf"], "address"])
    own = rows.loc[~rows["inlined"], ["name", "unresolved", "address", "offset"]]
    found: dict[int, int] = {}
    for name, unresolved, address, offset in own.itertuples(index=False, name=None):
        known = None if pd.isna(offset) else int(offset)
        if (
            at := locator.locate(None if unresolved else bare(name), int(address), known)
        ) is not None:
            # A caller's address is that of the instruction after its call.
            found[address] = at if address in leaves or known == 0 else at - 1
    pairs = zip(rows.index.tolist(), rows["address"].tolist(), strict=True)
    return {frame: found[address] for frame, address in pairs if address in found}


def lines_of(
    binary: Binary, frames: pd.DataFrame, is_own: Callable[[str], bool], notes: Notes
) -> dict[int, Place]:
    """By frame, for those without a line. `is_own` tells the files under the roots."""
    rows = frames.loc[list(binary.addresses)]
    with_inlined = set(rows.loc[rows["inlined"], "address"])
    rows = rows.loc[rows["line"].isna(), ["name", "address", "inlined", "is_hot"]]
    if not len(rows):
        return {}
    try:
        chains = places_of(binary.elf, (binary.addresses[frame] for frame in rows.index))
    except ToolError as error:
        notes.add(Level.WARNING, f"{error}, so addresses are not turned into lines")
        return {}
    places = {}
    for frame, name, address, inlined, _ in rows.itertuples(name=None):
        chain = chains.get(binary.addresses[frame], [])
        if inlined:
            chain = [one for one in chain[:-1] if bare_name(one.function) == bare_name(name)][:1]
        elif address in with_inlined:
            chain = chain[-1:]
        if place := _most_telling(chain, is_own):
            places[frame] = place
    if not places and rows["is_hot"].any() and len(rows) == len(binary.addresses):
        message = "Binaries without debug information show assembly only; build them with -g"
        notes.add(Level.INFO, message, binary.elf.path.name)
    return places


def _most_telling(chain: Sequence[Place], is_own: Callable[[str], bool]) -> Place | None:
    """The innermost line of the user's own code, not one of a library that was inlined there."""
    known = [place for place in chain if place.file]
    return next((one for one in known if is_own(one.file or "")), known[-1] if known else None)
