"""Texts without the values that may be secrets."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from urllib.parse import unquote

from reportgen.model.secrets.environment import MASK, KnownSecrets
from reportgen.model.secrets.names import Secrecy, is_secret_name
from reportgen.model.secrets.patterns import (
    KEY_END,
    KEY_START,
    PATTERN_HINT,
    TERMINAL_CODE,
    TextRange,
    find_random_words,
    find_secret_patterns,
    find_url_passwords,
)
from reportgen.model.secrets.values import (
    NAME_FIELD,
    VALUE_HINT,
    find_literals,
    find_values,
    is_setting,
)

__all__ = ["MASK", "NAME_HINT", "LogMasker", "Masker", "mask_text", "number_collisions"]

# Kernels and templates have long names that look random, so such words count only in commands.
_COMMAND = re.compile(r"\s--?[A-Za-z]|://")
# For RE2: matches every name in which a `Masker` without known values would mask something.
NAME_HINT = (
    rf"{PATTERN_HINT}|{VALUE_HINT}|(?s:(?:{_COMMAND.pattern}).*[^\w/.+-][A-Za-z0-9+][A-Za-z0-9+/]{{27}}"
    rf"|[A-Za-z0-9+/]{{28}}.*(?:{_COMMAND.pattern}))"
)
_INSIDE_WORD = re.compile(r"""[\s"'`]""")
_FILLER = "\0"
_MAX_CONTEXT = 200

_Finder = Callable[[str], Iterator[TextRange]]


