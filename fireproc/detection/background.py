"""The default detector's numba kernels: what each pixel's 3.9 µm radiance would be without a fire.

They work on `excess`, the radiance at 3.9 µm less that of a black body at the 11 µm temperature. A fire adds to it in
proportion to its power; so do reflected sunlight and thin cloud, which the other bands see too.
"""

import numba
import numpy as np

RADIUS = 5
FEWEST_NEIGHBOURS = 12

# Columns of `fit_backgrounds`' result.
RESIDUAL, ERROR, CONTRAST, WARMING, BRIGHTENING, CLOUD_SHARE, STATISTICS, NEIGHBOURS = 0, 1, 2, 3, 4, 5, 6, 11
_COLUMNS = NEIGHBOURS + 9

_RING = ((-3, 0), (3, 0), (0, -3), (0, 3), (-2, -2), (-2, 2), (2, -2), (2, 2))
# Noise in bt14, bt14 − bt15, red and nir. Variation below it says nothing of a slope.
_PREDICTOR_NOISE = (0.5, 0.15, 0.004, 0.006)
_PREDICTORS = len(_PREDICTOR_NOISE)
_EXCESS = _PREDICTORS
_LEAST_OUTLIER = 0.05


@numba.njit(nogil=True, cache=True)
def find_candidates(
    excess: np.ndarray, red: np.ndarray, tested: np.ndarray, usable: np.ndarray, step: np.ndarray
) -> np.ndarray:
    """Flat indices of the tested pixels that stand `step` above at least half of eight usable pixels around them."""
    rows, columns = excess.shape
    votes = np.empty(columns, np.int32)
    candidates = np.empty(excess.size, np.int64)
    count = 0
    for row in range(rows):
        votes[:] = 0
        for down, right in _RING:
            first, last = max(-right, 0), columns - max(right, 0)
            if 0 <= row + down < rows and first < last:
                here, there = slice(first, last), slice(first + right, last + right)
                own, own_red, own_step, tally = excess[row, here], red[row, here], step[row, here], votes[here]
                other, other_red, counts = excess[row + down, there], red[row + down, there], usable[row + down, there]
                for i in range(last - first):
                    brighter = max(own_red[i] - other_red[i], np.float32(0))
                    tally[i] += counts[i] * (2 * (own[i] - other[i] - brighter > own_step[i]) - 1)
        for column in range(columns):
            if tested[row, column] & (votes[column] >= 0):
                candidates[count] = row * columns + column
                count += 1
    return candidates[:count].copy()


@numba.njit(nogil=True, cache=True, error_model="numpy")
def fit_backgrounds(
    candidates: np.ndarray,
    excess: np.ndarray,
    bands: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    usable: np.ndarray,
    cloud: np.ndarray,
    floor: np.ndarray,
) -> np.ndarray:
    """For each candidate, a ridge regression of `excess` on the other bands over its 11×11 window.

    The inner 3×3, which a fire's blur reaches, is left out, and so are neighbours far above the fit: other fires.
    A row is NaN where there are too few neighbours.
    """
    bt07, bt14 = bands[:2]
    rows, columns = excess.shape
    result = np.full((len(candidates), _COLUMNS), np.nan)
    # Departures of the neighbours from the centre: the predictors, then excess, bt07 and bt07 − bt14.
    samples = np.empty((_PREDICTORS + 3, (2 * RADIUS + 1) ** 2), np.float32)
    nearest = np.empty((_PREDICTORS + 3, 9), np.float32)
    errors = np.empty(samples.shape[1], np.float32)
    means, slopes = np.empty(_PREDICTORS + 1), np.empty(_PREDICTORS)
    system = np.empty((_PREDICTORS, _PREDICTORS + 2))
    for index, place in enumerate(candidates):
        row, column = divmod(place, columns)
        top, bottom = max(row - RADIUS, 0), min(row + RADIUS + 1, rows)
        left, right = max(column - RADIUS, 0), min(column + RADIUS + 1, columns)
        count = clouds = 0
        nearest[:] = np.nan
        for r in range(top, bottom):
            for c in range(left, right):
                reach = max(abs(r - row), abs(c - column))
                clouds += cloud[r, c] & (reach <= 2)
                if reach <= 1:
                    _departures(excess, bands, row, column, r, c, nearest, 3 * (r - row + 1) + c - column + 1)
                elif usable[r, c]:
                    _departures(excess, bands, row, column, r, c, samples, count)
                    count += 1
        if count < FEWEST_NEIGHBOURS:
            continue
        for attempt in range(3):
            leverage = _regress(samples, count, means, slopes, system)
            residual = _centre_residual(means, slopes)
            spread = _errors(samples, count, slopes, residual, errors)
            if attempt == 2 or residual < 0.25 * floor[row, column]:
                break
            outlier = max(2.5 * spread, _LEAST_OUTLIER)
            kept = np.count_nonzero(errors[:count] < outlier) if errors[:count].max() >= outlier else count
            if kept == count or kept < FEWEST_NEIGHBOURS:
                break
            count = _keep(samples, count, errors, outlier)
        found = result[index]
        found[RESIDUAL], found[ERROR] = residual, spread * np.sqrt(1 + leverage / 10)
        found[CONTRAST], found[WARMING], found[BRIGHTENING] = -means[_EXCESS], -means[0], -means[2]
        found[CLOUD_SHARE] = clouds / 25
        if residual > floor[row, column]:
            hot, difference = samples[_EXCESS + 1, :count], samples[_EXCESS + 2, :count]
            found[STATISTICS], found[STATISTICS + 1] = bt07[row, column] + hot.mean(), hot.std()
            found[STATISTICS + 2] = bt07[row, column] - bt14[row, column] + difference.mean()
            found[STATISTICS + 3], found[STATISTICS + 4] = difference.std(), count
            _errors(nearest, 9, slopes, residual, errors)
            for i in range(9):
                found[NEIGHBOURS + i] = errors[i]
    return result


