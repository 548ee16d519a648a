"""A JVM's tables and findings, on recordings of one second."""

import pytest
from builders import load_one, report_of, rows
from comparing import changes
from jfr_writer import LOCK, MAIN, PARK, Chunk, everything
from reading import pdf_pages

import reportgen

PACK = f"{MAIN};demo/Shop.pack:7"
GROW = f"{PACK};com/google/common/Lists.of:5;java/util/Arrays.copyOf:3"
POOL = "java/lang/Thread.run:8;java/util/concurrent/ThreadPoolExecutor.getTask:10"
IDS = ("garbage_collection", "lock_contention", "allocation_churn")


def working(last_ms=1000):
    return Chunk().samples(PACK, 0, last_ms)


def allocating(chunk, size, stack=GROW):
    return chunk.add(
        "ObjectAllocationOutsideTLAB", 5, stack=stack, objectClass="[J", allocationSize=size
    )


def found(folder, chunk, **options):
    findings = report_of(folder, bytes(chunk), **options).tables.get("findings")
    records = [] if findings is None else findings.to_dict("records")
    return {one["id"]: one for one in records if one["id"] in IDS}


def test_pauses_are_put_down_to_the_programs_allocating_line(tmp_path):
    chunk = allocating(working(700).collection(700, 100).collection(800, 200), 10**9)
    findings = found(tmp_path, chunk)
    assert [*findings] == ["garbage_collection"]
    finding = findings["garbage_collection"]
    assert (finding["gain_s"], finding["place"]) == (0.3, "demo.Shop.pack (Shop.java:7)")
    assert "mostly as long[]" in finding["measured"]


def test_collections_that_are_asked_for_or_find_a_full_heap(tmp_path):
    explicit = allocating(working(700).collection(700, 300, "System.gc()"), 10**6)
    assert found(tmp_path, explicit)["garbage_collection"]["place"] == "System.gc()"
    full = allocating(working(700).collection(700, 300), 10**6)
    full.add("GCHeapConfiguration", maxSize=1000).add(
        "GCHeapSummary", when="After GC", heapUsed=900
    )
    assert "-Xmx" in found(tmp_path, full)["garbage_collection"]["next_step"]


def test_allocation_stalls_of_several_threads_count_once(tmp_path):
    chunk = working(700).collection(690, 1)
    for thread in (1, 2):
        chunk.add("ZAllocationStall", 700, duration=299, by=thread, stack=PACK)
    assert found(tmp_path, chunk)["garbage_collection"]["gain_s"] == pytest.approx(0.3)


@pytest.mark.parametrize(("cpus", "gain_s"), [(8, 0.6 * 3 / 4), (2, 0.6 / 2)])
def test_a_contended_monitor_gains_what_the_cpus_allow(tmp_path, cpus, gain_s):
    chunk = working().add("CPUInformation", hwThreads=cpus)
    for thread in (2, 3, 4):
        chunk.add("JavaMonitorEnter", 100, duration=600, by=thread, stack=PACK, monitorClass="a/T")
    finding = found(tmp_path, chunk)["lock_contention"]
    assert (finding["value"], finding["gain_s"]) == pytest.approx((0.6, gain_s))
    assert finding["place"] == "demo.Shop.pack (Shop.java:7)"


def test_a_park_is_contention_only_on_a_lock_and_outside_an_idle_pool(tmp_path):
    def parked(stack, on):
        return working().add(
            "ThreadPark", duration=900, by=2, stack=f"{stack};{PARK}", parkedClass=on
        )

    assert [*found(tmp_path, parked(PACK, LOCK))] == ["lock_contention"]
    assert not found(tmp_path, parked(PACK, "java/util/concurrent/FutureTask"))
    assert not found(tmp_path, parked(POOL, LOCK))
    assert rows(report_of(tmp_path, bytes(parked(POOL, LOCK))), "other_waits", "kind") == [
        ("idle",)
    ]


def test_a_healthy_run_with_a_little_of_everything_is_silent(tmp_path):
    chunk = allocating(working(950).collection(950, 50), 10**8)
    for number in range(6):
        own = {"by": 2, "stack": PACK, "monitorClass": f"a/T{number}"}
        chunk.add("JavaMonitorEnter", 150 * number, duration=150, **own)
    assert not found(tmp_path, chunk)


def test_only_the_programs_own_lines_are_blamed_for_churn(tmp_path):
    finding = found(tmp_path, allocating(working(), 2 * 10**9))["allocation_churn"]
    assert finding["place"] == "demo.Shop.pack (Shop.java:7)"
    assert not found(tmp_path, allocating(working(), 2 * 10**9, "java/util/Timer.run:4"))


