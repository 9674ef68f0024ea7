"""Score masks against labelled truth."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fireproc.errors import InputError, UnreadableFileError
from fireproc.pipelines.run import summary
from fireproc.pipelines.scoring import give_scores, pair_or_refuse
from fireproc.segmentation.archive import MASKS, STEP
from fireproc.segmentation.images import is_image_name
from fireproc.segmentation.masks import decode_mask
from fireproc.segmentation.metrics import COUNTS, MASK_SCORES, confusion, mask_scores
from fireproc.segmentation.segmenter import CLASSES
from fireproc.segmentation.truth import Annotation, ClassMeanings, find_truth
from fireproc.store.files import Location, Locations, exists, join, read_bytes, redact
from fireproc.store.listing import FileEntry, as_urls, list_files

if TYPE_CHECKING:
    from pandas import DataFrame


def evaluate_masks(
    *,
    predicted: Locations | None = None,
    truth: Locations | None = None,
    label: str | None = None,
    classes: ClassMeanings = (),
    out: Location | None = None,
) -> "DataFrame":
    """A row of scores for each image and class. `attrs[CLASS]` has their "mean" and the "pooled" scores.

    `predicted` is the output folder of `segment`, or mask images. Each class that the truth marks anywhere is scored,
    or `label` alone, which two-valued masks are then taken to show. `classes` says what the truth's other class names
    or numbers mean: {"0": "smoke"}, or ["0=smoke"].
    """
    if not predicted or not truth:
        raise InputError("name the masks with --predicted and their labels with --truth")
    shown = label or "flame"
    truths, predictions = find_truth(truth, shown, classes), _find_masks(predicted)
    pairs = pair_or_refuse([annotation.name for annotation in truths], [mask.relative for mask in predictions])
    counts = {
        redact(predictions[other].url): _count(predictions[other], truths[true], shown) for true, other in pairs.items()
    }
    marked = [name for name in CLASSES if any(image[name][[0, 2]].any() for image in counts.values())]
    scored = [label] if label else marked or list(CLASSES)
    rows = [
        {
            "mask": mask,
            "class": name,
            **mask_scores(image[name]),
            **dict(zip(COUNTS, image[name].tolist(), strict=True)),
        }
        for mask, image in sorted(counts.items())
        for name in scored
    ]
    totals = {name: _totals([image[name] for image in counts.values()]) for name in scored}
    summary.info(" " * 14 + "".join(f"{score:>10}" for score in MASK_SCORES))
    for name, ways in totals.items():
        for way, scores in ways.items():
            summary.info(f"{name}, {way:<7}" + "".join(f"{scores[score]:>10.4f}" for score in MASK_SCORES))
    return give_scores("mask_scores", rows, totals, out)


def _find_masks(locations: Locations) -> list[FileEntry]:
    urls = [join(url, MASKS) if exists(join(url, "parts", STEP)) else url for url in as_urls(locations)]
    if not (masks := list_files(urls, is_image_name)):
        raise InputError(f"found no masks in {', '.join(map(redact, urls))}")
    return masks


def _count(prediction: FileEntry, truth: Annotation, shown: str) -> dict[str, np.ndarray]:
    try:
        mask = decode_mask(read_bytes(prediction.url), prediction.url, CLASSES[shown])
    except (UnreadableFileError, OSError) as error:
        raise InputError(f"cannot use the mask {redact(prediction.url)}: {error}") from error
    labelled = truth.mask(mask.shape)
    return {name: confusion(mask & bit > 0, labelled & bit > 0) for name, bit in CLASSES.items()}


def _totals(counts: list[np.ndarray]) -> dict[str, Any]:
    """A score that is 0/0 for an image, as IoU is where both masks are empty, is left out of its mean."""
    by_image = np.ma.masked_invalid([list(mask_scores(image).values()) for image in counts])
    mean = dict(zip(MASK_SCORES, by_image.mean(0).filled(np.nan).tolist(), strict=True))
    return {"mean": mean, "pooled": mask_scores(np.sum(counts, 0))}
