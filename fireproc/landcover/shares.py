"""The land cover under hotspots, from our map or a ready-made one, and whether it counts as forest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import rasterio
import shapely
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from fireproc.errors import InputError
from fireproc.landcover.classes import NO_DATA, Translation, plain
from fireproc.landcover.footprints import distinct_footprints
from fireproc.landcover.grids import DEGREES, Grid, transformer, window_box
from fireproc.landcover.legends import LEGENDS, MAP_CLASSES, NOT_IN_LEGEND, VALUES, lookup_table, recognise_legend
from fireproc.landcover.rasters import PROVENANCE_TAG, RASTER_SUFFIXES, Source, blaming, gdal_settings, open_raster
from fireproc.store.files import Locations, redact
from fireproc.store.listing import FileEntry, as_urls, list_files
from fireproc.store.provenance import check_provenance

DEFAULT_FOREST_SHARE = 0.1
BLOCK = 1024

_CLASS_BANDS = ("label", "lctype1", "map")  # as Earth Engine names them in an export of every band


@dataclass(frozen=True)
class MapTile:
    source: Source
    grid: Grid
    band: int
    lookup: np.ndarray = field(repr=False)
    simulated: bool
    doubted: shapely.Geometry | None
    """In the tile's pixels: where its model may have missed the forest."""

    def classes(self, dataset: rasterio.DatasetReader, window: Window | None = None) -> np.ndarray:
        """A window of the open tile, as codes of `MAP_CLASSES`."""
        with blaming(self.source):
            stored = dataset.read(self.band, window=window, masked=True)
        values, absent = stored.data, stored.mask
        if values.dtype.kind == "f":
            absent = absent | np.isnan(values)
        if values.dtype in (np.uint8, np.uint16):
            classes = self.lookup.take(values)
        else:
            usable = (values >= 0) & (values < VALUES) & (values == np.round(values))
            classes = np.where(usable, self.lookup.take(np.where(usable, values, 0).astype(int)), NOT_IN_LEGEND)
        classes *= ~absent
        if classes.max() == NOT_IN_LEGEND:
            raise InputError(
                f"{self.source} holds the value {values.flat[classes.argmax()]:g}, which is not in its legend: "
                "give the right --legend, or end your own with *=other or *=unknown"
            )
        return classes


@dataclass(frozen=True)
class LandCover:
    tiles: Sequence[MapTile]
    """Where tiles overlap, the first that has data counts."""
    forest_share: float

    @classmethod
    def from_options(
        cls, landcover: Locations | None, legend: Translation | None = None, forest_share: float | str | None = None
    ) -> Self | None:
        """Check the options and each file's header. None if no map is given."""
        if not landcover:
            return None
        share = _parse_share(DEFAULT_FOREST_SHARE if forest_share is None else forest_share)
        given = None if legend is None else lookup_table(legend)
        entries = list_files(landcover, lambda name: name.lower().endswith(RASTER_SUFFIXES) and "Quality" not in name)
        if not entries:
            raise InputError(f"no land-cover map (.tif) in {', '.join(map(redact, as_urls(landcover)))}")
        return cls([_describe(entry, given) for entry in entries], share)

    @property
    def simulated(self) -> bool:
        return any(tile.simulated for tile in self.tiles)

    def under(self, latitude: np.ndarray, longitude: np.ndarray, pixel_km: np.ndarray | float) -> pa.Table:
        """A row for each hotspot: `ground`, and the share of its footprint in each class, `forest_share` and so on.

        `ground` is `forest` where the forest share is reached, `non_forest` where it would not be even if all the
        unmapped ground were forest and the map is not in doubt there, and otherwise `unknown`.
        """
        footprints, index = distinct_footprints(latitude, longitude, pixel_km)
        shares, doubted = np.zeros((len(footprints), len(MAP_CLASSES))), np.zeros(len(footprints), bool)
        with gdal_settings():
            for crs in dict.fromkeys(tile.grid.crs for tile in self.tiles):
                x, y = transformer(DEGREES, crs).transform(footprints[..., 0], footprints[..., 1])
                for order, tile in enumerate(self.tiles):
                    if tile.grid.crs == crs:
                        corners = tile.grid.pixel_of(x, y)
                        _add_shares(shares, corners, tile, self.tiles[:order])
                        if tile.doubted:
                            with np.errstate(invalid="ignore"):
                                points = np.concatenate([corners, corners.mean(axis=1, keepdims=True)], axis=1)
                            doubted |= shapely.intersects_xy(tile.doubted, *points.T).any(axis=0)
        shares /= np.maximum(shares[:, 1:].sum(axis=1, keepdims=True), 1)
        shares[:, NO_DATA] = 1 - shares[:, 1:].sum(axis=1)
        shares = np.abs(shares.round(6))
        forest, unknown = shares[:, MAP_CLASSES["forest"]], shares[:, NO_DATA]
        ruled_out = (forest + unknown < self.forest_share) & ~doubted
        ground = np.select([forest >= self.forest_share, ruled_out], ["forest", "non_forest"], "unknown")
        columns = {f"{name}_share": shares[:, code].astype(np.float32) for name, code in MAP_CLASSES.items()}
        return pa.table({"ground": pa.array(ground, pa.string()), **columns}).take(index)


