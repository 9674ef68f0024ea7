"""The training step of `classify`: labels to pixels, a model and its accuracy."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from fireproc.errors import InputError
from fireproc.landcover.features import Features
from fireproc.landcover.images import VISIBLE_BANDS
from fireproc.landcover.labels import LabelOptions, Labels, read_shapes
from fireproc.landcover.model import Model, Training
from fireproc.landcover.pixel_tables import is_table, read_rows
from fireproc.landcover.sampling import Sampler, pixels_a_label, plan_plots
from fireproc.landcover.tiles import usual_bands
from fireproc.landcover.training import OURS, RANDOM_FOREST, Samples, train
from fireproc.pipelines.classify_images import Imagery
from fireproc.pipelines.run import Run
from fireproc.store.files import exists, read_bytes, redact, write_bytes
from fireproc.store.provenance import check_provenance, provenance

MODEL, ACCURACY = "model.safetensors", "accuracy.json"
METHODS = {"default": OURS, "paper": RANDOM_FOREST}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingOptions:
    labels: LabelOptions
    method: str
    bands: tuple[str, ...] | None
    texture: bool
    compare: bool

    def features(self, labels: Labels, imagery: Imagery) -> Features:
        paper = self.method == "paper"
        bands = self.bands or VISIBLE_BANDS
        if not (self.bands or paper):
            present = [set(labels.bands)] if labels.bands else [set(image.layers) for image in imagery.images]
            bands = usual_bands(present)
        return Features(bands, not paper, self.texture and not paper and not labels.bands)


def train_model(run: Run, url: str, imagery: Imagery, options: TrainingOptions) -> Model | None:
    """Write the model and accuracy.json, unless they are there from the same pixels. A dry run returns None."""
    if not exists(url):
        raise InputError(f"the labels {redact(url)} do not exist")
    labels = (read_rows if is_table(url) else read_shapes)(url, options.labels)
    if not labels.codes.any():
        raise InputError(f"no row of {labels.name} has a class under {options.labels.column!r}")
    features = options.features(labels, imagery)
    run.parameters |= {"labels": labels.name, "training": options, "features": features}
    if labels.bands:
        samples: Samples | None = Samples.from_table(labels, features, imagery.radiometry)
    else:
        imagery.prepare(features.bands)
        samples = _sample(run, labels, features, imagery)
    if samples is None:
        return None
    if len(unused := samples.unused_rows):
        rows = ", ".join(map(str, unused[:5])) + ", ..." * (len(unused) > 5)
        logger.warning(
            "%s: %d labels have no shape or clear pixel, or lie outside the images (%s)", labels.name, len(unused), rows
        )
    samples.check()
    samples = samples.thinned()
    classifier, compare = METHODS[options.method], options.compare or options.method == "paper"
    training = samples.describe(classifier, compare)
    if labels.bands and imagery.images:
        imagery.prepare(features.bands, training.ranges)
    if run.dry_run:
        run.say(f"Would train on {len(samples.codes):,} pixels.")
        return None
    if not (kept := _earlier(run, training)):
        kept = model, report = train(samples, training, classifier, compare)
        write_bytes(run.path(MODEL), model.to_bytes())
        write_bytes(run.path(ACCURACY), msgspec.json.format(provenance("accuracy", features, **report)) + b"\n")
    _summarise(run, kept[1])
    return kept[0]


def _sample(run: Run, labels: Labels, features: Features, imagery: Imagery) -> Samples | None:
    tiles = imagery.tiles
    if not (planned := list(plan_plots(labels, tiles))):
        imagery.warn()
        raise InputError(f"the labels {labels.name} all lie outside the images: check their coordinate system")
    limit = pixels_a_label(planned)
    batches = [
        imagery.batch(run, "samples", plots, features, limit, imagery.stamps([plots[0].tile]), [p.key for p in plots])
        for plots in planned
    ]
    run.map(Sampler(tiles, features, limit), batches, "plot", imagery.entries)
    if run.dry_run:
        run.say(f"Would train on {np.count_nonzero(labels.codes):,} labels in {len(batches):,} images.")
        return None
    found = [(plot.tile, got.values) for plot, got in imagery.outcomes(run, batches, np.float32) if len(got.values)]
    if not found and imagery.failures:
        raise InputError(next(iter(imagery.failures.values())))
    rows = np.concatenate([np.empty(0, np.float32), *(values for _, values in found)])
    rows = rows.reshape(-1, 1 + features.plane_count)
    return Samples(labels, features, rows[:, 0].astype(int), rows[:, 1:], [tiles[index] for index in dict(found)])


def _earlier(run: Run, training: Training) -> tuple[Model, dict[str, Any]] | None:
    with suppress(InputError, FileNotFoundError, msgspec.DecodeError):
        report = check_provenance(read_bytes(run.path(ACCURACY)), run.path(ACCURACY), "accuracy")
        model = Model.read(run.path(MODEL))
        if model.signatures and model.training == training and report.get("fingerprint") == training.fingerprint:
            return model, report
    return None


def _summarise(run: Run, report: dict[str, Any]) -> None:
    def line(name: str, scores: dict[str, Any]) -> str:
        found, right = (scores[kind]["forest"] or 0 for kind in ("producers_accuracy", "users_accuracy"))
        return (
            f"  {name}: overall {scores['overall_accuracy']:.1%}, kappa {scores['kappa']:.2f}, "
            f"forest producer's {found:.1%} and user's {right:.1%}"
        )

    if renamed := [f"{text} as {name}" for text, name in report["translation"].items() if text.lower() != name]:
        run.say(f"Read {', '.join(renamed)}.")
    split = report["split"]
    run.say(
        f"Trained {run.path(MODEL)} on {report['pixels']:,} pixels in {split['groups']:,} groups. "
        f"Accuracy in {split['folds']} folds by {split['by']}:"
    )
    for name, scores in report["classifiers"].items():
        run.say(line(name, scores))
    if "held_out" in report:
        run.say(line(f"with each of {len(report['held_out']['each'])} regions held out", report["held_out"]["all"]))
    run.counts |= {"training_pixels": report["pixels"]}
