"""reportgen.toml."""

import pytest
from builders import write_file
from comparing import write_trace
from reading import strict_json


@pytest.mark.slow
def test_the_default_file_is_used_and_flags_win(cli, small_trace, tmp_path):
    settings = 'title = "Ours"\njson = "r.json"\nbudget = ["elapsed_s<1ms"]\nthreshold = "5%"\n'
    write_file(tmp_path / "reportgen.toml", "\ufeff" + settings + "max-size = 100_000")
    done = cli("build", small_trace)
    assert (done.returncode, strict_json(tmp_path / "r.json")["title"]) == (1, "Ours")
    assert done.stderr.startswith("Using the options in reportgen.toml\n")
    done = cli("build", small_trace, "--title", "Mine", "--budget", "elapsed_s<1")
    assert (done.returncode, strict_json(tmp_path / "r.json")["title"]) == (0, "Mine")
    assert cli("inspect", small_trace, "--no-config").stderr == ""


@pytest.mark.slow
def test_paths_count_from_the_file_and_entries_are_the_inputs(cli, tmp_path):
    folder = tmp_path / "ci [1]"
    for name in ("a", "b"):
        write_trace(folder / f"{name}.json", {"f": 10})
    entries = """
        json = "out/r.json"
        output = "out/r.html"
        max_size = "100kB"
        [[run]]
        path = "a.json"
        name = "first"
        figures = { "tokens/s" = 100 }
        [[run]]
        path = "b*.json"
        revision = "v2"
        figures = { "tokens/s" = 50 }
    """
    config = write_file(folder / "c.toml", entries).relative_to(tmp_path)
    assert cli("build", "--config", config).returncode == 0
    first, second = strict_json(folder / "out/r.json")["runs"]
    assert (first["name"], second["summary"]["revision"]) == ("first", "v2")
    assert second["tables"]["figures"] == [{"name": "tokens/s", "value": 50, "better": "higher"}]
    done = cli("compare", folder / "a.json", folder / "b.json", "--config", config, "-q")
    assert done.returncode == 1
    *warnings, last = done.stderr.splitlines()
    assert warnings and all("to fit the size limit" in line for line in warnings)
    assert (
        last == "reportgen: regression check failed: tokens/s: 100 → 50 (\u221250.0 %): regressed"
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("titel = 'x'", "no option titel. Did you mean title?"),
        ("[build]\ntitle = 'x'", "outside any section"),
        ("title = 5", "title: must be a text"),
        ("strict = 'yes'", "true or false"),
        ("budget = [1]", "budget: must be a text"),
        ("scaling = 'strog'", "Did you mean strong?"),
        ("threshold = 10", "such as 10%"),
        ("keep-going = true\nkeep_going = true", "twice"),
        ("title = \n", "line 1"),
        ("title = 'é'".encode("latin-1"), "not UTF-8"),
        ("[run]\npath = 'a'", "double brackets"),
        ("[[run]]\nname = 'a'", "needs a path"),
        ("[[run]]\npath = 'a'\nrevison = 'b'", "Did you mean revision?"),
        ("[[run]]\npath = 'a'\npdf = 'b'", "above the first [[run]]"),
    ],
)
def test_mistakes_are_named(cli, small_trace, tmp_path, content, cause):
    write_file(tmp_path / "reportgen.toml", content)
    done = cli("build", small_trace)
    assert done.returncode == 2
    assert done.stderr.startswith("reportgen: error: reportgen.toml: ")
    assert cause in done.stderr


def test_missing_things(cli):
    assert "gone.toml: cannot be read" in cli("build", "x", "--config", "gone.toml").stderr
    assert "no input was given" in cli("build").stderr
