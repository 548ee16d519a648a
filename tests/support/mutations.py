"""Seeded damage to a file: to its bytes, or to the values in whatever structure it has."""

import gzip
import json
import marshal
import pickle
import re
import sqlite3
from contextlib import closing, suppress
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq
import zstandard
from bundling import forged, members_of, parquet_of
from perfetto_writer import varint

from reportgen.readers.common.protobuf import varint_at

NAN, INF = float("nan"), float("inf")
WHOLE = [-1, 0, 1, 2, 7, 9_999_999, 2**31 - 1, 2**31, 2**32, 2**53, 2**62, 2**63 - 1, -(2**63)]
NUMBERS = [*WHOLE, 2**64, 10**30, 0.5, 4e15, -4e15, 1e300, -1e300, 1e-300, NAN, INF, -INF]
TEXTS = ["", " ", "²", "X", "B", "C", "-1", "a\0b", "\ud800", "[", "{}", "<b>", "9" * 5000]
VALUES = [*NUMBERS, *TEXTS, None, True, [], {}, [{}], [[]], [None], [1, "a"], {"a": []}]
SPLICES = [b"-", b"9" * 20, b"e99", b"\0", b"\xff", b'"', b"\\ud800", b"\n\n", b"\t", b"]", b"}"]
SPLICES += [b"[" * 2000, b"\r", b",", b";", b"(", b"\\", "²".encode(), b"9" * 5000]
_SPELT = [*(str(number).encode() for number in NUMBERS), b"NaN", b"1e999", b"f" * 17, b""]
_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?")


def mutated(content, rng):
    if content.startswith(b"\x1f\x8b") and rng.random() < 0.9:
        return mutated(gzip.decompress(content), rng)
    if content.startswith(b"\x28\xb5\x2f\xfd") and rng.random() < 0.9:
        return mutated(zstandard.ZstdDecompressor().decompressobj().decompress(content), rng)
    by_structure = _by_structure(content)
    if by_structure and rng.random() < 0.75:
        return by_structure(content, rng)
    for _ in range(rng.choice([1, 1, 2, 4])):
        change = (
            _in_place if b"\0" in content[:1000] else rng.choice([_in_text, _in_text, _spliced])
        )
        content = (change if rng.random() < 0.85 else _spliced)(content or b" ", rng)
    return content


def _by_structure(content):
    starts = {b"SQLite f": _in_database, b"PK\3\4": _in_bundle, b"PAR1": _in_parquet}
    for start, change in starts.items():
        if content.startswith(start):
            return change
    codecs = {b"{": (json.loads, lambda value: json.dumps(value).encode())}
    codecs |= {b"[": codecs[b"{"], b"\x80": (pickle.loads, pickle.dumps)}
    codecs |= {b"\xfb": (marshal.loads, marshal.dumps)}
    with suppress(KeyError, ValueError):
        loads, dumps = codecs[content[:1]]
        document = loads(content)
        return lambda _, rng: dumps(with_odd_values(document, rng))
    return _in_protobuf if _fields(content) else None


def _spliced(content, rng):
    data, at, other = bytearray(content), rng.randrange(len(content)), rng.randrange(len(content))
    match rng.randrange(4):
        case 0:
            del data[at:]
        case 1:
            data[at] ^= 1 << rng.randrange(8)
        case 2:
            data[at : at + rng.randrange(12)] = content[other : other + rng.randrange(60)]
        case _:
            data[at:at] = rng.choice(SPLICES)
    return bytes(data)


def _in_place(content, rng):
    """Offsets stay right, and padding is spared."""
    data = bytearray(content)
    at = next((n for n in rng.choices(range(len(data)), k=50) if data[n]), 0)
    size = rng.choice([1, 1, 1, 2, 4, 8])
    odd = rng.choice([bytes(8), b"\xff" * 8, b"9" * 8, rng.randbytes(8), rng.randbytes(8)])
    data[at : at + size] = odd[:size] if rng.random() < 0.7 else [data[at] ^ 1 << rng.randrange(8)]
    return bytes(data)


def _in_text(content, rng):
    if (numbers := list(_NUMBER.finditer(content))) and rng.random() < 0.7:
        number = rng.choice(numbers)
        if rng.random() < 0.2:
            odd = rng.choice(_SPELT)
            return _NUMBER.sub(lambda one: odd if one[0] == number[0] else one[0], content)
        return content[: number.start()] + rng.choice(_SPELT) + content[number.end() :]
    lines = content.splitlines(keepends=True)
    at = rng.randrange(len(lines))
    lines[at : at + rng.randrange(3)] = rng.choices(lines, k=rng.randrange(2))
    return b"".join(lines)


