"""Text as pieces with a kind, which the stylesheet colours."""

import re
from functools import cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import (
    Comment,
    Keyword,
    Name,
    Number,
    Operator,
    String,
    _TokenType,
    is_token_subtype,
)

from reportgen.readers.sources.languages import language_of

Tokens = list[tuple[str, str]]

# The first that fits counts.
_KINDS = (
    (Comment.Preproc, "keyword"),
    (Comment.PreprocFile, "string"),
    (Comment, "comment"),
    (Keyword.Type, "type"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (String, "string"),
    (Number, "literal"),
    (Name.Function, "defined"),
    (Name.Class, "defined"),
    (Name.Builtin, "type"),
    (Name.Decorator, "type"),
)
_INSTRUCTION = re.compile(r"(\S*)(.*?)((?:<|# |// ).*)?", re.DOTALL)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False, startinline=True)


@cache
def _kind(token: _TokenType) -> str:
    return next((kind for family, kind in _KINDS if is_token_subtype(token, family)), "")


def source_tokens(file: str, text: str) -> list[Tokens]:
    """By line."""
    lines: list[Tokens] = [[]]
    # Unlike get_tokens, this leaves line ends as they are.
    tokens = _lexer(language_of(file) or "text").get_tokens_unprocessed(f"{text}\n")
    for _, token, piece in tokens:
        kind = _kind(token)
        for number, part in enumerate(piece.split("\n")):
            if number:
                lines.append([])
            if lines[-1] and (lines[-1][-1][1] == kind or not part.strip()):
                lines[-1][-1] = (lines[-1][-1][0] + part, lines[-1][-1][1])
            elif part:
                lines[-1].append((part, kind))
    plain = text.split("\n")
    # A lexer that loses its way in a part of a file must not change the text.
    if ["".join(piece for piece, _ in line) for line in lines[:-1]] != plain:
        return [[(line, "")] for line in plain]
    return lines[:-1]


def instruction_tokens(text: str) -> Tokens:
    match = _INSTRUCTION.fullmatch(text)
    assert match is not None
    return [
        pair for pair in zip(match.groups(""), ("keyword", "", "comment"), strict=True) if pair[0]
    ]
