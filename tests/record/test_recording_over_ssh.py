"""Against a real sshd on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from builders import DATA, values
from recorded import files_in, is_running, manifest_in, need, report_in, until


def _listens(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@pytest.fixture(scope="module")
def ssh_config(tmp_path_factory):
    """With the hosts `there`, and `stranger`, whose key is not known."""
    need("/usr/sbin/sshd", "ssh")
    home = tmp_path_factory.mktemp("ssh")
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", home / name], check=True)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    (home / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/host\nAuthorizedKeysFile {home}/user.pub\n"
        "PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\n"
    )
    (home / "known").write_text(f"there {(home / 'host.pub').read_text()}")
    (home / "config").write_text(
        f"Host there\n HostKeyAlias there\nHost *\n HostName 127.0.0.1\n Port {port}\n"
        f" IdentityFile {home}/user\n IdentityAgent none\n UserKnownHostsFile {home}/known\n"
        " BatchMode yes\n"
    )
    server = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", home / "server", "-E", home / "log"])
    until(lambda: _listens(port) or server.poll() is not None)
    assert server.poll() is None, (home / "log").read_text()
    yield home / "config"
    server.terminate()
    server.wait()


@pytest.fixture
def there(tmp_path, ssh_config):
    """The working folder on the other side. The configuration calls it `cluster`."""
    (folder := tmp_path / "far away").mkdir()
    (tmp_path / "reportgen.toml").write_text(
        f'ssh-config = "{ssh_config}"\n[ssh-target]\ncluster = "there:{folder}"\n'
    )
    return folder


CLUSTER = ("--config", "reportgen.toml", "--ssh", "cluster")
PYTHON = (*CLUSTER, "--tool", "cprofile", "--", sys.executable, "-u", "-c")
FOR_EVER = "import os, time\nprint(os.getpid())\nwhile True: time.sleep(0.01)"


def test_perf_there_and_the_report_here(record, spin, there, tmp_path):
    need("perf")
    done = record(*CLUSTER, "--", spin, 0.2, 0.6)
    assert (done.returncode, done.stdout) == (0, "half\n"), done.stderr
    report = report_in(tmp_path / "out")
    own = values(report, "self", "samples")
    assert own["late"] / own["early"] == pytest.approx(3, rel=0.35)
    assert "Program CPU" in {*report.tables["counters"]["name"]}
    assert "SSH_CONNECTION" in manifest_in(tmp_path / "out")["environment"]
    assert list(there.iterdir()) == []


def test_a_jvm_there(record, there, tmp_path):
    need("java")
    done = record(*CLUSTER, "--", "java", "--describe-module", "java.base")
    assert done.returncode == 0, done.stderr
    assert report_in(tmp_path / "out").summary["lock_wait_s"] is not None
    assert list(there.iterdir()) == []


def test_arguments_stay_arguments(record, there, tmp_path):
    words = ["a b", "$(touch x); `touch y`", "'\"\\", "", "é\n}", "*"]
    code = "import json, os, sys; print(json.dumps([sys.argv[1:], os.environ['A']])); sys.exit(7)"
    done = record("--show-secrets", "--env", "A=$HOME 'x'", *PYTHON, code, *words)
    assert json.loads(done.stdout) == [words, "$HOME 'x'"]
    assert (done.returncode, manifest_in(tmp_path / "out")["exit_status"]) == (4, 7)
    assert list(there.iterdir()) == []


def test_ctrl_c_keeps_the_connection_and_the_profile(start, there, tmp_path):
    process = start(*PYTHON, FOR_EVER)
    pid = int(process.stdout.readline())
    os.killpg(process.pid, signal.SIGINT)
    process.communicate(timeout=120)
    assert (process.returncode, is_running(pid)) == (4, False)
    assert "<built-in method time.sleep>" in values(report_in(tmp_path / "out"))


def test_a_broken_connection_says_where_the_data_lies(start, there):
    process = start(*PYTHON, FOR_EVER)
    pid = int(process.stdout.readline())
    (ssh,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.kill(int(ssh), signal.SIGKILL)
    _, stderr = process.communicate(timeout=120)
    (data,) = there.iterdir()
    assert process.returncode == 3 and f"lies in there:{data};" in stderr
    until(lambda: not is_running(pid))
    assert (data / "python.prof").stat().st_size


def test_no_output_lies_there_and_the_earlier_recording_survives_a_break(start, there, tmp_path):
    shutil.copytree(DATA / "recordings" / "format-1", tmp_path / "out")
    earlier = files_in(tmp_path / "out")
    code = "print('Authorization: Bearer', 'madeUp' + 'Bearer0815')\n" + FOR_EVER
    process = start("--overwrite", *PYTHON, code)
    assert process.stdout.readline() == "Authorization: Bearer ***\n"
    pid = int(process.stdout.readline())
    assert b"madeUpBearer0815" not in b"".join(files_in(tmp_path).values())
    (ssh,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.kill(int(ssh), signal.SIGKILL)
    assert process.wait(120) == 3
    until(lambda: not is_running(pid))
    assert b"madeUpBearer0815" not in b"".join(files_in(tmp_path).values())
    assert files_in(tmp_path / "out").items() > earlier.items()
    assert [one.stat().st_mode & 0o077 for one in there.iterdir()] == [0]


def test_a_series_there_has_whole_logs_and_private_files(record, there, tmp_path):
    code = "print('a b\\n' * 20 * 9999); open('/dev/stderr', 'w').write('b'); print('c', end='')"
    assert record("-q", "--repeat", 2, *PYTHON, code).returncode == 0
    for data in (tmp_path / "out" / f"run-{n}" / "data" for n in (1, 2)):
        assert (data / "stdout.txt").read_text() == "a b\n" * 20 * 9999 + "\nc"
        assert (data / "stderr.txt").read_text() == "b"
        assert [path.stat().st_mode & 0o077 for path in (data, data / "python.prof")] == [0, 0]


def test_output_counts_towards_the_size_limit_there(record, there, tmp_path):
    code = "import time\nwhile True: print('a b ' * 9999); time.sleep(0.01)"
    assert record("-q", "--size-limit", "200kB", *PYTHON, code).returncode == 0
    assert manifest_in(tmp_path / "out")["ended"] == "size limit"


def test_an_unknown_host_key_is_refused(record, ssh_config, tmp_path):
    done = record("--ssh-config", ssh_config, "--ssh", "stranger", "--", "ls")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "Host key verification failed" in done.stderr and "stranger: ssh" in done.stderr
