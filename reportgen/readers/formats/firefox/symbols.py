"""The libraries of a profile, and the names that samply saves in a file beside it."""

from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

from reportgen.model.builder import RunBuilder
from reportgen.readers.common.json_document import as_list, dicts_in, read_json_object
from reportgen.readers.formats.firefox.tables import Json, as_text, item_at
from reportgen.readers.source import Source

_UUID_DIGITS = 32


def _build_key(name: object, debug_id: object) -> tuple[str, str]:
    """The two files spell an id differently."""
    digits = as_text(debug_id).replace("-", "").lower()
    return as_text(name), digits[:_UUID_DIGITS] + digits[_UUID_DIGITS:].lstrip("0")


class Symbols:
    """Names by library and relative address. Those of another build of a library are not used."""

    def __init__(self, source: Source, builder: RunBuilder) -> None:
        self._names: dict[tuple[str, str], dict[int, str]] = {}
        for path in source.companions:
            label = source.label.removesuffix(source.path.name) + path.name
            document = read_json_object(Source(path, label), builder)
            strings = as_list(document.get("string_table"))
            for library in dicts_in(document.get("data")):
                key = _build_key(library.get("debug_name"), library.get("debug_id"))
                self._names[key] = _names_by_address(library, strings)

    def name_at(self, library: Mapping[str, Any], address: int | None) -> str:
        if not self._names or address is None:
            return ""
        key = _build_key(library.get("debugName"), library.get("breakpadId"))
        return self._names.get(key, {}).get(address, "")


def _names_by_address(library: Json, strings: list[Any]) -> dict[int, str]:
    symbols, names = as_list(library.get("symbol_table")), {}
    for pair in as_list(library.get("known_addresses")):
        address, symbol = item_at(as_list(pair), 0), item_at(symbols, item_at(as_list(pair), 1))
        if type(address) is int and isinstance(symbol, dict):
            names[address] = as_text(item_at(strings, symbol.get("symbol")))
    return names


class AddressSpace:
    """Where the libraries lay in the memory of a Gecko profile's process."""

    def __init__(self, libraries: object, named: dict[str, Json]) -> None:
        """A sandboxed process cannot name some libraries, so `named` collects them by their id."""
        self._libraries = []
        for one in dicts_in(libraries):
            if (id := as_text(one.get("breakpadId"))) and one.get("name"):
                named[id] = {"name": one["name"], "path": one.get("path")}
            if type(one.get("start")) is int and type(one.get("end")) is int:
                self._libraries.append(one | named.get(id, {}))
        self._libraries.sort(key=lambda one: one["start"])
        self._starts = [one["start"] for one in self._libraries]

    def locate(self, address: int) -> tuple[Json, int]:
        """The library and the address within it, or no library and the same address."""
        library = item_at(self._libraries, bisect_right(self._starts, address) - 1)
        if library is None or address >= library["end"]:
            return {}, address
        offset = library.get("offset")
        return library, address - library["start"] + (offset if type(offset) is int else 0)
