"""Gathering a job's hotspots: from tables, each file read once and kept, or from scenes."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fireproc.batch.parts import unfinished
from fireproc.batch.resumable import isolation
from fireproc.batch.work import Batch
from fireproc.errors import InputError, UnreadableFileError
from fireproc.hotspots.daily import row_counts
from fireproc.hotspots.days import utc_seconds
from fireproc.hotspots.headings import TableOptions
from fireproc.hotspots.reading import REJECTED, TableReading, read_part
from fireproc.hotspots.repeats import without_repeats
from fireproc.hotspots.sensors import pixel_sizes
from fireproc.hotspots.sheets import is_table_name
from fireproc.hotspots.table import SCHEMA
from fireproc.pipelines.run import Run
from fireproc.pipelines.scene_options import DetectOptions
from fireproc.store.files import Location, Locations, exists, join, redact, remove
from fireproc.store.listing import FileEntry, as_urls, list_files
from fireproc.store.provenance import fingerprint
from fireproc.store.tables import open_table, read_table, sound_record, write_table

if TYPE_CHECKING:
    from fireproc.landcover.shares import LandCover

# Starting a cluster takes longer than reading this much in one sandbox.
CLUSTER_BYTES, CLUSTER_FILES = 2**28, 500
FILE_TIMEOUT = 300.0


class HotspotOptions(DetectOptions, total=False):
    hotspots: Locations
    """Files, folders, globs or URLs of hotspot tables, instead of `scenes`."""
    column: Mapping[str, str] | Sequence[str] | str
    """Headings that are not recognised, by role: {"latitude": "Breite"} or "latitude=Breite"."""
    encoding: str
    """Of text tables, if it is not UTF-8, UTF-16, GB 18030 or Windows-1252."""
    date_order: str
    """"dmy", "mdy" or "ymd", for dates that can be read in two ways."""
    pixel_km: float
    """The pixel size for tables that give none and name no sensor."""
    landcover: Locations
    """A land-cover map, or its tiles. Without one no hotspot is set aside as non-forest."""
    legend: Mapping[Any, str] | str
    """The map's name, or its codes' classes."""
    forest_share: float | str
    """The share of forest in a hotspot's pixel that keeps it."""
    sites: Location
    """A table or GIS layer of known sites, which count as sources."""
    never_screen: Location
    """A table or GIS layer of places where every hotspot stays a fire."""


@dataclass
class Gathered:
    hotspots: pa.Table
    simulated: bool = False
    coverage: list[str] = field(default_factory=list)
    """URLs of the coverage.nc files that go with the hotspots."""
    scene_seconds: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """The time of each scene that was read."""
    unread: dict[str, int] = field(default_factory=lambda: dict.fromkeys(("files", "rows", "scenes", "slots"), 0))
    """Unreadable tables, bad rows, unreadable scenes and missing slots."""

    def add_scenes(self, scenes: pa.Table) -> None:
        status = scenes["status"].to_numpy()
        self.scene_seconds = np.r_[self.scene_seconds, utc_seconds(scenes.filter(status == "ok"))]
        self.unread["scenes"] += int(np.sum(status == "unreadable"))
        self.unread["slots"] += int(np.sum(status == "missing"))


def table_options(options: HotspotOptions) -> TableOptions:
    names = ("column", "encoding", "timezone", "date_order", "pixel_km")
    return TableOptions.from_options(*(cast("Any", options.get(name)) for name in names))


def open_landcover(options: HotspotOptions) -> "LandCover | None":
    if all(options.get(name) is None for name in ("landcover", "legend", "forest_share")):
        return None
    from fireproc.landcover.shares import LandCover

    return LandCover.from_options(options.get("landcover"), options.get("legend"), options.get("forest_share"))


def ground_under(cover: "LandCover", hotspots: pa.Table) -> tuple[pa.Table, np.ndarray]:
    """Each hotspot's land cover, and whether it is non-forest."""
    ground = cover.under(hotspots["latitude"].to_numpy(), hotspots["longitude"].to_numpy(), pixel_sizes(hotspots))
    return ground, pc.equal(ground["ground"], "non_forest").to_numpy()