@numba.njit(nogil=True, cache=True, inline="always")
def _departures(
    excess: np.ndarray,
    bands: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    row: int,
    column: int,
    r: int,
    c: int,
    samples: np.ndarray,
    slot: int,
) -> None:
    bt07, bt14, bt15, red, nir = bands
    warmer, hotter = bt14[r, c] - bt14[row, column], bt07[r, c] - bt07[row, column]
    samples[0, slot] = warmer
    samples[1, slot] = warmer - (bt15[r, c] - bt15[row, column])
    samples[2, slot] = red[r, c] - red[row, column]
    samples[3, slot] = nir[r, c] - nir[row, column]
    samples[_EXCESS, slot] = excess[r, c] - excess[row, column]
    samples[_EXCESS + 1, slot] = hotter
    samples[_EXCESS + 2, slot] = hotter - warmer


# Only the order of the sums is freed, so that they vectorise; NaN keeps its meaning.
@numba.njit(nogil=True, cache=True, fastmath={"reassoc"}, error_model="numpy")
def _regress(samples: np.ndarray, count: int, means: np.ndarray, slopes: np.ndarray, system: np.ndarray) -> float:
    """Fill `means` and `slopes`, and return how unlike its neighbours the centre is (Mahalanobis, squared)."""
    for j in range(_PREDICTORS + 1):
        total = 0.0
        for i in range(count):
            total += samples[j, i]
        means[j] = total / count
    for j in range(_PREDICTORS):
        for k in range(j, _PREDICTORS + 1):
            total = 0.0
            for i in range(count):
                total += np.float64(samples[j, i]) * samples[k, i]
            system[j, k] = total / count - means[j] * means[k]
            if k < _PREDICTORS:
                system[k, j] = system[j, k]
        system[j, j] += _PREDICTOR_NOISE[j] ** 2
        system[j, _PREDICTORS + 1] = means[j]
    # Gauss-Jordan on both right-hand sides; a LAPACK call costs more than the rest of the fit.
    for j in range(_PREDICTORS):
        for k in range(_PREDICTORS):
            if k != j:
                factor = system[k, j] / system[j, j]
                for m in range(j, _PREDICTORS + 2):
                    system[k, m] -= factor * system[j, m]
    leverage = 0.0
    for j in range(_PREDICTORS):
        slopes[j] = system[j, _PREDICTORS] / system[j, j]
        leverage += means[j] * system[j, _PREDICTORS + 1] / system[j, j]
    return leverage


@numba.njit(nogil=True, cache=True)
def _centre_residual(means: np.ndarray, slopes: np.ndarray) -> float:
    residual = -means[_EXCESS]
    for j in range(_PREDICTORS):
        residual += slopes[j] * means[j]
    return residual


@numba.njit(nogil=True, cache=True, fastmath={"reassoc"}, error_model="numpy")
def _errors(samples: np.ndarray, count: int, slopes: np.ndarray, residual: float, errors: np.ndarray) -> float:
    """Fill `errors` with each sample's height above the fit, and return their standard deviation."""
    a, b, c, d = np.float32(slopes[0]), np.float32(slopes[1]), np.float32(slopes[2]), np.float32(slopes[3])
    squares = 0.0
    for i in range(count):
        predicted = a * samples[0, i] + b * samples[1, i] + c * samples[2, i] + d * samples[3, i]
        errors[i] = samples[_EXCESS, i] + np.float32(residual) - predicted
        squares += errors[i] * errors[i]
    return np.sqrt(squares / (count - _PREDICTORS - 1))


@numba.njit(nogil=True, cache=True)
def _keep(samples: np.ndarray, count: int, errors: np.ndarray, outlier: float) -> int:
    kept = 0
    for i in range(count):
        if errors[i] < outlier:
            for j in range(samples.shape[0]):
                samples[j, kept] = samples[j, i]
            kept += 1
    return kept
