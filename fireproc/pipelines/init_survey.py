"""What each of a user's files is. Each job's own reader is the judge, so that the job will accept what is found."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import shapely

from fireproc.errors import InputError
from fireproc.grid import Region
from fireproc.hotspots.headings import TableOptions
from fireproc.hotspots.reading import read_hotspots
from fireproc.hotspots.sheets import VECTORS, is_table_name
from fireproc.landcover.classes import plain
from fireproc.landcover.finding import find_images, is_image_file
from fireproc.landcover.labels import KNOWN_NAMES
from fireproc.landcover.rasters import RASTER_SUFFIXES, Source, open_raster
from fireproc.landcover.shares import LandCover
from fireproc.period import Period
from fireproc.scenes import cube
from fireproc.scenes.archive import plan_scenes
from fireproc.scenes.names import parse_name
from fireproc.scenes.scene import Reading
from fireproc.scenes.schedule import Schedule
from fireproc.scenes.visiting import visit
from fireproc.segmentation.archive import OUTPUT_FOLDERS
from fireproc.segmentation.images import is_image_name
from fireproc.store.files import Location, exists, join, local_copy
from fireproc.store.listing import FileEntry, as_urls, list_files
from fireproc.store.tables import read_table

_OWN_TABLES = {"sources": "registry", "hotspots": "detected"}
_SAMPLE = 40
"""Of a folder's files: enough to hold all the bands of one image."""
_TRIES = 3
_LABEL_ROWS = 1000
_SOLID_SHARE = 0.1
"""Of its hull, that a region fills."""


@dataclass
class Survey:
    named: set[str]
    """The URLs that the user gave."""
    tables: TableOptions
    entries: list[FileEntry] = field(default_factory=list)
    """Every file."""
    files: defaultdict[str, list[FileEntry]] = field(default_factory=lambda: defaultdict(list))
    """By kind: scenes, cubes, hotspots, detected, registry, region, landcover, sentinel2, labels and photos."""
    unused: list[tuple[str, str]] = field(default_factory=list)
    """Files that might have been input, and why they are not. One stands for those named like it."""
    label_columns: dict[str, str] = field(default_factory=dict)
    places: list[np.ndarray] = field(default_factory=list)
    """Latitudes and longitudes of the hotspots that were read."""

    def enter(self, folder: str) -> bool:
        parent, _, name = folder.rpartition("/")
        if name.endswith(cube.SUFFIX):
            self.files["cubes"] += [FileEntry(folder, 0, "", parent)] * cube.is_cube(folder)
            return False
        is_output = name in ("parts", *OUTPUT_FOLDERS) and exists(join(parent, "run.json"))
        return not is_output and name not in ("site-packages", "node_modules")

    def sort_folder(self, entries: list[FileEntry]) -> None:
        if _folder(entries[0]) not in self.named and any(entry.name == "run.json" for entry in entries):
            # Exports and pictures in an output folder are results, not input.
            entries = [entry for entry in entries if entry.name.endswith((".parquet", ".tif"))]
        rasters = [entry for entry in entries if entry.name.lower().endswith(RASTER_SUFFIXES)]
        among_sentinel2 = _holds_sentinel2([entry for entry in rasters if is_image_file(entry.name)][:_SAMPLE])
        for _, alike in groupby(sorted(entries, key=_pattern), _pattern):
            self._sort_alike(list(alike), among_sentinel2)

    def _sort_alike(self, entries: list[FileEntry], among_sentinel2: bool) -> None:
        """Files that differ only in their numbers are of one kind, and there may be one for every ten minutes."""
        for entry in sorted(entries[:_SAMPLE], key=lambda entry: -entry.size)[:_TRIES]:
            try:
                if kind := self._kind(entry, among_sentinel2):
                    self.files[kind] += entries
                return
            except InputError as error:
                failure = entry.url, str(error) + f" ({len(entries):,} files are named alike)" * (len(entries) > 1)
        self.unused.append(failure)

    def _kind(self, entry: FileEntry, among_sentinel2: bool) -> str | None:
        name = entry.name.lower()
        if parse_name(entry.name):
            return "scenes"
        if ".SAFE/" in entry.url or "/GRANULE/" in entry.url or name.endswith(".xml"):
            return "sentinel2" if is_image_file(entry.name) else None
        if name.endswith(RASTER_SUFFIXES):
            return _raster_kind(entry, among_sentinel2)
        if is_image_name(name):
            return None if among_sentinel2 or "masks" in entry.relative.lower().split("/") else "photos"
        if name.endswith((".zip", ".json")) and _holds_sentinel2([entry]):
            return "sentinel2"
        if name.endswith(".parquet") and (record := read_table(entry.url, columns=[])[1]):
            return _OWN_TABLES.get(record["kind"])
        if name.endswith(VECTORS) and (kind := self._layer_kind(entry.url)):
            return kind
        if is_table_name(name):
            hotspots = read_hotspots(entry.url, self.tables).hotspots
            self.places.append(np.stack([hotspots[axis].to_numpy() for axis in ("latitude", "longitude")]))
            return "hotspots"
        return None

    def _layer_kind(self, url: str) -> str | None:
        """Labels have a column of class names, and a region has polygons. Other layers are tried as hotspots."""
        import geopandas

        try:
            with local_copy(url) as path:
                layer = geopandas.read_file(path, layer=0, rows=_LABEL_ROWS)
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(str(error)) from error
        has_polygons = "geometry" in layer and shapely.area(layer["geometry"].to_numpy()).any()
        if not has_polygons and self.tables.is_header(["latitude", "longitude", *layer.columns]):
            return None  # points with times, which may well name the ground that burned
        for column in layer.select_dtypes(["object", "string"]):
            names = {plain(name) for name in layer[column].dropna()}
            if len(names & KNOWN_NAMES.keys()) > 1:
                self.label_columns[url] = column
                return "labels"
        if has_polygons:
            Region.from_file(url)
            return "region"
        return None

    def doubt_of_region(self) -> str | None:
        """Why the jobs should not keep to the outline that was found, unless the user says so."""
        first, *others = self.files["region"]
        if others:
            return "There are several outlines: choose one."
        region = Region.from_file(first.url)
        if region.outline.area < _SOLID_SHARE * region.outline.convex_hull.area:
            return "These shapes are scattered, more like sites than a region."
        if self.places and not any(region.contains(*places).any() for places in self.places):
            return "This outline holds none of the hotspots that were read."
        if self.files["scenes"] and not _shows(self.files["scenes"], region):
            return "This outline is off the latest scene."
        return None


