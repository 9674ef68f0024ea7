"""Images made ready for the work: the bands that it needs, their grid, and settled radiometry."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fireproc.errors import UnreadableFileError
from fireproc.landcover.grids import Grid
from fireproc.landcover.images import HIDDEN_SCENE_CLASSES, LAND_BANDS, SCENE_CLASSES, TEN_METRE_BANDS, Image, Layer
from fireproc.landcover.radiometry import Radiometry, Ranges, is_measured, survey
from fireproc.landcover.rasters import blaming, open_raster


@dataclass(frozen=True)
class Tile:
    name: str
    bands: Mapping[str, Layer]
    """In the order of the features, each with its scale and offset."""
    mask: tuple[str, Layer] | None
    grid: Grid
    """Of the finest band."""
    striped: bool
    """Whether the file can only be decoded in whole rows."""
    level: str | None
    simulated: bool

    @property
    def layers(self) -> list[Layer]:
        return [*self.bands.values(), *([self.mask[1]] if self.mask else [])]


def usual_bands(images: Sequence[Collection[str]]) -> tuple[str, ...]:
    """The land bands that most of the images have; of two sets that are as common, the larger."""
    counts = Counter(tuple(band for band in LAND_BANDS if band in present) for present in images)
    return max(counts, key=lambda bands: (bool(bands), counts[bands], len(bands)), default=()) or LAND_BANDS


def surveyed_bands(bands: Sequence[str]) -> list[str]:
    """The few bands that best show a wrong offset: red is dark over plants, and the infrared over water."""
    return sorted(bands, key=lambda band: band not in ("B04", "B08", "B12"))[:3]


def prepare_tile(image: Image, bands: Sequence[str], radiometry: Radiometry, trained: Ranges | None = None) -> Tile:
    """Raises `UnreadableFileError` for an image that cannot be used, and `InputError` if its radiometry is in doubt."""
    if image.problem:
        raise UnreadableFileError(image.problem)
    if missing := [band for band in bands if band not in image.layers]:
        raise UnreadableFileError(f"{image.name} lacks {', '.join(missing)}, which the model needs")
    finest = image.layers[next((band for band in TEN_METRE_BANDS if band in bands), bands[0])]
    with open_raster(finest.source) as dataset:
        grid, (block_height, block_width) = Grid.of(dataset), dataset.block_shapes[0]
        cheap = dataset.height <= 4096 or bool(dataset.overviews(finest.band))
    layers = {band: _with_file_metadata(image.layers[band]) for band in bands}
    if unsettled := [band for band, layer in layers.items() if layer.offset is None]:
        samples = _clear_samples(image, surveyed_bands(unsettled), cheap)
        given = Radiometry(layers[unsettled[0]].scale or radiometry.scale, radiometry.offset)
        scale, offset = given.settle(image.name, samples, trained)
        layers |= {band: layers[band]._replace(scale=layers[band].scale or scale, offset=offset) for band in unsettled}
    mask = (image.mask, image.layers[image.mask]) if image.mask else None
    return Tile(image.name, layers, mask, grid, block_width > 4 * block_height, image.level, image.simulated)


def _clear_samples(image: Image, bands: Sequence[str], whole: bool) -> dict[str, np.ndarray]:
    def sample(layer: Layer) -> tuple[np.ndarray, float | None]:
        with open_raster(layer.source) as dataset, blaming(layer.source):
            return survey(dataset, layer.band, whole), dataset.nodata

    classes = image.layers.get(SCENE_CLASSES)
    clear = ~np.isin(sample(classes)[0], HIDDEN_SCENE_CLASSES) if classes else True
    samples = {band: sample(image.layers[band]) for band in bands}
    return {band: values[clear & is_measured(values, nodata)] for band, (values, nodata) in samples.items()}


def _with_file_metadata(layer: Layer) -> Layer:
    """An offset of 0 in a GeoTIFF is what its writer left unset, so it settles nothing."""
    if layer.scale and layer.offset is not None:
        return layer
    with open_raster(layer.source) as dataset:
        scale, offset = dataset.scales[layer.band - 1], dataset.offsets[layer.band - 1]
    if scale <= 0 or (scale, offset) == (1, 0):
        return layer._replace(offset=None)
    return layer._replace(scale=scale, offset=round(offset / scale, 6) or None)
