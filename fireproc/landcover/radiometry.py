"""From stored numbers to reflectance, and checking that numbers without metadata look like reflectance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import rasterio
from rasterio.windows import Window

from fireproc.errors import InputError
from fireproc.landcover.images import BASELINE_OFFSET, UNIT

SATURATED = 65535
SURVEY_SIDE = 256
RANGE_MARGIN = 200

Ranges = Mapping[str, tuple[float, float]]
"""The least and greatest reflectance of each band in a model's training pixels."""


def to_reflectance(stored: np.ndarray, scale: float, offset: float, out: np.ndarray) -> None:
    """Write whole numbers of 1 / `UNIT`, from 1: products before baseline 04.00 could hold nothing lower."""
    np.add(stored, offset, out=out, dtype=np.float32)
    if (gain := np.float32(scale * UNIT)) != 1 or stored.dtype.kind == "f" or offset % 1:
        with np.errstate(over="ignore"):  # a float's no-data value is often the lowest there is
            np.rint(np.nan_to_num(out * gain, copy=False), out=out)
    np.clip(out, 1, SATURATED, out=out)


def is_measured(stored: np.ndarray, nodata: float | None) -> np.ndarray:
    """Sentinel-2's own files declare neither of their two special values."""
    measured = (stored != 0) & (stored < SATURATED)
    return measured if not nodata else measured & (stored != nodata)


def survey(dataset: rasterio.DatasetReader, band: int, whole: bool) -> np.ndarray:
    """Values from all over a band or from a few strips of it, at the same places whatever its pixel size."""
    strips = [(0.0, 1.0)] if whole else [(step / 12, 0.002) for step in range(1, 12, 2)]
    windows = [Window(0, top * dataset.height, dataset.width, height * dataset.height) for top, height in strips]
    shape = SURVEY_SIDE // len(strips), SURVEY_SIDE
    return np.concatenate([dataset.read(band, window=window, out_shape=shape) for window in windows])


@dataclass(frozen=True)
class Radiometry:
    """What the user says of numbers that have no metadata: reflectance is (stored + offset) × scale."""

    scale: float | None = None
    offset: float | None = None

    def __post_init__(self) -> None:
        if self.scale is not None and not (isinstance(self.scale, int | float) and 0 < self.scale < np.inf):
            raise InputError(f"--scale must be a number above 0, such as 0.0001, not {self.scale!r}")
        if self.offset is not None and not (isinstance(self.offset, int | float) and np.isfinite(self.offset)):
            raise InputError(f"--offset must be a number, such as {BASELINE_OFFSET}, not {self.offset!r}")

    def settle(self, name: str, samples: Mapping[str, np.ndarray], trained: Ranges | None) -> tuple[float, float]:
        """The scale and offset for samples of some bands. Raises if the values speak against them."""
        samples = {band: values for band, values in samples.items() if len(values)}
        if not samples:
            return self.scale or 1 / UNIT, self.offset or 0
        fractions = all(values.dtype.kind == "f" and np.median(values) < 2 for values in samples.values())
        scale, offset = self.scale or (1 if fractions else 1 / UNIT), self.offset or 0
        bands = {band: (values.astype(float) + offset) * scale * UNIT for band, values in samples.items()}
        dark, middle, bright = np.array([np.percentile(values, [5, 50, 99]) for values in bands.values()]).T
        rule = f"with --scale {scale:g} --offset {offset:g}"
        if dark.min() < 0.3 * BASELINE_OFFSET:
            raise InputError(
                f"{name} has much negative reflectance {rule}: its offset is already removed, so give --offset 0"
            )
        if bright.max() <= 255 or middle.min() > 1.2 * UNIT:
            raise InputError(
                f"the reflectance of {name} would be about {middle.mean() / UNIT:.2g} {rule}: give the --scale that "
                "turns its numbers into reflectance from 0 to 1 (a stretched 8-bit picture has none)"
            )
        if self.offset is None and dark.min() > -0.95 * BASELINE_OFFSET:
            raise InputError(
                f"{name} has no metadata and no dark pixels, as if the offset of baseline 04.00 were left in: give "
                f"--offset {BASELINE_OFFSET / UNIT / scale:g} to remove it, or --offset 0 if the ground is that bright"
            )
        if trained and _share_within(bands, trained, 0) < 0.25:
            for shift in (BASELINE_OFFSET, -BASELINE_OFFSET):
                if _share_within(bands, trained, shift) > 0.8:
                    raise InputError(
                        f"{name} lies outside the model's training range {rule}, and inside it with --offset "
                        f"{offset + shift / UNIT / scale:g}: one of the two has the wrong --offset"
                    )
            if self.scale is None or self.offset is None:
                raise InputError(
                    f"{name} has no metadata and lies outside the model's training range {rule}: give its --scale "
                    "and --offset, or train on labels from this ground"
                )
        return scale, offset


def _share_within(bands: Mapping[str, np.ndarray], trained: Ranges, shift: float) -> float:
    """Of the band that fits worst."""
    return min(
        np.mean((values + shift > trained[band][0] - RANGE_MARGIN) & (values + shift < trained[band][1] + RANGE_MARGIN))
        for band, values in bands.items()
    )
