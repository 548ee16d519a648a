"""What profile.proto says beyond its samples: defaults, dropped frames, ids and kinds of memory."""

import pytest
from builders import load_one, messages, report_of, rows, values
from test_other_profilers import pprof, proto

import reportgen
from reportgen.readers.formats.pprof import parse_profile

DROP, KEEP, DEFAULT = 7, 8, 14


def with_texts(profile, texts):
    """Sets fields of the profile that point into its string table."""
    for key, text in texts.items():
        profile += proto((key, len(parse_profile(profile).strings)), (6, text.encode()))
    return profile


@pytest.mark.slow
@pytest.mark.parametrize(
    ("default", "first"), [("", "slow"), ("missing", "slow"), ("faults", "often")]
)
def test_the_default_type_is_the_last_unless_one_is_named(tmp_path, default, first):
    samples = [(["main", "often"], (90, 1)), (["main", "slow"], (10, 9))]
    profile = pprof(samples, [("faults", "count"), ("misses", "count")])
    verdict = report_of(tmp_path, with_texts(profile, {DEFAULT: default})).summary["verdict"]
    assert [name for name in ("often", "slow") if name in verdict] == [first]


def test_dropped_frames_give_their_cost_to_the_caller(tmp_path):
    stacks = [
        ["main", "parse", "tc_new(unsigned long)", "refill"],
        ["main", "sort+tc_free"],
        ["main", "tc_kept"],
        ["main", "not_tc_new"],
        ["tc_start", "worker"],
    ]
    profile = pprof([(stack, (2**n, 1)) for n, stack in enumerate(stacks)])
    report = report_of(tmp_path, with_texts(profile, {DROP: r"tc_\w+|other", KEEP: "tc_kept"}))
    own = {name: value for name, value in values(report, "self", "samples").items() if value}
    assert own == {"parse": 1, "sort": 2, "tc_kept": 4, "not_tc_new": 8, "worker": 16}


@pytest.mark.parametrize(("pattern", "is_repair"), [("(", True), ("(a+)+b", False)])
def test_no_pattern_of_frames_stops_the_reader(tmp_path, pattern, is_repair):
    run = load_one(tmp_path, with_texts(pprof([(["main", "a" * 80], (1, 1))]), {DROP: pattern}))
    assert run["functions"]["name"].to_pylist() == ["main", "a" * 80]
    assert bool(messages(run, repairs=True)) == is_repair


def location(id, *functions):
    return 4, proto((1, id), *((4, proto((1, function))) for function in functions))


@pytest.mark.parametrize(
    "damage",
    [
        [location(2, 99)],
        [location(2, 0), (5, proto((2, 1)))],
        [location(2, 50), (5, proto((1, 50), (2, 1))), (5, proto((1, 50), (2, 2)))],
        [location(2), location(7)],
    ],
    ids=["undefined function", "function without an id", "function twice", "location twice"],
)
def test_wrong_ids_are_damage(tmp_path, damage):
    profile = pprof([(["main"], (1, 1))]) + proto((2, proto((1, [2]), (2, [1, 1]))), *damage)
    assert messages(load_one(tmp_path, profile), repairs=True)
    with pytest.raises(reportgen.InputError, match="input"):
        load_one(tmp_path, profile, strict=True)


def test_a_location_without_symbols_is_no_damage(tmp_path):
    profile = pprof([(["main"], (1, 1))]) + proto((2, proto((1, [2]), (2, [3, 1]))), location(2))
    report = report_of(tmp_path, profile, strict=True)
    assert values(report, "self", "samples") == {"main": 1, "[unknown]": 3}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("types", "expected"),
    [
        ("alloc_in_new_tlab_objects:count alloc_in_new_tlab_bytes:bytes", (2, 1, None, None)),
        ("alloc_in_new_tlab_bytes:bytes alloc_outside_tlab_bytes:bytes", (3, None, None, None)),
        ("alloc_in_new_tlab_bytes:bytes alloc_sample_bytes:bytes", (1, None, None, None)),
        ("alloc-samples:count alloc-size:kilobytes", (2048, 1, None, None)),
        ("heap-live-samples:count heap-live-size:bytes", (None, None, 2, 1)),
        ("allocations:bytes heap-space:bytes", (1, None, 2, None)),
        ("alloc-samples:count alloc-samples-unscaled:count", (None, 1, None, None)),
    ],
)
def test_memory_under_the_names_of_other_profilers(tmp_path, types, expected):
    profile = pprof([(["main", "copy"], (1, 2))], [one.split(":") for one in types.split()])
    columns = ("total_bytes", "total_count", "unreleased_bytes", "unreleased_count")
    assert rows(report_of(tmp_path, profile), "memory", "name", *columns) == [("copy", *expected)]


def test_a_profile_that_only_counts_allocations_says_so(tmp_path):
    profile = pprof([(["copy"], (30,)), (["fill"], (10,))], [("alloc-samples", "count")])
    verdict = report_of(tmp_path, profile).summary["verdict"]
    assert all(words in verdict for words in ("40 allocations", "75", "copy"))
