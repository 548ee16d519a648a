"""Names, the extent of a function, loops in assembly, and highlighting."""

import random

import pytest

from reportgen.readers.symbolization.assembly import find_loop_instructions
from reportgen.readers.symbolization.binutils import Instruction
from reportgen.readers.symbolization.excerpts import excerpt_ranges
from reportgen.readers.symbolization.symbol_names import bare_name
from reportgen.sections.topics.source.listings import source_tokens


@pytest.mark.parametrize(
    ("name", "bare"),
    [
        ("geo::Grid<int, std::less<int> >::sum(int (*)(long)) const", "sum"),
        ("_ZNK3geo4Grid3sumEi", "sum"),
        ("solve.constprop.0", "solve"),
        ("solve._omp_fn.1", "solve"),
        ("read@@GLIBC_2.2.5", "read"),
        ("__grid_MOD_relax", "relax"),
        ("dgemm_", "dgemm"),
        ("main.(*Tree).Walk.func1", "Walk"),
        ("<module>", ""),
        ("(anonymous app.js:3)", ""),
        ("Vec::operator+=(Vec const&)", ""),
    ],
)
def test_bare_names(name, bare):
    assert bare_name(name) == bare


PYTHON = """\
import x

@cached
def work(
    n,
):
    if n:
        work(n - 1)

# A comment at the margin.
    return n

def other():
    pass""".splitlines()
C = """\
int work(int n);
static int
work(int n)
{
#if FAST
    n++;
#endif
done:
    return work(n);
}
int other;""".splitlines()


def test_a_function_is_shown_from_its_head_to_its_end():
    assert excerpt_ranges(PYTHON, "work", [8], None) == [range(3, 11)]
    assert excerpt_ranges(PYTHON, "work", [], 3) == [range(2, 11)]
    assert excerpt_ranges(C, "work", [9], None) == [range(2, 10)]


def test_a_long_function_keeps_its_head_and_its_sampled_lines():
    lines = ["def work():", *["    step()"] * 1000]
    assert excerpt_ranges(lines, "work", [500], None) == [range(4), range(495, 504)]
    assert sum(map(len, excerpt_ranges(lines, "work", range(2, 1000, 20), None))) < 170


def looping(*texts):
    """The positions that lie in a loop, of instructions at the addresses 10, 11, ... (hex)."""
    code = [Instruction(0x10 + at, text) for at, text in enumerate(texts)]
    return [at for at, inside in enumerate(find_loop_instructions(code)) if inside]


def test_loops_on_x86():
    assert looping("xor %eax,%eax", "add $0x1,%eax", "jne 11 <f+0x1>", "ret") == [1, 2]
    assert looping("jmp 12 <f+0x2>", "inc %eax", "cmp $0x9,%eax", "jl 0x11 <f+0x1>", "ret") == [
        1,
        2,
        3,
    ]
    assert looping("call 10 <f>", "jmp *0x10(%rip) # 10 <g>") == []


def test_a_rare_path_that_jumps_back_is_no_loop():
    assert looping("js 13 <f+0x3>", "inc %eax", "ret", "neg %eax", "jmp 11 <f+0x1>") == []


def test_a_switch_in_a_loop():
    cases = ("inc %eax", "jmp 10 <f>", "nop", "ret")
    assert looping("mov (%rdi),%rdx", "notrack jmp *%rdx", *cases) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "branch",
    ["b.ne 11 <f+0x4> // b.any", "cbnz x0, 11 <f+0x4>", "tbz w0, #0x3, 0x11 <f+0x4>", "b 11"],
)
def test_loops_on_aarch64(branch):
    assert looping("mov x1, #0x0", "add x1, x1, #0x10", "bl 10 <f>", branch, "ret") == [1, 2, 3]


def test_an_instruction_is_in_a_loop_if_it_leads_back_to_itself():
    chance = random.Random(3)
    for _ in range(200):
        kinds = chance.choices(["inc", "jne", "jmp", "ret"], [4, 3, 1, 1], k=12)
        targets = chance.choices(range(12), k=12)
        steps = [
            {at + 1} & set(range(12)) if kind in ("inc", "jne") else set()
            for at, kind in enumerate(kinds)
        ]
        for step, kind, target in zip(steps, kinds, targets, strict=True):
            step.update([target] if kind[0] == "j" else [])
        for _ in range(4):
            steps = [step.union(*(steps[to] for to in step)) for step in steps]
        texts = [
            f"{k} {0x10 + to:x}" if k[0] == "j" else k for k, to in zip(kinds, targets, strict=True)
        ]
        assert looping(*texts) == [at for at, step in enumerate(steps) if at in step]


def test_highlighting_names_kinds_and_keeps_the_text():
    (line,) = source_tokens("a.c", 'return 1; /* "x" */')
    assert line == [("return ", "keyword"), ("1", "literal"), ("; ", ""), ('/* "x" */', "comment")]
    chance = random.Random(5)
    for file in ("a.c", "a.py", "a.f", "a.js", "a.php", "script"):
        for _ in range(20):
            text = "".join(chance.choices("ab1 \n\r\"'/*#\\<é", k=60))
            shown = ["".join(piece for piece, _ in one) for one in source_tokens(file, text)]
            assert shown == text.split("\n")
