"""Traces that are cut off or wrongly written, valid oddities, and chunk boundaries."""

import json
import random
from itertools import count

import pytest
from builders import analysed, event, load_one, messages, span, trace_text, values

from reportgen import InputError
from reportgen.readers import source

pytestmark = pytest.mark.slow

EVENTS = [span("a", 0, 10), span("NAME", 20, 20, args={"x": "VALUE"}), span("c", 50, 30)]
CLEAN = trace_text(EVENTS).encode()
ALL, WITHOUT_MIDDLE = {"a": 10, "NAME": 20, "c": 30}, {"a": 10, "c": 30}
LATE = 1_700_000_000_000_000

DAMAGE = {
    "cut in an event": (CLEAN[:-20], {"a": 10, "NAME": 20}, "cut off"),
    "cut after the events": (CLEAN[:-3], ALL, "cut off"),
    "cut in the trailer": (CLEAN[:-2] + b', "traceName": "x', ALL, "cut off"),
    "cut bare array": (json.dumps(EVENTS)[:-9], {"a": 10, "NAME": 20}, "cut off"),
    "quotes": (CLEAN.replace(b"NAME", b'say "hi"'), WITHOUT_MIDDLE | {'say "hi"': 20}, "Quotes"),
    "backslashes": (
        CLEAN.replace(b"NAME", rb"C:\Users\new"),
        WITHOUT_MIDDLE | {r"C:\Users\new": 20},
        "backslashes",
    ),
    "settings": (CLEAN.replace(b"{", rb'{"traceName": "C:\logs", ', 1), ALL, "backslashes"),
    "not UTF-8": (CLEAN.replace(b"NAME", b"\xe9"), WITHOUT_MIDDLE | {"\ufffd": 20}, "UTF-8"),
    "NaN": (CLEAN.replace(b'"VALUE"', b"NaN"), ALL, "NaN"),
    "control character": (CLEAN.replace(b"VALUE", b"a\tb"), ALL, "JSON forbids"),
    "stray comma": (CLEAN.replace(b'"VALUE"', b"1,"), ALL, "commas"),
    "bad arguments": (CLEAN.replace(b'"VALUE"', b"0x1f"), ALL, "arguments"),
    "garbage": (CLEAN.replace(b'"dur": 20', b"@@@"), WITHOUT_MIDDLE, "beyond repair"),
    "negative": (CLEAN.replace(b'"dur": 20', b'"dur": -5'), WITHOUT_MIDDLE, "negative"),
    "no time": (CLEAN.replace(b'"ts": 20', b'"ts": "soon"'), WITHOUT_MIDDLE, "timestamp"),
    "no phase": (trace_text([*EVENTS, {"name": "x", "ts": 1}]), ALL, "phase"),
    "text after": (json.dumps(EVENTS) + "\ndone", ALL, "after the end"),
    "lost time": (trace_text([span("a", LATE, 10), span("b", 0, 5)]), {"a": 10}, "time 0"),
}
ODDITIES = {
    "open array": json.dumps(EVENTS)[:-1],
    "open array after a comma": json.dumps(EVENTS)[:-1] + ",\n",
    "indented": json.dumps({"traceEvents": EVENTS}, indent=4),
    "long settings first": trace_text(EVENTS, note="x" * 100_000),
    "key inside the settings": trace_text(EVENTS, config={"traceEvents": []}),
    "settings last": json.dumps({"traceEvents": EVENTS, "list": [{"name": 1}, {"name": 2}]}),
    "empty events": trace_text([{}, *EVENTS, {}]),
    "arguments of another type": trace_text([item | {"args": [1]} for item in EVENTS]),
    "wide ids": trace_text([item | {"pid": 2**40, "tid": 2**64 + 1} for item in EVENTS]),
}


