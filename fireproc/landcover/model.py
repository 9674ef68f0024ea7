"""A trained land-cover model and its file: arrays in safetensors, with a JSON record of what they need."""

from dataclasses import dataclass, fields
from typing import Self

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from fireproc.errors import InputError
from fireproc.landcover.classes import CLASS_NAMES
from fireproc.landcover.familiarity import Signatures
from fireproc.landcover.features import Features
from fireproc.landcover.forest import Forest
from fireproc.landcover.images import BANDS, UNIT
from fireproc.landcover.tiles import Tile
from fireproc.store.files import local_copy, redact
from fireproc.store.provenance import check_provenance, provenance

KIND = "land-cover model"
PIXEL_SIZE_TOLERANCE = 1.5


@dataclass(frozen=True)
class Training:
    """What a model was trained on, and so what it can be used on."""

    features: Features
    ranges: dict[str, tuple[float, float]]
    """The 1st and 99th percentile of each band."""
    texture_metres: float | None
    """The pixel size, if the features depend on it."""
    levels: tuple[str, ...]
    """The processing levels of the images; empty if some did not say."""
    simulated: bool
    fingerprint: str
    """Of the training pixels and settings."""
    reflectance_unit: int = UNIT
    """Bands are reflectance times this, with any offset removed."""


@dataclass(frozen=True)
class Model:
    forest: Forest
    training: Training
    signatures: Signatures | None = None

    def to_bytes(self) -> bytes:
        arrays = {field.name: getattr(self.forest, field.name) for field in fields(Forest)}
        return safetensors.numpy.save(
            arrays, {"fireproc": provenance(KIND, self.training, signatures=self.signatures).decode()}
        )

    @classmethod
    def read(cls, url: str) -> Self:
        try:
            with local_copy(url) as path, safetensors.safe_open(path, "numpy") as file:
                text, arrays = (file.metadata() or {}).get("fireproc"), file.get_tensors()
        except FileNotFoundError:
            raise InputError(f"the model {redact(url)} does not exist") from None
        except (OSError, safetensors.SafetensorError) as error:
            raise InputError(f"{redact(url)} is not a model.safetensors that `classify` wrote: {error}") from error
        record = check_provenance(text, url, KIND)
        try:
            signatures = msgspec.convert(record.get("signatures"), Signatures | None)
            model = cls(Forest(**arrays), msgspec.convert(record["parameters"], Training), signatures)
            features, codes = model.training.features, set(model.forest.codes.tolist())
            if features.plane_count + len(features.pairs) != model.forest.feature_count or not (
                codes <= CLASS_NAMES.keys() and set(features.bands) == model.training.ranges.keys() <= set(BANDS)
            ):
                raise ValueError("its trees do not fit its bands and classes")
            if signatures:
                signatures.distances(np.ones((1, len(features.bands))))  # fails unless their shapes fit
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(f"the model {redact(url)} is damaged: {error}") from error
        return model

    def check_fit(self, tile: Tile) -> None:
        """Refuse an image that the model would map wrongly."""
        levels, trained = self.training.levels, self.training.texture_metres
        if levels and tile.level and tile.level not in levels:
            raise InputError(
                f"{tile.name} is {tile.level} and the model was trained on {levels[0]}, whose reflectance differs: "
                f"give {levels[0]} images, or train on {tile.level}"
            )
        metres = tile.grid.pixel_metres
        if trained and max(metres / trained, trained / metres) > PIXEL_SIZE_TOLERANCE:
            raise InputError(
                f"{tile.name} has pixels of {metres:.0f} m and the model knows the texture of {trained:.0f} m pixels: "
                "train with --no-texture to use both"
            )
