"""The several files that callgrind writes for one process."""

import pytest
from builders import analysed, messages, values, write_file

import reportgen


def dump(cost, pid=7, part=1, thread=1):
    return (
        f"# callgrind format\ncreator: callgrind-3.19.0\npid: {pid}\ncmd: ./app\npart: {part}\n"
        f"thread: {thread}\nevents: Ir\nfl=a.c\nfn=work\n1 {cost}\ntotals: {cost}\n"
    )


def costs(runs):
    return sorted(values(analysed(run), "total", "Ir")["work"] for run in runs)


@pytest.mark.slow
def test_the_threads_and_periods_of_a_process_are_one_run(tmp_path):
    write_file(tmp_path / "callgrind.out.7", "")
    write_file(tmp_path / "callgrind.out.7.1-01", dump(1))
    write_file(tmp_path / "callgrind.out.7.1-02", dump(2, thread=2))
    write_file(tmp_path / "callgrind.out.7-01", dump(4, part=2))
    write_file(tmp_path / "callgrind.out.8", dump(8, pid=8))
    runs = reportgen.load(tmp_path)
    assert costs(runs) == [7, 8]
    assert "empty" not in "".join(map(messages, runs))
    assert costs(reportgen.load(tmp_path / "callgrind.out.7.1-02")) == [2]


def test_repetitions_with_one_process_id_stay_apart(tmp_path):
    write_file(tmp_path / "out.1", dump(10))
    write_file(tmp_path / "out.2", dump(11))
    assert costs(reportgen.load(tmp_path)) == [10, 11]
