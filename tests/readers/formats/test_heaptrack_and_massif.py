import gzip
import random
from collections import Counter
from contextlib import suppress

import pytest
from builders import DATA, analysed, load_one, messages, report_of, rows
from memory_builders import Heaptrack, massif, three_phases

import reportgen
from reportgen.readers import source
from reportgen.readers.formats import heaptrack

SUMS = ("name", "total_bytes", "total_count", "unreleased_bytes", "unreleased_count", "peak_bytes")
TREE = """\
 n2: 700 0x1001: Table::load(int, char const*) (table.cpp:10)
  n0: 400 0x1002: main (app.cpp:19)
  n0: 300 in 2 places, all below massif's threshold (1.00%)
 n0: 150 0x1003: Table::load(int, char const*) (table.cpp:12)
 n0: 100 0x4001: ??? (in /usr/lib/libz.so.1)
 n0: 50 in 4 places, all below massif's threshold (1.00%)"""


def recorded(name):
    return analysed(reportgen.load(DATA / "memory" / name, strict=True)[0])


def test_a_recording_agrees_with_heaptrack_print_and_its_source():
    report = recorded("heaptrack.cache.zst")
    # heaptrack_print takes the release of kind 0, at the very end, for a temporary one too.
    usage = ("memory_usage", "total_count", "temporary_count", "unreleased_bytes", "peak_bytes")
    assert rows(report, *usage) == [(714, 585 - 1, 101_920, pytest.approx(1.02e6, abs=5000))]
    by_name = {row[0]: row[1:5] for row in rows(report, "memory", *SUMS)}
    assert by_name["leak_entry"] == (100_000, 100, 100_000, 100)
    assert by_name["new_label"] == (6400, 100, 1600, 25)
    assert by_name["grow_log"] == (4096 * 55, 10, 0, 0)


def test_sums_peak_and_times(tmp_path):
    report = report_of(tmp_path, three_phases(), strict=True)
    assert rows(report, "memory", *SUMS) == [
        ("load", 6000, 1, 0, 0, 6000),
        ("parse", 2000, 2, 1000, 1, 2000),
    ]
    assert rows(report, "memory_usage", "peak_time_s") == [(pytest.approx(0.5 / 3),)]
    assert rows(report, "memory_lines", "name", "file", "line")[1] == ("parse", "/src/app.c", 40)
    summary = report.summary
    assert (summary["peak_heap_bytes"], summary["peak_device_bytes"]) == (8000, None)
    assert (summary["elapsed_s"], summary["processes"], summary["threads"]) == (0.4, 1, None)


