"""Rules that are asked about a few names must answer as if they were asked about each."""

import random
import re

import pandas as pd
import pyarrow as pa
import pytest

from reportgen.model import name_search
from reportgen.model.columns import columns_of, sum_by
from reportgen.model.function_table import with_classes
from reportgen.model.name_search import NameFilter
from reportgen.model.operations import classify
from reportgen.model.owners.rules import judge, judge_all

WORDS = [
    *("solve", "grid", "main", "read", "malloc", "memcpy", "sleep", "futex_wait", "epoll_wait"),
    *("MPI_Send", "pmpi_wait_", "SHMEM_PUT", "GOMP_barrier", "cudaMemcpy", "do_syscall_64"),
    *("std::sort", "boost::any", "runtime.mallocgc", "fmt.Println", "java/lang/Object.wait"),
    *("ZSTD_compress", "zstd_run", "time.sleep", "lib/a.py", "0x1f", "größe", "x" * 495),
]
SPELLINGS = [
    *["{}"] * 6,
    *("__{}", "{}_[k]", "{}_[j]", "{}@plt", "{}.part.0", "{}(int)", "void {}<int>()", "{}\n"),
    *("libc.so.6`{}", "ntdll.dll!{}", "{} (in libc.so.6)", "php::{}", "py::{}:threading.py"),
    *("<built-in method {}>", "{} [c function]", "<{} as app::T>::f", "app::{}", "{}_2"),
]
PLACES = [
    ("", "", ""),
    ("app", "/srv/app", "/srv/app.c"),
    ("zstd", "/srv/zstd", "/srv/vendor/zstd.c"),
    ("libc.so.6", "/usr/lib/libc.so.6", ""),
    ("libgomp.so.1", "/usr/lib/libgomp.so.1", ""),
    ("libmpi.so", "/usr/lib/libmpi.so", ""),
    ("[kernel]", "", ""),
    ("threading.py", "/usr/lib/python3.12/threading.py", ""),
]


@pytest.fixture(autouse=True)
def _filter_any_number_of_names(monkeypatch):
    monkeypatch.setattr(name_search, "MIN_FILTERED_NAMES", 0)


@pytest.fixture(scope="module")
def functions():
    names = {spelling.format(word) for word in [*WORDS, "wait"] for spelling in SPELLINGS}
    rows = [(name, *place) for name in sorted(names) for place in PLACES]
    random.Random(1).shuffle(rows)
    return rows


def test_classes_are_those_of_each_function_alone(functions):
    name, module, path, _ = zip(*functions, strict=True)
    stated = ["kernel", *[None] * (len(name) - 1)]
    ops = with_classes(name=name, module=module, path=path, op=stated)["op"].to_pylist()
    assert ops == ["kernel", *(classify(*one[:3]) for one in functions[1:])]


def test_owners_are_those_of_each_function_alone(functions):
    verdicts, position = judge_all(*map(pa.array, zip(*functions, strict=True)))
    assert [verdicts[one] for one in position] == [judge(*one) for one in functions]
    assert len(verdicts) < len(functions)


@pytest.mark.parametrize("method", ["search", "match", "fullmatch"])
@pytest.mark.parametrize(
    "pattern",
    [r"a(?!b(c|\)))\w", r"(?<=[(])b|c$", r"(?i)(?P<x>A)+[^)(]", r"\w{2,400}\(?", r"[]a](?=b).?"],
)
def test_a_filter_finds_what_python_finds(method, pattern):
    rng = random.Random(2)
    names = ["".join(rng.choices("aAbc()]é\n", k=rng.randrange(5))) for _ in range(2000)]
    found = NameFilter(**{method: (pattern,)}).matches(pa.array(names))
    assert found.tolist() == [bool(getattr(re, method)(pattern, name)) for name in names]


@pytest.mark.parametrize(("count", "values"), [(0, 3), (40, 3), (40, 10**6)])
def test_sums_are_those_of_pandas(count, values):
    rng = random.Random(3)
    rows = pd.DataFrame(
        {key: [rng.randrange(values) for _ in range(count)] for key in "ab"}, dtype="int32"
    )
    rows["value"] = pd.Series([rng.choice([0.1, 7, None]) for _ in range(count)], dtype=float)
    expected = rows.groupby(["a", "b"], as_index=False).sum(min_count=1)
    sums = pd.DataFrame(sum_by(columns_of(rows), "a", "b"))
    pd.testing.assert_frame_equal(sums, expected, rtol=1e-14, atol=0)
