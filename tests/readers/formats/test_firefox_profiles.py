"""Firefox's and samply's profiles. Expected values follow from the samples that a test writes."""

import gzip
import json
import random
from collections import Counter

import pytest
from builders import analysed, load_one, messages, rows, values, write_file
from firefox_writer import PROGRAM, allocation, browser, counter, gecko, processed

import reportgen
from reportgen.errors import InputError

MS = 10**6


def load(folder, profile, **options):
    return load_one(folder, json.dumps(profile), **options)


def nonzero(report, metric, column="self"):
    return {name: value for name, value in values(report, column, metric).items() if value}


@pytest.mark.parametrize("version", [40, 49, 51, 56, 60, 66, 70])
def test_every_layout_gives_the_same_profile(tmp_path, version):
    report = analysed(run := load(tmp_path, processed(PROGRAM, version)))
    assert report.summary["samples"] == 14
    assert report.summary["cpu_time_s"] == pytest.approx(0.0025)
    assert nonzero(report, "cpu") == {
        "solve": 0.0019,
        "[unknown] libz.so+0x20": 0.0005,
        "[no stack]": 0.0001,
    }
    assert nonzero(report, "samples")["(idle)"] == 10
    assert run["samples"]["time"].to_pylist() == [n * MS for n in range(14)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_both_forms_keep_the_cpu_time_of_random_stacks(tmp_path, seed):
    rng, expected = random.Random(seed), Counter()
    paths = [";".join(rng.choices("abcd", k=rng.randint(1, 5))) for _ in range(60)]
    samples = [(path, n, 1, rng.randint(1, 1000)) for n, path in enumerate(paths)]
    for path, *_, cpu in samples:
        expected.update(dict.fromkeys(path.split(";"), cpu / 1e6))
    for profile in (gecko(samples), processed(samples, 70)):
        assert nonzero(analysed(load(tmp_path, profile)), "cpu", "total") == pytest.approx(expected)


def test_idle_threads_are_no_work(tmp_path):
    busy = [("(root);draw (https://a.test/app.js:3:9)", n, 1, 1000) for n in range(40)]
    asleep = [("(root);loop@Idle;0x1030", n, 1, 20 * (n == 5)) for n in range(40)]
    others = [gecko(asleep, pid=10 + n) for n in range(20)]
    report = analysed(load(tmp_path, gecko(busy, processes=others)))
    assert nonzero(report, "cpu") == {"draw": 0.04, "(between samples)": 0.0004}
    assert "draw (app.js:3), with 99 % of the CPU time" in report.summary["verdict"]


def test_the_cpu_time_before_a_sleep_is_not_called_waiting(tmp_path):
    samples = [
        ("main;solve", 1, 1, 10),
        *(("main;usleep", n, 1, 20 * (n % 5 == 0)) for n in range(2, 101)),
    ]
    verdict = analysed(load(tmp_path, processed(samples))).summary["verdict"]
    assert verdict.endswith("The threads wait in 99 % of the samples.")


def test_the_browsers_labels_count_for_the_script_that_called_them(tmp_path):
    path = "(root);draw (https://a.test/app.js:3:9);Element.getBoundingClientRect"
    profile = gecko([(path, n, 1, 1000) for n in range(40)])
    profile["meta"]["toolkit"] = "gtk"
    assert "costliest function is draw" in analysed(load(tmp_path, profile)).summary["verdict"]


def test_samples_of_sleeping_threads_make_no_share_more_certain(tmp_path):
    samples = [("solve", 1, 1, 1000), ("solve", 2, 1, 1000), ("usleep", 5002, 5000, 0)]
    report = analysed(load(tmp_path, processed(samples)))
    assert nonzero(report, "samples") == {"solve": 2, "usleep": 5000}
    assert "only 2 samples" in report.summary["headline"]


def test_a_long_rest_is_counted_without_a_row_for_each_sample(tmp_path):
    run = load(tmp_path, processed([("solve", 1, 1, 1000), ("0x30", 10**7, 10**7 - 1, 0)]))
    assert len(run["samples"]) == 2
    assert nonzero(analysed(run), "samples") == {"solve": 1, "(idle)": 10**7 - 1}


def test_the_first_reading_counts_one_interval_at_most(tmp_path):
    run = load(tmp_path, processed([("a", 1, 1, 9e6), ("b", 4, 1, 3000)]))
    assert nonzero(analysed(run), "cpu") == {"a": 0.001, "b": 0.003}


def test_without_cpu_time_samples_are_of_the_wall_clock(tmp_path):
    samples = [("a", 1, 1, None), ("loop@Idle;b", 2, 1, None)]
    report = analysed(load(tmp_path, gecko(samples)))
    assert nonzero(report, "wall") == {"a": 0.001, "(idle)": 0.001}
    assert report.summary["cpu_time_s"] is None


def test_cycles_and_other_weights_are_no_cpu_time(tmp_path):
    profile = processed(PROGRAM)
    profile["meta"]["sampleUnits"] = {"threadCPUDelta": "variable CPU cycles"}
    assert nonzero(analysed(load(tmp_path, profile)), "cycles")["solve"] == 1900
    traced = analysed(load(tmp_path, processed([("a", 0, 2.5, None)], weight_type="tracing-ms")))
    assert values(traced) == {"a": 2500}
    assert traced.summary["samples"] is None


@pytest.mark.parametrize(("digit", "name"), [("b", "inflate"), ("c", "[unknown] libz.so+0x20")])
def test_symbols_beside_the_profile_name_only_their_own_build(tmp_path, digit, name):
    profile = processed([("z:0x20", 1, 1, 1000), ("0x20", 2, 1, 500), ("z:0x24", 3, 1, 250)])
    library = {
        "debug_name": "libz.so",
        "debug_id": "-".join(digit * n for n in (8, 4, 4, 4, 12)),
        "symbol_table": [{"rva": 16, "size": 18, "symbol": 1}],
        "known_addresses": [[32, 0]],
    }
    write_file(tmp_path / "p.json.gz", gzip.compress(json.dumps(profile).encode()))
    symbols = {"string_table": ["UNKNOWN", "inflate"], "data": [library]}
    write_file(tmp_path / "p.json.syms.json", json.dumps(symbols))
    (run,) = reportgen.load(tmp_path)
    assert nonzero(analysed(run), "cpu") == {
        name: 0.001,
        "[unknown] app+0x20": 0.0005,
        "[unknown] libz.so+0x24": 0.00025,
    }
    assert "Skipped" not in messages(run)


def test_gecko_locations_allocations_and_counters(tmp_path):
    report = analysed(run := load(tmp_path, {"profile": browser()}))
    assert nonzero(report, "cpu", "total") == {"draw": 0.0016, "[unknown] app+0x120": 0.0016}
    assert ("draw", "app.js") in rows(report, "functions", "name", "module")
    assert nonzero(report, "sampled JS allocations") == {"draw": 64}
    assert run["counters"]["value"].to_pylist() == [4096, 4000]
    assert report.summary["processes"] == 2


def test_a_child_process_counts_from_its_own_start(tmp_path):
    child = gecko([("b", 1, 1, 10)], pid=8, start_ms=500)
    child["counters"] = [counter("CPU package", "power", [[1, 1e9]])]
    run = load(tmp_path, gecko([("a", 1, 1, 10)], processes=[child]))
    assert run["samples"]["time"].to_pylist() == [0, 500 * MS]
    (reading,) = run["counters"].to_pylist()
    assert (reading["time"], reading["value"]) == (500 * MS, pytest.approx(3.6))


def test_markers_are_paired_and_are_no_work(tmp_path):
    markers = [
        ("Early", 0, 12, 3),
        ("Paint", 11, 0, 2),
        ("Paint", 12, 0, 2),
        ("Paint", 0, 13, 3),
        ("Paint", 0, 16, 3),
        ("UserTiming", 14, 15, 1, {"type": "UserTiming", "name": "checkout"}),
        ("Late", 18, 0, 2),
        ("Click", 17, 0, 0),
        allocation(12, 0, 8),
    ]
    run = load(tmp_path, gecko([("a", 10, 1, 10), ("a", 20, 1, 10)], markers))
    names = run["functions"]["name"].take(run.span_functions).to_pylist()
    spans = zip(names, run["spans"].to_pylist(), strict=True)
    assert sorted((name, s["start"] / MS, s["duration"] / MS) for name, s in spans) == [
        ("Early", 0, 2),
        ("Late", 8, 2),
        ("Paint", 1, 5),
        ("Paint", 2, 1),
        ("checkout", 4, 1),
    ]
    assert run["marks"]["name"].to_pylist() == ["Click"]
    assert analysed(run).summary["traced_time_s"] is None


def test_urls_lose_what_may_be_secret(tmp_path):
    url = "https://ann:hunter2@shop.test/app.js?k=hunter2#hunter2"
    samples = [(f"Reflow {url};f ({url}:1:2);g (data:text/javascript,hunter2:1:2)", 1, 1, 10)]
    run = load(tmp_path, gecko(samples, [(f"Load 1: {url}", 1, 2, 1, {"URI": url})]))
    text = str([table.to_pylist() for table in run.tables.values()])
    assert "https://shop.test/app.js" in text
    assert "hunter2" not in text


def test_redaction_hides_the_pages_that_were_open(tmp_path):
    pages = ["https://shop.test/", "https://bank.test/users/annika"]
    samples = [(f"Reflow {url};{url}[1];f ({url}:1:2)", 1, 1, 10) for url in pages]
    markers = [(f"Load 1: {url}", 1, 2, phase, {"URI": url}) for url in pages for phase in (0, 1)]
    run = load(tmp_path, gecko(samples, markers), redact=True)
    text = str([table.to_pylist() for table in run.tables.values()])
    assert [word for word in ("Reflow", "shop", "bank", "annika") if word in text] == ["Reflow"]


def test_damage_is_counted(tmp_path):
    profile = processed(PROGRAM)
    thread = profile["threads"][0]
    thread["samples"]["stack"][0] = 99
    thread["stackTable"]["prefix"][0] = 1
    thread["funcTable"]["name"][2] = "x"
    run = load(tmp_path, profile)
    assert len(run["samples"]) == 13
    for words in ("unknown stack", "whose caller the file lacks", "does not define"):
        assert words in messages(run, repairs=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(processed(PROGRAM))[:-40], "not valid JSON"),
        (json.dumps({"meta": {"preprocessedProfileVersion": 51}}), "no list of `threads`"),
        (json.dumps(processed([("a", 1, 10**15, 5)])), "the limit `count`"),
    ],
    ids=["cut", "no threads", "weight"],
)
def test_bad_files_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load_one(tmp_path, text)
