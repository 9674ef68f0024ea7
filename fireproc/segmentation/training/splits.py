"""Which photos or cubes are held out to choose the checkpoint."""

import csv
import io
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fireproc.errors import InputError, unknown_name
from fireproc.segmentation.names import pair_by_name
from fireproc.store.files import exists, read_bytes, redact

HELD_OUT = {"train": False, "training": False, "val": True, "valid": True, "validation": True}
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


def _rows(names: Sequence[str], index: str) -> list[dict[str, str]]:
    import pandas as pd

    try:
        table = pd.read_csv(io.BytesIO(read_bytes(index)), sep=None, engine="python", dtype=str, encoding="utf-8-sig")
    except (ValueError, csv.Error) as error:
        raise InputError(f"{redact(index)} is not a CSV table in UTF-8: {error}") from error
    table = table.rename(columns=lambda heading: heading.strip().lower()).dropna(how="all").fillna("")
    if "name" not in table:
        raise InputError(f"the first row of {redact(index)} must hold the headings: name, and group or split")
    rows = table.map(str.strip).to_dict("records")
    pairs = pair_by_name(names, [row["name"] for row in rows])
    if lacking := [name for place, name in enumerate(names) if place not in pairs]:
        raise InputError(f"{redact(index)} has no row for {len(lacking):,} photos, such as {lacking[0]}")
    return [rows[pairs[place]] for place in range(len(names))]
