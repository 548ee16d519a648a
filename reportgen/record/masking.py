"""A recording's own files without secrets, since the folder gets uploaded and archived."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from reportgen.model.secrets import MASK, is_harmless_variable, mask_named, mask_text
from reportgen.model.secrets.environment import Echoes
from reportgen.readers.grouping import printable

_BLOCK_BYTES = 1 << 20


class Masking:
    def __init__(self, environment: Mapping[str, str], host: str, *, is_off: bool) -> None:
        self._variables = {printable(key): printable(value) for key, value in environment.items()}
        self._echoes = Echoes(self._variables.items(), [host])
        self._is_off = is_off

    def text(self, text: str) -> str:
        return printable(text) if self._is_off else self._echoes.mask(printable(text))

    def environment(self) -> dict[str, str]:
        return {
            name: value if self._is_off else self._variable(name, value)
            for name, value in sorted(self._variables.items())
        }

    def _variable(self, name: str, value: str) -> str:
        return mask_named(name, self.text(value)) if is_harmless_variable(name) else value and MASK

    def command(self, words: Sequence[str]) -> list[str]:
        words = [self.text(word) for word in words]
        line = shlex.join(words)
        if self._is_off or (masked := mask_text(line)) == line:
            return words
        try:
            return shlex.split(masked)
        except ValueError:
            return [masked]

    def log(self, path: Path) -> None:
        """Once the variables are masked, nobody can tell their values in a log."""
        if self._is_off or not path.is_file():
            return
        masked = path.with_name(f".{path.name}")
        with (
            path.open(encoding="utf-8", errors="surrogateescape", newline="") as source,
            masked.open("w", encoding="utf-8", errors="surrogateescape", newline="") as target,
        ):
            while block := source.read(_BLOCK_BYTES) + source.readline(_BLOCK_BYTES):
                target.write(self._echoes.mask(block))
        masked.replace(path)
