"""The page of a run of benchmarks."""

import reportgen
from benchmarks import benchmark, suite_run
from reportgen.sections import build_pages
from reportgen.sections.blocks import Charts, Switch, Table


def page_of(run):
    (page,) = build_pages(reportgen.analyse([run]))
    return page, next(one.blocks for one in page.sections if one.id == "benchmarks")


def test_benchmarks_alone_bring_no_sections_on_profiles():
    run = suite_run(
        {"a": [1, 2, 3], "b": [4, 4, 5]},
        benchmark("a", 48, metric="allocated_bytes"),
        benchmark("a", 7, metric="hits/op"),
        benchmark("c", "failed", message="no file"),
    )
    page, blocks = page_of(run)
    ids = [section.id for section in page.sections]
    assert (ids, page.absent) == (
        ["summary", "key-figures", "benchmarks", "information", "diagnostics"],
        [],
    )
    tables = {block.id: block.rows for block in blocks if isinstance(block, Table)}
    assert tables["benchmarks-unmeasured"]["message"].tolist() == ["no file"]
    main = tables["benchmarks"][["name", "time", "allocated_bytes"]].fillna(-1)
    assert main.to_numpy().tolist() == [["a", 2, 48], ["b", 4, -1]]
    assert tables["benchmark-metrics"]["amount"].tolist() == ["7"]
    ranges = next(block for block in blocks if isinstance(block, Charts)).panels[0].default
    assert [(row.label, row.low, row.high) for row in ranges.rows] == [
        ("a", -0.5, 0.5),
        ("b", 0, 0.25),
    ]


def test_a_large_suite_has_every_row_and_a_bounded_number_of_charts():
    scans = [
        benchmark(f"f{kind}/{n}", [n, n + 1, n + 2], family=f"f{kind}", parameters={"n": str(n)})
        for kind in range(100)
        for n in (1, 10, 100)
    ]
    _, blocks = page_of(suite_run({}, *scans))
    (table,) = (block for block in blocks if isinstance(block, Table))
    assert (len(table.rows), table.shown) == (300, 40)
    assert [len(block.variants) for block in blocks if isinstance(block, Switch)] == [60, 10]
