"""Secrets that are known by the name before or beside them.

A value is judged by its first characters, and all that is then read of it is masked. So no part of
a text is read again and again.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from reportgen.model.secrets.names import SECRET_PARTS, SECRET_WORDS, Secrecy, secrecy_of
from reportgen.model.secrets.patterns import TextRange

# JSON inside JSON has backslashes before its quotes.
_QUOTE = r"""\\{0,7}["'`]"""
_HINT = re.compile(f"{SECRET_WORDS}|{SECRET_PARTS}")
_NAME_AND_SIGN = re.compile(
    rf"(?<![\w.-])([\w.-]++)(?:((?:{_QUOTE})?\]?[ \t]*+(?:=>|:=|=(?!=)|:(?!:|//))[ \t]*+|%3[Dd])"
    rf"|({_QUOTE},\s*+)(?=b?{_QUOTE}(?![\w-]{{1,40}}{_QUOTE} ?:))"
    rf"|(>)(?=[^<\n]{{1,200}}</))"
    r"|(?<!\S)(--?[A-Za-z][\w.-]*+)([ \t]++)(?!--)"
)
NAME_FIELDS = ("name", "key", "header", "variable", "parameterkey")
VALUE_FIELDS = ("value", "values", "parametervalue")
_IS = rf"(?:{_QUOTE})?[ \t]*+(?:=>|=|:(?!:))[ \t]*+"
_VALUE_FIELD = re.compile(rf"(?i)(?<![\w-])(?:{'|'.join(VALUE_FIELDS)}){_IS}")
NAME_FIELD = re.compile(rf"(?i)(?<![\w-])(?:{'|'.join(NAME_FIELDS)}){_IS}(?:{_QUOTE})?([\w.-]+)")
_OBJECT_PART = re.compile(
    rf"""{NAME_FIELD.pattern}|({_VALUE_FIELD.pattern.removeprefix("(?i)")})(?:"[^"\n]*+")?"""
    r"|([{(])|([})])|/>|\n *+- |\n(?!\s|[\"']?(?:value|name|key))"
)

_OPENING = re.compile(rf"[bru]?({_QUOTE})")
# A quote before one of these closes the text around a value, and is no part of it.
_AFTER_QUOTE = r"(?![\s,:;)\]}>/]|$)"
_WORD = rf"""(?:[^\s"'\\]+|\\ ?|"{_AFTER_QUOTE}[^"\n]*"?|'{_AFTER_QUOTE}[^'\n]*'?)+"""
_SCHEME = re.compile(r"(?i)(?:Bearer|Basic|token|Digest|Negotiate|NTLM|Api-?Key|AWS4[\w-]{,20}) +")
_SHELL_WORD = re.compile(_WORD)
_COOKIES = re.compile(rf"{_WORD}(?:(?:(?<=;) +| +(?=[\w.-]+=)){_WORD})*")
_CREDENTIALS = re.compile(rf"(?:[A-Z][\w-]{{,20}} (?![\w.-]+[=:]))?{_WORD}(?:(?<=,) +{_WORD})*")
_PHRASE = re.compile(rf"{_WORD}(?:(?: [^\s=:]+){{1,8}}(?=\r?$))?", re.MULTILINE)
_BRACKETED = re.compile(r"\[[^\]\n]*\]?|\{[^}\n]*\}?")
_ELEMENT = re.compile(r"[^<\n]+")
_PARAMETER = re.compile(r"""(?:[^\s"'&<>%)\]:]|%(?!26)|:(?!\d+(?::\d+)?(?![\w:])))+""")

_VALUE_END = r"""(?=[\s,;&)\]}<"'\\]|/[a-z_.]|$)"""
_SWITCH = re.compile(
    rf"(?i)(?:{_QUOTE})?(?:true|false|none|null|nil|undefined|(?-i:VALUE)){_VALUE_END}"
)
_SMALL_NUMBER = re.compile(
    rf"(?:{_QUOTE})?-?(?:\d{{1,3}}|\d{{1,9}}\.\d{{1,20}})(?:[mun]?s|%)?{_VALUE_END}"
)
_GENERATED = re.compile(
    rf"(?:[bru]?{_QUOTE})?(?=[\w+/=.~-]{{,40}}?\d)(?=[\w+/=.~-]{{,40}}?[A-Za-z])[\w+/=.~-]{{6}}"
)
# What follows a colon in `secret:base64/1` and `-[Login setPassword:sha256:]`.
_SELECTOR = re.compile(r"\w{1,80}(?:[:(]|/\d\b)")
# Code uses words such as `key` freely, so only its quoted values of telling names are masked.
# One may lack its closing quote, since long lines are cut.
_SOURCE_LITERAL = re.compile(
    r"""(?<![\w-])([\w-]++)(?:["']?\[?\d{,4}\]?(?: *+: *+[\w&\[\]]++)? *+(?::?=|=>|:)|["'],"""
    r"""|(?<=[A-Z]) ) *+[rbu]?(["'`])(?![\s,;)]|\+ ?\w+ ?[+)])((?:\\.|(?!\2).)+)"""
)
_MIN_LITERAL = 6
_SOURCE_PARAMETER = re.compile(r"[?&#]([\w.-]++)=([\w%.~+/=-]{6,})")

_VALUE_FIELD_HINT = r"""values?[\\"'`]*[ \t]*(?:=|:[^:])"""
# For RE2: matches every text in which `find_values` finds something, and few others.
VALUE_HINT = (
    rf"""(?i:(?:{SECRET_WORDS}|{SECRET_PARTS})[\w.-]*(?:[\\"'`\]]*[ \t]*(?:=|:[^:]|%3D)"""
    rf"""|\\*["'`],|>[^<]*</)|(?:^|\s)-[\w.-]*(?:{SECRET_WORDS}|{SECRET_PARTS})"""
    rf"""|(?s:(?:{_HINT.pattern}).*{_VALUE_FIELD_HINT}"""
    rf"""|{_VALUE_FIELD_HINT}.*(?:{_HINT.pattern})))"""
)


class _NamedValue(NamedTuple):
    value_start: int
    name: str
    # The three characters before the name, and all between it and the value.
    before: str
    sign: str


def find_values(text: str, *, is_name: bool = False) -> Iterator[tuple[TextRange, Secrecy]]:
    """With `is_name`, what reads like a part of a function's or file's name is left alone."""
    if not _HINT.search(text.lower()):
        return
    done = 0
    for found in sorted([*_values_after_names(text), *_values_in_objects(text)]):
        if found.value_start >= done and _holds_secret(text, found, is_name):
            start, end = _value_range(text, found)
            if end > start:
                done = end
                yield (start, end), secrecy_of(found.name)


def find_literals(source: str) -> Iterator[TextRange]:
    """The secrets that source code assigns, or has in the parameters of its URLs."""
    for match in _SOURCE_LITERAL.finditer(source):
        is_pair = match[0][len(match[1]) + 1] == ","
        is_short = len(match[3]) < _MIN_LITERAL
        least = Secrecy.CERTAIN if is_pair or is_short else Secrecy.LIKELY
        is_word = is_pair and match[3].replace("_", "").isalpha()
        if secrecy_of(match[1]) >= least and not is_word:
            yield match.span(3)
    for match in _SOURCE_PARAMETER.finditer(source):
        if secrecy_of(match[1]):
            yield match.span(2)


def is_setting(name: str, text: str, start: int = 0) -> bool:
    """Whether the value at `start` is a switch or a small number, as in `--key 3`."""
    if _SWITCH.match(text, start):
        return True
    return secrecy_of(name) < Secrecy.CERTAIN and bool(_SMALL_NUMBER.match(text, start))


def _values_after_names(text: str) -> Iterator[_NamedValue]:
    for match in _NAME_AND_SIGN.finditer(text):
        name, sign = match[1] or match[5], match[match.lastindex or 0]
        # `token.go:12` is a place in a file.
        own = name.rpartition(".")[2] if sign.strip() == ":" else name
        if secrecy := secrecy_of(own):
            before = text[max(0, match.start() - 3) : match.start()]
            is_pair = before[-1:] in ("'", '"') and (secrecy > Secrecy.POSSIBLE or "-" in name)
            if is_pair or not match[3]:
                yield _NamedValue(match.end(), name, before, sign)


@dataclass
class _Object:
    secret_name: str = ""
    value_starts: list[int] = field(default_factory=list)


def _values_in_objects(text: str) -> Iterator[_NamedValue]:
    """As in `{"value": X, "name": "DB_PASSWORD"}`, and the same in YAML, XML and Python."""
    if not _VALUE_FIELD.search(text):
        return
    open_objects = [_Object()]
    for match in _OBJECT_PART.finditer(text):
        name, value, opening, closing = match.groups()
        current = open_objects[-1]
        if name and name != "key" and secrecy_of(name):
            current.secret_name = name
        elif value:
            current.value_starts.append(match.end(2))
        elif opening:
            open_objects.append(_Object())
        elif closing and len(open_objects) > 1:
            open_objects.pop()
        elif not name:
            open_objects[-1] = _Object()
        while current.secret_name and current.value_starts:
            yield _NamedValue(current.value_starts.pop(), current.secret_name, "", '": ')


def _is_parameter(found: _NamedValue) -> bool:
    return found.sign.upper() == "%3D" or (found.sign == "=" and found.before[-1:] in tuple("?&#"))


def _holds_secret(text: str, found: _NamedValue, is_name: bool) -> bool:
    start, name, _, sign = found
    if is_setting(name, text, start):
        return False
    is_variable = sign == "=" and name.isupper()
    if not is_name or is_variable or name.startswith("-") or _is_parameter(found):
        return True
    is_generated = bool(_GENERATED.match(text, start) or _SCHEME.match(text, start))
    if sign == ":":
        return is_generated and not _SELECTOR.match(text, start)
    # Ruby calls a setter `password=`.
    return not sign.startswith("= ") and (is_generated or secrecy_of(name) == Secrecy.CERTAIN)


@cache
def _quoted_text_pattern(quote: str) -> re.Pattern[str]:
    """Goes on over an escaped quote, and over the way in which a shell writes an apostrophe."""
    return re.compile(rf"""(?:'"'"'|'\\''|(?!{re.escape(quote)})(?:\\+.|.))*""")


def _value_range(text: str, found: _NamedValue) -> TextRange:
    start, _, before, sign = found
    if opening := _OPENING.match(text, start):
        end = _end_of(_quoted_text_pattern(opening[1]), text, opening.end())
        after = end + len(opening[1])
        # A shell joins `"a"b` into one word.
        if text[after : after + 1].isalnum():
            return start, _end_of(_SHELL_WORD, text, after)
        return opening.end(), end
    if scheme := _SCHEME.match(text, start):
        start = scheme.end()
    is_in_quotes = before[-1:] in ("'", '"') and before[-1] not in sign
    if is_in_quotes and not _is_parameter(found):
        quote = before[-2:] if before[-2:-1] == "\\" else before[-1]
        return start, _end_of(_quoted_text_pattern(quote), text, start)
    end = _end_of(_pattern_of_value(text, found, has_scheme=bool(scheme)), text, start)
    return start, start + len(text[start:end].rstrip("\\"))


def _pattern_of_value(text: str, found: _NamedValue, *, has_scheme: bool) -> re.Pattern[str]:
    start, name, before, sign = found
    if _is_parameter(found):
        return _PARAMETER
    if sign == ">":
        return _ELEMENT
    if text.startswith(("[", "{"), start) and ":" in sign:
        return _BRACKETED
    if name.lower().endswith(("cookie", "cookies")):
        return _COOKIES
    if has_scheme or name.lower().endswith(("authorization", "authorisation")):
        return _CREDENTIALS
    # In a file of settings, the value is the rest of the line.
    is_line = before[-1:] in ("", "\n") and sign.endswith(" ") and not name.startswith("-")
    return _PHRASE if is_line and secrecy_of(name) == Secrecy.CERTAIN else _SHELL_WORD


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
