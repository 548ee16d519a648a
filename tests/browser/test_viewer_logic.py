"""The viewer's modules that draw nothing, called directly."""

import csv
import io
import random

import pytest

from reportgen.render.assets import link_modules
from reportgen.units import format_value, shorten

MODULES = ("format", "search", "csv", "store", "grid/rows", "profile/trees", "profile/flame-layout")


@pytest.fixture(scope="module")
def js(browser):
    """js(code, data) runs a function body that sees `data` and all that the modules export."""
    page = browser.new_page(offline=True)
    for name in MODULES:
        script = link_modules(f"{name}.js")
        page.evaluate(f'() => {{ {script}; Object.assign(window, modules["{name}.js"]); }}')
    yield lambda code, data=None: page.evaluate(f"(data) => {{ {code} }}", data)
    page.close()


FORMATTED = [
    (0, "s", "0 s"),
    (0.0012345, "s", "1.23 ms"),
    (0.99996, "s", "1.00 s"),
    (45e-9, "s", "45.0 ns"),
    (1234.6, "s", "1,235 s"),
    (-0.25, "s", "-250 ms"),
    (1536, "bytes", "1.50 KiB"),
    (12, "bytes", "12 B"),
    (3 * 2**30, "bytes/s", "3.00 GiB/s"),
    (123_456, "count", "123,456"),
    (2_500_000, "count", "2.50 M"),
    (0.0001, "share", "<0.1 %"),
    (0.256, "share", "25.6 %"),
    (None, "count", "–"),
    # Exactly half way, the even digit wins.
    (1.125, "s", "1.12 s"),
    (1.375, "s", "1.38 s"),
    (0.0625, "share", "6.2 %"),
    (100.5, "ratio", "100"),
]


def test_numbers_read_as_expected(js):
    shown = js("return data.map(([value, unit]) => formatValue(value, unit))", FORMATTED)
    assert shown == [text for _, _, text in FORMATTED]
    assert js("return [formatValue(0.0012345, 's', 1), formatValue(7, 'count', 2)]") == [
        "1.2 ms",
        "7",
    ]


def test_the_page_and_the_static_outputs_agree(js):
    generator = random.Random(1)
    units = ("s", "bytes", "count", "share", "ratio", "bytes/s", "W", "J", "change")
    cases = [(10 ** generator.uniform(-10, 14), unit) for unit in units for _ in range(300)]
    cases += [(value, unit) for value, unit, _ in FORMATTED]
    cases += [(-0.034, "change"), (-0.0001, "change")]
    shown = js("return data.map(([value, unit]) => formatValue(value, unit))", cases)
    assert shown == [format_value(*case) for case in cases]
    text, limits = "abcdefghijklmnopqrstuvwxyz", list(range(2, 28))
    shortened = js(f"return data.map((limit) => shorten('{text}', limit))", limits)
    assert shortened == [shorten(text, limit) for limit in limits]
    assert shortened[8] == "abcdef…xyz"


@pytest.mark.parametrize(
    ("query", "options", "found"),
    [
        ("map", {}, ["Map<T>", "mmap", "a.map()"]),
        ("Map", {"matchCase": True}, ["Map<T>"]),
        ("map", {"wholeWord": True}, ["Map<T>", "a.map()"]),
        (".map(", {}, ["a.map()"]),
        ("x-[", {}, ["x-[0]"]),
        ("GRÖ", {}, ["größe"]),
        (" ", {}, None),
    ],
)
def test_queries_are_literal_text(js, query, options, found):
    texts = ["Map<T>", "mmap", "a.map()", "x-[0]", "größe"]
    code = "const test = textMatcher(data[0], data[1]); return test && data[2].filter(test)"
    assert js(code, [query, options, texts]) == found


@pytest.mark.parametrize(
    ("text", "kind", "values", "kept"),
    [
        ("> 1 ms", "s", [0.0005, 0.001, 0.002, None], [0.002]),
        ("<=500us", "s", [0.0005, 0.001, None], [0.0005]),
        ("1ms..2 s", "s", [0.0005, 0.001, 2, 3], [0.001, 2]),
        ("=30", "share", [0.1 + 0.2, 0.31], [0.1 + 0.2]),
        ("1,500", "count", [1499, 1500], [1500]),
        ("2k", "count", [1999, 2000], [2000]),
        ("<1 kib", "bytes", [1023, 1024], [1023]),
        (">1 GiB/s", "bytes/s", [2**30, 2**31], [2**31]),
        ("!lib", "word", ["libc", "app", None], ["app", None]),
        ("1 parsec", "s", [1], None),
        (">1..2", "count", [1], None),
    ],
)
def test_column_filters(js, text, kind, values, kept):
    code = (
        "const test = columnFilter(data[0], {kind: data[1]}); return test && data[2].filter(test)"
    )
    assert js(code, [text, kind, values]) == kept


