"""Scores of masks and of spectral cubes against the truth."""

import numpy as np

MASK_SCORES = ("iou", "f1", "precision", "recall", "accuracy", "kappa")
COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")


def confusion(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The four `COUNTS` of two boolean masks. Their sum over images gives pooled scores."""
    hits, flagged, real = (np.count_nonzero(mask) for mask in (predicted & truth, predicted, truth))
    return np.array([hits, flagged - hits, real - hits, truth.size - flagged - real + hits])


def mask_scores(counts: np.ndarray) -> dict[str, float]:
    """The `MASK_SCORES`, as fractions. One that would be 0/0, such as the IoU of two empty masks, is NaN."""
    hits, false, missed, rest = counts.astype(np.float64)
    chance = (hits + false) * (false + rest) + (hits + missed) * (missed + rest)
    with np.errstate(invalid="ignore"):
        scores = (
            hits / (hits + false + missed),
            2 * hits / (2 * hits + false + missed),
            hits / (hits + false),
            hits / (hits + missed),
            (hits + rest) / counts.sum(),
            2 * (hits * rest - false * missed) / chance,
        )
    return dict(zip(MASK_SCORES, map(float, scores), strict=True))


def cube_scores(predicted: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """MRAE, RMSE, PSNR (dB, of both clamped to 0…1) and SAM (radians) of (bands, H, W) cubes, as in NTIRE 2022.

    MRAE leaves out values whose truth is zero, and SAM pixels whose true spectrum is: neither is defined there.
    """
    predicted, truth = predicted.astype(np.float64), truth.astype(np.float64)
    error, lit = predicted - truth, truth > 0
    predicted_norm, true_norm = np.linalg.norm(predicted, axis=0), np.linalg.norm(truth, axis=0)
    cosines = (predicted * truth).sum(0) / np.maximum(predicted_norm * true_norm, np.finfo(float).tiny)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "mrae": float((np.abs(error[lit]) / truth[lit]).sum() / lit.sum()),
            "rmse": float(np.sqrt(np.mean(error**2))),
            "psnr": float(-10 * np.log10(np.mean((predicted.clip(0, 1) - truth.clip(0, 1)) ** 2))),
            "sam": float(np.arccos(cosines[true_norm > 0].clip(-1, 1)).sum() / np.count_nonzero(true_norm)),
        }