def _parse_share(value: float | str) -> float:
    text = str(value).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = np.nan
    if not 0 <= share <= 1:
        raise InputError(f"--forest-share must be from 0 to 1, such as 0.25 or 25%, not {value!r}")
    return share


def _describe(entry: FileEntry, given: np.ndarray | None) -> MapTile:
    source = Source(entry.url)
    with open_raster(source) as dataset:
        tags, bands, grid = dataset.tags(), [plain(name or "") for name in dataset.descriptions], Grid.of(dataset)
    band = 1 if len(bands) == 1 else next((bands.index(name) + 1 for name in _CLASS_BANDS if name in bands), None)
    if band is None:
        raise InputError(f"{source} has {len(bands)} bands; a land-cover map has one, of class values")
    record = check_provenance(tags[PROVENANCE_TAG], entry.url, "landcover") if PROVENANCE_TAG in tags else {}
    legend = "fireproc" if record else recognise_legend(f"{entry.name} {tags.get('title', '')} {bands[band - 1]}")
    if legend and (record or given is None):
        lookup = lookup_table(legend)
    elif given is not None:
        lookup = given
    else:
        raise InputError(
            f"cannot tell what the values of {source} mean: give --legend with one of {', '.join(LEGENDS)}, "
            "or with pairs such as 1=forest,2=cropland,*=other"
        )
    vouched = given is not None and np.array_equal(given, lookup)  # by --legend fireproc
    doubted = grid.to_pixels(shapely.from_wkt([None if vouched else record.get("doubted")]), grid.crs)[0]
    return MapTile(source, grid, band, lookup, record.get("simulated", False), doubted)


def _add_shares(shares: np.ndarray, footprints: np.ndarray, tile: MapTile, earlier: Sequence[MapTile]) -> None:
    """Add what one tile shows of `footprints`, which are in its pixels."""
    with np.errstate(invalid="ignore"):
        low, high = footprints.min(axis=1), footprints.max(axis=1)
        # A footprint that the projection tears apart at its edge is no parallelogram, and stays unknown.
        whole = np.abs(footprints[:, ::2].sum(axis=1) - footprints[:, 1::2].sum(axis=1)) < (high - low) / 2
        inside = np.flatnonzero((whole & (high > 0) & (low < tile.grid.shape[::-1])).all(axis=1))
    if not len(inside):
        return
    from fireproc.landcover.scanlines import class_lengths, total_lengths

    totals = np.zeros((len(footprints), 1))
    totals[inside, 0] = total_lengths(footprints[inside])
    outlines = [tile.grid.outline_of(other.grid) for other in earlier]
    with open_raster(tile.source) as dataset:
        for window, members in tile.grid.blocks(np.c_[low, high][inside], BLOCK):
            classes, block, chosen = tile.classes(dataset, window), tile.grid.part(window), inside[members]
            box = window_box(window).buffer(-0.25)  # tiles that only touch are not read
            for other, outline in zip(earlier, outlines, strict=True):
                if outline.intersects(box):
                    classes[_known(other, block)] = NO_DATA
            if classes.any():
                lengths = class_lengths(classes, window.row_off, window.col_off, footprints[chosen])
                shares[chosen] += lengths / totals[chosen]


def _known(tile: MapTile, block: Grid) -> np.ndarray:
    """Which pixels of another tile's block this tile has a class for."""
    with (
        open_raster(tile.source) as dataset,
        WarpedVRT(dataset, dtype="float32", nodata=np.nan, **block.profile) as warped,
    ):
        return tile.classes(warped) != NO_DATA
