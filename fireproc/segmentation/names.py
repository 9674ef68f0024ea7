"""Pairing files with their truth by name: `cam/a.jpg.png` with `masks/cam/a_mask.png`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fireproc.errors import InputError
from fireproc.segmentation.images import SUFFIXES

_ROLE_FOLDERS = {".", "images", "img", "jpegimages", "masks", "labels", "annotations", "gt", "truth"}
_ENDING = re.compile(rf"({'|'.join(map(re.escape, SUFFIXES))}|\.json|\.txt|[_-](mask|gt|label))$")


class _Name(NamedTuple):
    folders: tuple[str, ...]
    spellings: list[str]
    """The file name as each ending comes off it, down to its stem."""


def pair_by_name(truths: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """The index in `others` of each truth that has a partner. Two that are equally likely are an error."""
    true_names, other_names = ([_parse(name) for name in names] for names in (truths, others))
    # A name is filed under every tail of its folders, since one side may lack the outer ones.
    exact, by_tail = defaultdict(list), defaultdict(list)
    for index, (folders, spellings) in enumerate(other_names):
        exact[folders, spellings[-1]].append(index)
        for start in range(1, len(folders) + 1):
            by_tail[folders[start:], spellings[-1]].append(index)
    claims = defaultdict(list)
    for index, (folders, spellings) in enumerate(true_names):
        stem = spellings[-1]
        shorter = (exact[folders[start:], stem] for start in range(1, len(folders) + 1))
        if candidates := exact[folders, stem] or by_tail[folders, stem] or next(filter(None, shorter), []):
            claims[_likeliest(truths[index], candidates, others)].append(index)
    return dict(sorted((_likeliest(others[other], rivals, truths), other) for other, rivals in claims.items()))


def _parse(name: str) -> _Name:
    *folders, file = name.lower().split("/")
    spellings = [file]
    while (shorter := _ENDING.sub("", spellings[-1])) not in ("", spellings[-1]):
        spellings.append(shorter)
    return _Name(tuple(folder for folder in folders if folder not in _ROLE_FOLDERS), spellings)


def _likeliest(name: str, candidates: list[int], names: Sequence[str]) -> int:
    def likeness(index: int) -> tuple[bool, int]:
        one, other = _parse(name), _parse(names[index])
        return one.folders == other.folders, max(map(len, {*one.spellings} & {*other.spellings}))

    best, *rest = sorted(candidates, key=likeness, reverse=True)
    if rest and likeness(best) == likeness(rest[0]):
        raise InputError(
            f"{name} could go with {names[best]} or with {names[rest[0]]}: name folders that hold only one of them, "
            "or lay the truth out in the same subfolders as the images"
        )
    return best