@pytest.fixture(params=[source.CHUNK_BYTES, 37], ids=["whole", "in pieces"])
def chunked(request, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", request.param)


@pytest.mark.usefixtures("chunked")
@pytest.mark.parametrize("case", DAMAGE)
def test_damage_is_salvaged_or_refused(tmp_path, case):
    content, expected, cause = DAMAGE[case]
    run = load_one(tmp_path, content)
    assert values(analysed(run)) == expected
    assert cause in messages(run, repairs=True)
    with pytest.raises(InputError, match=f"input: .*--strict.*{cause}"):
        load_one(tmp_path, content, strict=True)


@pytest.mark.usefixtures("chunked")
@pytest.mark.parametrize("case", ODDITIES)
def test_valid_oddities_need_no_repair(tmp_path, case):
    assert values(analysed(load_one(tmp_path, ODDITIES[case], strict=True))) == ALL


@pytest.mark.parametrize("size", [5, 16, 61, 200, 1000])
def test_chunks_may_end_anywhere(tmp_path, monkeypatch, size):
    lookalikes = [event("X", "inner", 1, dur=1), event("X", "inner", 2, dur=1)] * 2
    events = [
        span(f'é}}, {{"ph": "X"}}]{n}', 10 * n, 5, args={"list": lookalikes, "name": {"ph": "]"}})
        for n in range(12)
    ]
    monkeypatch.setattr(source, "CHUNK_BYTES", size)
    run = load_one(tmp_path, trace_text(events), strict=True)
    assert values(analysed(run)) == {item["name"]: 5 for item in events}


def test_every_cut_keeps_the_events_before_it(tmp_path):
    ends = [CLEAN.index(text := json.dumps(item).encode()) + len(text) for item in EVENTS]
    for length in range(ends[0], len(CLEAN) - 1, 3):
        run = load_one(tmp_path, CLEAN[:length])
        assert len(run["spans"]) == sum(end <= length for end in ends), CLEAN[:length]
        assert messages(run, repairs=True)


@pytest.mark.parametrize("content", ["[]", '{"traceEvents": []}', '[{"ph": "M", "name": "x"}]'])
def test_a_trace_without_events_is_refused(tmp_path, content):
    with pytest.raises(InputError, match="holds no chrome-trace events"):
        load_one(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "is_incomplete"),
    [
        (CLEAN[:-2] + b', "samples": [{"ts": 1', True),
        (json.dumps([*EVENTS, event("B", "open", 90)])[:-1], True),
        (json.dumps(EVENTS)[:-1], False),
        (CLEAN + b"done", False),
        (trace_text([*EVENTS * 10, span("a", 0, -5)]), True),
        (trace_text([*EVENTS * 10, span("a", None, 5)]), True),
        (trace_text([*EVENTS * 40, span("a", None, 5)]), False),
    ],
    ids=count(),
)
def test_only_a_loss_makes_the_run_incomplete(tmp_path, content, is_incomplete):
    assert any(load_one(tmp_path, content)["diagnostics"]["state"].to_pylist()) == is_incomplete


def with_stray_commas(chance, events, in_object, *, inside):
    """A trace with commas wherever a token ends, or only between the events."""

    def commas(least=0):
        return "".join(chance.choices([",", " ,", ",\n"], k=least + chance.choice([0, 0, 1, 3])))

    def text(value, stray):
        if not isinstance(value, dict | list):
            return json.dumps(value)
        stray = stray or value is events
        if isinstance(value, dict):
            items = [f"{json.dumps(key)}: {text(item, inside)}" for key, item in value.items()]
        else:
            items = [text(item, inside) for item in value]
        gaps = [commas(), *(commas(1) for _ in items[1:]), commas()]
        if not stray:
            gaps = ["", *[","] * (len(items) - 1), ""]
        body = "".join(map("".join, zip(gaps, [*items, ""], strict=True)))
        return f"{{{body}}}" if isinstance(value, dict) else f"[{body}]"

    trace = {"first": 1, "traceEvents": events, "last": "a,,]"} if in_object else events
    return commas() + text(trace, inside) + commas()


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_stray_commas_change_nothing(tmp_path, monkeypatch, seed, inside):
    chance = random.Random(seed)
    events = [
        span(f"f{n},,}}, [,", 10 * n, 1 + n, args={"list": [1, ",]"], "inner": {"name": n}})
        for n in range(chance.randint(1, 8))
    ]
    clean = load_one(tmp_path, json.dumps(events))
    monkeypatch.setattr(source, "CHUNK_BYTES", chance.choice([1, 7, 50, 300, 10_000]))
    text = with_stray_commas(chance, events, in_object=seed % 2, inside=inside)
    run = load_one(tmp_path, text, strict=not inside)
    for table in ("spans", "functions", "arguments"):
        assert run[table].equals(clean[table]), text
    assert run["facts"]["value"].to_pylist() == ["1", "a,,]"] * (seed % 2)
    assert not any(run["diagnostics"]["state"].to_pylist())
