"""Secrets that are known by their form alone.

Every pattern here is linear: it starts only at the start of a word, or it stops where its next
attempt would start.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

# Where a secret starts and ends in a text.
TextRange = tuple[int, int]

_SURE_PREFIXES = r"gh[pousr]_|github_pat_|gl(?:pat|rt|ptt|dt)-|[sr]k_(?:live|test)_|xox[a-z]-|AIza"
# An address may have a port and an `@` in its path, as in `//localhost:5173/@vite/client`.
_URL_PASSWORD = re.compile(
    r""":\\?/\\?/[^/\s:"\[]*+:(?!\d{0,5}\\?/)((?:[^\s@:"]|:(?!\\?/\\?/))*@(?:[^\s/@"?,]*@)*)"""
)
# The first group of each is the secret.
_PATTERNS = [
    re.compile(form)
    for form in (
        r":\\?/\\?/([\w%~+=-]{16,}+)(?::(?:x-oauth-basic)?)?@",
        r"(?i)%3A%2F%2F[\w.~-]*+%3A((?:[\w.~-]|%(?!2F|40))+)%40",
        r":(?<=\w:)([^\s:@]++)@(?:tcp|unix)\(",
        r"jdbc:oracle:\w{1,20}:\w{1,128}/([^\s@:]++)@",
        r"Bearer(?<![A-Za-z]Bearer)(?: +|%20)([\w.~+/=-]+)",
        r"(?:hooks\.slack\.com/services/|/api/webhooks/)([\w/-]+)",
        r"""-(?<!\S-)(?:u ?|U |-(?:proxy-)?user[ =])["']?\w[^\s:]*+:(?!//)([^\s"']+)""",
        r"""sshpass +-p *("[^"\n]*"|'[^'\n]*'|\S+)""",
        r"""(?:mysql|mariadb)\w{0,20} (?:\S++ ){0,20}?-p("[^"\n]*"|'[^'\n]*'|\S+)""",
        r"""(?:mysql|mariadb)\w{0,20} (?:\S++ ){0,20}?'-p((?:'"'"'|[^'\n])+)""",
        r"""(?:docker|podman) login (?:\S++ ){0,9}?-p +("[^"\n]*"|'[^'\n]*'|\S+)""",
        r"""redis-\w{1,20} (?:\S++ ){0,20}?-a +("[^"\n]*"|'[^'\n]*'|\S+)""",
        # `hf_hub_download_file` is a function, and `sk-learn-benchmarks` a folder.
        rf"(?<![A-Za-z0-9])((?:{_SURE_PREFIXES})[\w-]{{16,}}|(?:hf|npm)_[A-Za-z0-9]{{16,}}"
        r"|(?:sk|pypi)-(?=[\w-]{0,40}?(?:[A-Z0-9]|[a-z]{16}))[\w-]{16,}"
        r"|A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9]))",
        r"(eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]++\.[\w-]*)",
    )
]
KEY_START = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
KEY_END = re.compile(r"-----END [A-Z ]{0,30}-----")
TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
_LINE = re.compile(r"[^\r\n]+")
_LONG_WORD = re.compile(r"(?<![\w/.+-])[A-Za-z0-9+][A-Za-z0-9+/]{27,}+=*+(?![\w/.-])")
_MIN_CHANGES = 0.45

# For RE2: matches every text in which `find_secret_patterns` finds something, also as a string of
# JSON, and few others. Terminal codes may stand anywhere in a secret.
PATTERN_HINT = (
    r":\\*/\\*/[^/\s]*(?:@|:\S*@)|(?i:%3A%2F%2F)|@(?:tcp|unix)\(|Bearer[ %]|hooks\.slack|/webhooks/"
    r"|jdbc:oracle:|\x1b|\\u001[bB]"
    r"|\s'?-(?:[uUpa]|-user|-proxy-user)|^-[uU-]|PRIVATE KEY|eyJ[\w-]{8}"
    rf"|(?:{_SURE_PREFIXES}|hf_|npm_|sk-|pypi-|A[KS]IA)[\w-]{{16}}"
)


def find_url_passwords(text: str) -> Iterator[TextRange]:
    for match in _URL_PASSWORD.finditer(text):
        yield match.start(1), match.end(1) - 1


def find_secret_patterns(text: str) -> Iterator[TextRange]:
    """Passwords in URLs and after programs' short options, and keys of well-known formats."""
    yield from find_url_passwords(text)
    for form in _PATTERNS:
        for match in form.finditer(text):
            yield match.span(1)
    position = 0
    while start := KEY_START.search(text, position):
        end = KEY_END.search(text, start.end())
        position = end.end() if end else len(text)
        # Line by line, so that the lines of a listing keep their numbers.
        yield from (line.span() for line in _LINE.finditer(text, start.start(), position))


def find_random_words(text: str) -> Iterator[TextRange]:
    return (match.span() for match in _LONG_WORD.finditer(text) if looks_random(match[0]))


def looks_random(word: str) -> bool:
    """Mixed case and digits that keep changing, as in a generated key and unlike an identifier."""
    kinds = ["d" if c.isdigit() else "u" if c.isupper() else "l" for c in word]
    changes = sum(a != b for a, b in pairwise(kinds))
    return len(set(kinds)) == 3 and changes > _MIN_CHANGES * len(word)
