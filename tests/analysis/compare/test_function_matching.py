"""Functions match across builds, and distinct ones stay apart."""

import random

import pytest

from reportgen.analysis.compare.symbol_matching import Symbol, match_symbols


def entries(*runs):
    symbols = [[Symbol(s) if isinstance(s, str) else Symbol(*s) for s in run] for run in runs]
    return [numbers.tolist() for numbers in match_symbols(symbols, 1).numbers]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("solve", "solve.constprop.0"),
        ("solve.isra.0", "solve.part.3.cold"),
        ("solve.llvm.123456", "solve.llvm.98765"),
        ("solve(int)", "solve(int) [clone .constprop.0] [clone .cold]"),
        ("solve(int) (.llvm.12)", "solve(int)"),
        ("main._omp_fn.0", "main._omp_fn.2"),
        ("f(int) [clone ._omp_fn.0]", "f(int) [clone ._omp_fn.1]"),
        ("app::run::h0123456789abcdef", "app::run::hfedcba9876543210"),
        ("app[1a2b3c4d5e6f7a8b]::run", "app[ffff3c4d5e6f0000]::run"),
        ("App$$Lambda$12/0x0000000800c01000.run", "App$$Lambda$47/0x00007f00.run"),
        ("App$$Lambda$1/1831932724.run", "App$$Lambda$2/55.run"),
        ("App$$Lambda/0x00007a.run", "App$$Lambda/0x00009b.run"),
        ("App.lambda$main$0", "App.lambda$main$3"),
        ("!$omp parallel @solver.c:12", "!$omp parallel @solver.c:19"),
        ("train.py(12): step", "train.py(31): step"),
        ("step (train.py:12)", "step (train.py:14)"),
        ("solve [{a.c} {12,1}-{20,1}]", "solve [{a.c} {14,1}-{25,1}]"),
        ("[unknown] app+0x1a2b", "[unknown] app+0x1c00"),
        (
            "<built-in method f of type object at 0x7f1>",
            "<built-in method f of type object at 0x5>",
        ),
        ("0x7f00aa", "0x7f11bb"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        (("f", "libx.so.1.2"), ("f", "libx.so.1.3")),
        (("f", "app-old", "/a/app-old"), ("f", "app-new", "/b/app-new")),
        (("f", "m.py", "/a/m.py", 3), ("f", "m.py", "/b/m.py", 9)),
    ],
)
def test_the_same_function(old, new):
    assert entries([old], [new]) == [[0], [0]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("solve1", "solve2"),
        ("gemm<16>", "gemm<32>"),
        ("mask<0x10>", "mask<0x20>"),
        ("f(int)", "f(long)"),
        ("layer.1", "layer.2"),
        ("str.partition", "str"),
        ("model.clone", "model"),
        ("main::{lambda()#1}", "main::{lambda()#2}"),
        ("!$omp for @a.c:12", "!$omp for @b.c:12"),
    ],
)
def test_different_functions(one, other):
    assert entries([one], [other]) == [[0], [1]]


def test_clones_join_and_namesakes_do_not():
    names = ["f", "f.cold", "g._omp_fn.0", "g._omp_fn.1", ("h", "liba.so"), ("h", "libb.so")]
    assert entries(names, names) == [[0, 0, 1, 2, 3, 4]] * 2


def test_namesakes_match_by_order_even_where_one_takes_the_line_of_another():
    assert entries(["r@a.c:10", "r@a.c:20"], ["r@a.c:30", "r@a.c:20"]) == [[0, 1], [1, 0]]


def test_an_added_namesake_is_new():
    old = ["r@a.c:10", "r@a.c:50"]
    assert entries(old, ["r@a.c:15", "r@a.c:30", "r@a.c:55"]) == [[0, 1], [0, 2, 1]]


def test_namesakes_in_different_folders_stay_apart():
    old = [("f", "util.py", "/x/a/util.py", 9), ("f", "util.py", "/x/b/util.py", 5)]
    assert entries(old, [("f", "util.py", "/y/b/util.py", 9)]) == [[0, 1], [1]]


def test_no_two_places_of_one_run_ever_merge():
    draw = random.Random(3)
    for _ in range(200):
        runs = [[f"r@a.c:{n}" for n in draw.sample(range(9), draw.randrange(6))] for _ in range(4)]
        assert all(len(set(numbers)) == len(numbers) for numbers in entries(*runs))