def test_csv_reads_back_and_holds_no_formula(js):
    rows = [['a,"b"', "two\nlines", None, -1.5], ["=1+1", " @x", "-f", "\t+"]]
    assert list(csv.reader(io.StringIO(js("return toCsv(data)", rows), newline=""))) == [
        ['a,"b"', "two\nlines", "", "-1.5"],
        ["'=1+1", "' @x", "'-f", "'\t+"],
    ]


def test_the_store_survives_its_address_and_calls_only_concerned_watchers(js):
    code = """
        const [first, second, calls] = [new Store(), new Store(), []];
        first.set({ text: data, gone: "" });
        second.set({ stale: "1", same: "" });
        for (const key of ["text", "stale", "same"]) second.watch([key], () => calls.push(key));
        calls.length = 0;
        second.load(parseAddress(`#run1-x?${first}`).query);
        return [[...second.values], calls];
    """
    assert js(code, "a&b=?#% +ü") == [[["text", "a&b=?#% +ü"]], ["text", "stale"]]


ROWS = """
    const make = (name, value, ...below) =>
        ({ cells: [name, value], expand: below.length ? () => below : null });
    const first = make("t10", 1, make("x", 5, make("y", 2)), make("z", 7));
    const tree = new RowTree([first, make("t2", null), make("t1", 3)]);
    const list = (rows) => [...rows].map((row) => row.cells[0]).join(" ");
"""


def test_rows_sort_within_their_parent_with_the_unrecorded_last(js):
    code = """
        tree.setOpen(true);
        return [[0, false], [1, false], [1, true]].map(([column, descending]) => {
            tree.order = { column, descending };
            return list(tree.visible());
        });
    """
    assert js(ROWS + code) == ["t1 t2 t10 x y z", "t10 x y z t1 t2", "t1 t10 z x y t2"]


def test_rows_are_found_while_collapsed_but_not_while_hidden(js):
    code = """
        const isY = (row) => row.cells[0] === "y";
        const before = list(tree.visible());
        tree.reveal(tree.find(isY)[0]);
        const after = list(tree.visible());
        tree.keep = (row) => row.cells[0] !== "x";
        return [before, after, list(tree.find(isY)), list(tree.everything())];
    """
    assert js(ROWS + code) == ["t10 t2 t1", "t10 x y z t2 t1", "", "t10 x y z t2 t1"]


# Functions 0, 1 and 2. Thread 0 has the self values 0: 1, 0 › 1: 2, 0 › 1 › 1: 3 and 0 › 2: 4.
# Thread 1 has 0 › 2: 10.
TREES = """
    const shape = { parent: [-1, 0, 1, 0], function: [0, 1, 1, 2] };
    const paths = {
        thread: [0, 0, 0, 0, 1, 1],
        item: [0, 1, 2, 3, 0, 3],
        self: [1, 2, 3, 4, 0, 10],
        total: [10, 5, 3, 4, 10, 10],
        calls: null,
    };
    const of = (...threads) =>
        topDown(shape, { paths, wholeByThread: [10, 10] }, (t) => threads.includes(t));
    const nested = (node) => node.children().map((one) => [one.fn, one.width, ...nested(one)]);
"""


def test_top_down_sums_the_chosen_threads_widest_first(js):
    assert js(TREES + "return [nested(of(0, 1).root), nested(of(0).root)]") == [
        [[0, 20, [2, 14], [1, 5, [1, 3]]]],
        [[0, 10, [1, 5, [1, 3]], [2, 4]]],
    ]


def test_bottom_up_follows_recursion_to_its_callers(js):
    assert js(TREES + "return nested(bottomUp(of(0)))") == [
        [1, 5, [1, 3, [0, 3]], [0, 2]],
        [2, 4, [0, 4]],
        [0, 1],
    ]


def test_matched_share_and_paths(js):
    code = """
        const { root } = of(0, 1);
        const reached = [[0, 1, 1], [0, 7, 1]].map((path) => pathTo(nodeAt(root, path)));
        return [matchedShare(root, (fn) => fn === 1), ...reached];
    """
    assert js(TREES + code) == [5 / 20, [0, 1, 1], [0]]


def test_flame_layout(js):
    code = """
        const { root } = of(0, 1);
        const plain = (boxes) => boxes.slice(1).map((b) => [b.node.fn, b.depth, b.x, b.width]);
        const whole = layOut(root, 100);
        const hits = [69.9, 70, 95].map((x) => boxAt(whole, 2, x)?.node.fn ?? null);
        const zoomed = layOut(nodeAt(root, [0, 1]), 100);
        return [plain(whole), plain(zoomed), layOut(root, 100, 20).length, hits];
    """
    whole, zoomed, wide_boxes, hits = js(TREES + code)
    assert whole == [[0, 1, 0, 100], [2, 2, 0, 70], [1, 2, 70, 25], [1, 3, 70, 15]]
    assert zoomed == [[0, 1, 0, 100], [1, 2, 0, 100], [1, 3, 0, 60]]
    assert (wide_boxes, hits) == (4, [2, 1, None])
