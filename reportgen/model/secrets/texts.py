"""Secrets that are known by their form, or by the name before them."""

import json
import re
import shlex
from itertools import pairwise
from typing import Any

MASK = "***"

# Language models count tokens and have tokenizers.
_NOT_TOKENS = r"(?!s|i[sz]e)"
_SECRET_WORDS = (
    r"secret|passw(?:or)?d|passphrase|credential|authori[sz]ation|cookie|webhook|dbpass"
    rf"|(?:api|access|private|encryption|account)_?key|token{_NOT_TOKENS}"
)
_SECRET_PARTS = r"key|pass|pwd|pw|auth|pat|dsn|jwt|salt|sig(?:nature)?|session|license|bearer"
_SECRET_NAME = re.compile(rf"{_SECRET_WORDS}|(?<![a-z])(?:{_SECRET_PARTS})(?![a-z])", re.IGNORECASE)
_SURE_NAME = re.compile(_SECRET_WORDS, re.IGNORECASE)
_SOURCE_LITERAL = re.compile(r"""(\b(\w+)["'\]]* *(?::?=|:) *[rbu]?(["']))[^"'\n]{6,}(?=\3)""")
_SURE_NUMBER = re.compile(r"passw(?:or)?d$|secret$", re.IGNORECASE)
# The working folder, ids of hardware and of a browser's frames, switches, and names that only
# say where a secret is or how large.
_HARMLESS_NAME = re.compile(
    r"(?:OLD)?PWD|(?i:cpu_signature|\w*frame_token|_*sort_key|__no_\w+|XDG_SESSION_\w+"
    r"|\w+_(?:handle|size|length|count|type|file|path|dir|sock))"
)
# One word of a shell, whose quotes and backslashes may hold spaces.
_VALUE_AT = re.compile(r"""(?:"[^"]*"|'[^']*'|\\ |[^\s"'])+""")
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]+)(=|["']: ?)""")
_OPTION = re.compile(r"(?<!\S)(--?[A-Za-z][\w.-]*)(\s+)(?!--)")
_HEADER = re.compile(r"(?<![\w./:-])([A-Za-z][\w-]*)(:(?![:/]) *(?:(?:Bearer|Basic|token) +)?)")
_QUERY_VALUE_AT = re.compile(r"""[^\s"'&]+""")
_KEY_PREFIXES = r"gh[pousr]_|github_pat_|glpat-|hf_|sk-|[sr]k_live_|xox[a-z]-|AIza|pypi-|npm_"
# In each of these the first group is kept and the rest is masked.
_SECRET_FORMS = re.compile(
    r"(://[^/\s:@]*:)[^\s]+(?=@)|(://)[^/\s:@]{16,}(?=@)|(\bBearer +)[\w.~+/=-]+"
    r"|(hooks\.slack\.com/services/|/api/webhooks/)[\w/-]+"
    r"|((?<!\S)(?:-u ?|--user[ =])\w[^\s:]*:)\S+|(\bsshpass +-p *)\S+"
    r"|(\b(?:mysql|mariadb)\w* (?:\S+ ){0,20}?-p)\S+"
    r"|(\b(?:docker|podman) login (?:\S+ ){0,9}?-p +)\S+"
    r"|(\bredis-\w+ (?:\S+ ){0,20}?-a +)\S+"
    rf"|()\b(?:{_KEY_PREFIXES})[\w-]{{16,}}"
    r"|()\bA[KS]IA[A-Z0-9]{16}\b|()\beyJ[\w-]{8,}\.[\w-]+\.[\w-]*"
    r"|()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*"
)
_LONG_WORD = re.compile(r"(?<![\w/.+-])[A-Za-z0-9+][A-Za-z0-9+/]{27,}=*(?![\w/.-])")
# Cheap tests for text that is worth the full treatment.
COMMAND_LIKE = (
    r"(^|\s)--?[A-Za-z][\w.-]*([ =:]|$)|[A-Z_]{3}=|https?://|://[^/\s]*@|[?&][\w.-]+=|Bearer "
    rf"|\b({_KEY_PREFIXES}|A[KS]IA|eyJ)[\w-]{{16}}|PRIVATE KEY"
    rf"|(?i:{_SECRET_WORDS.replace(_NOT_TOKENS, '')})="
)
SUSPECT_JSON = (
    rf'(?i:({_SECRET_WORDS.replace(_NOT_TOKENS, "")}|{_SECRET_PARTS}|env)[^"]*("?:|=))'
    rf'|"--?[A-Za-z]|{COMMAND_LIKE}'
)


def is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name)
    return not _HARMLESS_NAME.fullmatch(words) and bool(_SECRET_NAME.search(words))


