"""Logs are masked as they are written, and profilers' files are private. Secrets are made up."""

import os
import pty
import random
import sys

import pytest
from recorded import files_in, manifest_in, record_here, until

from reportgen.model.secrets import Masker
from reportgen.record.logs import MAX_LINE, MaskedStream
from reportgen.record.supervisor import _is_interactive

KEY = "ghp_" + "madeUp0123456789" * 2
SECRETS = [b"madeUp", b"ter22", b"horse", b"MIIE"]
LOG = f"""start é
Authorization: Bearer madeUpBearer0815
clone https://me:madeUpPass@example.org/x with {KEY}
 10%\r 20% hunter22\r100%
phrase correct horse battery
\x1b[36mpassword\x1b[0m=\x1b[35mmadeUpPass\x1b[0m \x1b[32m{KEY}\x1b[0m \x1b[31mhun\x1b[0mter22
- \x1b[36mname\x1b[0m: DB_PASSWORD
  \x1b[36mvalue\x1b[0m: madeUpPass
-----BEGIN PRIVATE KEY-----
MIIEvQIBADANBgkqhkiG9w0BAQEFAASC
MIIE
-----END PRIVATE KEY-----
end {KEY}""".encode()


def stream():
    variables = [("PHRASE_SECRET", "correct horse battery")]
    return MaskedStream(Masker(variables, [], ["app --password hunter22"]))


def masked(*pieces):
    one = stream()
    return b"".join(map(one.mask, pieces)) + one.mask(b"", is_last=True)


@pytest.mark.parametrize("seed", range(20))
def test_no_secret_passes_however_the_output_is_split(seed):
    cuts = sorted(random.Random(seed).sample(range(len(LOG)), 1 + seed * 10))
    result = masked(*(LOG[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)))
    assert [secret for secret in SECRETS if secret in result] == []
    assert result.startswith("start é\n".encode()) and result.endswith(b"\nend ***")
    assert b" 10%\r 20% ***\r100%\n" in result


def test_a_progress_bar_is_written_without_a_newline():
    assert stream().mask(b"\r10%\r20%\r30") == b"\r10%\r20%\r"


def test_binary_output_is_kept():
    data = bytes(range(256)) * 3 + b"\xff\xc3"
    assert masked(data[:200], data[200:], b" hunter22") == data + b" ***"


@pytest.mark.parametrize("separator", [" ", ","])
def test_an_endless_line_is_written_in_parts_that_split_no_secret(separator):
    unit = separator.join(["some words", KEY, "correct horse battery", ""]).encode()
    count = 3 * MAX_LINE // len(unit)
    line, one = unit * count, stream()
    written = b"".join(one.mask(line[at : at + 100_003]) for at in range(0, len(line), 100_003))
    expected = separator.join(["some words", "***", "***", ""]).encode() * count
    assert len(written) > len(expected) // 2
    assert written + one.mask(b"", is_last=True) == expected


def test_a_secret_that_is_longer_than_a_line_may_be():
    result = masked(b"a password=" + b"x" * MAX_LINE, b"x" * 99, b"xx\nnext\n")
    assert result == b"a password=***\nnext\n"


PRINTING = f"""
import os, sys, time
print("Bearer", "made" + "UpBearer0815", sys.argv[2], os.environ["DEPLOY"], flush=True)
key = bytes({list(KEY.encode())}).decode()
print("pg://me:made" + "UpPass@db/x", key, file=sys.stderr, flush=True)
"""
WORDS = ("--password", "hunter22")


def test_a_killed_recorder_leaves_masked_logs(start, tmp_path):
    code = PRINTING + f"print('{KEY[:6]}' + '{KEY[6:12]}', end='', flush=True); time.sleep(600)"
    env = {"DEPLOY": "madeUpValue91"}
    process = start("--tool", "cprofile", "--", "python", "-c", code, *WORDS, env=env)
    assert process.stdout.readline() == "Bearer *** *** ***\n"
    errors = tmp_path / "out" / "data" / "stderr.txt"
    until(lambda: errors.read_text() == "pg://me:***@db/x ***\n")
    process.kill()
    process.wait()
    stored = b"".join(files_in(tmp_path).values())
    assert b"Bearer ***" in stored and [secret for secret in SECRETS if secret in stored] == []


@pytest.mark.parametrize("shown", [False, True])
def test_logs_and_manifest_are_masked_unless_asked(tmp_path, shown):
    words = (sys.executable, "-c", PRINTING, *WORDS, "https://me:madeUp9@example.org")
    out = record_here(tmp_path, *words, env={"DEPLOY": "madeUpValue91"}, show_secrets=shown)
    for name in ("recording.json", "data/stdout.txt", "data/stderr.txt"):
        assert any(secret in (out / name).read_bytes() for secret in SECRETS[:2]) == shown


def test_profilers_files_are_private_and_the_programs_own_are_not(tmp_path):
    code = f"import os; print(os.stat('{tmp_path}/out/data').st_mode & 0o777, os.umask(0))"
    before = os.umask(0o022)
    try:
        data = record_here(tmp_path / "out", sys.executable, "-c", code) / "data"
    finally:
        os.umask(before)
    assert (data / "stdout.txt").read_text().split() == [str(0o700), str(0o022)]
    assert (data / "python.prof").stat().st_mode & 0o777 == 0o600


def test_opening_standard_error_anew_loses_nothing(tmp_path):
    code = "for word in 'abc': open('/dev/stderr', 'w').write(word)"
    out = record_here(tmp_path, sys.executable, "-c", code)
    assert (out / "data" / "stderr.txt").read_text() == "abc"


def test_output_counts_towards_the_size_limit(tmp_path):
    code = "import time\nwhile True: print('a b ' * 9999); time.sleep(0.01)"
    out = record_here(tmp_path, sys.executable, "-c", code, size_limit=200_000)
    assert manifest_in(out)["ended"] == "size limit"


def test_only_a_terminal_outside_ci_gets_the_unmasked_output(monkeypatch):
    ends = (*pty.openpty(), *os.pipe())
    monkeypatch.delenv("CI", raising=False)
    assert [_is_interactive(ends[1]), _is_interactive(ends[3])] == [True, False]
    monkeypatch.setenv("CI", "true")
    assert not _is_interactive(ends[1])
    for end in ends:
        os.close(end)
