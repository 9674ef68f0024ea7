"""Reading the pixels under the labels, from every image that shows them clear."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import rasterio
import shapely
from rasterio.features import rasterize
from rasterio.windows import Window

from fireproc.errors import UnreadableFileError
from fireproc.landcover.features import Features
from fireproc.landcover.labels import Labels
from fireproc.landcover.parts import Outcome, encode_outcomes
from fireproc.landcover.reading import TileReader, with_readers
from fireproc.landcover.tiles import Tile

PLOT_SIDE = 256
MAX_PIXELS_A_LABEL, MAX_PIXELS = 2000, 1_000_000
"""More add time and no knowledge, and would let one large polygon outweigh the rest."""


class Plot(NamedTuple):
    """A window of one tile and the labels that reach it."""

    tile: int
    window: Window
    labels: np.ndarray
    codes: np.ndarray
    shapes: np.ndarray
    """In the tile's pixels."""

    @property
    def key(self) -> list[bytes]:
        """All that the plot's result depends on, besides its tile."""
        return [self.labels.tobytes(), self.codes.tobytes(), *shapely.to_wkb(self.shapes)]


def plan_plots(labels: Labels, tiles: Sequence[Tile]) -> Iterator[list[Plot]]:
    """The plots of each tile that has any."""
    for index, tile in enumerate(tiles):
        shapes = tile.grid.to_pixels(labels.shapes, labels.crs)
        inside = np.flatnonzero((labels.codes > 0) & shapely.intersects(shapes, tile.grid.box))
        if plots := [
            Plot(index, window, inside[members], labels.codes[inside[members]], shapes[inside[members]])
            for window, members in tile.grid.blocks(shapely.bounds(shapes[inside]), PLOT_SIDE)
        ]:
            yield plots


def pixels_a_label(planned: Sequence[Sequence[Plot]]) -> int:
    sightings = sum(len(plot.labels) for plots in planned for plot in plots)
    return int(np.clip(MAX_PIXELS // sightings, 5, MAX_PIXELS_A_LABEL))


@dataclass(frozen=True)
class Sampler:
    """Gives, for each plot, float32 rows of a label's index and its pixel's planes."""

    tiles: Sequence[Tile]
    features: Features
    pixels_a_label: int
    """About the most that one image gives."""

    def process(self, items: Sequence[Plot]) -> Iterator[Outcome]:
        return with_readers(self.tiles, items, self._sample)

    def failed(self, item: Plot, reason: str) -> Outcome:
        return Outcome(np.empty(0, np.float32), {self.tiles[item.tile].name: reason})

    def encode(self, results: Iterator[Outcome]) -> bytes:
        return encode_outcomes(results)

    def _sample(self, plot: Plot, reader: Callable[[int], TileReader]) -> Outcome:
        window = plot.window
        origin = rasterio.Affine.translation(window.col_off, window.row_off)
        # Drawn in both orders of class, to find the pixels that two classes claim.
        order = np.argsort(plot.codes, kind="stable")
        owner, rival = (
            rasterize(
                zip(plot.shapes[turn], turn.tolist(), strict=True),
                (window.height, window.width),
                fill=-1,
                transform=origin,
                dtype=np.int32,
            )
            for turn in (order, order[::-1])
        )
        share = np.append(self.pixels_a_label / np.maximum(shapely.area(plot.shapes), 1), 0)
        chosen = np.random.default_rng([window.row_off, window.col_off]).random(owner.shape) < share[owner]
        chosen &= plot.codes[owner] == plot.codes[rival]
        if not chosen.any():
            return Outcome(np.empty(0, np.float32), {})
        try:
            planes, clear = self.features.planes(*reader(plot.tile).read(window, self.features.margin))
        except UnreadableFileError as error:
            return self.failed(plot, str(error))
        chosen &= clear
        return Outcome(np.c_[plot.labels[owner[chosen]], planes[:, chosen].T].astype(np.float32), {})
