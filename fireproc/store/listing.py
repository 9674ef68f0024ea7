"""Turning the files, folders, globs and URLs that a user names into a list of files."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import fsspec

from fireproc.errors import InputError
from fireproc.store.files import Locations, is_remote, redact, resolve, with_filesystem

NameTest = Callable[[str], bool]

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
        return redact(self.url).rpartition("/")[2]

    @property
    def relative(self) -> str:
        return redact(self.url)[len(self.root) :].lstrip("/")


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
            raise InputError(f"cannot list {error.filename or redact(url)}: {error.strerror}") from error
    return [found[url] for url in sorted(found)]


def folder_files(folder: str) -> list[str]:
    """The URLs of all the files in one folder, hidden ones too; none if it does not exist."""
    try:
        children = with_filesystem(folder, partial(_list, folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [url for url, info in children if info["type"] != "directory" and url != folder]


def _expand(url: str, wanted: NameTest, enter: NameTest) -> Iterator[FileEntry]:
    plain = redact(url)
    if not glob.has_magic(plain) or (not is_remote(url) and Path(url).exists()):
        info = with_filesystem(url, _info)
        if info["type"] == "directory":
            yield from _walk(url, plain, wanted, enter)
        else:
            yield _entry(url, info, plain.rpartition("/")[0])
        return
    root = re.split(r"[*?\[]", plain)[0].rpartition("/")[0]
    for match, info in with_filesystem(url, partial(_glob, url)):
        if info["type"] == "directory":
            yield from _walk(match, root, wanted, enter)
        elif _visible(name := match.rpartition("/")[2]) and wanted(name):
            yield _entry(match, info, root)


def _walk(top: str, root: str, wanted: NameTest, enter: NameTest) -> Iterator[FileEntry]:
    folders, seen = [top], set()
    while folders:
        folder = folders.pop()
        identity = folder if is_remote(folder) else os.path.realpath(folder)
        if identity in seen:  # a link back up the tree
            continue
        seen.add(identity)
        for url, info in _children(folder, wanted):
            if info["type"] != "directory":
                yield _entry(url, info, root)
            elif enter(url):
                folders.append(url)


def _children(folder: str, wanted: NameTest) -> Iterator[tuple[str, dict[str, Any]]]:
    """A folder's subfolders and wanted files."""
    if is_remote(folder):
        for url, info in with_filesystem(folder, partial(_list, folder)):
            name = url.rpartition("/")[2]
            if url.startswith(f"{folder}/") and _visible(name) and (info["type"] == "directory" or wanted(name)):
                yield url, info
        return
    # Several times faster than fsspec's local listing, which matters at a million files.
    with os.scandir(folder) as children:
        for child in children:
            if not _visible(child.name):
                continue
            if child.is_dir():
                yield child.path, {"type": "directory"}
            elif wanted(child.name):
                # A dangling link is still listed, so that the job reports it.
                status = child.stat(follow_symlinks=child.is_file())
                yield child.path, {"type": "file", "size": status.st_size, "mtime": status.st_mtime}


def _info(filesystem: fsspec.AbstractFileSystem, path: str) -> dict[str, Any]:
    filesystem.invalidate_cache()
    info = filesystem.info(path)
    # A web server shows a folder as a page of links.
    return {**info, "type": "directory"} if info.get("mimetype") == "text/html" else info


def _list(url: str, filesystem: fsspec.AbstractFileSystem, path: str) -> list[tuple[str, dict[str, Any]]]:
    filesystem.invalidate_cache(path)
    prefix = url.removesuffix(path.rstrip("/"))
    return [(prefix + info["name"].rstrip("/"), info) for info in filesystem.ls(path, detail=True)]


def _glob(url: str, filesystem: fsspec.AbstractFileSystem, path: str) -> list[tuple[str, dict[str, Any]]]:
    filesystem.invalidate_cache()
    prefix = url.removesuffix(path)
    return [(prefix + name.rstrip("/"), info) for name, info in filesystem.glob(path, detail=True).items()]


def _visible(name: str) -> bool:
    return not name.startswith((".", "~$", "__MACOSX"))


def _entry(url: str, info: dict[str, Any], root: str) -> FileEntry:
    stamp = next((info[key] for key in _STAMP_KEYS if key in info), "")
    return FileEntry(url, int(info.get("size") or 0), str(stamp), root)