class Masker:
    """Masks by form and by name, and also the values that it knows to be secrets.

    It knows those of the hidden `variables`, of the secret options and headers in `commands`, and
    of the passwords in `urls`. The names of `hosts` are no secrets.
    """

    def __init__(
        self,
        variables: Iterable[tuple[str, str]] = (),
        hosts: Iterable[str] = (),
        commands: Iterable[str] = (),
        urls: Iterable[str] = (),
    ) -> None:
        given = [secret for command in commands for secret in _secrets_of(command)]
        given += [(url[a:b], True) for url in urls for a, b in find_url_passwords(url)]
        plain = [(value, is_sure) for text, is_sure in given for value in _plain_spellings(text)]
        self.known_secrets = KnownSecrets(variables, hosts, plain)

    def mask_text(self, text: str) -> str:
        """For a command line, a log, a message or any other text."""
        return _mask_ranges(text, self.find(text))

    def mask_name(self, name: str) -> str:
        """For the name of a function, file or counter, where words such as `token` are common."""
        return _mask_ranges(name, [*self.known_secrets.find(name), *_find_in_name(name)])

    def mask_key(self, key: str) -> str:
        """For a name that things are looked up by, which a variable may well repeat."""
        return _mask_ranges(
            key, [*self.known_secrets.find(key, only_sure=True), *_find_in_name(key)]
        )

    def mask_source(self, text: str) -> str:
        spans = [
            *self.known_secrets.find(text, only_sure=True),
            *find_secret_patterns(text),
            *find_literals(text),
        ]
        # A value's lines are known singly too, and the listing must keep its own.
        return _mask_ranges(text, [(a, b) for a, b in spans if "\n" not in text[a:b]])

    def mask_named(self, name: str, value: str) -> str:
        return MASK if _is_secret(name, value) else self.mask_text(value)

    def mask_label(self, name: str, value: str) -> str:
        if _is_secret(name, value):
            return MASK
        return _mask_ranges(
            value, [*self.known_secrets.find(value, only_sure=True), *_find_in_text(value)]
        )

    def mask_labels(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {key: self.mask_label(key, value) for key, value in labels.items()}

    def mask_command(self, words: Sequence[str]) -> list[str]:
        """The same words. A value may be the word after its option, with all its spaces."""
        line = " ".join(_INSIDE_WORD.sub(_FILLER, word) for word in words)
        spans, masked, start = _merge_ranges(_find_in_text(line))[::-1], [], 0
        for word in words:
            end, own = start + len(word), self.find(word)
            first_gap = line.find(_FILLER, start, end) % (len(line) + 1)
            while spans and spans[-1][0] < end:
                first, last = spans.pop()
                # Behind a gap lies a command inside the word, whose own values end at its spaces.
                if first <= first_gap:
                    own.append((max(first - start, 0), min(last, end) - start))
                if last > end + 1:
                    spans.append((end + 1, last))
            masked.append(_mask_ranges(word, own))
            start = end + 1
        return masked

    def find(self, text: str) -> list[TextRange]:
        return [*_past_terminal_codes(self.known_secrets.find)(text), *_find_in_text(text)]


class LogMasker:
    """Masks one stream, given in pieces of whole lines. Some secrets go on over several."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        # What the next piece must be read after: a private key's first line, or a value's name.
        self._context = ""

    def mask(self, lines: str) -> str:
        text, skipped = self._context + lines, len(self._context)
        spans = [(max(a, skipped) - skipped, b - skipped) for a, b in self._masker.find(text)]
        keys = list(KEY_START.finditer(text))
        last_line = lines[lines.rfind("\n", 0, -1) + 1 :][-_MAX_CONTEXT:]
        last_line = TERMINAL_CODE.sub("", last_line)
        if keys and not KEY_END.search(text, keys[-1].end()):
            self._context = f"{keys[-1][0]}\n"
        else:
            self._context = last_line if NAME_FIELD.search(last_line) else ""
        return _mask_ranges(lines, spans)


def _is_secret(name: str, value: str) -> bool:
    is_plain = not value or (len(value.split()) == 1 and is_setting(name, value))
    return is_secret_name(name) and not is_plain


def _past_terminal_codes(find: _Finder) -> _Finder:
    """Also searches the text as a terminal shows it, since loggers colour names and values."""

    def find_in_both(text: str) -> Iterator[TextRange]:
        yield from find(text)
        if "\x1b" not in text:
            return
        pieces = TERMINAL_CODE.split(text)
        starts = [0, *(code.end() for code in TERMINAL_CODE.finditer(text))]
        shown_starts = [0, *accumulate(map(len, pieces[:-1]))]

        def position(shown: int) -> int:
            piece = bisect_right(shown_starts, shown) - 1
            return starts[piece] + shown - shown_starts[piece]

        for start, end in find("".join(pieces)):
            if end > start:
                yield position(start), position(end - 1) + 1

    return find_in_both


@_past_terminal_codes
def _find_in_text(text: str) -> Iterator[TextRange]:
    yield from find_secret_patterns(text)
    yield from (span for span, _ in find_values(text))
    yield from find_random_words(text)


@_past_terminal_codes
def _find_in_name(name: str) -> Iterator[TextRange]:
    yield from find_secret_patterns(name)
    yield from (span for span, _ in find_values(name, is_name=True))
    if _COMMAND.search(name):
        yield from find_random_words(name)


def _secrets_of(command: str) -> Iterator[tuple[str, bool]]:
    """Each value, and whether it is surely a secret: `--key name` is none."""
    for start, end in find_secret_patterns(command):
        yield command[start:end], True
    for (start, end), secrecy in find_values(command):
        yield command[start:end], secrecy >= Secrecy.LIKELY


def _plain_spellings(value: str) -> set[str]:
    """As it stands, and as the program gets it from a shell or a URL."""
    from_shell = value.replace("'\"'\"'", "'").replace("\\ ", " ")
    return {value, from_shell, from_shell.strip("\"'"), unquote(value)}


def _merge_ranges(spans: Iterable[TextRange]) -> list[TextRange]:
    """Sorted, and without those that are empty or overlap."""
    merged: list[TextRange] = []
    for start, end in sorted(span for span in spans if span[1] > span[0]):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _mask_ranges(text: str, spans: Iterable[TextRange]) -> str:
    pieces, done = [], 0
    for start, end in _merge_ranges(spans):
        pieces += [text[done:start], MASK]
        done = end
    return "".join(pieces) + text[done:]


def number_collisions(masked: Mapping[str, str]) -> dict[str, str]:
    """Numbers the texts that masking made equal, or their values would be taken for one thing's."""
    taken = {text for text, new in masked.items() if new == text}
    counts, apart = Counter[str](), {}
    for text, new in masked.items():
        apart[text] = new
        while new != text and apart[text] in taken:
            counts[new] += 1
            apart[text] = f"{new} ({counts[new] + 1})"
        taken.add(apart[text])
    return apart


mask_text = Masker().mask_text
