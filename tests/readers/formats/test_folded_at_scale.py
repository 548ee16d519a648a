"""Large folded files are read in batches, and only their decorated entries one by one."""

import random
from collections import Counter

from builders import load_one

import reportgen
from reportgen.model import name_search
from reportgen.readers.formats import folded

# Each entry with its function's name. A marker has none.
ENTRIES = {
    **{name: name for name in ("main", "solve", "größe", "0x1f", "a::b(int, int)")},
    **dict.fromkeys(("solve_[j]", "solve_[i]", "solve (a.py:3)", "a.py:solve:4"), "solve"),
    "each - a.rb:2": "each",
    "a::b::h0123456789abcdef": "a::b",
    "[self]": None,
}


def test_batches_add_up_to_the_stacks_of_the_file(tmp_path, monkeypatch):
    rng, lines, expected = random.Random(1), [], Counter()
    for _ in range(400):
        stack, weight = rng.choices([*ENTRIES], k=rng.randint(1, 4)), rng.randint(1, 9)
        lines.append(f"{';'.join(stack)} {weight}\n")
        expected[tuple(filter(None, map(ENTRIES.get, stack))) or ("[no stack]",)] += weight
    at_once = load_one(tmp_path, "".join(lines))
    monkeypatch.setattr(name_search, "MIN_FILTERED_NAMES", 0)
    monkeypatch.setattr(folded, "_BATCH_BYTES", 500)
    run = load_one(tmp_path, "".join(lines))

    for table in ("functions", "frames", "stacks", "profile"):
        assert run[table].equals(at_once[table])
    names, paths = run["functions"]["name"].to_pylist(), {-1: ()}
    for stack, parent in enumerate(run["stacks"]["parent"].to_pylist()):
        paths[stack] = (*paths[parent], names[run.stack_functions[stack]])
    found = Counter()
    for row in run["profile"].to_pylist():
        found[paths[row["stack"]]] += row["self"]
    assert found == expected


def test_the_page_counts_the_functions_that_it_does_not_list(tmp_path):
    run = load_one(tmp_path, "".join(f"main;f{n} {n}\n" for n in range(1, 1500)))
    report = reportgen.analyse([run])
    reportgen.write(report, html=(page := tmp_path / "report.html"))

    assert "The first 20 of 1,500 rows." in page.read_text()
    assert report.runs[0].tables["functions"]["self"].tolist() == [*range(1499, -1, -1)]