def test_old_strings_inlined_frames_and_operator_new(tmp_path):
    text = (
        "v 10000 2\nX app\ns /opt/app\ns outer\ns a b.c\ns inner\ns operator new(unsigned long)\n"
        "i 10 1 4 3 7 2 3 9\ni 20 1 5\ni 30 1\nt 1 0\nt 2 1\nt 3 0\na 8 2\na 4 3\n+ 0\n+ 1\nc a\n"
    )
    report = report_of(tmp_path, text, strict=True)
    assert rows(report, "memory_lines", "name", "file", "line", "total_bytes") == [
        ("inner", "a b.c", 7, 8),
        ("[unknown] app+0x30", None, None, 4),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_coarse_steps_keep_sums_and_the_peak_exact(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(source, "CHUNK_BYTES", 1500)
    monkeypatch.setattr(heaptrack, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(heaptrack, "PARTS", 20)
    monkeypatch.setattr(heaptrack, "MAX_ROWS", 60)
    dice, file, live = random.Random(seed), Heaptrack(), []
    held, total, at_peak = Counter(), Counter(), Counter()
    for number in range(3000):
        if live and dice.random() < 0.49:
            name, size = live.pop(dice.randrange(len(live)))
            file.free(name, size)
            held[name] -= size
        else:
            live.append((name := dice.choice("abcd"), size := dice.randint(1, 40) * 8))
            file.take(name, size)
            held[name] += size
            total[name] += size
        at_peak = max(at_peak, held.copy(), key=Counter.total)
        if dice.random() < 0.01:
            file.clock(number)
    run = load_one(tmp_path, str(file), strict=True)
    found = rows(analysed(run), "memory", "name", "total_bytes", "unreleased_bytes", "peak_bytes")
    assert sorted(found) == [(name, total[name], held[name], at_peak[name]) for name in "abcd"]
    assert len(run["turnover"]) < 100


def test_damage_is_counted(tmp_path):
    file = Heaptrack().take("a", 5).free("a", 5, 3).take("a", 5).clock(10)
    text = f"{file}+ 7\n+ zz\na 9 ff\n+ 1\n+ 0"
    run = load_one(tmp_path, text)
    said = messages(run, repairs=True)
    assert all(part in said for part in ("without an allocation", "not sound", "cut off"))
    assert rows(analysed(run), "memory_usage", "total_bytes", "end_bytes") == [(19, 14)]


def test_without_a_clock_there_is_no_time(tmp_path):
    report = report_of(tmp_path, str(Heaptrack().churn("a", 5, 2)))
    assert (report.summary["elapsed_s"], report.summary["peak_heap_bytes"]) == (None, 5)


def test_a_raw_recording_says_what_to_run(tmp_path):
    with pytest.raises(reportgen.InputError, match="heaptrack_interpret"):
        load_one(tmp_path, gzip.compress(b"v 10400 3\nx 4 /app\nm 1 -\nt 10 0\n+ 8 1 55aa\n"))


def test_massif_agrees_with_ms_print():
    report = recorded("massif.out.4711")
    assert (report.summary["peak_heap_bytes"], report.summary["elapsed_s"]) == (1_015_552, None)
    by_name = {row[0]: row[1:] for row in rows(report, "memory", *SUMS)}
    assert by_name["load_table"] == (None, None, None, None, 800_000)
    assert by_name["[no call path recorded]"] == (None, None, 101_600, None, 0)


def test_massif_trees_are_turned_round(tmp_path):
    last = " n0: 20 0x1003: Table::load(int, char const*) (table.cpp:12)"
    report = report_of(tmp_path, massif([(0, 0, ""), (5, 1000, TREE), (9, 20, last)]), strict=True)
    assert rows(report, "memory", "name", "peak_bytes", "unreleased_bytes") == [
        ("Table::load(int, char const*)", 850, 20),
        ("[unknown] libz.so.1+0x4001", 100, 0),
        ("[below Massif's threshold]", 50, 0),
    ]
    assert rows(report, "memory_lines", "line", "peak_bytes")[:2] == [(10, 700), (12, 150)]
    assert report.summary["elapsed_s"] == 0.009


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", [three_phases(), massif([(0, 9, ""), (5, 1000, TREE), (9, 2, "")])]
)
def test_mangled_files_give_a_report_or_an_error(tmp_path, text):
    dice, read = random.Random(1), 0
    for _ in range(20):
        data = bytearray(text.encode())
        for _ in range(3):
            data[dice.randrange(40, len(data))] = dice.choice(b"0f9 \n-+\xff")
        with suppress(reportgen.InputError):
            read += bool(report_of(tmp_path, bytes(data[: dice.randint(60, 2 * len(data))])))
    assert read >= 5


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["ms", "i"])
@pytest.mark.parametrize("heap", [0, 1000])
def test_massif_measures_the_stack_where_it_was_asked_to(tmp_path, unit, heap):
    text = massif([(time, heap, "") for time in range(20)], unit)
    assert report_of(tmp_path, text).summary["peak_stack_bytes"] is None
    for depth in range(1, 21):
        text = text.replace("mem_stacks_B=0", f"mem_stacks_B={depth << 20}", 1)
    report = report_of(tmp_path, text)
    summary = report.summary
    assert (summary["peak_stack_bytes"], summary["peak_heap_bytes"]) == (20 << 20, heap or None)
    assert "The stack peaked at 20" in summary["verdict"]
    # A recursion is no leak.
    assert ("held" in summary["verdict"]) == ("The heap peaked" in summary["verdict"]) == bool(heap)
    assert report.tables["findings"].empty
