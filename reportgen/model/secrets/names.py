"""The names of options, variables, headers and fields whose values may be secrets."""

import re
from enum import IntEnum
from functools import lru_cache

# These two are also searched for with RE2, which has no lookaround.
SECRET_WORDS = (
    r"secret|passw(?:or)?d|passphrase|credential|authori[sz]ation|cookie|webhook|dbpass"
    r"|(?:api|access|private|encryption|account)[_-]?key|token"
)
SECRET_PARTS = (
    r"key|pass|pwd|pw|auth|pat|dsn|jwt|salt|sig(?:nature)?|session|j?sessionid|license|bearer"
)
# Language models count tokens and have tokenizers.
_WORD = re.compile(rf"{SECRET_WORDS}(?!s|i[sz]e)")
_PART = re.compile(rf"(?<![a-z])(?:{SECRET_PARTS})(?![a-z])")
_PASSWORD = re.compile(
    r"(?:passw(?:or)?d|passphrase|secret|authori[sz]ation|cookie|dbpass|(?:^|_)pwd"
    r"|(?:api|access|auth|refresh|private|secret)_?(?:key|token))$"
)
# Ids of hardware and of a browser's frames, a vocabulary's tokens, switches, and names that only
# say where a secret is or how large.
_HARMLESS = re.compile(
    r"cpu_signature|.*frame_token|_*sort_key|__(?:no|ask|show)_.+|xdg_session_.+"
    r"|(?:.*[_.])?(?:(?:[be]os|pad|unk|sep|cls|mask|per|first|next)_token|token_ids?|token_index)"
    r"|.+_(?:handle|size|len|length|count|type|kind|file|path|dir|sock|stdin)"
)
_WORKING_FOLDER = ("PWD", "OLDPWD")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|-")


class Secrecy(IntEnum):
    NONE = 0
    # Such as `key` and `session`, which programs use for much else.
    POSSIBLE = 1
    # Such as `hub_token` and `credentials_b64`.
    LIKELY = 2
    # Such as `db_password` and `api_key`. Even a plain word or a small number is a secret here.
    CERTAIN = 3


@lru_cache(maxsize=4096)
def secrecy_of(name: str) -> Secrecy:
    words = _WORD_BREAK.sub("_", name).lower()
    if name in _WORKING_FOLDER or _HARMLESS.fullmatch(words):
        return Secrecy.NONE
    if _PASSWORD.search(words):
        return Secrecy.CERTAIN
    if _WORD.search(words):
        return Secrecy.LIKELY
    return Secrecy.POSSIBLE if _PART.search(words) else Secrecy.NONE


def is_secret_name(name: str) -> bool:
    return secrecy_of(name) > Secrecy.NONE
