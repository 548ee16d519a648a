"""Finds a run's binaries, and resolves recorded addresses to their code and lines."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.model.symbols import module_label
from reportgen.readers.symbolization.binutils import BinutilsError, SourceLocation, run_addr2line
from reportgen.readers.symbolization.diagnostics import SourceDiagnostics, is_newer, recording_end
from reportgen.readers.symbolization.elf import Elf, Symbol
from reportgen.readers.symbolization.languages import language_of
from reportgen.readers.symbolization.roots import SourceRoots
from reportgen.readers.symbolization.symbol_names import bare_name

# Wherever code is loaded, it keeps its place within a page.
_PAGE = 4096
_MOVED = "its functions lie at other addresses, or have other sizes, than the recorded ones"

_MAX_ALIKE = 50


class AddressResolver:
    """Maps perf's addresses (file offsets in stacks, else in memory) to a binary's."""

    def __init__(self, binary: Elf, mappings: Sequence[dict[str, Any]]) -> None:
        self._binary = binary
        self._mappings = mappings
        # Why the binary seems not to be the one that ran.
        self.doubt: str | None = None

    def locate(self, bare: str | None, address: int, offset: int | None) -> int | None:
        """`bare` is the function's bare name, or None for code without a symbol."""
        binary, unnamed = self._binary, None
        for candidate in self._candidates(address):
            symbol = binary.symbol_at(candidate)
            if bare is None or symbol is None:
                unnamed = candidate
            elif offset in (None, candidate - symbol.start) and (
                not bare or bare in binary.names_at(symbol.start)
            ):
                return candidate
        if bare and (symbols := binary.symbols_named(bare)):
            return self._in_symbols(symbols, address, offset)
        # A binary may have been stripped of the symbols that the profiler still saw.
        return unnamed

    def _candidates(self, address: int) -> Iterator[int]:
        binary = self._binary
        mapped = (m for m in self._mappings if 0 <= address - m["start"] < m["bytes"])
        in_file = next((address - m["start"] + m["offset"] for m in mapped), address)
        if (found := binary.address_of(in_file)) is not None:
            yield found
        if binary.has_fixed_addresses and binary.holds_code_at(address):
            yield address

    def _in_symbols(self, symbols: list[Symbol], address: int, offset: int | None) -> int | None:
        if offset is None:
            # The place within the page is enough where a function is no longer than one.
            inside = [(s, (address - s.start) % _PAGE) for s in symbols]
            inside = [(symbol, at) for symbol, at in inside if at <= symbol.size]
            if len(inside) == 1 and inside[0][0].size <= _PAGE:
                return inside[0][0].start + inside[0][1]
            self.doubt = self.doubt if inside else _MOVED
            return None
        # A return address may lie just after a function's last instruction.
        fitting = [symbol for symbol in symbols if offset <= symbol.size]
        unmoved = [symbol for symbol in fitting if (symbol.start + offset - address) % _PAGE == 0]
        if not unmoved:
            self.doubt = _MOVED
        chosen = unmoved or fitting
        return chosen[0].start + offset if len(chosen) == 1 else None


@dataclass
class Binary:
    elf: Elf
    # By frame: an address inside its instruction.
    addresses: dict[int, int]
    # Why it seems not to be the one that ran.
    doubt: str | None


def find_binaries(
    run: Run, frames: pd.DataFrame, roots: SourceRoots, notes: SourceDiagnostics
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
        if not (elf := _find_elf(path, build_ids, roots, notes)):
            if rows["line"].isna().all() and rows["is_hot"].any():
                message = "Binaries with hot code were not found under the source roots"
                notes.add(Level.INFO, message, module_label(path))
            continue
        locator = AddressResolver(elf, mappings)
        addresses = _resolve_addresses(rows, locator)
        if build_ids and elf.build_id:
            # The build id settles it either way.
            doubt = None if _has_id(elf, build_ids) else "its build id is not the recorded one"
        elif not addresses:
            doubt = locator.doubt or "none of the recorded addresses can be placed in it"
        elif is_newer(elf.path, recording_end(run)):
            doubt = locator.doubt or "it was modified after the recording"
        else:
            doubt = locator.doubt
        yield Binary(elf, addresses, doubt and warn_binary_mismatch(elf, doubt, notes))


def warn_binary_mismatch(elf: Elf, reason: str, notes: SourceDiagnostics) -> str:
    sentence = f"The binary {elf.path.name} may not be the one that ran: {reason}"
    notes.add(Level.WARNING, sentence)
    return f"{sentence}."


def _has_id(elf: Elf, build_ids: set[str]) -> bool:
    # perf pads a short id with zeros, and cuts a long one at 20 bytes.
    own = (elf.build_id or "")[:40].rstrip("0")
    return any(own == one.rstrip("0") for one in build_ids)


def _find_elf(
    path: str, build_ids: set[str], roots: SourceRoots, notes: SourceDiagnostics
) -> Elf | None:
    found = []
    for file in roots.find(path)[:_MAX_ALIKE]:
        with suppress(ValueError):
            found.append(Elf(file))
    if same := [elf for elf in found if _has_id(elf, build_ids)]:
        return same[0]
    if len({elf.build_id or elf.path for elf in found}) > 1:
        message = "Several binaries under the source roots fit; choose one with --source-map"
        notes.add(Level.WARNING, message, module_label(path))
        return None
    return found[0] if found else None


def _resolve_addresses(rows: pd.DataFrame, locator: AddressResolver) -> dict[int, int]:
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


def resolve_lines(
    binary: Binary, frames: pd.DataFrame, is_own: Callable[[str], bool], notes: SourceDiagnostics
) -> dict[int, SourceLocation]:
    """By frame, for those without a line. `is_own` tells the files under the roots."""
    rows = frames.loc[list(binary.addresses)]
    with_inlined = set(rows.loc[rows["inlined"], "address"])
    rows = rows.loc[rows["line"].isna(), ["name", "address", "inlined", "is_hot"]]
    if not len(rows):
        return {}
    try:
        chains = run_addr2line(binary.elf, (binary.addresses[frame] for frame in rows.index))
    except BinutilsError as error:
        notes.add(Level.WARNING, f"{error}, so addresses are not turned into lines")
        return {}
    places = {}
    for frame, name, address, inlined, _ in rows.itertuples(name=None):
        chain = chains.get(binary.addresses[frame], [])
        if inlined:
            chain = [one for one in chain[:-1] if bare_name(one.function) == bare_name(name)][:1]
        elif address in with_inlined:
            chain = chain[-1:]
        if place := _best_source_location(chain, is_own):
            places[frame] = place
    if not places and rows["is_hot"].any() and len(rows) == len(binary.addresses):
        message = "Binaries without debug information show assembly only; build them with -g"
        notes.add(Level.INFO, message, binary.elf.path.name)
    return places


def _best_source_location(
    chain: Sequence[SourceLocation], is_own: Callable[[str], bool]
) -> SourceLocation | None:
    """The innermost line of the user's own code, not one of a library that was inlined there."""
    known = [place for place in chain if place.file]
    return next((one for one in known if is_own(one.file or "")), known[-1] if known else None)