def say_ground(run: Run, hotspots: pa.Table, ground: pa.Table | None) -> None:
    if ground is None:
        run.say("No --landcover was given, so no hotspot is set aside as non-forest.")
    elif unknown := row_counts(hotspots)[pc.equal(ground["ground"], "unknown").to_numpy()].sum():
        run.say(f"The map does not show, or is in doubt about, the ground under {unknown:,} hotspots; they are kept.")


def gather(
    run: Run,
    options: HotspotOptions,
    columns: list[str] = SCHEMA.names,
    prefix: str = "",
    condense: Callable[[pa.Table], pa.Table] = lambda piece: piece,
) -> Gathered | None:
    """The hotspots that the options name, without repeats; None on a dry run. Files written start with `prefix`.

    Those from scenes pass through `condense` a month at a time, so that they need never be held all at once.
    """
    if ("scenes" in options) == ("hotspots" in options):
        raise InputError(
            "give --scenes or --hotspots, not both"
            if "scenes" in options
            else "no input is named: give --hotspots with FIRMS or other tables, or --scenes with satellite files, or "
            "a catalog (--catalog, or ./fireproc.toml) that does"
        )
    if "hotspots" in options:
        return _gather_tables(run, options["hotspots"], table_options(options), columns, prefix)
    from fireproc.pipelines.detect import run_detection

    if (detection := run_detection(run, options, prefix)) is None:
        return None
    with open_table(detection.hotspots) as (file, _):
        pieces = (file.read_row_group(group, columns, use_threads=False) for group in range(file.num_row_groups))
        hotspots = pa.concat_tables(map(condense, pieces))
    gathered = Gathered(hotspots, detection.simulated, [detection.coverage])
    gathered.add_scenes(detection.scenes)
    return gathered


def _gather_tables(
    run: Run, locations: Locations, options: TableOptions, columns: list[str], prefix: str
) -> Gathered | None:
    named = as_urls(locations)
    run.parameters |= {"hotspots": [redact(url) for url in named], "tables": options}
    gathered = Gathered(SCHEMA.empty_table().select(columns))
    foreign, own = [], 0
    entries = list_files(locations, is_table_name, lambda folder: not _is_parts_folder(folder, run))
    for entry, record in zip(entries, _own_records(run, entries, columns), strict=True):
        if not record:
            foreign.append(entry)
        elif record["kind"] == "hotspots" or (record["kind"] == "screened" and entry.url in named):
            own += 1
            gathered.hotspots = pa.concat_tables([gathered.hotspots, read_table(entry.url, columns=columns)[0]])
            gathered.simulated |= bool(record.get("simulated"))
            if entry.name.endswith("hotspots.parquet"):
                beside = entry.url.removesuffix("hotspots.parquet")
                gathered.coverage += filter(exists, [f"{beside}coverage.nc"])
                if exists(f"{beside}scenes.parquet"):
                    gathered.add_scenes(read_table(f"{beside}scenes.parquet", "scenes", ["time", "status"])[0])
        elif entry.url in named:
            raise InputError(f"{redact(entry.url)} is a {record['kind']} file; --hotspots needs hotspots")
    if not own and not foreign:
        raise InputError(f"no hotspot table (CSV, Excel, GIS layer or Parquet) is in {', '.join(map(redact, named))}")

    if len(gathered.coverage) < own + len(foreign):  # other tables may have seen what the scenes did not
        gathered.coverage = []
    batches = _batches(run, foreign, options)
    pending = _read_missing(run, batches, foreign, options)
    files, new = own + len(foreign), sum(len(batch.items) for batch in pending)
    if run.dry_run:
        run.say(f"Found {files:,} hotspot files; {new:,} are left to read.")
        return None
    readings = [run.read(batch, partial(read_part, columns=columns)) for batch in batches]
    rows = pa.concat_tables([gathered.hotspots, *(reading.hotspots for reading in readings)])
    rejected = pa.concat_tables([REJECTED.empty_table(), *(reading.rejected for reading in readings)])
    gathered.hotspots = without_repeats(rows)
    repeats = len(rows) - len(gathered.hotspots)
    run.counts |= {"files": files, "files_read": own + new, "repeated_rows": repeats}
    run.say(
        f"Read {len(gathered.hotspots):,} hotspots from {files:,} file{'s' * (files > 1)}"
        + (f" ({len(foreign) - new:,} read before)" if new < len(foreign) else "")
        + (f"; {repeats:,} repeated rows count once." if repeats else ".")
    )
    _report_rejected(run, rejected, files, f"{prefix}rejected.parquet")
    gathered.unread |= {"files": run.counts["unreadable_files"], "rows": run.counts["bad_rows"]}
    return gathered


