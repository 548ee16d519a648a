"""The sampling rate of a long run."""

import pytest
from builders import values, write_file
from recorded import manifest_in, need, record_here, report_in

from reportgen.record import thinning, unwinding


@pytest.mark.parametrize(("rate", "workers"), [(499, 1), (499, 8), (31, 128), (29, 4096)])
def test_an_hour_gives_a_bounded_number_of_samples(rate, workers):
    count, since = 0, 0
    for after_s, period_ns in thinning.plan_steps(rate, workers):
        count += rate * workers * (min(after_s, 3600) - since)
        rate, since = 1e9 / period_ns, min(after_s, 3600)
    assert count + rate * workers * (3600 - since) < 750_000


@pytest.mark.parametrize("suffix", ["", ":u"])
@pytest.mark.parametrize(("taken", "kept"), [(0, [0, 2]), (1, [0, 2, 4, 6]), (2, [0, 2, 4, 6, 7])])
def test_each_moment_keeps_its_fastest_clock(tmp_path, suffix, taken, kept):
    events = ("cpu-clock", "slow1", "cpu-clock", "slow2", "slow1", "slow2", "slow1", "slow2")
    other = "app 7/7 9.0: PERF_RECORD_SWITCH IN\n"

    def sample(n, event):
        return f"app 7/7 {n}.0: 5 {event}{suffix}: \n\t 1a f{n} (/a)\n\t 2b main (/a)\n\n"

    text = "".join(sample(*one) for one in enumerate(events))
    thinning.keep_one_clock(path := write_file(tmp_path / "perf.txt", text + other), taken)
    assert path.read_text() == "".join(sample(n, "cpu-clock") for n in kept) + other


@pytest.fixture
def launcher(tmp_path):
    path = write_file(tmp_path / "mpirun", '#!/bin/sh\n[ "$1" = sh ] && PMI_RANK=0 exec "$@"\n')
    path.chmod(0o755)
    return path


@pytest.mark.slow
def test_the_clocks_in_reserve_add_no_time(tmp_path, launcher, spin, monkeypatch):
    need("perf")
    monkeypatch.setattr(unwinding, "plan_steps", lambda *_: [thinning.Step(3600, 16_000_000)])
    out = record_here(tmp_path / "o", launcher, spin, "0.6", "0", tool="perf")
    assert " 16000000 " not in (out / "data" / "rank-0.perf.txt").read_text()
    assert values(report_in(out), "total", "cpu-clock")["early"] == pytest.approx(0.6, rel=0.4)


@pytest.mark.slow
def test_a_program_that_starts_after_the_rate_fell_has_its_names_and_time(
    tmp_path, launcher, spin, monkeypatch
):
    need("perf")
    monkeypatch.setattr(unwinding, "plan_steps", lambda *_: [thinning.Step(0, 16_000_000)])
    # The watcher repeats its order after each reading.
    count = f"$(grep -c ^/proc/uptime {tmp_path}/o/data/.work/load-*)"
    wait = f"n={count}; until [ {count} -gt $((n + 2)) ]; do sleep 0.1; done"
    out = record_here(tmp_path / "o", launcher, "sh", "-c", f"{wait}; {spin} 0.6 0", tool="perf")
    assert "62.5 Hz" in manifest_in(out)["settings"]["Sampling rate"]
    assert " 16000000 " in (out / "data" / "rank-0.perf.txt").read_text()
    assert values(report_in(out), "total", "cpu-clock")["early"] == pytest.approx(0.6, rel=0.4)
