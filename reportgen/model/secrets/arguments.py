"""Secrets in the arguments of events, whose structure says more than their text."""

import json
import re
from functools import lru_cache
from typing import Any

from reportgen.model.secrets.masker import MASK, Masker, number_collisions
from reportgen.model.secrets.names import Secrecy, secrecy_of
from reportgen.model.secrets.values import NAME_FIELDS, VALUE_FIELDS

_NAME = re.compile(r"[\w.-]+")
# Events repeat their keys and most of their values.
_mask_key = lru_cache(1 << 12)(Masker.mask_name)
_mask_string = lru_cache(1 << 14)(Masker.mask_named)


def mask_arguments(masker: Masker, text: str) -> str:
    """JSON without its secrets, or the very same text if it has none."""
    try:
        value = json.loads(text)
        masked = _mask_value(masker, value, "")
    except RecursionError:
        # What is nested too deeply to be searched may hold anything.
        return json.dumps({"arguments": MASK})
    return text if masked == value else json.dumps(masked, ensure_ascii=False)


def _mask_value(masker: Masker, value: Any, name: str) -> Any:
    if isinstance(value, dict):
        return _mask_object(masker, value, name)
    if isinstance(value, list):
        return _mask_list(masker, value, name)
    if isinstance(value, str):
        return _mask_string(masker, name, value)
    # A number called `cookie` pairs events.
    is_password = secrecy_of(name) == Secrecy.CERTAIN and not name.lower().endswith("cookie")
    is_secret = type(value) is int and (is_password or masker.known_secrets.holds(str(value)))
    return MASK if is_secret else value


def _mask_object(masker: Masker, fields: dict[str, Any], name: str) -> dict[str, Any]:
    # Whatever lies under "credentials" is secret; under "session" only what says so itself.
    inherited = name if secrecy_of(name) >= Secrecy.LIKELY else ""
    names = {key: key for key in fields}
    if values := [key for key in fields if key.lower().endswith(VALUE_FIELDS)]:
        labels = [key for key in fields if key.lower() in NAME_FIELDS]
        stated = max((str(fields[key]) for key in labels), key=secrecy_of, default=name)
        names |= dict.fromkeys(labels, "") | dict.fromkeys(values, stated)
    keys = number_collisions({key: _mask_key(masker, key) for key in fields})
    return {
        keys[key]: _mask_value(masker, item, inherited or names[key])
        for key, item in fields.items()
    }


def _mask_list(masker: Masker, items: list[Any], name: str) -> list[Any]:
    """A value may follow its name: in a pair, in a flat list of headers, or in a command."""
    if all(isinstance(item, str) for item in items):
        items = masker.mask_command(items)
    least = Secrecy.POSSIBLE if len(items) == 2 else Secrecy.CERTAIN
    masked, own_name = [], name
    for item in items:
        word = item if isinstance(item, str) and _NAME.fullmatch(item) else ""
        masked.append(_mask_value(masker, item, name if word.startswith("--") else own_name))
        is_name = secrecy_of(word) >= (Secrecy.POSSIBLE if word.startswith("-") else least)
        own_name = word if is_name else name
    return masked
