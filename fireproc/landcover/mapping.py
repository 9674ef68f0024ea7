"""Classifying any number of tiles onto one grid, window by window."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import rasterio
import shapely
from rasterio.features import rasterize
from rasterio.windows import Window

from fireproc.errors import InputError, UnreadableFileError
from fireproc.landcover.grids import DEGREES, Grid, window_box
from fireproc.landcover.model import Model
from fireproc.landcover.parts import Outcome, encode_outcomes
from fireproc.landcover.reading import TileReader, with_readers
from fireproc.landcover.tiles import Tile

WINDOW = 1024
FOOTPRINT_WINDOW = 256
SHIFT = 64
"""Windows begin this far before a file's blocks, so that their margins reach into one more block and not two."""
MAX_PIXELS = 10**11


class Piece(NamedTuple):
    """A window of the map."""

    window: Window
    tiles: tuple[int, ...]
    """Those that reach it, best first."""
    shapes: Sequence[shapely.Geometry]
    """The ground to classify, in the map's pixels; none means all."""


def plan_grid(tiles: Sequence[Tile], region: shapely.Geometry | None) -> Grid:
    """The grid that most of the tiles lie on, extended over all of them and cut to a region in degrees."""
    kinds = [(tile.grid.crs, tile.grid.transform.a) for tile in tiles]
    base = tiles[kinds.index(Counter(kinds).most_common(1)[0][0])].grid
    outlines = [base.outline_of(tile.grid) for tile in tiles]
    extent = shapely.GeometryCollection(outlines).envelope
    if region is not None:
        extent = extent.intersection(_in_pixels(region, base).envelope)
        if not extent.area:
            raise InputError("no image reaches the region: check --bbox or --region")
    grid = base.part(base.window_around(extent))
    if grid.height * grid.width > MAX_PIXELS or any(outline.is_empty for outline in outlines):
        raise InputError("the images lie too far apart for one map: classify each area by itself")
    return grid


def _in_pixels(region: shapely.Geometry, grid: Grid) -> shapely.Geometry:
    return shapely.make_valid(grid.to_pixels(np.array([region.segmentize(0.02)]), DEGREES)[0] or shapely.Polygon())


def plan_pieces(
    grid: Grid, tiles: Sequence[Tile], region: shapely.Geometry | None, footprints: np.ndarray | None
) -> list[list[Piece]]:
    """The windows that have ground to classify, in batches. The region and the footprints' corners are in degrees."""
    outlines = shapely.STRtree([grid.outline_of(tile.grid).buffer(-0.25) for tile in tiles])
    if footprints is None:
        shapes, side = np.array([grid.box if region is None else _in_pixels(region, grid)]), WINDOW
    else:
        corners = footprints[np.isfinite(footprints).all(axis=(1, 2))]
        shapes, side = grid.to_pixels(shapely.polygons(corners), DEGREES), FOOTPRINT_WINDOW
        shapes = shapes[shapely.intersects(shapes, grid.box)]
    # A batch decodes again the blocks along its edges, so it is larger where that costs more.
    if tiles[0].striped:
        rows, columns = 1, 12
    else:
        rows = columns = 6 if tiles[0].layers[0].source.name.lower().endswith(".jp2") else 3
    batches = defaultdict(list)
    for window, members in grid.blocks(shapely.bounds(shapes).reshape(-1, 4), side, SHIFT):
        box = window_box(window)
        ground = [part for part in shapely.intersection(shapes[members], box) if part.area]
        if ground and (reaching := sorted(outlines.query(box, "intersects").tolist())):
            place = (window.row_off + SHIFT) // WINDOW // rows, (window.col_off + SHIFT) // WINDOW // columns
            batches[place].append(Piece(window, tuple(reaching), [] if ground[0].equals(box) else ground))
    return list(batches.values())


@dataclass(frozen=True)
class Mapper:
    """Gives the class codes of each piece. Each pixel is classified once, in the first tile that shows it clear."""

    tiles: Sequence[Tile]
    grid: Grid
    model: Model
    threads: int = 1
    """For decoding."""

    def process(self, items: Sequence[Piece]) -> Iterator[Outcome]:
        return with_readers(self.tiles, items, self._classify, self.threads)

    def failed(self, item: Piece, reason: str) -> Outcome:
        """With several tiles there is no telling which is to blame, so the outcome has no pixels and names none."""
        if len(item.tiles) > 1:
            return Outcome(np.empty(0, np.uint8), {})
        name = self.tiles[item.tiles[0]].name
        return Outcome(np.zeros((item.window.height, item.window.width), np.uint8), {name: f"{name}: {reason}"})

    def encode(self, results: Iterator[Outcome]) -> bytes:
        return encode_outcomes(results)

    def _classify(self, piece: Piece, reader: Callable[[int], TileReader]) -> Outcome:
        target, failures, surveys = self.grid.part(piece.window), {}, {}
        codes, wanted = np.zeros(target.shape, np.uint8), np.ones(target.shape, np.uint8)
        if piece.shapes:
            origin = rasterio.Affine.translation(piece.window.col_off, piece.window.row_off)
            wanted = rasterize(piece.shapes, target.shape, transform=origin, all_touched=True, dtype=np.uint8)
        for index in piece.tiles:
            rows, columns = np.flatnonzero(wanted.any(axis=1)), np.flatnonzero(wanted.any(axis=0))
            if not len(rows):
                break
            gap = Window.from_slices((int(rows[0]), int(rows[-1]) + 1), (int(columns[0]), int(columns[-1]) + 1))
            left = wanted[gap.toslices()]
            try:
                found, surveys[self.tiles[index].name] = self._from_tile(reader(index), target.part(gap), left)
            except UnreadableFileError as error:
                failures[self.tiles[index].name] = str(error)
                continue
            codes[gap.toslices()] += found * left
            left *= found == 0
        return Outcome(codes, failures, {name: counts for name, counts in surveys.items() if counts})

    def _from_tile(self, reader: TileReader, target: Grid, wanted: np.ndarray) -> tuple[np.ndarray, list[int] | None]:
        """Codes and their survey. They are found in the tile's own pixels, where the texture is as it was learnt."""
        own, features = reader.tile.grid, self.model.training.features
        overlap = own.outline_of(target).intersection(own.box)
        if overlap.area < 0.01:
            return np.zeros_like(wanted), None
        window = own.window_around(overlap)
        planes, clear = features.planes(*reader.read(window, features.margin))
        source = own.part(window)
        if source.matches(target):
            clear = clear & wanted.view(bool)
        codes, signatures = self.model.forest.predict_image(planes, clear, features.pairs), self.model.signatures
        return source.resample(codes, target), signatures.survey(planes, codes) if signatures else None
