"""What saving may replace, and what opening refuses."""

import io
import os
import stat
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import motslab as ml
from motslab import _files

posix = pytest.mark.skipif(os.name != "posix", reason="needs Unix files")
TABLE = ml.Table(arm=["a", "b"])
CSV = b"arm\r\na\r\nb\r\n"


@pytest.fixture
def result():
    return ml.simulate(ml.GaussianBandit([1, 0]), ml.UCB(), horizon=100, runs=3, seed=0)


@posix
@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_a_table_written_to_standard_output_keeps_the_log(tmp_path, name, mode):
    code = f"import motslab as ml; print(1); ml.Table(arm=['a', 'b']).to_csv({name!r}); print(2)"
    with (tmp_path / "log").open(mode, buffering=0) as log:
        log.write(b"earlier\n")
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
        log.write(b"later\n")
    assert (tmp_path / "log").read_bytes() == b"earlier\n1\n" + CSV + b"2\nlater\n"


@posix
def test_a_named_pipe_is_written_to_and_stays_one(tmp_path, result):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:  # noqa: PTH123
        result.save(pipe)
        (tmp_path / "copy").write_bytes(reader.read())
    assert pipe.is_fifo()
    assert ml.load_result(tmp_path / "copy").table() == result.table()


@posix
def test_saving_keeps_the_link_the_owner_and_the_mode(tmp_path):
    (path := tmp_path / "table.csv").write_text("old")
    (link := tmp_path / "link").symlink_to(path)
    owner = (1234, 5678) if os.getuid() == 0 else (os.getuid(), max([*os.getgroups(), os.getgid()]))
    os.chown(path, *owner)
    path.chmod(0o640)
    TABLE.to_csv(link)
    status = path.stat()
    assert link.is_symlink() and path.read_bytes() == CSV
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (*owner, 0o640)


@posix
def test_a_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "table.csv").write_text("old")
    path.chmod(0o444)
    tmp_path.chmod(0o777)
    # Root may write anything.
    code = """import motslab as ml, csv, os
if os.getuid() == 0: os.setuid(1234)
ml.Table(arm=[1]).to_csv("table.csv")"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert b"Permission denied: 'table.csv'" in done.stderr and path.read_text() == "old"


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(IsADirectoryError):
        TABLE.to_csv(tmp_path)


def test_saving_waits_for_a_reader_on_windows_but_not_for_ever(tmp_path, monkeypatch):
    in_use = PermissionError(13, "Access is denied")
    in_use.winerror = 5
    refusals = [in_use] * 3

    def replace(partial, target):
        if refusals:
            raise refusals.pop()
        partial.replace(target)

    with _files.replacing(tmp_path / "file", replace=replace) as file:
        file.write(b"first")
    refusals += [in_use] * 1000
    monkeypatch.setattr(_files, "PATIENCE_SECONDS", 0.02)
    with pytest.raises(PermissionError), _files.replacing(tmp_path / "file", replace=replace):
        pass
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]


def declaring(shape, dtype="<f8"):
    start = io.BytesIO()
    description = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(start, description)
    return start.getvalue()


@pytest.mark.parametrize("name", ["header.npy", "rounds.npy"])
@pytest.mark.parametrize(
    ("start", "zeros", "words"),
    [
        (declaring((10**14,)), 0, "declares more than the file holds"),
        (declaring((10**8,)), 0, "declares more than the file holds"),
        (declaring((10**14,), "V0"), 0, "not an array of numbers"),
        (declaring((2**24,)), 2**27, "bytes of content in a file of"),
        (b"\x93NUMPY\x01\x00\x06\x00secret", 0, "damaged"),
    ],
    ids=["past memory", "within memory", "empty items", "compressed", "damaged"],
)
def test_an_archive_that_declares_too_much_is_refused(tmp_path, result, name, start, zeros, words):
    result.save(tmp_path / "good.npz")
    with (
        zipfile.ZipFile(tmp_path / "good.npz") as good,
        zipfile.ZipFile(tmp_path / "bad.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bad,
    ):
        for member in good.namelist():
            bad.writestr(member, start + bytes(zeros) if member == name else good.read(member))
    with pytest.raises(ValueError, match=words) as refusal:
        ml.load_result(tmp_path / "bad.npz")
    assert "secret" not in str(refusal.value)


def test_a_header_past_the_limit_is_refused(tmp_path, result, monkeypatch):
    result.save(tmp_path / "result.npz")
    monkeypatch.setattr(_files, "MOST_HEADER_BYTES", 100)
    with pytest.raises(ValueError, match=r"its header has .* the limit is 100"):
        ml.load_result(tmp_path / "result.npz")
