"""Fitting our classifier and the four that the paper compares."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fireproc.landcover.forest import Forest

TREES = 100
SEED = 0
MAX_FITTED_PIXELS = 10_000
"""For the SVM and the neural network, whose cost grows much faster than their accuracy."""

Fit = Callable[[np.ndarray, np.ndarray], Any]
"""From features and class codes to something with a `predict`."""


def fit_random_forest(features: np.ndarray, codes: np.ndarray, pixels_a_tree: int | None = None) -> Forest:
    forest = RandomForestClassifier(TREES, max_samples=pixels_a_tree, random_state=SEED, n_jobs=-1)
    return Forest.from_sklearn(forest.fit(features, codes))


def fit_forest_and_discriminant(features: np.ndarray, codes: np.ndarray) -> Forest:
    """A random forest in which a linear discriminant has a third of the vote.

    Trees learn each training field by heart. The discriminant draws the broad line between classes, which holds better
    on other fields, and it decides only where the trees are divided.
    """
    # A polygon's pixels are much alike, so smaller trees lose little, and they are quicker to grow and to use.
    forest = fit_random_forest(features, codes, min(len(codes), max(5000, len(codes) // 10)))
    if len(forest.codes) < 2 or len(codes) <= len(forest.codes):
        return forest
    scaler = StandardScaler().fit(features)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class of one pixel has no spread
        discriminant = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
        discriminant.fit(scaler.transform(features.astype(float)), codes)
    weights = discriminant.coef_ / scaler.scale_
    linear = np.c_[weights, discriminant.intercept_ - weights @ scaler.mean_]
    # Of two classes, scikit-learn scores only the second.
    linear = np.vstack([np.zeros((len(forest.codes) - len(linear), linear.shape[1])), linear], dtype=np.float32)
    return replace(forest, linear=linear, linear_votes=np.array([TREES // 2]))


def _fit_scaled(classifier: Any, features: np.ndarray, codes: np.ndarray) -> Any:
    chosen = np.random.default_rng(SEED).permutation(len(codes))[:MAX_FITTED_PIXELS]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the network stops at its limit of epochs
        return make_pipeline(StandardScaler(), classifier).fit(features[chosen], codes[chosen])


COMPARED: dict[str, Fit] = {
    "random forest": fit_random_forest,
    "support vector machine": lambda features, codes: _fit_scaled(SVC(), features, codes),
    "neural network": lambda features, codes: _fit_scaled(MLPClassifier(random_state=SEED), features, codes),
    "decision tree": lambda features, codes: DecisionTreeClassifier(random_state=SEED).fit(features, codes),
}
