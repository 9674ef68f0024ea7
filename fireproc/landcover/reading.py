"""Reading a window of a tile as reflectance, with its clouds and gaps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from typing import TypeVar
from xml.etree import ElementTree

import cv2
import numpy as np
import rasterio
import shapely
from rasterio.features import rasterize
from rasterio.windows import Window

from fireproc.errors import UnreadableFileError
from fireproc.landcover.grids import Grid
from fireproc.landcover.images import CLOUD_OUTLINES, HIDDEN_SCENE_CLASSES, SCENE_CLASSES, UNIT, VISIBLE_BANDS, Layer
from fireproc.landcover.radiometry import is_measured, to_reflectance
from fireproc.landcover.rasters import Source, blaming, gdal_settings, open_raster, read_source
from fireproc.landcover.tiles import Tile
from fireproc.store.files import is_remote

Item = TypeVar("Item")
Result = TypeVar("Result")

CLOUD_REFLECTANCE = 0.25
CLOUD_METRES = 400
"""White ground that is narrower than this is taken for a roof."""
MAX_CLOUD_RADIUS = 20
MAX_OPEN_TILES = 12


class TileReader:
    """Keeps a tile's files open, so that GDAL decodes the blocks which neighbouring windows share only once."""

    def __init__(self, tile: Tile) -> None:
        self.tile = tile
        self._datasets: dict[Source, rasterio.DatasetReader] = {}
        self._opened = ExitStack()

    def close(self) -> None:
        self._datasets.clear()
        self._opened.close()

    def read(self, window: Window, margin: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Each band's reflectance, times `UNIT`, and where the ground is seen, in a window and a margin around it."""
        tile = self.tile
        # L1C's own mask misses many clouds, and some images have none.
        tested = not (tile.mask and tile.mask[0] == SCENE_CLASSES) and set(VISIBLE_BANDS) <= tile.bands.keys()
        radius = int(np.clip(CLOUD_METRES / 2 / tile.grid.pixel_metres, 1, MAX_CLOUD_RADIUS)) if tested else 0
        reach = margin + 2 * radius
        grid = tile.grid.part(
            Window(window.col_off - reach, window.row_off - reach, window.width + 2 * reach, window.height + 2 * reach)
        )
        bands, clear = np.empty((len(tile.bands), *grid.shape), np.float32), np.ones(grid.shape, bool)
        try:
            for band, layer in zip(bands, tile.bands.values(), strict=True):
                stored, nodata = self._nearest(layer, grid)
                clear &= is_measured(stored, nodata)
                to_reflectance(stored, layer.scale or 1 / UNIT, layer.offset or 0, band)
            if tested:
                visible = [bands[list(tile.bands).index(name)] for name in VISIBLE_BANDS]
                clear &= ~_wide_white_areas(visible, clear, radius)
            if tile.mask:
                clear &= ~self._masked(*tile.mask, grid)
        except UnreadableFileError:
            self.close()  # raises if it was the network that failed
            raise
        rows, columns = (slice(2 * radius, size - 2 * radius) for size in grid.shape)
        return bands[:, rows, columns], clear[rows, columns]

    def _open(self, source: Source) -> rasterio.DatasetReader:
        if source not in self._datasets:
            dataset = self._opened.enter_context(open_raster(source))
            transform = dataset.transform
            if dataset.crs != self.tile.grid.crs or transform.b or transform.d:
                raise UnreadableFileError(f"{source} is rotated, or not in the coordinate system of its fellow bands")
            self._datasets[source] = dataset
        return self._datasets[source]

    def _nearest(self, layer: Layer, grid: Grid) -> tuple[np.ndarray, float | None]:
        """A layer of any pixel size on `grid`, with 0 beyond its edges, and its no-data value."""
        dataset = self._open(layer.source)
        onto = ~dataset.transform @ grid.transform
        rows = np.floor(onto.f + onto.e * (np.arange(grid.height) + 0.5) + 1e-6).astype(int)
        columns = np.floor(onto.c + onto.a * (np.arange(grid.width) + 0.5) + 1e-6).astype(int)
        top, left = rows.min(), columns.min()
        stored = np.zeros((rows.max() + 1 - top, columns.max() + 1 - left), dataset.dtypes[layer.band - 1])
        first = np.maximum((top, left), 0)
        last = np.minimum((rows.max() + 1, columns.max() + 1), dataset.shape)
        if (first < last).all():
            inside = stored[first[0] - top : last[0] - top, first[1] - left : last[1] - left]
            with blaming(layer.source):
                inside[:] = dataset.read(layer.band, window=Window.from_slices(*zip(first, last, strict=True)))
        if stored.shape != grid.shape or min(onto.a, onto.e) < 0:
            stored = stored.take(columns - left, axis=1).take(rows - top, axis=0)
        return stored, dataset.nodata

    def _masked(self, kind: str, layer: Layer, grid: Grid) -> np.ndarray:
        if kind == CLOUD_OUTLINES:
            box = shapely.box(*grid.transform @ (0, 0), *grid.transform @ (grid.width, grid.height))
            near = self._cloud_outlines.geometries[self._cloud_outlines.query(box)]
            return rasterize(near, grid.shape, transform=grid.transform, dtype=np.uint8).view(bool)
        if kind == SCENE_CLASSES:
            return np.isin(self._nearest(layer, grid)[0], HIDDEN_SCENE_CLASSES, kind="sort")
        # In a file of its own, the mask has a band each for opaque cloud, cirrus and snow.
        indices = self._open(layer.source).indexes if kind == "MSK_CLASSI" else [layer.band]
        return np.any([self._nearest(layer._replace(band=index), grid)[0] > 0 for index in indices], axis=0)

    @cached_property
    def _cloud_outlines(self) -> shapely.STRtree:
        source = self.tile.layers[-1].source
        with blaming(source):
            root = ElementTree.fromstring(read_source(source))
        try:
            return shapely.STRtree([_gml_polygon(polygon) for polygon in root.findall(".//{*}Polygon")])
        except ValueError as error:
            raise UnreadableFileError(f"{source} holds a broken outline: {error}") from error


def _gml_polygon(element: ElementTree.Element) -> shapely.Polygon:
    shell, *holes = (
        np.array((ring.text or "").split(), float).reshape(-1, int(ring.get("srsDimension", 2)))[:, :2]
        for ring in element.findall(".//{*}posList")
    )
    return shapely.Polygon(shell, holes)


def _wide_white_areas(visible: Sequence[np.ndarray], measured: np.ndarray, radius: int) -> np.ndarray:
    white = measured.copy()
    for band in visible:
        white &= band > CLOUD_REFLECTANCE * UNIT
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.morphologyEx(white.view(np.uint8), cv2.MORPH_OPEN, square).view(bool)


def with_readers(
    tiles: Sequence[Tile],
    items: Sequence[Item],
    process: Callable[[Item, Callable[[int], TileReader]], Result],
    threads: int = 1,
) -> Iterator[Result]:
    """`process(item, reader)` for each item, where `reader(index)` is the open reader of one of the tiles."""
    readers: dict[int, TileReader] = {}
    # GDAL's threads cannot call back into Python, as a remote file needs.
    remote = any(is_remote(layer.source.url) for tile in tiles for layer in tile.layers)
    with gdal_settings(1 if remote else threads), ExitStack() as opened:

        def reader(index: int) -> TileReader:
            if index not in readers:
                if len(readers) == MAX_OPEN_TILES:
                    readers.pop(next(iter(readers))).close()
                readers[index] = opened.enter_context(closing(TileReader(tiles[index])))
            return readers[index]

        for item in items:
            yield process(item, reader)
