"""Turning the files, folders, globs and URLs that a user names into a list of files."""

import glob
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from fireproc.errors import InputError
from fireproc.store.files import Locations, is_remote, raise_storage_fault, redact, resolve, with_filesystem

Info = dict[str, Any]
NameTest = Callable[[str], bool]

CONCURRENT_REQUESTS = 32

# What each protocol calls the mark that changes when a file is replaced.
_STAMP_KEYS = ("ETag", "etag", "mtime", "LastModified", "updated", "modify")


class FileEntry(NamedTuple):
    url: str
    size: int
    stamp: str
    """Changes when the file is replaced: its modification time or ETag."""
    root: str
    """The folder that the user named, or the part of the glob before its first wildcard."""

    @property
    def name(self) -> str:
        return self._spelt(redact(self.url).rpartition("/")[2])

    @property
    def relative(self) -> str:
        return self._spelt(redact(self.url)[len(self.root) :].lstrip("/"))

    def _spelt(self, path: str) -> str:
        return unquote(path) if self.url.startswith("http") else path


def as_urls(locations: Locations) -> list[str]:
    return [resolve(location) for location in ([locations] if isinstance(locations, str | os.PathLike) else locations)]


def list_files(
    locations: Locations, wanted: NameTest = lambda name: True, enter: NameTest = lambda folder: True
) -> list[FileEntry]:
    """Every file under `locations`, once, in URL order.

    In folders and globs only file names that pass `wanted` count, hidden ones never do, and a subfolder is searched
    only if its URL passes `enter`. A file that is named outright always counts.
    """
    found: dict[str, FileEntry] = {}
    for url in as_urls(locations):
        try:
            for entry in _expand(url, wanted, enter):
                found.setdefault(entry.url, entry)
        except FileNotFoundError:
            raise InputError(f"{redact(url)} does not exist") from None
        except OSError as error:
            raise_storage_fault(error, url)
            raise InputError(f"cannot list {error.filename or redact(url)}: {error.strerror}") from error
    return [found[url] for url in sorted(found)]


def folder_files(folder: str) -> list[str]:
    """The URLs of all the files in one folder, hidden ones too; none if it does not exist."""
    return [f"{folder}/{name}" for name, is_folder, _ in _children(folder) if not is_folder]


class _Pattern(NamedTuple):
    """The names of a glob below its root, and the places among them that a path has reached."""

    names: Sequence[str]
    places: frozenset[int]

    def at(self, places: set[int]) -> "_Pattern":
        for place, name in enumerate(self.names):
            if name == "**" and place in places:
                places.add(place + 1)
        return _Pattern(self.names, frozenset(places))

    @property
    def matched(self) -> bool:
        """Whether the path, or a folder above it, matches the whole glob."""
        return len(self.names) in self.places

    def after(self, name: str) -> "_Pattern":
        if self.matched:
            return self
        fitting = (place for place in self.places if fnmatchcase(name, self.names[place]))
        return self.at({place + (self.names[place] != "**") for place in fitting})


def _expand(url: str, wanted: NameTest, enter: NameTest) -> Iterator[FileEntry]:
    plain = redact(url)
    if glob.has_magic(plain) and (is_remote(url) or not Path(url).exists()):
        names = url.split("/")
        first = next(place for place, name in enumerate(names) if glob.has_magic(name))
        yield from _walk("/".join(names[:first]), names[first:], wanted, enter)
    elif (info := _info(url))["type"] == "directory":
        yield from _walk(url, [], wanted, enter)
    else:
        yield _entry(url, info if is_remote(url) else _listed_info(url) or {}, plain.rpartition("/")[0])


def _walk(top: str, globs: Sequence[str], wanted: NameTest, enter: NameTest) -> Iterator[FileEntry]:
    root = redact(top)
    identity: Callable[[str], str] = str if is_remote(top) else os.path.realpath  # a link may lead back up the tree
    seen, level = {identity(top)}, {top: _Pattern(globs, frozenset()).at({0})}
    with _mapper(top) as each:
        while level:
            below, unsized = {}, []
            for (folder, pattern), children in zip(level.items(), each(_children, level), strict=True):
                for name, is_folder, info in children:
                    if not _visible(name) or not (reached := pattern.after(name)).places:
                        continue
                    url = f"{folder}/{name}"
                    if is_folder and enter(url) and identity(url) not in seen:
                        seen.add(identity(url))
                        below[url] = reached
                    elif not is_folder and reached.matched and wanted(name):
                        if info and info["size"] is not None:
                            yield _entry(url, info, root)
                        else:
                            unsized.append(url)  # a local folder and a web server's page of links give only names
            for url, info in zip(unsized, each(_listed_info, unsized), strict=True):
                if info is not None:
                    yield _entry(url, info, root)
            level = below


@contextmanager
def _mapper(url: str) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that makes many requests at once, except to an FTP server, which allows a user few connections."""
    pool = ThreadPoolExecutor(CONCURRENT_REQUESTS)
    try:
        yield pool.map if is_remote(url) and not url.startswith("ftp://") else map
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _children(folder: str) -> list[tuple[str, bool, Info | None]]:
    """Each child's name, whether it is a folder, and what else the listing said of it."""
    try:
        if not is_remote(folder):
            # Several times faster than fsspec's local listing, which matters at a million files.
            with os.scandir(folder or "/") as children:
                return [(child.name, child.is_dir(), None) for child in children]
        return with_filesystem(
            folder,
            lambda filesystem, path: [
                (name.rpartition("/")[2], info["type"] == "directory", info)
                for info in filesystem.ls(path, detail=True)
                if (name := info["name"].rstrip("/")) != path.rstrip("/")  # an object that marks the folder itself
            ],
        )
    except (FileNotFoundError, NotADirectoryError):
        return []


def _info(url: str) -> Info:
    return with_filesystem(url, lambda filesystem, path: filesystem.info(path))


def _listed_info(url: str) -> Info | None:
    """None for a file that was renamed since the listing, as a download is. A dead link stays, to be reported."""
    try:
        if is_remote(url):
            return _info(url)
        status = os.stat(url)  # noqa: PTH116 - a Path for each of a million files costs seconds
    except FileNotFoundError:
        return {} if is_remote(url) or os.path.lexists(url) else None
    # Mending its permissions must make a file count as changed.
    forbidden = not status.st_mode & stat.S_IROTH and not os.access(url, os.R_OK)
    return {"size": status.st_size, "mtime": "forbidden" if forbidden else status.st_mtime}


def _visible(name: str) -> bool:
    return not name.startswith((".", "~$", "__MACOSX"))


def _entry(url: str, info: Info, root: str) -> FileEntry:
    stamp = next((info[key] for key in _STAMP_KEYS if key in info), "")
    return FileEntry(url, int(info.get("size") or 0), str(stamp), root)
