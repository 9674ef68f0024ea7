"""From labelled pixels to a model and an honest account of its accuracy."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fireproc.errors import InputError
from fireproc.landcover.classes import CLASS_NAMES, CLASSES
from fireproc.landcover.familiarity import Signatures
from fireproc.landcover.features import Features
from fireproc.landcover.labels import Labels
from fireproc.landcover.model import Model, Training
from fireproc.landcover.radiometry import Radiometry, is_measured, to_reflectance
from fireproc.landcover.tiles import Tile, surveyed_bands
from fireproc.store.provenance import fingerprint

MAX_PIXELS = 200_000
MAX_REGIONS = 50

OURS, RANDOM_FOREST = "forest and discriminant", "random forest"


@dataclass(frozen=True)
class Samples:
    labels: Labels
    features: Features
    owners: np.ndarray
    """The index of each pixel's label."""
    planes: np.ndarray
    """A row for each pixel."""
    tiles: Sequence[Tile] = ()
    """The images that the pixels are from."""

    @classmethod
    def from_table(cls, labels: Labels, features: Features, radiometry: Radiometry) -> Self:
        if missing := [band for band in features.bands if band not in labels.bands]:
            raise InputError(f"{labels.name} has no column for {', '.join(missing)}")
        stored = np.stack([labels.bands[band] for band in features.bands], axis=1)
        owners = np.flatnonzero((labels.codes > 0) & is_measured(stored, None).all(axis=1))
        surveyed = {band: labels.bands[band][owners] for band in surveyed_bands(features.bands)}
        planes = np.empty((len(owners), len(features.bands)), np.float32)
        to_reflectance(stored[owners], *radiometry.settle(labels.name, surveyed, None), planes)
        return cls(labels, features, owners, planes)

    @cached_property
    def codes(self) -> np.ndarray:
        return self.labels.codes[self.owners]

    @cached_property
    def groups(self) -> np.ndarray:
        return self.labels.groups[self.owners]

    @property
    def unused_rows(self) -> np.ndarray:
        """The file's labelled rows that gave no pixel."""
        return np.setdiff1d(self.labels.rows[self.labels.codes > 0], self.labels.rows[self.owners])

    def check(self) -> None:
        labels = self.labels
        if not len(self.owners):
            raise InputError(f"no label of {labels.name} has a pixel that is clear and measured in every band")
        classes = np.unique(labels.codes[labels.codes > 0]).tolist()
        if CLASSES["forest"] not in classes or len(classes) < 2:
            raise InputError(f"{labels.name} must label forest and at least one other class")
        for code in classes:
            if (count := len(np.unique(self.groups[self.codes == code]))) < 2:
                names = [text for text, name in labels.translation.items() if name == CLASS_NAMES[code]]
                raise InputError(
                    f"class {names[0]!r} in {labels.name} has clear pixels in {'only one' if count else 'no'} "
                    f"{labels.group_kind}, and two are needed to test it: label more, or leave it out with "
                    f"--classes '{names[0]}=ignore'"
                )

    def thinned(self) -> Self:
        """At most `MAX_PIXELS`, taken from the largest groups first."""
        if len(self.owners) <= MAX_PIXELS:
            return self
        sizes = np.bincount(self.groups)[self.groups]
        kept = np.sort(np.argsort(np.random.default_rng(0).random(len(sizes)) * sizes)[:MAX_PIXELS])
        return type(self)(self.labels, self.features, self.owners[kept], self.planes[kept], self.tiles)

    def describe(self, classifier: str, compare: bool) -> Training:
        """What a model from these pixels records. Its fingerprint covers the accuracy too."""
        digest = hashlib.sha256()
        for array in (self.planes, self.codes, self.groups, self.labels.regions[self.owners]):
            digest.update(array.tobytes())
        bands, levels = self.features.bands, {tile.level or "" for tile in self.tiles}
        limits = np.percentile(self.planes[:, : len(bands)], [1, 99], axis=0).round().T.tolist()
        return Training(
            self.features,
            {band: (low, high) for band, (low, high) in zip(bands, limits, strict=True)},
            round(self.tiles[0].grid.pixel_metres, 3) if self.features.texture else None,
            () if "" in levels else tuple(sorted(levels)),
            any(tile.simulated for tile in self.tiles),
            fingerprint(digest.hexdigest(), self.features, classifier, compare, self.labels.translation),
        )


def train(samples: Samples, training: Training, classifier: str, compare: bool) -> tuple[Model, dict[str, Any]]:
    """The model, fitted on all the pixels, and the facts for accuracy.json."""
    from fireproc.landcover.accuracy import cross_predict, group_folds, scores
    from fireproc.landcover.classifiers import COMPARED, fit_forest_and_discriminant

    fits = {OURS: fit_forest_and_discriminant, **COMPARED}
    table, codes = samples.features.table(samples.planes), samples.codes
    classes = np.unique(codes).tolist()
    regions, region_folds = np.unique(samples.labels.regions[samples.owners], return_inverse=True)
    if regions.tolist() != [""] and not 1 < len(regions) <= MAX_REGIONS:
        raise InputError(f"the --hold-out column must have from 2 to {MAX_REGIONS} values, not {len(regions):,}")
    folds = group_folds(codes, samples.groups)
    report = {
        "fingerprint": training.fingerprint,
        "simulated": training.simulated,
        "classes": [CLASS_NAMES[code] for code in classes],
        "translation": samples.labels.translation,
        "pixels": len(codes),
        "split": {
            "by": samples.labels.group_kind,
            "groups": len(np.unique(samples.groups)),
            "folds": int(folds.max() + 1),
        },
        "classifier": classifier,
        "classifiers": {
            name: scores(codes, cross_predict(fit, table, codes, folds), classes)
            for name, fit in fits.items()
            if name == classifier or (compare and name in COMPARED)
        },
    }
    if len(regions) > 1:
        predicted = cross_predict(fits[classifier], table, codes, region_folds)
        each = {
            region: scores(codes[region_folds == fold], predicted[region_folds == fold], classes)
            for fold, region in enumerate(regions.tolist())
        }
        report["held_out"] = {"all": scores(codes, predicted, classes), "each": each}
    signatures = Signatures.fit(samples.planes[:, : len(samples.features.bands)], codes)
    return Model(fits[classifier](table, codes), training, signatures), report
