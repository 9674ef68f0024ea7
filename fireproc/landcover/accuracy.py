"""Accuracy on ground that the classifier has not seen: whole polygons, blocks or regions are held out."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fireproc.landcover.classes import CLASS_NAMES
from fireproc.landcover.classifiers import SEED, Fit

FOLDS = 5


def group_folds(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each pixel's fold. A group is never split, and each fold has about its share of every class."""
    count = min(FOLDS, len(np.unique(groups)), np.bincount(codes).max())
    folds = np.empty(len(codes), int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class may have fewer pixels than folds
        for fold, (_, held) in enumerate(
            StratifiedGroupKFold(count, shuffle=True, random_state=SEED).split(codes, codes, groups)
        ):
            folds[held] = fold
    return folds


def cross_predict(fit: Fit, features: np.ndarray, codes: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The class of each pixel, by a classifier fitted on the other folds."""
    predicted = np.empty_like(codes)
    for fold in np.unique(folds):
        held = folds == fold
        known = np.unique(codes[~held])
        predicted[held] = fit(features[~held], codes[~held]).predict(features[held]) if len(known) > 1 else known[0]
    return predicted


def scores(truth: np.ndarray, predicted: np.ndarray, classes: Sequence[int]) -> dict[str, Any]:
    """Accuracies as fractions, None where undefined. The confusion matrix has a row for each true class."""
    confusion = np.zeros((max(classes) + 1,) * 2, int)
    np.add.at(confusion, (truth, predicted), 1)
    confusion = confusion[np.ix_(classes, classes)]
    right, true, mapped = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    overall, chance = right.sum() / len(truth), (true / len(truth)) @ (mapped / len(truth))

    def ratio(part: float, whole: float) -> float | None:
        return round(float(part / whole), 5) if whole else None

    names = [CLASS_NAMES[code] for code in classes]
    return {
        "overall_accuracy": ratio(overall, 1),
        "kappa": ratio(overall - chance, 1 - chance),
        "producers_accuracy": dict(zip(names, map(ratio, right, true), strict=True)),
        "users_accuracy": dict(zip(names, map(ratio, right, mapped), strict=True)),
        "confusion_matrix": confusion.tolist(),
    }
