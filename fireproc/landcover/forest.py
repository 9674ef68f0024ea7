"""A scikit-learn forest as plain arrays, which load without running code and predict many times faster."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from fireproc.errors import InputError

MAX_VOTES = 10_000
NO_PAIRS = np.empty((0, 2), np.uintp)


@dataclass(frozen=True)
class Forest:
    codes: np.ndarray
    """The label of each class."""
    roots: np.ndarray
    """The first node of each tree."""
    nodes: np.ndarray
    """Rows of feature, threshold (the bits of a float32), left and right child. A child `~n` is leaf `n`."""
    leaves: np.ndarray
    """The share of each class. The first rows are the pure leaves, one a class, which all trees have in common."""
    linear: np.ndarray
    """For each class, a weight for each feature and an intercept."""
    linear_votes: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    """How many trees the class with the highest linear score counts for."""

    @classmethod
    def from_sklearn(cls, forest: Any) -> Self:
        """From a fitted `RandomForestClassifier` or `ExtraTreesClassifier`."""
        classes = len(forest.classes_)
        roots, nodes, leaves = [], [], [np.eye(classes)]
        node_count, leaf_count = 0, classes
        for tree in (estimator.tree_ for estimator in forest.estimators_):
            shares, inner = tree.value[:, 0], tree.children_left >= 0
            mixed = ~inner & (shares.max(axis=1) < 1)
            leaf = np.where(mixed, leaf_count + np.cumsum(mixed) - 1, shares.argmax(axis=1))
            place = np.where(inner, node_count + np.cumsum(inner) - 1, ~leaf)
            # Rounded down, so that a float32 compares with it as with the float64.
            threshold = tree.threshold.astype(np.float32)
            threshold = np.where(threshold > tree.threshold, np.nextafter(threshold, -np.inf), threshold)
            rows = np.c_[tree.feature, threshold.view(np.int32), place[tree.children_left], place[tree.children_right]]
            roots.append(node_count)
            nodes.append(rows[inner] if inner.any() else np.array([[0, 0, place[0], place[0]]]))
            leaves.append(shares[mixed])
            node_count, leaf_count = node_count + len(nodes[-1]), leaf_count + mixed.sum()
        linear = np.zeros((classes, forest.n_features_in_ + 1), np.float32)
        return cls(
            forest.classes_, np.array(roots, np.int32), np.vstack(nodes, dtype=np.int32), np.vstack(leaves), linear
        )

    def __post_init__(self) -> None:
        """The compiled code checks no index, so a damaged file must stop here."""
        classes, children = len(self.codes), self.nodes[:, 2:]
        reached = np.sort(np.r_[self.roots, children[children >= 0]])
        if not (
            (self.roots.dtype, self.nodes.dtype, self.nodes.shape[1:]) == (np.int32, np.int32, (4,))
            and (self.leaves.shape[1:], self.linear.shape[:-1]) == ((classes,), (classes,))
            and 0 < classes <= min(len(self.leaves), 255)
            and 0 <= self.linear_votes.item() < self.linear_votes.item() + len(self.roots) <= MAX_VOTES
            and np.array_equal(reached, np.arange(len(self.nodes)))
            and ~children.min() < len(self.leaves)
            and 0 <= self.nodes[:, 0].min() <= self.nodes[:, 0].max() < self.feature_count
        ):
            raise InputError(f"the arrays are not those of a forest of at most {MAX_VOTES:,} trees and 255 classes")

    @property
    def feature_count(self) -> int:
        return self.linear.shape[1] - 1

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The label of each row of a (pixels, features) table with no missing values."""
        from fireproc.landcover.voting import LANES, SIDE

        labels = np.empty(len(features), self.codes.dtype)
        step = 64 * LANES
        planes = np.zeros((features.shape[1], step), np.float32)
        for start in range(0, len(features), step):
            rows = features[start : start + step]
            planes[:, : len(rows)] = rows.T
            wanted = (np.arange(step) < len(rows)).reshape(-1, SIDE)
            chosen = self._vote(planes.reshape(len(planes), -1, SIDE), wanted, NO_PAIRS)
            labels[start : start + step] = self.codes[chosen.ravel()[: len(rows)] - 1]
        return labels

    def predict_image(self, planes: np.ndarray, wanted: np.ndarray, pairs: np.ndarray = NO_PAIRS) -> np.ndarray:
        """The label of each wanted pixel of (features, rows, columns), and 0 elsewhere.

        The normalised differences of `pairs` of planes follow the planes as further features.
        """
        from fireproc.landcover.voting import SIDE

        height, width = wanted.shape
        if height % SIDE or width % SIDE:
            padding = [(0, -height % SIDE), (0, -width % SIDE)]
            planes, wanted = np.pad(planes, [(0, 0), *padding]), np.pad(wanted, padding)
        return np.insert(self.codes, 0, 0).take(self._vote(planes, wanted, pairs)[:height, :width])

    def _vote(self, planes: np.ndarray, wanted: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        from fireproc.landcover.voting import vote

        if len(planes) + len(pairs) != self.feature_count:
            raise InputError(f"the forest needs {self.feature_count} features, not {len(planes) + len(pairs)}")
        planes, wanted = np.ascontiguousarray(planes, np.float32), np.ascontiguousarray(wanted)
        return vote(planes, wanted, pairs, self.roots, self.nodes, self.leaves, self.linear, self.linear_votes.item())
