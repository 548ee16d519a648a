"""A real JVM. The JDK's `jfr` tool reads the same file as a check."""

import json
import subprocess
from collections import Counter

import pytest
from builders import rows, values, write_file
from recorded import manifest_in, need, record_here, report_in

import reportgen

pytestmark = pytest.mark.slow

PROGRAM = """
public class Till {
    static long total;
    static void spin() {
        var clock = java.lang.management.ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + 200_000_000;
        while (clock.getCurrentThreadCpuTime() < end)
            for (int i = 0; i < 2_000_000; i++) total = total * 31 + i;
    }
    static synchronized void pay() { total++; }
    public static void main(String[] words) throws Exception {
        Thread other = new Thread(Till::pay);
        synchronized (Till.class) {
            other.start();
            while (other.getState() != Thread.State.BLOCKED) Thread.yield();
            spin();
        }
        other.join();
        System.gc();
        System.out.println("paid");
    }
}
"""


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    need("java", "javac", "jfr")
    folder = tmp_path_factory.mktemp("till")
    subprocess.run(["javac", write_file(folder / "Till.java", PROGRAM)], check=True)
    return folder


def test_java_is_recorded_without_its_secrets(record, classes, tmp_path):
    secret = "made-up-4711-secret"
    done = record(
        "--", "java", f"-Dpassword={secret}", "-cp", classes, "Till", env={"TOKEN": secret}
    )
    assert (done.returncode, done.stdout) == (0, "paid\n"), done.stderr
    folder = tmp_path / "out"
    assert manifest_in(folder)["tool"] == "jfr"
    assert not any(secret.encode() in one.read_bytes() for one in folder.rglob("*.*"))

    report, (file,) = report_in(folder), folder.glob("data/*.jfr")
    command = ["jfr", "print", "--json", "--stack-depth", "1", "--events", "ExecutionSample", file]
    events = json.loads(subprocess.check_output(command))["recording"]["events"]
    leaves = Counter(one["values"]["stackTrace"]["frames"][0]["method"]["name"] for one in events)
    assert report.summary["samples"] == len(events)
    assert values(report, "self", "samples")["Till.spin"] == leaves["spin"]
    assert dict(rows(report, "lock_waits", "name", "wait_s"))["Till.pay"] >= 0.2
    assert ("System.gc()", 1) in rows(report, "gc_pauses", "cause", "pauses")


def test_the_jvm_of_a_script_is_recorded_into_any_folder(classes, tmp_path):
    folder, script = tmp_path / "a, b", f"java -cp {classes} Till; exit"
    record_here(folder, "sh", "-c", script, tool="jfr", env={"JAVA_TOOL_OPTIONS": "-Xmx128m"})
    (run,) = reportgen.load(folder)
    assert run["virtual_machines"]["max_heap_bytes"].to_pylist() == [128 * 2**20]
    assert "Till.pay" in dict(rows(report_in(folder), "lock_waits", "name", "wait_s"))