def survey(paths: Sequence[Location], tables: TableOptions) -> Survey:
    found = Survey(set(as_urls(paths)), tables)
    found.entries = list_files([url for url in sorted(found.named) if found.enter(url)], enter=found.enter)
    for _, entries in groupby(sorted(found.entries, key=_folder), _folder):
        found.sort_folder(list(entries))
    return found


def _folder(entry: FileEntry) -> str:
    return entry.url.rpartition("/")[0]


def _pattern(entry: FileEntry) -> str:
    return entry.name if entry.name.lower().endswith(VECTORS) else re.sub(r"\d", "0", entry.name)


def _holds_sentinel2(entries: list[FileEntry]) -> bool:
    return any(not image.problem for image in find_images(entries))


def _shows(scenes: list[FileEntry], region: Region) -> bool:
    times = {entry.url: name.time for entry in scenes if (name := parse_name(entry.name))}
    latest, reading = max(times.values()), Reading(region)
    try:
        plan = plan_scenes([url for url, time in times.items() if time == latest], Schedule(Period()), reading)
    except InputError:  # the region's HSD segment is not there
        return False
    return visit(plan.slots[0], reading, lambda scene: None)[0].status != "outside"


def _raster_kind(entry: FileEntry, among_sentinel2: bool) -> str | None:
    try:
        LandCover.from_options(entry.url)
    except InputError as error:
        no_map = error
    else:
        return "landcover"
    if among_sentinel2:
        return "sentinel2" if is_image_file(entry.name) else None
    try:
        with open_raster(Source(entry.url)) as dataset:
            bands = dataset.count
    except InputError:
        bands = 3  # a picture that is not a map
    if bands in (3, 4) and is_image_name(entry.name):
        return "photos"
    problems = (image.problem for image in find_images([entry]) if image.problem)
    raise InputError(next(problems, str(no_map)))
