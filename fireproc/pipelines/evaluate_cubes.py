"""Score reconstructed spectral cubes against measured ones."""

from typing import TYPE_CHECKING

import numpy as np

from fireproc.errors import InputError
from fireproc.pipelines.run import summary
from fireproc.pipelines.scoring import give_scores, pair_or_refuse
from fireproc.segmentation.cubes import CubeSource, find_cubes, read_cube
from fireproc.segmentation.metrics import cube_scores
from fireproc.store.files import Location, Locations

if TYPE_CHECKING:
    from pandas import DataFrame


def evaluate_cubes(
    *, predicted: Locations | None = None, truth: Locations | None = None, border: int = 0, out: Location | None = None
) -> "DataFrame":
    """MRAE, RMSE, PSNR and SAM of each cube, less `border` pixels at each side. `attrs["mean"]` has their means."""
    if not predicted or not truth:
        raise InputError("name the cubes with --predicted and --truth")
    predictions, truths = find_cubes(predicted), find_cubes(truth)
    pairs = pair_or_refuse([source.name for source in truths], [source.name for source in predictions])
    scores = {truths[true].name: _score(predictions[other], truths[true], border) for true, other in pairs.items()}
    rows = list(scores.values())
    mean = {name: float(np.nanmean([row[name] for row in rows])) for name in rows[0]}
    summary.info("Mean: MRAE {mrae:.4f}, RMSE {rmse:.4f}, PSNR {psnr:.2f} dB, SAM {sam:.4f} rad.".format(**mean))
    return give_scores("cube_scores", [{"name": name} | row for name, row in scores.items()], {"mean": mean}, out)


def _score(prediction: CubeSource, truth: CubeSource, border: int) -> dict[str, float]:
    predicted, measured = read_cube(prediction).values, read_cube(truth).values
    _, height, width = measured.shape
    if predicted.shape != measured.shape:
        raise InputError(
            f"{prediction.name} is {predicted.shape[2]}×{predicted.shape[1]}, but its truth is {width}×{height}"
        )
    if not isinstance(border, int) or not 0 <= 2 * border < min(height, width):
        raise InputError(f"--border must be from 0 to {(min(height, width) - 1) // 2} for {truth.name}, not {border!r}")
    inside = np.s_[:, border : height - border, border : width - border]
    return cube_scores(predicted[inside], measured[inside])