def test_known_causes_show_in_the_samples_with_a_gain(tmp_path):
    compiling = f"{PACK};java/lang/String.matches:2;java/util/regex/Pattern.compile:9"
    report = report_of(tmp_path, bytes(Chunk().samples(compiling, 0, 500).samples(MAIN, 500, 1000)))
    id, gain_s = rows(report, "findings", "id", "gain_s")[0]
    assert ("regex" in id, gain_s) == (True, pytest.approx(0.45, abs=0.05))


def test_a_cause_in_a_program_that_mostly_sleeps_saves_only_its_own_time(tmp_path):
    compiling = f"{PACK};java/lang/String.matches:2;java/util/regex/Pattern.compile:9"
    chunk = Chunk(2000)
    for at in range(0, 2000, 100):
        chunk.samples(compiling, at, at + 30).add("ThreadSleep", at + 30, duration=70, stack=MAIN)
    assert rows(report_of(tmp_path, bytes(chunk)), "findings", "gain_s")[0] == (
        pytest.approx(0.55, abs=0.06),
    )


def test_the_run_divides_into_code_pauses_waits_and_the_unknown(tmp_path):
    chunk = working(300).collection(300, 50).add("ThreadSleep", 350, duration=550, stack=MAIN)
    report = report_of(tmp_path, bytes(chunk.add("ThreadSleep", duration=1000, by=2)))
    assert dict(rows(report, "time_parts", "part", "share")) == pytest.approx(
        {"own code": 0.3, "garbage collection": 0.05, "waiting": 0.55, "not recorded": 0.1}
    )
    assert "healthy" not in report.summary["verdict"]


def test_time_in_native_code_is_named_unless_it_is_waiting(tmp_path):
    def verdict(method):
        chunk = working(100)
        for at in range(100, 1000, 20):
            chunk.add("NativeMethodSample", at, stack=f"{PACK};{method}")
        return report_of(tmp_path, bytes(chunk)).summary["verdict"]

    assert "45 times, most often in java.util.zip.CRC32.update" in verdict(
        "java/util/zip/CRC32.update"
    )
    assert "native" not in verdict("sun/nio/ch/EPoll.wait")


def test_what_was_not_recorded_is_not_zero(tmp_path):
    def summary(chunk, **options):
        own = report_of(tmp_path, bytes(chunk), **options).summary
        return [own[key] for key in ("gc_pause_s", "lock_wait_s", "allocated_bytes")]

    assert summary(working()) == [None, None, None]
    enabled = working().setting("GCPhasePause", enabled="true")
    assert summary(enabled.setting("JavaMonitorEnter", enabled="true")) == [0, 0, None]
    assert summary(everything(), include=["samples"]) == [None, None, None]
    assert summary(everything(), window="400ms:550ms") == [0.1, 0.1, None]


def test_comparisons_and_budgets(tmp_path):
    def run(pause_ms):
        return load_one(
            tmp_path, bytes(allocating(working(500).collection(500, pause_ms), pause_ms))
        )

    report = reportgen.compare([run(100)], [run(400)])
    row = changes(report, "gc_pause", "pause_s")["G1New, G1 Evacuation Pause"]
    assert (row["baseline"], row["candidate"]) == pytest.approx((0.1, 0.4))
    budgets = ["gc_pause_share < 20%", "allocated_classes[long*].total_bytes < 1kB"]
    assert [check.passed for check in reportgen.analyse([run(400)], budgets=budgets).checks] == [
        False,
        True,
    ]


@pytest.mark.slow
def test_the_pdf_has_the_section(tmp_path):
    runs = [load_one(tmp_path, bytes(everything()))]
    reportgen.write(reportgen.analyse(runs), pdf=tmp_path / "a.pdf")
    text = " ".join(pdf_pages(tmp_path / "a.pdf"))
    for words in ("Pauses over time", "G1 Evacuation Pause", "Till.java:9", "less than 10.0 ms"):
        assert words in text


def test_the_load_shows_the_sleep_between_sparse_samples(tmp_path):
    chunk = Chunk(3000).add("CPUInformation", hwThreads=4).samples(PACK, 0, 20)
    for at in range(100, 3000, 100):
        chunk.samples(PACK, at, at + 10)
    chunk.add("CPULoad", 2000, jvmUser=0.04, jvmSystem=0.01, machineTotal=0.5)
    parts = dict(rows(report_of(tmp_path, bytes(chunk)), "time_parts", "part", "share"))
    assert (parts["own code"], parts["off the CPU"]) == pytest.approx((0.2, 0.8), abs=0.03)


def test_a_few_samples_do_not_stand_for_the_pauses(tmp_path):
    report = report_of(tmp_path, bytes(working(50).collection(100, 800)))
    parts = dict(rows(report, "time_parts", "part", "share"))
    assert (parts["garbage collection"], parts["own code"] < 0.11) == (pytest.approx(0.8), True)