def mask_text(text: str) -> str:
    """A command line or any other text, without the values that may be secrets."""
    text = _SECRET_FORMS.sub(_kept_and_mask, text)
    for introduction in (_OPTION, _ASSIGNMENT, _HEADER):
        text = _mask_values(text, introduction)
    return _LONG_WORD.sub(lambda match: MASK if looks_random(match[0]) else match[0], text)


def mask_source(text: str) -> str:
    """Code uses words such as `key` freely, so only quoted values of telling names are masked."""

    def masked(literal: re.Match[str]) -> str:
        is_secret = _SURE_NAME.search(literal[2]) and is_secret_name(literal[2])
        return literal[1] + MASK if is_secret else literal[0]

    return _SECRET_FORMS.sub(_kept_and_mask, _SOURCE_LITERAL.sub(masked, text))


def _kept_and_mask(form: re.Match[str]) -> str:
    return form[form.lastindex or 0] + MASK


def _mask_values(text: str, introduction: re.Pattern[str]) -> str:
    pieces, done = [], 0
    for match in introduction.finditer(text):
        if match.start() >= done and is_secret_name(match[1]):
            end = _end_of_value(text, match)
            if end > match.end():
                pieces += [text[done : match.end()], MASK]
                done = end
    return "".join(pieces) + text[done:]


def _end_of_value(text: str, name: re.Match[str]) -> int:
    before = text[max(0, name.start() - 1) : name.start()]
    is_quoted_whole = before in ("'", '"') and not name[2].startswith(before)
    if is_quoted_whole and (closing := text.find(before, name.end())) >= 0:
        return closing
    value = (_QUERY_VALUE_AT if before in ("?", "&") else _VALUE_AT).match(text, name.end())
    return value.end() if value else name.end()


def looks_random(word: str) -> bool:
    """Mixed case and digits that keep changing, as in a generated key and unlike an identifier."""
    kinds = ["d" if c.isdigit() else "u" if c.isupper() else "l" for c in word]
    changes = sum(a != b for a, b in pairwise(kinds))
    return len(set(kinds)) == 3 and changes > 0.45 * len(word)


def mask_named(name: str, value: str) -> str:
    return MASK if value and is_secret_name(name) else mask_text(value)


def _mask_json(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        # Whatever lies under "credentials" is secret; under "session" only what says so itself.
        inherited = name if _SURE_NAME.search(name) and is_secret_name(name) else ""
        return {key: _mask_json(item, inherited or key) for key, item in value.items()}
    if isinstance(value, list):
        # In an argument vector a value follows its option.
        names = [item if isinstance(item, str) and item.startswith("-") else name for item in value]
        names = [name if "=" in option else option for option in [name, *names]]
        items = [_mask_json(item, option) for item, option in zip(value, names, strict=False)]
        return _mask_command(items) if all(isinstance(item, str) for item in items) else items
    if type(value) is int and _SURE_NUMBER.search(name):
        return MASK
    return mask_named(name, value) if isinstance(value, str) else value


def _mask_command(words: list[str]) -> list[str]:
    """Some options hold a secret only after a certain program, as in `mysql -pWORD`."""
    command = shlex.join(words)
    masked = _SECRET_FORMS.sub(_kept_and_mask, command)
    if masked == command:
        return words
    try:
        return shlex.split(masked)
    except ValueError:
        return [masked]


def mask_arguments(text: str) -> str:
    try:
        value = json.loads(text)
        masked = _mask_json(value)
    except RecursionError:
        # What is nested too deeply to be searched may hold anything.
        return json.dumps({"arguments": MASK})
    return text if masked == value else json.dumps(masked, ensure_ascii=False)
