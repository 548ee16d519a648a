"""Masking of environment values and command-line arguments that may be secrets.

It errs on the side of masking: a report gets mailed and archived, and the input stays at hand.
"""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from reportgen.model.columns import with_columns
from reportgen.model.run import Run
from reportgen.model.schema import FactGroup, Level, TrackKind
from reportgen.model.secrets.environment import Echoes, is_harmless_variable
from reportgen.model.secrets.texts import (
    COMMAND_LIKE,
    MASK,
    SUSPECT_JSON,
    is_secret_name,
    mask_arguments,
    mask_named,
    mask_source,
    mask_text,
)

__all__ = [
    "MASK",
    "is_harmless_variable",
    "is_secret_name",
    "mask_named",
    "mask_secrets",
    "mask_text",
]

_NOTE = f"Values that may be secrets are shown as {MASK}. --show-secrets keeps them."
# The texts that a program can choose. Those with a pattern are also searched for the forms of
# secrets, where it matches.
_TEXTS = (
    ("tracks", "name", COMMAND_LIKE),
    ("functions", "name", COMMAND_LIKE),
    ("marks", "name", COMMAND_LIKE),
    ("arguments", "json", SUSPECT_JSON),
    ("diagnostics", "message", COMMAND_LIKE),
    ("logs", "text", "."),
    ("tracks", "ident", None),
    ("functions", "module", None),
    ("functions", "path", None),
    ("frames", "file", None),
    ("counters", "name", None),
    ("counters", "series", None),
    ("logs", "name", None),
)


def _is_hidden(fact: dict[str, str]) -> bool:
    return fact["group"] == FactGroup.ENVIRONMENT and not is_harmless_variable(fact["key"])


def _masked_fact(fact: dict[str, str], echoes: Echoes) -> str:
    key, value = fact["key"], fact["value"]
    if fact["group"] == FactGroup.DEVICE:
        return value
    if _is_hidden(fact):
        return value and MASK
    return mask_named(key, echoes.mask(value))


def _replaced(texts: pa.Array, candidates: list[str], mask: Callable[[str], str]) -> pa.Array:
    changes = {text: masked for text in candidates if (masked := mask(text)) != text}
    if not changes:
        return texts
    position = pc.index_in(texts, pa.array(changes, pa.string()))
    return pc.coalesce(pa.array(changes.values(), pa.string()).take(position), texts)


def _masked_texts(texts: pa.Array, suspect: str | None, echoes: Echoes, is_json: bool) -> pa.Array:
    """Known values go first: masking by form could leave a part of one that is no longer found."""
    if echoes:
        distinct = texts.unique().drop_null().to_pylist()
        if present := echoes.found_in("\0".join(distinct)):
            texts = _replaced(texts, distinct, present.mask_json if is_json else present.mask)
    if suspect:
        chosen = texts.filter(pc.match_substring_regex(texts, suspect)).unique().to_pylist()
        # A run from a bundle has the note already, and its option looks like that of a secret.
        chosen = [text for text in chosen if text != _NOTE]
        texts = _replaced(texts, chosen, mask_arguments if is_json else mask_text)
    return texts


def mask_secrets(run: Run) -> Run:
    """Mask the environment, and secrets in facts, names, event arguments, logs and messages."""
    facts = run["facts"].to_pylist()
    variables = [(f["key"], f["value"]) for f in facts if f["group"] == FactGroup.ENVIRONMENT]
    hosts = run["tracks"]["name"].filter(run.tracks_of(TrackKind.HOST)).to_pylist()
    echoes = Echoes(variables, hosts if variables else ())
    in_facts = echoes.found_in("\0".join({f["value"] for f in facts if not _is_hidden(f)}))
    values = [_masked_fact(fact, in_facts) for fact in facts]
    changed = sum(value != fact["value"] for value, fact in zip(values, facts, strict=True))
    tables = {"facts": with_columns(run["facts"], value=values)}
    for table, name, suspect in _TEXTS:
        if len(run[table]) and (suspect or echoes):
            before = run[table][name].combine_chunks()
            after = _masked_texts(before, suspect, echoes, name == "json")
            if echoes and (table, name) == ("tracks", "name"):
                after = _replaced(
                    after, after.unique().drop_null().to_pylist(), echoes.mask_cut_name
                )
            if after is not before:
                changed += pc.sum(pc.not_equal(before, after)).as_py()
                tables[table] = with_columns(tables.get(table, run[table]), **{name: after})
    code = run["sources"]["text"].combine_chunks()
    if (masked := _replaced(code, code.drop_null().to_pylist(), mask_source)) is not code:
        changed += pc.sum(pc.not_equal(code, masked)).as_py()
        tables["sources"] = with_columns(run["sources"], text=masked)
    if not changed:
        return run
    return run.with_tables(**tables).with_diagnostic(Level.INFO, "masking", _NOTE, changed)
