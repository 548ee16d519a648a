"""No value of an export's environment reaches an output, wherever the export repeats it."""

import pytest
from nsys_builders import MAIN, Export, picked
from unpacking import texts_under

import reportgen

pytestmark = pytest.mark.slow

# Each holds the word that is searched for.
WORD = "quokka"
SECRETS = {
    "HF_TOKEN": "quokka1",
    "COLOUR": "quokkaberry",
    "NOTE": 'it\'s a "quokka" 7',
    "SLURM_JWT": "quokka-jwt",
    "PEM": "first quokka line\nsecond quokka line",
    "DATABASE": "host=db;user=bob;x=quokka77",
}
CHILD, DEVICE = "quokka-of-child", "quokka-of-device"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    export = Export().variables(**SECRETS, OMP_NUM_THREADS="4", NCCL_COMM_ID="a quokka1 b")
    export.text(f"EXTRA={CHILD}\0HOME=/root\0")
    export.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value=f"A=1;MORE={DEVICE}")
    export.setting("PROCESS_0:COMMAND", "app")
    echoes = [*SECRETS.values(), CHILD, DEVICE, "second quokka line", "quokka77"]
    for number, echo in enumerate(echoes):
        start = number * 1000
        export.setting(f"PROCESS_0:ARGUMENT_{number}", echo).stream("stdout.log", f"got {echo}\n")
        export.add("DIAGNOSTIC_EVENT", severity=2, text=f"saw {echo}")
        export.add("ThreadNames", globalTid=MAIN + number, nameId=export.text(f"t {echo}"))
        export.nvtx(f"load {echo}", start, start + 900, tid=MAIN + number, jsonText=f'"{CHILD}"')
        export.nvtx(echo, start, kind=34).kernel(f"k<{echo}>", start, start + 500)
    export.add("PROCESSES", globalPid=MAIN, name=CHILD).nvtx(CHILD, 0, kind=75)
    return export.write(tmp_path_factory.mktemp("export") / "run.sqlite")


def test_no_output_holds_a_secret(path, tmp_path):
    outputs = {"html": "a.html", "pdf": "a.pdf", "json": "a.json", "markdown": "a.md"}
    outputs |= {"bundle": "a.zip", "tables": "tables"}
    report = reportgen.analyse(reportgen.load(path))
    reportgen.write(report, **{kind: tmp_path / name for kind, name in outputs.items()})
    texts = texts_under(tmp_path)
    assert [name for name, text in texts.items() if WORD in text] == []
    assert all("load ***" in texts[name] for name in ("a.html", "a.pdf", "a.json", "a.md", "a.zip"))


def test_only_harmless_variables_are_shown_unless_all_are_asked_for(path):
    hidden, shown = (
        dict(picked(reportgen.load(path, show_secrets=show)[0]["facts"], "key", "value"))
        for show in (False, True)
    )
    assert [hidden[key] for key in ("OMP_NUM_THREADS", "A", "NCCL_COMM_ID")] == [
        "4",
        "***",
        "a *** b",
    ]
    assert SECRETS.items() < shown.items()


def test_common_values_are_not_hunted_down(tmp_path):
    export = Export().variables(
        A="1", B="true", DATA="/scratch/bob/data", NODE="node0042", M="gemm"
    )
    export.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="node0042").nvtx("gemm", 0, 1)
    text = "1 true /scratch/bob/data/x node0042 gemm"
    run = export.stream("stdout.log", f"{text} M=gemm --password abc").load(tmp_path)
    assert run["logs"]["text"].to_pylist() == [f"{text} M=*** --password ***"]


def test_a_thread_name_may_hold_only_the_start_of_a_secret(tmp_path):
    export = Export().variables(THING="quokka-0123456789-abcdef").nvtx("f", 0, 1)
    export.add("ThreadNames", globalTid=MAIN, nameId=export.text("w-quokka-012345"))
    assert set(export.load(tmp_path)["tracks"]["name"].to_pylist()) == {"w-***"}