def _is_parts_folder(folder: str, run: Run) -> bool:
    parent, _, name = folder.rpartition("/")
    return name == "parts" and (
        parent == run.out or any(exists(join(parent, mark)) for mark in ("run.json", "scenes.parquet"))
    )


def _own_records(run: Run, entries: list[FileEntry], columns: list[str]) -> list[dict[str, Any]]:
    """The record of each sound file that fireproc wrote, and an empty one for any other."""
    records: list[dict[str, Any]] = [{}] * len(entries)
    with isolation(run.execution) as isolated:
        for index, entry in enumerate(entries):
            if entry.name.lower().endswith(".parquet"):
                with suppress(UnreadableFileError):  # recorded when it is read as another's table
                    records[index] = isolated(entry.name, sound_record, entry.url, columns)
    return records


def _batches(run: Run, entries: list[FileEntry], options: TableOptions) -> list[Batch]:
    """One for each file, but one for each day of JAXA's, which come every ten minutes."""
    groups = defaultdict(list)
    for entry in entries:
        jaxa = re.match(r"(.*/H\d\d_\d{8})_\d{4}_[^/]*$", entry.url)
        groups[jaxa[1] if jaxa else entry.url].append(entry)
    return [
        Batch(
            run.part("tables", fingerprint(options, [_identity(entry) for entry in group]) + ".parquet"),
            [entry.url for entry in group],
        )
        for group in groups.values()
    ]


def _identity(entry: FileEntry) -> list[tuple[str, int, str]]:
    files = [entry]
    if entry.name.lower().endswith(".shp"):  # its attributes and CRS are in other files
        stem = entry.name[:-3]
        files = list_files(entry.url.rpartition("/")[0], lambda name: name.startswith(stem), lambda _: False)
    return [(file.url, file.size, file.stamp) for file in files]


def _read_missing(run: Run, batches: list[Batch], entries: list[FileEntry], options: TableOptions) -> list[Batch]:
    asked = run.execution
    waiting = {url for batch in unfinished(batches) for url in batch.items}
    small = (
        len(waiting) < CLUSTER_FILES and sum(entry.size for entry in entries if entry.url in waiting) < CLUSTER_BYTES
    )
    run.execution = replace(asked, brief=small)
    try:
        return run.map(TableReading(options), batches, "file", inputs=entries)
    finally:
        run.execution = asked


def _report_rejected(run: Run, rejected: pa.Table, files: int, name: str) -> None:
    url = run.path(name)
    unreadable = rejected.filter(pc.is_null(rejected["line"])).to_pylist()
    bad_rows = rejected.filter(pc.is_valid(rejected["line"]))
    run.counts |= {"bad_rows": len(bad_rows), "unreadable_files": len(unreadable)}
    if not len(rejected):
        remove(url)
        return
    write_table(rejected, url, "rejected")
    if len(bad_rows):
        first = "line {line} of {file}: {reason}".format(**bad_rows[:1].to_pylist()[0])
        run.say(f"Left out {len(bad_rows):,} bad rows ({first}). They are listed in {redact(url)}.")
    if unreadable:
        first = "{file}: {reason}".format(**unreadable[0])
        if files == 1:
            raise InputError(f"cannot read {first}")
        run.check_failures(len(unreadable), files, "file", first, name)
        run.say(f"Could not read {len(unreadable):,} files ({first}). They are listed in {redact(url)}.")
