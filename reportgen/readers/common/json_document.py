"""A small JSON file that a C program printed, read at once."""

import json
import re
from typing import Any

from reportgen.model.builder import RunBuilder
from reportgen.readers.common.text import decode, replace_lone_surrogates
from reportgen.readers.source import Source

_STRING_OR_NO_NUMBER = re.compile(r'("(?:[^"\\]|\\.)*+"?)|-?\b(?:nan|inf)\b')


def read_json_object(source: Source, builder: RunBuilder) -> dict[str, Any]:
    text = replace_lone_surrogates(decode(source.whole(source.text_chunks()), builder))
    if "nan" in text or "inf" in text:
        text = _STRING_OR_NO_NUMBER.sub(lambda found: found[1] or "NaN", text)
    try:
        document = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = "the file is cut off" if error.pos >= len(text.rstrip()) else error.msg
        raise source.error(f"line {error.lineno} is not valid JSON: {cause}") from error
    except (ValueError, RecursionError) as error:
        raise source.error("its JSON is nested too deeply or holds an endless number") from error
    if not isinstance(document, dict):
        raise source.error("is no JSON object")
    return document


def dicts_in(value: object) -> list[dict[str, Any]]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
