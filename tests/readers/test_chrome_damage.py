"""Traces that are cut off or wrongly written, valid oddities, and chunk boundaries."""

import json

import pytest
from builders import analysed, event, load_one, messages, span, trace_text, values

from reportgen import InputError
from reportgen.readers import source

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
