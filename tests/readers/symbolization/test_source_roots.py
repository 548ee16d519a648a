"""Which files are found, and which a profile can never pull into a report."""

import os
import time

import pytest
from builders import load_one, messages, write_file
from source_builders import at_line, doubts, embedded, perf_stacks

import reportgen
from reportgen.errors import InputError

CODE = "int work(void)\n{\n    return 42;\n}\n"
PRIVATE = "int work(void)\n{\n    return PRIVATE;\n}\n"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


def naming(root, file, line=3, name="work", **options):
    profile = perf_stacks({(at_line(name, file, line),): 5})
    return load_one(root.parent, profile, source_roots=[root], **options)


def texts(run):
    return [text for stretches in embedded(run).values() for _, text in stretches]


@pytest.mark.parametrize(
    "recorded",
    [
        "{root}/src/a.c",
        "src/a.c",
        "a.c",
        "/build/x/src/a.c",
        "C:\\b\\src\\a.c",
        "file:///b/src/a.c",
    ],
)
def test_a_file_is_found_by_its_path_or_its_end(root, recorded):
    write_file(root / "src/a.c", CODE)
    run = naming(root, recorded.format(root=root))
    assert embedded(run) == {"work": [(1, CODE.rstrip())]}
    assert not doubts(run)


def test_the_longest_suffix_wins_and_a_tie_is_no_answer(root):
    write_file(root / "one/src/a.c", CODE)
    write_file(root / "two/src/a.c", PRIVATE)
    assert texts(naming(root, "/ci/one/src/a.c")) == [CODE.rstrip()]
    tied = naming(root, "/ci/src/a.c")
    assert not texts(tied)
    assert "Several source files" in messages(tied)


def test_the_longest_remapping_settles_it(root):
    write_file(root / "one/a.c", CODE)
    write_file(root / "two/a.c", PRIVATE)
    remapping = {"/ci": str(root / "two"), "/ci/src/": "one", "/ci/sr": "two"}
    assert texts(naming(root, "/ci/src/a.c", source_map=remapping)) == [CODE.rstrip()]


def test_a_system_file_is_not_taken_for_a_namesake(root):
    write_file(root / "random.c", CODE)
    assert not texts(naming(root, "/usr/src/glibc/random.c"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "recorded",
    [
        *("{base}/private.c", "../private.c", "{root}/../private.c", "{base}/root-2/private.c"),
        *("link.c", "linked/private.c", "key.c", "hidden.c", "circle.c", "pipe.c", "zero.c"),
        *(".env", ".git/config", ".git/hook.py", ".secret.py", "id_rsa", "server.pem"),
        *("settings.json", "binary.c", "huge.c", "folder.c", "a" * 5000 + ".c"),
    ],
    ids=lambda name: name[:24],
)
def test_nothing_but_source_under_the_root_is_read(root, recorded):
    outside = write_file(root.parent / "private.c", PRIVATE)
    write_file(root.parent / "root-2/private.c", PRIVATE)
    for name in (".env", ".git/config", ".git/hook.py", ".secret.py", "id_rsa", "server.pem"):
        write_file(root / name, PRIVATE)
    write_file(root / "settings.json", PRIVATE)
    write_file(root / "binary.c", PRIVATE + "\0")
    if recorded == "huge.c":
        write_file(root / recorded, PRIVATE + "\n" * (16 << 20))
    targets = {"link.c": outside, "linked": root.parent, "key.c": "id_rsa", "zero.c": "/dev/zero"}
    for name, target in (targets | {"hidden.c": ".secret.py", "circle.c": "circle.c"}).items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.c")
    (root / "folder.c").mkdir()

    run = naming(root, recorded.format(root=root, base=root.parent))

    assert not texts(run)
    assert "No source or binary of a hot function was found" in messages(run)


def test_a_remapping_does_not_widen_the_roots(root):
    write_file(root.parent / "other/a.c", PRIVATE)
    assert not texts(naming(root, "/ci/a.c", source_map={"/ci": str(root.parent / "other")}))


def test_links_that_stay_inside_and_scripts_are_followed(root):
    write_file(root / "tool", "#!/usr/bin/env python3\ndef work():\n    pass\n")
    (root / "alias.py").symlink_to("tool")
    assert texts(naming(root, "alias.py")) == ["def work():\n    pass"]


def test_secrets_in_source_are_masked(root):
    code = 'def work():\n    API_KEY = "hunter2hunter2"\n    sorted(x, key="length")'
    write_file(root / "a.py", code)
    assert texts(naming(root, "a.py")) == [code.replace("hunter2hunter2", "***")]
    assert texts(naming(root, "a.py", show_secrets=True)) == [code]


def test_a_root_must_be_a_folder(tmp_path):
    with pytest.raises(InputError, match=r"--source-root .*missing: there is no such folder"):
        naming(tmp_path / "missing", "a.c")


@pytest.mark.parametrize(
    ("lines", "name", "age_s", "reason"),
    [
        ((3, 90), "work", 0, "lines past its end"),
        ((3,), "other", 0, "name does not occur"),
        ((3,), "work", 3600, "modified after the recording"),
    ],
)
def test_a_file_that_seems_to_be_another_is_shown_with_a_warning(root, lines, name, age_s, reason):
    os.utime(write_file(root / "a.c", CODE), (time.time() + age_s,) * 2)
    profile = perf_stacks({(at_line(name, "a.c", line),): 5 for line in lines})
    run = load_one(root.parent, profile, source_roots=[root])
    assert reason in doubts(run)
    assert reason in messages(run)


def test_only_the_costliest_functions_are_embedded(root):
    write_file(root / "a.c", "".join(f"int f{n}(void)\n{{\n    go();\n}}\n" for n in range(120)))
    counts = {(at_line(f"f{n}", "a.c", 4 * n + 3),): 1 + (n >= 20) for n in range(120)}
    run = load_one(root.parent, perf_stacks(counts), source_roots=[root])
    assert set(embedded(run)) == {f"f{n}" for n in range(20, 120)}
    assert "100 costliest functions only" in messages(run)


@pytest.mark.slow
def test_a_bundle_keeps_the_text_and_redaction_drops_it(root):
    write_file(root / "a.c", CODE)
    bundle = root.parent / "run.zip"
    reportgen.write(reportgen.analyse([naming(root, "a.c")]), bundle=bundle)
    (root / "a.c").unlink()
    assert texts(reportgen.load(bundle)[0]) == [CODE.rstrip()]
    assert texts(reportgen.load(bundle, source_roots=[root])[0]) == [CODE.rstrip()]
    assert not texts(reportgen.load(bundle, redact=True)[0])