def _count(value):
    parts = value.items() if isinstance(value, dict) else value
    return 1 + sum(map(_count, parts)) if isinstance(value, dict | list | tuple) else 1


def with_odd_values(document, rng):
    """A copy in which a few values have another size or type, or are missing."""
    chance = rng.choice([2, 3, 6]) / _count(document)

    def copy(value):
        if rng.random() < chance:
            is_number = isinstance(value, int | float) and rng.random() < 0.75
            return rng.choice(NUMBERS if is_number else VALUES)
        if isinstance(value, dict):
            return {key: copy(one) for key, one in value.items() if rng.random() > chance / 4}
        return type(value)(map(copy, value)) if isinstance(value, list | tuple) else value

    return copy(document)


def _in_database(content, rng):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.deserialize(content[:18] + b"\1\1" + content[20:])
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in rng.choices(names, k=rng.choice([1, 2, 4])):
            column = rng.choice(database.execute(f'PRAGMA table_info("{table}")').fetchall())[1]
            value = rng.choice([*WHOLE, *WHOLE, None, None, 1e300, INF, "", "x", b"\xff"])
            rows = f"rowid % {rng.choice([1, 2, 5])} = {rng.randrange(2)}"
            change = f'UPDATE "{table}" SET "{column}" = ?1 WHERE {rows}'
            with suppress(sqlite3.Error):
                if rng.random() < 0.1:
                    database.execute(f'ALTER TABLE "{table}" DROP COLUMN "{column}"')
                else:
                    database.execute(change, [value])
        return database.serialize()


def _in_parquet(content, rng):
    table = pq.read_table(pa.BufferReader(content))
    for position in rng.choices(range(table.num_columns), k=rng.choice([1, 2])):
        field, cells = table.field(position), table.column(position).to_pylist()
        for odd in rng.sample([*VALUES, *cells[:10]], len(VALUES)):
            at = rng.randrange(len(cells))
            with suppress(pa.ArrowException, ValueError, TypeError, OverflowError):
                changed = pa.array([*cells[:at], odd, *cells[at + 1 :]], field.type)
                table = table.set_column(position, field, changed)
                break
    return parquet_of(table)


def _in_bundle(content, rng):
    """With the right checksums, so that the damage gets past them."""
    members = members_of(BytesIO(content))
    names = [name for name in members if name.endswith(("parquet", "archive.json"))]
    name = rng.choice(names + [name for name in names if name == "archive.json"] * len(names))
    changes = {"members": {name: mutated(members[name], rng)}}
    if rng.random() < 0.2:
        changes = {"manifest": lambda stated: stated.update(_odd_manifest(stated, rng))}
    return forged(BytesIO(content), BytesIO(), **changes).getvalue()


def _odd_manifest(stated, rng):
    return {key: with_odd_values(stated[key], rng) for key in ("runs", "options")}


def _fields(content):
    """Of a protobuf message each key and value, or nothing if it is none."""
    fields, at = [], 0
    with suppress(IndexError, ValueError, KeyError):
        while at < len(content):
            key, at = varint_at(content, at)
            value, start = varint_at(content, at) if key & 7 in (0, 2) else (0, at)
            at = start + {0: 0, 1: 8, 2: value, 5: 4}[key & 7]
            fields.append((key, content[start:at] if key & 7 else value))
        return fields if at == len(content) else []
    return []


def _in_protobuf(content, rng):
    fields = _fields(content)
    for at in rng.choices(range(len(fields)), k=rng.choice([1, 1, 2])):
        key, value = fields[at]
        if key & 7 == 0:
            value = rng.choice(WHOLE)
        elif key & 7 != 2:
            value = rng.choice([rng.randbytes(8), b"\xff" * 8])[: len(value)]
        else:
            value = _in_protobuf(value, rng) if _fields(value) else _spliced(value or b" ", rng)
        fields[at] = key, value
    return b"".join(
        varint(key)
        + (varint(len(value)) if key & 7 == 2 else b"")
        + (value if key & 7 else varint(value))
        for key, value in fields
        if rng.random() * len(fields) > 0.1
    )
