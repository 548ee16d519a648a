"""Runs without their secrets. Every text column is masked, unless it is declared exempt."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from reportgen.model.columns import with_columns
from reportgen.model.run import Run
from reportgen.model.schema import TABLES, FactGroup, Level, TrackKind
from reportgen.model.schema.spec import Masking
from reportgen.model.secrets.arguments import mask_arguments
from reportgen.model.secrets.environment import is_harmless_variable
from reportgen.model.secrets.masker import MASK, NAME_HINT, Masker, number_collisions
from reportgen.model.secrets.names import SECRET_PARTS, SECRET_WORDS, is_secret_name
from reportgen.model.secrets.patterns import PATTERN_HINT
from reportgen.model.secrets.values import VALUE_HINT
from reportgen.model.stored_runs import StoredRun

ColumnKey = tuple[str, str]

_NAME_KINDS = (Masking.NAME, Masking.TRACK_NAME, Masking.KEY)
# What is masked already counts too, so that no other name becomes equal to it.
_NAME_HINT = rf"{NAME_HINT}|\*\*\*"
_JSON_HINT = (
    rf'{PATTERN_HINT}|{VALUE_HINT}|(?i:{SECRET_WORDS}|[\W_](?:{SECRET_PARTS})[\W_])|"-[A-Za-z]|"--'
    # A word that may look random, in a command or a URL.
    r'|(?:\s-|://)[^"]*[^\w/.+"-][A-Za-z0-9+/]{28}'
)
# RE2 limits the size of a pattern.
_MAX_ALTERNATIVES = 2000
_NOTE = f"Values that may be secrets are shown as {MASK}. --show-secrets keeps them."


def mask_runs(runs: Sequence[Run]) -> list[Run]:
    """A secret that one run states is masked in all, since a log may be that of several."""
    masker = _masker_of(runs)
    changes = {
        kind: _masked_texts(masker, kind, columns)
        for kind, columns in _columns_by_kind(runs).items()
    }
    mask_fact = cache(partial(_mask_fact, masker))
    names = number_collisions({run.name: masker.mask_key(run.name) for run in runs})
    masked = []
    for run, labels in zip(runs, _mask_labels(masker, runs), strict=True):
        tables, count = _mask_tables(run, changes, mask_fact)
        count += (names[run.name] != run.name) + len(labels.items() - run.labels.items())
        run = _mask_stored_options(masker, run)
        if count:
            run = replace(run.with_tables(**tables), name=names[run.name], labels=labels)
            run = run.with_diagnostic(Level.INFO, "masking", _NOTE, count)
        masked.append(run)
    return masked


def _masker_of(runs: Sequence[Run]) -> Masker:
    variables, hosts, commands = set(), set(), set()
    for run in runs:
        for group, key, value in _facts(run):
            if group == FactGroup.ENVIRONMENT:
                variables.add((key, value))
            if not _is_hidden(group, key):
                commands.add(_as_command(key, value))
        commands.update(_as_command(key, value) for key, value in run.labels.items())
        names = run["tracks"]["name"]
        hosts.update(names.filter(run.tracks_of(TrackKind.HOST)).to_pylist())
        commands.update(names.filter(run.tracks_of(TrackKind.PROCESS)).drop_null().to_pylist())
    # A module's label is the end of its path, which may be `user:password@host`.
    urls = _filter_texts(_distinct_texts(run["functions"]["path"] for run in runs), ["://.*@"])
    return Masker(variables, hosts, commands, urls)


def _as_command(key: str, value: str) -> str:
    return f'{key}="{value}"' if is_secret_name(key) else value


def _facts(run: Run) -> Iterator[tuple[str, str, str]]:
    group, key, value = (run["facts"][name].to_pylist() for name in ("group", "key", "value"))
    return zip(group, key, (text or "" for text in value), strict=True)


def _is_hidden(group: str, key: str) -> bool:
    return group == FactGroup.ENVIRONMENT and not is_harmless_variable(key)


def _mask_fact(masker: Masker, group: str, key: str, value: str) -> str:
    if _is_hidden(group, key):
        return value and MASK
    return masker.mask_key(value) if group == FactGroup.DEVICE else masker.mask_named(key, value)


def _text_columns(run: Run) -> Iterator[tuple[ColumnKey, Masking]]:
    for table, rows in run.tables.items():
        declared = TABLES[table].text_columns if table in TABLES else {}
        for field in rows.schema if len(rows) else ():
            kind = declared[field.name].masking if field.name in declared else Masking.NAME
            if field.type == pa.string() and kind != Masking.EXEMPT:
                yield (table, field.name), kind


def _columns_by_kind(runs: Sequence[Run]) -> dict[Masking, list[pa.ChunkedArray]]:
    columns: dict[Masking, list[pa.ChunkedArray]] = defaultdict(list)
    for run in runs:
        for (table, name), kind in _text_columns(run):
            if kind != Masking.FACT:
                columns[kind].append(run[table][name])
    return columns


def _distinct_texts(columns: Iterable[pa.ChunkedArray]) -> pa.Array:
    chunks = [chunk for column in columns for chunk in column.chunks]
    return pa.chunked_array(chunks, pa.string()).unique().drop_null()


def _filter_texts(texts: pa.Array, patterns: Iterable[str]) -> list[str]:
    found = (texts.filter(pc.match_substring_regex(texts, pattern)) for pattern in patterns)
    return [text for some in found for text in some.to_pylist()]


def _masked_texts(masker: Masker, kind: Masking, columns: list[pa.ChunkedArray]) -> dict[str, str]:
    """Maps texts to their masked forms. Python sees only those a vectorised search picks."""
    ways: dict[Masking, tuple[str, Callable[[str], str]]] = {
        Masking.NAME: (_NAME_HINT, masker.mask_name),
        Masking.TRACK_NAME: (_NAME_HINT, partial(_mask_track_name, masker)),
        Masking.KEY: (_NAME_HINT, masker.mask_key),
        Masking.TEXT: (".", masker.mask_text),
        Masking.SOURCE: (".", masker.mask_source),
        Masking.JSON: (_JSON_HINT, partial(mask_arguments, masker)),
    }
    hint, mask = ways[kind]
    known = list(map(re.escape, masker.known_secrets.prefixes))
    starts = range(0, len(known), _MAX_ALTERNATIVES)
    patterns = [hint, *("|".join(known[start : start + _MAX_ALTERNATIVES]) for start in starts)]
    masked = {
        text: mask(text)
        for text in dict.fromkeys(_filter_texts(_distinct_texts(columns), patterns))
    }
    is_name = kind in _NAME_KINDS
    return {old: new for old, new in masked.items() if new != old or (is_name and MASK in old)}


def _mask_track_name(masker: Masker, name: str) -> str:
    return masker.mask_name(masker.known_secrets.mask_cut_name(name))


def _mask_tables(
    run: Run,
    changes: Mapping[Masking, Mapping[str, str]],
    mask_fact: Callable[[str, str, str], str],
) -> tuple[dict[str, pa.Table], int]:
    """The tables that change, and the number of their texts that do."""
    columns = {("facts", "value"): pa.array([mask_fact(*row) for row in _facts(run)], pa.string())}
    for kind, changed in changes.items():
        if changed and (own := [column for column, its in _text_columns(run) if its == kind]):
            texts = _distinct_texts(run[table][name] for table, name in own)
            present = texts.filter(pc.is_in(texts, pa.array(changed, pa.string()))).to_pylist()
            new = {text: changed[text] for text in present}
            # Within each run, so that a name whose token differs between runs is one name.
            new = number_collisions(new) if kind in _NAME_KINDS else new
            columns |= {(table, name): _replace_texts(run[table][name], new) for table, name in own}
    tables: dict[str, pa.Table] = {}
    count = 0
    for (table, name), texts in columns.items():
        if differing := pc.sum(pc.not_equal(run[table][name], texts)).as_py():
            count += differing
            tables[table] = with_columns(tables.get(table, run[table]), **{name: texts})
    return tables, count


def _replace_texts(texts: pa.ChunkedArray, changes: Mapping[str, str]) -> pa.ChunkedArray:
    position = pc.index_in(texts, pa.array(changes, pa.string()))
    return pc.coalesce(pa.array(changes.values(), pa.string()).take(position), texts)


def _mask_labels(masker: Masker, runs: Sequence[Run]) -> list[dict[str, str]]:
    """Runs whose labels differed must not become repetitions of each other."""
    masked: dict[str, dict[str, str]] = defaultdict(dict)
    for key, value in dict.fromkeys(pair for run in runs for pair in run.labels.items()):
        masked[key][value] = masker.mask_label(key, value)
    keys = number_collisions({key: masker.mask_key(key) for key in masked})
    values = {key: number_collisions(one) for key, one in masked.items()}
    return [{keys[key]: values[key][value] for key, value in run.labels.items()} for run in runs]


def _mask_stored_options(masker: Masker, run: Run) -> Run:
    """A bundle's title, and the options that name its runs and functions."""

    def mask(value: Any) -> Any:
        if isinstance(value, dict):
            return {mask(key): mask(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(mask, value))
        return masker.mask_key(value) if isinstance(value, str) else value

    if not isinstance(run, StoredRun) or not run.report:
        return run
    return replace(run, report=replace(run.report, options=mask(dict(run.report.options))))
