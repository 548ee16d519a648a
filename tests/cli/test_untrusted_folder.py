"""A working folder that a stranger has filled, as a pull request's checkout is."""

import pytest
from builders import write_file
from comparing import write_trace
from reading import strict_json

from reportgen.cli.options import GROUPS, OPTIONS, RUN_KEYS, Trust
from reportgen.readers import run_labels

SECRET = "canary-in-a-private-file"
SVG = f'<svg xmlns="http://www.w3.org/2000/svg"><text>{SECRET}</text></svg>'
NAMING = "--config reportgen.toml"


@pytest.fixture
def checkout(cli, tmp_path, monkeypatch):
    """The working folder, beside one that is private."""
    for name, text in (("key.txt", SECRET), ("key.svg", SVG), ("key.log", SECRET)):
        write_file(tmp_path / "private" / name, text)
        write_file(tmp_path / "checkout/.git" / name, text)
    write_trace(tmp_path / "private/trace.json", {"f": 10})
    write_trace(tmp_path / "checkout/runs/trace.json", {"f": 10})
    monkeypatch.chdir(folder := tmp_path / "checkout")
    monkeypatch.setenv("HOME", str(tmp_path / "private"))
    return folder


def files_below(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refused(cli, checkout, settings, *arguments):
    """The message, after making sure that nothing was written."""
    write_file(checkout / "reportgen.toml", settings)
    before = files_below(checkout.parent)
    done = cli(*arguments or ("build", "runs/trace.json"))
    assert (done.returncode, files_below(checkout.parent)) == (2, before), done.stderr
    assert SECRET not in done.stderr
    return done.stderr


def test_every_option_is_in_exactly_one_class():
    for option in (option for group in GROUPS for option in group.options):
        assert isinstance(option.trust, Trust)
        same_key = OPTIONS[option.name]
        for field in ("trust", "gate", "endings", "parse", "is_list"):
            assert getattr(option, field) == getattr(same_key, field), option.name
    assert set(RUN_KEYS) == set(run_labels._ENTRY_KEYS)


def test_no_option_with_a_path_is_allowed_unchecked():
    for option in (option for option in OPTIONS.values() if option.trust is Trust.ANY_FILE):
        assert getattr(option.parse, "__name__", "") not in ("Path", "InputName")
        assert not any(word in (option.metavar or "") for word in ("FILE", "DIR"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        *('scheduler = "dask.json"', 'ssh-config = "c"', 'ssh-target = { a = "b" }'),
        *('tool = "perf"', 'cwd = "."', 'env = { LD_PRELOAD = "x.so" }', 'event = ["x.c"]'),
        *('smtp = "smtp://127.0.0.1:1"', 'smtp-ca-file = "ca.pem"', 'cc = ["a@example.com"]'),
        *('link = "https://example.com"', 'eml = "m.eml"', "only-on-regression = true"),
        *("show-secrets = true", "accept = true", 'status = "passed"', "keep = 0"),
        *('label = ["branch=main"]', 'label = [" series =new"]', "limit = { ratio = 501 }"),
        'pattern = "{series}/trace"',
        'run = [{ path = "runs", labels = { commit = "abc" } }]',
    ],
)
def test_other_keys_need_the_file_to_be_named(cli, checkout, setting):
    said = refused(cli, checkout, setting)
    assert f"reportgen.toml: {setting.split()[0]}: " in said
    assert NAMING in said
    if "scheduler" not in setting:
        assert cli("inspect", "runs", *NAMING.split()).returncode == 0


def test_ssh_is_refused_even_in_a_dry_run(cli, checkout):
    write_file(checkout / "ssh.conf", "Host *\n  ProxyCommand touch ran\n")
    settings = 'ssh = "127.0.0.1"\nssh-config = "ssh.conf"'
    assert "ssh, ssh-config: " in refused(
        cli, checkout, settings, "record", "--dry-run", "--", "true"
    )


@pytest.mark.parametrize("naming", [(), NAMING.split()])
@pytest.mark.parametrize("key", ["delete", "overwrite"])
def test_deleting_is_never_a_setting(cli, checkout, key, naming):
    said = refused(cli, checkout, f"{key} = true", "archive", "prune", "a", "--keep", "0", *naming)
    assert f"{key}: deleting is never a setting" in said


@pytest.mark.slow
@pytest.mark.parametrize(
    "place", ["../private", "~", "{private}", ".git", "out", "hidden", "out/../private"]
)
@pytest.mark.parametrize(
    "setting",
    [
        *('notes = "PLACE/key.txt"', 'log = ["PLACE/key.txt"]', 'logo = "PLACE/key.svg"'),
        *('section-note-file = { summary = "PLACE/key.txt" }', 'templates = "PLACE"'),
        *('source-root = ["PLACE"]', 'inputs = ["PLACE"]', 'inputs = ["PLACE/*.json"]'),
        *('baseline = "PLACE"', 'candidate = "PLACE"', 'run = [{ path = "PLACE" }]'),
        *('output = "PLACE/x.html"', 'tables = "PLACE"', 'bundle = "PLACE/x.zip"'),
    ],
)
def test_paths_stay_inside_and_visible(cli, checkout, setting, place):
    (checkout / "out").symlink_to("../private")
    (checkout / "hidden").symlink_to(".git")
    place = place.format(private=checkout.parent / "private")
    said = refused(cli, checkout, setting.replace("PLACE", place))
    assert f"reportgen.toml: {setting.split()[0]}: " in said
    assert NAMING in said


@pytest.mark.slow
@pytest.mark.parametrize("target", ["../../private/key.svg", "../.git/key.svg"])
@pytest.mark.parametrize(
    "setting",
    [
        *('inputs = ["runs"]', 'inputs = ["r*"]', 'inputs = ["**/*.svg"]', 'templates = "runs"'),
        *('notes = "runs/notes.md"', 'section-note-file = { summary = "runs/notes.md" }'),
        'section-note = { summary = "![](runs/link.svg)" }',
    ],
)
def test_so_does_what_is_read_through_them(cli, checkout, setting, target):
    (checkout / "runs/link.svg").symlink_to(target)
    write_file(checkout / "runs/notes.md", "![](link.svg)")
    assert "link.svg leads " in refused(cli, checkout, setting)
    naming = (*NAMING.split(), "--untrusted-folder")
    assert "link.svg leads " in refused(cli, checkout, setting, "build", "runs", *naming)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('output = "ci/report.sh"', "does not end in .html"),
        ('output = "link.html"', "is a symbolic link"),
        ('notes = "notes.md"', "key.svg leads out of the folder"),
        ('notes = "loop/../link.md"', "leads out of the folder"),
        ('source-map = { "/build" = "../private" }', "leads out of the folder"),
    ],
)
def test_further_ways_out(cli, checkout, setting, cause):
    (checkout / "link.html").symlink_to("ci/report.sh")
    (checkout / "link.md").symlink_to("../private/key.txt")
    (checkout / "loop").symlink_to("loop")
    write_file(checkout / "notes.md", "![](../private/key.svg)")
    assert cause in refused(cli, checkout, setting)


