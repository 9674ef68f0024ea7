"""What is known of a Sentinel-2 image before its pixels are read: where each band is and what its numbers mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fireproc.errors import InputError, unknown_name
from fireproc.landcover.classes import plain
from fireproc.landcover.rasters import Source

# In the order of `band_id` in a product's metadata.
BANDS = ("B01", "B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B09", "B10", "B11", "B12")
ATMOSPHERE_BANDS = ("B01", "B09", "B10")
LAND_BANDS = tuple(band for band in BANDS if band not in ATMOSPHERE_BANDS)
TEN_METRE_BANDS = ("B02", "B03", "B04", "B08")
VISIBLE_BANDS = ("B02", "B03", "B04")

SCENE_CLASSES = "SCL"
# No data, defective, cloud shadow, two kinds of cloud, cirrus and snow.
HIDDEN_SCENE_CLASSES = (0, 1, 3, 8, 9, 10, 11)
CLOUD_FLAGS = ("MSK_CLASSI", "QA60")
"""Rasters that are 0 where the sky is clear."""
CLOUD_OUTLINES = "MSK_CLOUDS"
MASKS = (SCENE_CLASSES, *CLOUD_FLAGS, CLOUD_OUTLINES)

UNIT = 10_000
"""Reflectance is handled as whole numbers of 1 / UNIT, so the same ground gives the same bits however it is stored."""
BASELINE_OFFSET = -1000

_COMMON_NAMES = "coastal blue green red rededge1 rededge2 rededge3 nir nir08 nir09 cirrus swir16 swir22"
_SPELLINGS = {
    **dict(zip(_COMMON_NAMES.split(), BANDS, strict=True)),
    **{plain(name): name for name in (*BANDS, SCENE_CLASSES, "QA60")},
    **{plain(band.replace("B0", "B")): band for band in BANDS},
    "swir1": "B11",
    "swir2": "B12",
}


class Layer(NamedTuple):
    """One band or mask. Reflectance is (stored + offset) × scale; None is a value that no metadata gives."""

    source: Source
    band: int = 1
    scale: float | None = None
    offset: float | None = None


@dataclass(frozen=True)
class Image:
    name: str
    layers: Mapping[str, Layer] = field(default_factory=dict)
    """By a name in `BANDS` or `MASKS`."""
    level: str | None = None
    """L1C or L2A, if the metadata says."""
    cloud_cover: float | None = None
    time: str = ""
    simulated: bool = False
    problem: str | None = None
    """Why the image cannot be used."""

    @property
    def mask(self) -> str | None:
        return next((name for name in MASKS if name in self.layers), None)

    @property
    def merit(self) -> tuple[bool, float, str]:
        """Where images overlap, the greatest is used first: one with a cloud mask, then the clearest and newest."""
        return self.mask is not None, -(100 if self.cloud_cover is None else self.cloud_cover), self.time


def layer_name(text: str) -> str | None:
    """The band or mask that a heading such as `B4`, `B04_10m`, `red` or `B4, central wavelength 665 nm` stands for."""
    return _SPELLINGS.get(plain(re.sub(r"_\d0m$|,.*", "", text.strip())))


def parse_bands(names: str | Sequence[str], option: str) -> tuple[str, ...]:
    words = re.findall(r"[^\s,]+", names if isinstance(names, str) else ",".join(map(str, names)))
    bands = []
    for word in words:
        if (band := layer_name(word)) is None:
            raise unknown_name(f"band in {option}", word, BANDS)
        bands.append(band)
    if not bands or len(set(bands)) < len(bands):
        raise InputError(f"{option} must name each band once, such as B02,B03,B04,B08")
    return tuple(bands)
