"""Naming a set of files in few paths, such that a job which searches them finds no other file."""

import glob
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from fireproc.store.listing import FileEntry

_FEW_FILES = 3


def few_paths(
    files: Sequence[FileEntry],
    everything: Sequence[FileEntry],
    is_read: Callable[[str], bool],
    home: str,
    named: set[str],
) -> list[str]:
    """Folders where they will do, so that files added later are found too; else globs; else the files themselves.

    `is_read` says by its name whether the job would take a file. `home` will hold the jobs' outputs. Only the
    `named` folders were searched, so no folder above them is used.
    """
    own = {entry.url for entry in files}
    others = [entry.url for entry in everything if entry.url not in own and is_read(entry.name)]
    shared = {folder for url in [*others, f"{home}/"] for folder in _folders(url)}
    mixed = {_like(url) for url in others}
    paths, loose = set(), []
    for entry in files:
        clean = (one for one in _folders(entry.url) if len(one) >= len(entry.root) and one not in shared)
        if entry.root not in named:
            paths.add(entry.url)
        elif folder := next(clean, None):
            paths.add(folder)
        else:
            loose.append(entry.url)
    for pattern, alike in groupby(sorted(loose, key=_like), _like):
        urls = list(alike)
        is_safe = pattern not in mixed and not glob.has_magic(pattern.rpartition("/")[0])
        paths.update([pattern] if len(urls) > _FEW_FILES and is_safe else urls)
    return sorted(paths)


def _folders(url: str) -> Iterator[str]:
    """From the top down."""
    return (url[:place] for place, character in enumerate(url) if character == "/")


def _like(url: str) -> str:
    """The glob of the files beside this one with its suffix."""
    return f"{url.rpartition('/')[0]}/*.{url.rpartition('.')[2]}"
