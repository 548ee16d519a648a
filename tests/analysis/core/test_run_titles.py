"""Runs are shown under their program's name where that of their file says nothing."""

import pytest

import reportgen


def callgrind(folder, name, command, cost=10):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"version: 1\ncmd: {command}\nevents: Ir\nfl=a.c\nfn=main\n1 {cost}\n")
    return path


def titles(*paths, **options):
    return [run.title for run in reportgen.analyse(reportgen.load(*paths, **options)).runs]


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("/opt/bin/solver --steps 5", "solver"),
        ("/usr/bin/perf record -g -o ./perf.data ./raytrace 4", "raytrace"),
        ("mpirun -n 4 -- halo", "halo"),
        ("python3.11 -u train.py --token abc", "train.py"),
        ("python -m cProfile -o out.prof -m shop.server", "shop.server"),
        ("java -Xmx1g -jar lib/shop.jar", "shop.jar"),
        ("perf record -a -- sleep 1", "callgrind.out.7"),
    ],
)
def test_the_program_is_found_behind_its_launchers(tmp_path, command, title):
    assert titles(callgrind(tmp_path, "callgrind.out.7", command)) == [title]


def test_only_the_title_changes(tmp_path):
    report = reportgen.analyse(reportgen.load(callgrind(tmp_path, "profile.out", "./oven")))
    assert (report.runs[0].name, report.title) == ("profile", "Performance report: oven")


def test_a_telling_or_chosen_name_stays(tmp_path):
    assert titles(callgrind(tmp_path, "unrolled.out", "./oven")) == ["unrolled"]
    path = callgrind(tmp_path, "a.out", "./oven")
    assert titles(path, descriptions=[{"path": path, "name": "gpu"}]) == ["gpu"]


def test_runs_of_one_program_stay_distinct(tmp_path):
    names = ["run1.out", "run2.out", "oven.out", "old/prof.out", "new/prof.out"]
    paths = [callgrind(tmp_path, name, "./oven", cost) for cost, name in enumerate(names, 1)]
    assert titles(*paths) == ["oven (run1)", "oven (run2)", "oven", "old/oven", "new/oven"]


def test_a_comparison_keeps_its_sides(tmp_path):
    sides = [reportgen.load(callgrind(tmp_path, f"{n}/prof.out", "./oven", n)) for n in (8, 9)]
    report = reportgen.compare(*sides, checkout=None)
    assert [run.title for run in report.runs] == ["baseline: oven", "candidate: oven"]


def test_redaction_leaves_no_program(tmp_path):
    assert titles(callgrind(tmp_path, "prof.out", "./oven"), redact=True) == ["run-1"]
