"""A damaged HPC profile gives a run or an InputError."""

import contextlib
import random
import re

import pytest
import test_caliper_profiles as caliper
import test_cubex_reports as cubex
import test_hpctoolkit_databases as hpctoolkit
import test_mpip_reports as mpip
import test_talp_summaries as talp
import test_tau_profiles as tau
from profile_writers import cali, cube_members, load_files, spot, tar, tau_profile

import reportgen

CUBE = (
    ["main", "main;MPI_Send", "main;TASKS||artificial", "main;TASKS||artificial;t", "main;t"],
    [cubex.time([[9, 8], [1, 2], [3, 3], [3, 3], [3, 3]]), cubex.counted("visits", [[1, 1]] * 5)],
    (1, 1),
)
SPOT = [("main", spot(1, 3, 8, 4)), ("main;loop:f;mpi.function:MPI_Wait", spot(1, 2, 3, 2))]
PROCESSES = {"Global": [talp.WHOLE | {"rank": rank, "hostname": "a"} for rank in (0, 1)]}
TAU = tau_profile(tau.with_paths(2), [("Message size sent to all nodes", 2, 8)])
RECORDINGS = {
    "cubex": {"a.cubex": tar(cube_members(*CUBE))},
    "packed cubex": {"a.cubex": tar(cube_members(*CUBE, packed=True))},
    "tau": {"profile.0.0.0": TAU, "profile.1.0.0": tau_profile(tau.with_paths(9))},
    "cali": {"a.cali": cali(SPOT, jobsize=4, launchdate=10**9)},
    "json-split": {"a.json": caliper.json_split([[10, 0, 0], [4, 0, 1], [12, 1, 0]])},
    "mpip": {"a.mpiP": mpip.mpip(mpip.RANKS, mpip.SITES, mpip.TIMES, mpip.SENT)},
    "concise mpip": {"a.mpiP": mpip.concise(10, 40)},
    "talp": {"a.json": talp.talp(Application={"Global": talp.WHOLE}, Process=PROCESSES)},
    "hpctoolkit": hpctoolkit.DATABASE,
}
ODD = [b"-1", b"0", b"1e308", b"nan", b"9" * 30, b"2000000000", b"[]", b"null", b'"\\ud800"', b""]


def mangled(content, rng):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    at = rng.choice([n for n, byte in enumerate(content) if byte])
    how = rng.randrange(5)
    if how == 0:
        del content[at:]
    elif how == 1:
        content[at] = rng.randrange(256)
    elif how == 2:
        content[at : at + 8] = rng.choice([bytes(8), b"\xff" * 8, rng.randbytes(8), b" " * 8])
    elif b"\0" in content:
        content[at] ^= 1 << rng.randrange(8)
    else:
        word = rng.choice(list(re.finditer(rb"[\d.]+" if how == 3 else rb"\w+|.*\n", content)))
        content[word.start() : word.end()] = rng.choice(ODD)
    return bytes(content)


def mangled_run(folder, kind, rng):
    files = RECORDINGS[kind]
    name = rng.choice(list(files))
    with contextlib.suppress(reportgen.InputError):
        return load_files(folder, files | {name: mangled(files[name], rng)})
    return None


@pytest.mark.parametrize("kind", RECORDINGS)
def test_mangled_recordings(tmp_path, kind):
    rng = random.Random(kind)
    runs = [run for _ in range(25) if (run := mangled_run(tmp_path, kind, rng))]
    assert runs
    for run in runs:
        assert all(abs(value) < 1e30 for value in run["profile"]["self"].to_pylist())
    assert reportgen.analyse(runs[:1]).runs[0].format == runs[0].format
