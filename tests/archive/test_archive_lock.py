"""The lock is flock on `.lock`, as in every release, and is not needed to write."""

import errno
import fcntl
import os
import threading

import pytest
from archive_builders import entries

from reportgen.archive import layout, maintenance
from reportgen.archive.locking import write_lock
from reportgen.errors import OutputError


@pytest.mark.slow
def test_it_excludes_a_plain_flock(tmp_path):
    with (tmp_path / layout.LOCK).open("ab") as other:
        with write_lock(tmp_path), pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
        writer = threading.Thread(target=maintenance.rebuild, args=[tmp_path])
        writer.start()
        writer.join(0.5)
        assert not (tmp_path / layout.MARKER).exists()
    writer.join()
    assert (tmp_path / layout.MARKER).exists()


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_locks_it_writes_and_spares_young_leftovers(three, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    old, young = (three / f".archive-{digit * 16}.tmp" for digit in "01")
    for path in (old, young):
        path.touch()
    os.utime(old, (0, 0))
    (three / layout.INDEX).unlink()
    monkeypatch.setattr(fcntl, "flock", refuse)
    maintenance.rebuild(three)
    assert (old.exists(), young.exists(), (three / layout.INDEX).exists()) == (False, True, True)
    assert len(entries(three)) == 3


def test_the_lock_is_not_opened_through_a_link(tmp_path):
    (tmp_path / layout.LOCK).symlink_to(target := tmp_path / "elsewhere")
    with pytest.raises(OutputError, match="cannot be written"), write_lock(tmp_path):
        pass
    assert not target.exists()


def test_a_link_among_the_files_is_replaced_and_not_followed(three, tmp_path):
    (target := tmp_path / "private.txt").write_text("mine")
    (index := three / layout.INDEX).unlink()
    index.symlink_to(target)
    maintenance.rebuild(three)
    assert (target.read_text(), index.is_symlink()) == ("mine", False)
