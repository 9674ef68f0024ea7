"""Which photos or cubes are held out to choose the checkpoint."""

import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fireproc.errors import InputError, UnreadableFileError, unknown_name
from fireproc.hotspots.sheets import open_sheets
from fireproc.segmentation.names import pair_by_name
from fireproc.store.files import exists, local_copy, redact

HELD_OUT = {"train": False, "training": False, "val": True, "valid": True, "validation": True}
COLUMNS = ("name", "group", "split")
ONE_IN = 10


class Split(NamedTuple):
    group: str
    held_out: bool


def is_held_out(split: str) -> bool:
    if (name := split.strip().lower()) not in HELD_OUT:
        raise unknown_name("split", split, HELD_OUT)
    return HELD_OUT[name]


def default_held_out(groups: Iterable[str]) -> set[str]:
    """A tenth of the groups, and at least one, chosen by name alone."""
    ordered = sorted(set(groups), key=lambda group: (zlib.crc32(group.encode()), group))
    return set(ordered[: max(1, len(ordered) // ONE_IN)])


def assign_splits(names: Sequence[str], index: str) -> list[Split]:
    """Each file's group and split, from the table `index` as far as it exists and has those columns."""
    rows = _rows(names, index) if exists(index) else [{} for _ in names]
    groups = [row.get("group") or name for row, name in zip(rows, names, strict=True)]
    if "split" not in rows[0]:
        chosen = default_held_out(groups)
        return [Split(group, group in chosen) for group in groups]
    splits = [Split(group, is_held_out(row["split"])) for group, row in zip(groups, rows, strict=True)]
    if torn := {group for group, held in splits if held} & {group for group, held in splits if not held}:
        raise InputError(f"group {min(torn)} of {redact(index)} is in both splits, which would flatter the scores")
    return splits


class _IndexLayout:
    encoding = None

    def roles(self, headings: Sequence[str]) -> dict[str, int]:
        return {role: place for place, text in enumerate(headings) if (role := text.strip().lower()) in COLUMNS}

    def is_header(self, cells: Sequence[str]) -> bool:
        return "name" in self.roles(cells)

    def no_header(self, first_line: str) -> UnreadableFileError:
        return UnreadableFileError("it needs the headings name, and group or split")


def _rows(names: Sequence[str], index: str) -> list[dict[str, str]]:
    try:
        with local_copy(index) as path:
            (sheet,) = open_sheets(path, _IndexLayout())
    except UnreadableFileError as error:
        raise InputError(f"cannot read {redact(index)}: {error}") from error
    columns = [[(cell or "").strip() for cell in column.to_pylist()] for column in sheet.columns.values()]
    rows = [dict(zip(sheet.columns, cells, strict=True)) for cells in zip(*columns, strict=True) if any(cells)]
    pairs = pair_by_name(names, [row["name"] for row in rows])
    if lacking := [name for place, name in enumerate(names) if place not in pairs]:
        raise InputError(f"{redact(index)} has no row for {len(lacking):,} photos, such as {lacking[0]}")
    return [rows[pairs[place]] for place in range(len(names))]
