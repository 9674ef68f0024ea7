"""Reading and writing one file. A `url` is an absolute local path or an fsspec URL, as `resolve` returns it."""

import errno
import os
import re
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias, TypeVar

import fsspec

from fireproc.errors import InputError, StorageError
from fireproc.store.remote import PASSWORD, Action, call_remote
from fireproc.store.remote import redact as redact

Location: TypeAlias = str | os.PathLike[str]
Locations: TypeAlias = Location | Sequence[Location]

T = TypeVar("T")

# An upload to these appears whole or not at all.
_OBJECT_STORES = ("s3", "gs", "gcs", "az", "abfs", "abfss", "oss", "memory")
# What a network mount, a disk or the system says when it is at fault, and the file is not.
_STORAGE_FAULTS = {
    getattr(errno, name)
    for name in ("EIO", "ESTALE", "ETIMEDOUT", "ENOTCONN", "EHOSTDOWN", "EMFILE", "ENFILE", "ENOMEM", "ENOSPC")
}
_SCRATCH_NAME = re.compile(r"\.[0-9a-f]{32}\.tmp(\.\w+)?")


def is_remote(url: str) -> bool:
    return "://" in url


def resolve(location: Location) -> str:
    """A name that means the same on a worker in another working folder."""
    text = os.fspath(location).removeprefix("file://")
    if not is_remote(text):
        return os.path.abspath(Path(text).expanduser())  # noqa: PTH100 - Path.resolve would follow links
    if PASSWORD.search(text):
        raise InputError(
            f"{redact(text)} holds a password, which would end up in logs: take it out and set the login in the "
            "environment (FSSPEC_FTP_USERNAME and FSSPEC_FTP_PASSWORD for FTP)"
        )
    return text.rstrip("/")


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def with_filesystem(url: str, action: Action[T]) -> T:
    """Call `action(filesystem, path)`. A fault of the storage raises `StorageError`, after retries if it is remote.

    `FileNotFoundError` and a local file's own errors pass.
    """
    if is_remote(url):
        return call_remote(url, action)
    try:
        return action(fsspec.filesystem("file"), url)
    except OSError as error:
        raise_storage_fault(error, url)
        raise


def raise_storage_fault(error: BaseException, url: str) -> None:
    """Raise `StorageError` if `error` says nothing of the file. Call it before recording a file as unreadable."""
    if isinstance(error, StorageError | MemoryError):
        raise error
    if isinstance(error, OSError) and error.errno in _STORAGE_FAULTS:
        raise StorageError(f"cannot read {redact(url)}: {error.strerror}") from error


def exists(url: str) -> bool:
    def look(filesystem: fsspec.AbstractFileSystem, path: str) -> bool:
        try:
            filesystem.info(path)  # fsspec's own `exists` takes a network fault for absence
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    return with_filesystem(url, look)


def read_bytes(url: str, start: int | None = None, end: int | None = None) -> bytes:
    """The file's `[start:end]`, for offsets that are not negative."""

    def read(filesystem: fsspec.AbstractFileSystem, path: str) -> bytes:
        try:
            return filesystem.cat_file(path, start=start, end=end)
        except OSError as error:
            if start is not None and error.errno == errno.EINVAL and start >= filesystem.size(path):
                return b""  # S3 refuses a range that starts past the end
            raise

    return b"" if end is not None and end <= (start or 0) else with_filesystem(url, read)


@contextmanager
def local_copy(url: str) -> Iterator[Path]:
    """A local path to the file, for libraries that open nothing else."""
    if not is_remote(url):
        yield Path(url)
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, redact(url).rpartition("/")[2])
        with_filesystem(url, lambda filesystem, path: filesystem.get_file(path, str(copy)))
        yield copy


@contextmanager
def writing(url: str, durable: bool = True) -> Iterator[Path]:
    """A scratch path to write to. It becomes `url`, whole, only if the block succeeds.

    A `durable` file is also whole after a power cut, at the cost of waiting for the disk.
    """
    check_writable(url)
    try:
        with _uploading(url) if is_remote(url) else _replacing(Path(url), durable) as scratch:
            yield scratch
    except OSError as error:
        raise StorageError(f"cannot write {url}: {error.strerror or error}") from error
    except RuntimeError as error:
        if str(error).startswith("NetCDF: HDF error"):  # all that netCDF says of a failed write
            raise StorageError(f"cannot write {url}: is the disk full?") from error
        raise


def check_writable(url: str) -> None:
    if is_remote(url) and url.partition("://")[0] not in _OBJECT_STORES:
        raise InputError(f"cannot write safely to {redact(url)}: use a folder, or an object store such as s3://")


@contextmanager
def _uploading(url: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, url.rpartition("/")[2])
        yield scratch
        with_filesystem(url, lambda filesystem, path: filesystem.put_file(str(scratch), path))


@contextmanager
def _replacing(target: Path, durable: bool) -> Iterator[Path]:
    scratch = target.with_name(scratch_name(target.suffix))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if durable:
            with scratch.open("r+b") as written:
                os.fsync(written)  # NFS and Lustre may report a full disk only now
        scratch.replace(target)
    except BaseException:
        with suppress(OSError):
            scratch.unlink()
        raise


def write_bytes(url: str, content: bytes, durable: bool = True) -> None:
    with writing(url, durable) as scratch:
        scratch.write_bytes(content)


def remove(url: str) -> None:
    """Delete a file, if it is there."""
    try:
        with_filesystem(url, lambda filesystem, path: filesystem.rm_file(path))
    except FileNotFoundError:
        pass
    except OSError as error:
        raise StorageError(f"cannot remove {url}: {error.strerror}") from error


def scratch_name(suffix: str = "") -> str:
    return f".{uuid.uuid4().hex}.tmp{suffix}"


def is_scratch(url: str) -> bool:
    return _SCRATCH_NAME.fullmatch(url.rpartition("/")[2]) is not None
