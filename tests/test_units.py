"""Every option that takes a duration or a size takes the same units."""

import random
from argparse import ArgumentTypeError
from contextlib import suppress

import pytest

from reportgen.analysis.budgets.expression import parse_budget
from reportgen.cli.option_values import parse_age, parse_time, parse_wait
from reportgen.errors import InputError
from reportgen.model.select import Window
from reportgen.units import compact, parse_duration, parse_size


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *(("2000ns", 2e-6), ("5us", 5e-6), ("5\N{MICRO SIGN}s", 5e-6)),
        *(("5\N{GREEK SMALL LETTER MU}s", 5e-6), ("250 ms", 0.25), ("1.1s", 1.1), ("3.s", 3)),
        *(("1e3s", 1000), ("2 seconds", 2), (".5min", 30), ("1h", 3600), ("1d", 86_400)),
    ],
)
def test_every_option_reads_a_duration_alike(text, seconds):
    assert parse_time(text) == parse_wait(text) == parse_age(text).total_seconds() == seconds
    assert parse_budget(f"elapsed_s<{text}").limit == pytest.approx(seconds, rel=1e-15)
    assert Window.parse(f"0:{text}").within((7, 10**15)) == (7, 7 + round(seconds * 1e9))


def test_weeks_years_and_bare_numbers():
    assert (parse_age("2w").days, parse_age("999999y").days) == (14, 999_999 * 365)
    assert (parse_time("30"), parse_wait("2.5"), parse_wait("0")) == (30, 2.5, 0)
    for parse, text in (
        (parse_age, "90"),
        (parse_age, "1e17y"),
        (parse_time, "0s"),
        (parse_wait, "25h"),
    ):
        with pytest.raises(ArgumentTypeError, match=text):
            parse(text)


@pytest.mark.parametrize(
    "text", ["", "s", "-1s", "nan", "infs", "1e999s", "3m", "1,5s", "1s2", "1MB"]
)
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match=r"no number|no unit"):
        parse_duration(text, "s")


@pytest.mark.parametrize(
    ("text", "size"),
    [("7B", 7), ("800kB", 800_000), ("4.35MB", 4_350_000), ("2 MiB", 2 << 20), ("1TiB", 1 << 40)],
)
def test_options_and_budgets_read_a_size_alike(text, size):
    for spelling in (text, text.lower(), text.upper(), text.removesuffix("B")):
        assert parse_size(spelling, "--size") == size
    assert parse_budget(f"peak_bytes<{text}").limit == pytest.approx(size, rel=1e-15)


@pytest.mark.parametrize("size", [0, -5, "0MB", "MB", "5s", "5iB", "1e99"])
def test_a_wrong_size_names_its_option(size):
    with pytest.raises(InputError, match=f"^--size {size}: write a size"):
        parse_size(size, "--size")


def test_any_text_is_read_or_refused():
    chance, pieces = random.Random(1), [*"0019..-+e_ :%", "s", "ms", "y", "MB", "i", "²", "\n"]
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randrange(7)))
        with suppress(ArgumentTypeError):
            assert parse_age(text).total_seconds() >= 0
        with suppress(InputError):
            assert parse_size(text, "--size") >= 0
        with suppress(InputError):
            start, end = Window.parse(text).within((0, 100))
            assert start >= 0 and 0 <= end <= 100


@pytest.mark.parametrize(
    ("symbol", "label"),
    [
        ("__physics_MOD_x", "physics::x"),
        ("__heat_solver_MOD_step._omp_fn.0", "heat_solver::step._omp_fn.0"),
        ("physics_mp_flux_x_", "physics::flux_x"),
        ("_QMphysicsPflux", "physics::flux"),
        ("gmp_mp_alloc", "gmp_mp_alloc"),
    ],
)
def test_fortran_procedures_read_as_in_the_source_but_in_a_tooltip(symbol, label):
    assert (compact(symbol, 60), compact(symbol, 1000)) == (label, symbol)
