"""Writing a file whole or not at all, and archives of arrays that hold no code."""

import errno
import io
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from motslab import _checks, _core

FilePath = str | os.PathLike[str]
Arrays = dict[str, NDArray[Any]]
Replace = Callable[[Path, Path], object]

#: Windows' codes for "access denied" and "sharing violation", which a reader of the target causes.
IN_USE = (5, 32)
#: How long to wait for such readers, and how often to try again.
PATIENCE_SECONDS, RETRY_SECONDS = 10.0, 0.005
#: A study of the most combinations allowed has a header of about half this size.
MOST_HEADER_BYTES = 10**9
#: Memory that a byte of JSON takes once it is parsed.
PARSED_BYTES = 10.0
#: Archives are written uncompressed, so only one that was packed again can grow when it is read.
MOST_GROWTH_BYTES = 10**8


@contextmanager
def replacing(path: FilePath, *, replace: Replace = os.replace) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete and on disk.

    `replace(partial, target)` puts it there. A device, a pipe or an open descriptor such as
    /dev/stdout is written to instead, and stays what it is.
    """
    with _blaming(path):
        old = _status(path)
        if not _is_stream(path, old):
            with _beside(path, old) as (file, partial, target):
                yield file
                file.flush()
                os.fsync(file.fileno())
                file.close()
                _once_unread(replace, partial, target)
            return
        # An archive's writer seeks, which a stream cannot.
        content = io.BytesIO()
        yield content
        descriptor = _descriptor(Path(path))
        if descriptor == 1 and sys.stdout:
            sys.stdout.flush()
        with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:  # noqa: PTH123
            stream.write(content.getbuffer())


def check_writable(path: FilePath) -> None:
    """Raises now what `replacing` would raise after the work, and changes nothing."""
    with _blaming(path):
        old = _status(path)
        if not _is_stream(path, old):
            with _beside(path, old):
                pass


@contextmanager
def _blaming(path: FilePath) -> Iterator[None]:
    """Errors name the user's path, not the partial file."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from error


def _status(path: FilePath) -> os.stat_result | None:
    """What is at `path` now, which must be something that may be written."""
    try:
        status = Path(path).stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    # Renaming asks only the folder's permission, and would get round the file's.
    if not os.access(path, os.W_OK) and _descriptor(Path(path)) is None:
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return status


def _is_stream(path: FilePath, status: os.stat_result | None) -> bool:
    if status is None:
        return False
    return not stat.S_ISREG(status.st_mode) or _descriptor(Path(path)) is not None


def _descriptor(path: Path) -> int | None:
    """The open file that `path` stands for. It may be a regular one, such as a job's log."""
    if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
        return int(path.name)
    return _descriptor(path.parent / path.readlink()) if path.is_symlink() else None


@contextmanager
def _beside(path: FilePath, old: os.stat_result | None) -> Iterator[tuple[IO[bytes], Path, Path]]:
    """A new file with the owner and mode of the `old` one, its path, and the path to replace."""
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.partial")
    file = partial.open("xb")
    try:
        with file:
            if old is not None and sys.platform != "win32":
                # Any member may keep the group, but only root can give a file away.
                for owner in ((-1, old.st_gid), (old.st_uid, -1)):
                    with suppress(OSError):
                        os.fchown(file.fileno(), *owner)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            yield file, partial, target
    finally:
        partial.unlink(missing_ok=True)


def _once_unread(replace: Replace, partial: Path, target: Path) -> None:
    """Windows cannot replace a file while a reader has it open."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            replace(partial, target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in IN_USE or time.monotonic() > deadline:
                raise
        time.sleep(RETRY_SECONDS)


def check_format(header: Any, kind: str, newest: int) -> None:
    if not isinstance(header, dict) or header.get("format") != f"motslab {kind}":
        raise ValueError("it is another kind of file")
    if header["version"] not in range(1, newest + 1):
        raise ValueError(
            f"it has format version {_checks.shown(header['version'])}, and this motslab reads up"
            f" to {newest}; a newer motslab may open it"
        )


@contextmanager
def reading(path: FilePath, kind: str) -> Iterator[IO[bytes]]:
    """Opens `path`, and reports whatever then goes wrong as a fault of that file."""
    with Path(path).open("rb") as file:
        try:
            yield file
        except Exception as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise ValueError(f"{path} is not a readable motslab {kind}: {cause}") from error


def write_archive(path: FilePath, header: Mapping[str, Any], arrays: Arrays) -> None:
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, header=text, **arrays)


def read_archive(file: IO[bytes], kind: str, newest: int) -> tuple[Any, Arrays]:
    stored = file.seek(0, os.SEEK_END)
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        _check_sizes(archive.zip, stored)
        header = json.loads(_array(archive, "header").tobytes())
        check_format(header, kind, newest)
        return header, {name: _array(archive, name) for name in archive.files if name != "header"}


def _check_sizes(archive: Any, stored: int) -> None:
    """No member yields more than its declared size, so these bound the time and the memory."""
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    header = sum(member.file_size for member in members if member.filename.startswith("header"))
    if unpacked > stored + MOST_GROWTH_BYTES:
        raise ValueError(f"it declares {unpacked:,} bytes of content in a file of {stored:,}")
    if header > MOST_HEADER_BYTES:
        raise ValueError(f"its header has {header:,} bytes, and the limit is {MOST_HEADER_BYTES:,}")
    _core.check_fits(unpacked + PARSED_BYTES * header, "its content")


def _array(archive: Mapping[str, Any], name: str) -> NDArray[Any]:
    try:
        array = archive[name]
    except (ValueError, MemoryError) as error:
        # NumPy's message would quote the file's bytes.
        raise ValueError(
            f"its array {_checks.shown(name)} is damaged, or declares more than the file holds"
        ) from error
    # Items of no size could be declared in any number.
    if not isinstance(array, np.ndarray) or not array.itemsize:
        raise ValueError(f"its member {_checks.shown(name)} is not an array of numbers")
    return array