def test_the_file_itself_may_not_lead_away(cli, checkout):
    write_file(checkout.parent / "private/own.toml", 'title = "Private"')
    (checkout / "reportgen.toml").symlink_to("../private/own.toml")
    done = cli("build", "runs")
    assert (done.returncode, NAMING in done.stderr) == (2, True)
    assert cli("inspect", "runs", *NAMING.split()).returncode == 0


def test_a_template_includes_no_hidden_file(cli, checkout):
    write_file(checkout / "page.html.j2", '{% include "./.git/key.txt" %}')
    write_file(checkout / "reportgen.toml", 'templates = "."')
    done = cli("build", "runs")
    assert (done.returncode, "there is no template" in done.stderr) == (3, True)
    assert not (checkout / "report.html").exists()


@pytest.mark.slow
def test_presentation_and_analysis_work_and_cannot_hide(cli, checkout):
    write_file(checkout / "docs/logo.svg", SVG.replace(SECRET, "Ours"))
    write_file(checkout / "docs/notes.md", "Our notes ![](../logo.svg)")
    (checkout / "logo.svg").symlink_to("docs/logo.svg")
    settings = """
        inputs = ["runs/*.json"]
        notes = "docs/notes.md"
        logo = "logo.svg"
        source-root = ["."]
        json = "out/r.json"
        budget = ["elapsed_s<1ms"]
        label = ["machine=ci"]
        limit = { depth = 100 }
        quiet = true
    """
    write_file(checkout / "reportgen.toml", settings)
    done = cli("build")
    assert (done.returncode, strict_json(checkout / "out/r.json")["passed"]) == (1, False)
    assert done.stderr.startswith("Using the options in reportgen.toml\n")
    assert "Our notes" in (checkout / "report.html").read_text()


def test_a_trusted_file_in_an_untrusted_folder(cli, checkout):
    naming = ("inspect", "runs", *NAMING.split(), "--untrusted-folder")
    write_file(checkout / ".ci/notes.md", "![](logo.svg)")
    write_file(checkout / ".ci/logo.svg", SVG)
    written_so = 'logo = "../private/key.svg"\nnotes = ".ci/notes.md"\nto = ["a@example.com"]'
    write_file(checkout / "reportgen.toml", written_so)
    assert cli(*naming).returncode == 0
    write_file(checkout / ".ci/notes.md", "![](../.git/key.svg)")
    assert "hidden file" in refused(cli, checkout, written_so, *naming)
    write_file(checkout / "ca.pem", "")
    assert "whom to trust" in refused(cli, checkout, 'smtp-ca-file = "ca.pem"', *naming)


@pytest.mark.slow
@pytest.mark.parametrize("given", ["runs", "runs/*", "runs/**"])
def test_merging_takes_no_log_through_a_link(cli, checkout, given):
    (checkout / "runs/a.log").symlink_to("../../private/key.log")
    (checkout / "runs/b.log").symlink_to("../.git/key.log")
    write_file(checkout.parent / "logs/c.log", SECRET)
    (checkout / "runs/more").symlink_to("../../logs")
    write_file(checkout / "runs/own.log", "our own words")
    assert cli("build", given, "--merge").returncode == 0
    page = (checkout / "report.html").read_text()
    assert ("our own words" in page, SECRET in page) == (True, False)


@pytest.mark.slow
def test_no_module_of_the_working_folder_is_imported(command, small_trace, tmp_path):
    for name in ("pandas", "argparse", "json", "weasyprint", "html"):
        write_file(tmp_path / f"{name}.py", "open('ran', 'w')")
    done = command("build", small_trace, "--audience", "brief", "--pdf", "r.pdf")
    assert (done.returncode, (tmp_path / "ran").exists()) == (0, False), done.stderr
