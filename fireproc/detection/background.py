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
    excess: np.ndarray,
    red: np.ndarray,
    bt14: np.ndarray,
    tested: np.ndarray,
    usable: np.ndarray,
    step: np.ndarray,
    allowances: tuple[np.float32, np.float32],
) -> np.ndarray:
    """Flat indices of the tested pixels that stand `step` above at least half of eight usable pixels around them.

    `allowances` are what is taken off for each unit of red by which a pixel is brighter, and each K that it is cooler.
    """
    rows, columns = excess.shape
    per_albedo, per_kelvin = allowances
    votes = np.empty(columns, np.int32)
    candidates = np.empty(excess.size, np.int64)
    count, zero = 0, np.float32(0)
    for row in range(rows):
        votes[:] = 0
        for down, right in _RING:
            first, last = max(-right, 0), columns - max(right, 0)
            if 0 <= row + down < rows and first < last:
                # Rows as slices, so that the loop over them vectorises.
                here, there = (row, slice(first, last)), (row + down, slice(first + right, last + right))
                own, own_red, own_bt14, own_step = excess[here], red[here], bt14[here], step[here]
                other, other_red, other_bt14, voters = excess[there], red[there], bt14[there], usable[there]
                tally = votes[first:last]
                for i in range(last - first):
                    explained = per_albedo * max(own_red[i] - other_red[i], zero)
                    explained += per_kelvin * max(other_bt14[i] - own_bt14[i], zero)
                    tally[i] += voters[i] * (2 * (own[i] - other[i] - explained > own_step[i]) - 1)
        for column in range(columns):
            if tested[row, column] & (votes[column] >= 0):
                candidates[count] = row * columns + column
                count += 1
    return candidates[:count].copy()


@numba.njit(nogil=True, cache=True, error_model="numpy")
def fit_backgrounds(
    candidates: np.ndarray,
    columns: int,
    excess: np.ndarray,
    bands: tuple[np.ndarray, ...],
    usable: np.ndarray,
    cloud: np.ndarray,
    floor: np.ndarray,
) -> np.ndarray:
    """For each candidate, a ridge regression of `excess` on the other bands over its 11×11 window. Images are flat.

    The inner 3×3, which a fire's blur reaches, is left out, and so are neighbours far above the fit: other fires.
    A row is NaN where there are too few neighbours.
    """
    bt07, bt14 = bands[:2]
    rows, window = len(excess) // columns, (2 * RADIUS + 1) ** 2
    result = np.full((len(candidates), _COLUMNS), np.nan)
    # Unsigned, so that indexing with them needs no test for a negative index.
    places = np.empty(window, np.uint64)
    samples, errors = np.empty((_PREDICTORS + 1, window), np.float32), np.empty(window, np.float32)
    means, slopes = np.empty(_PREDICTORS + 1), np.empty(_PREDICTORS)
    system = np.empty((_PREDICTORS, _PREDICTORS + 2))
    for index, centre in enumerate(candidates):
        row, column = divmod(centre, columns)
        count = np.uint64(0)
        for r in range(max(row - RADIUS, 0), min(row + RADIUS + 1, rows)):
            for c in range(max(column - RADIUS, 0), min(column + RADIUS + 1, columns)):
                places[count] = place = np.uint64(r * columns + c)
                count += np.uint64(usable[place] & ((abs(r - row) > 1) | (abs(c - column) > 1)))
        background = places[:count]
        if len(background) < FEWEST_NEIGHBOURS:
            continue
        for attempt in range(3):
            _departures(excess, bands, centre, background, samples)
            leverage = _regress(samples, len(background), means, slopes, system)
            residual = _centre_residual(means, slopes)
            spread = _errors(samples, len(background), slopes, residual, errors)
            # Leaving out outliers lowers the fit by less than its spread.
            if attempt == 2 or residual + spread < floor[centre]:
                break
            kept = _keep(background, errors, max(2.5 * spread, _LEAST_OUTLIER))
            if kept == len(background):
                break
            background = background[:kept]
        found = result[index]
        found[RESIDUAL], found[ERROR] = residual, spread * np.sqrt(1 + leverage / 10)
        found[CONTRAST], found[WARMING], found[BRIGHTENING] = -means[_EXCESS], -means[0], -means[2]
        found[CLOUD_SHARE] = 0
        if residual > floor[centre]:
            hot = bt07[background].astype(np.float64)
            difference = hot - bt14[background]
            statistics = hot.mean(), hot.std(), difference.mean(), difference.std(), float(len(background))
            for i in range(len(statistics)):
                found[STATISTICS + i] = statistics[i]
            for i in range(25):
                found[CLOUD_SHARE] += cloud[_near(row, column, i, 5, rows, columns)] / 25
            for i in range(9):
                places[i] = _near(row, column, i, 3, rows, columns)
            _departures(excess, bands, centre, places[:9], samples)
            _errors(samples, 9, slopes, residual, errors)
            for i in range(9):
                found[NEIGHBOURS + i] = errors[i]
    return result


@numba.njit(nogil=True, cache=True)
def _near(row: int, column: int, index: int, side: int, rows: int, columns: int) -> int:
    """The flat index of a pixel of the square around a pixel; the image's edge is repeated."""
    down, right = divmod(index, side)
    return min(max(row + down - side // 2, 0), rows - 1) * columns + min(
        max(column + right - side // 2, 0), columns - 1
    )


@numba.njit(nogil=True, cache=True)
def _departures(
    excess: np.ndarray, bands: tuple[np.ndarray, ...], centre: int, places: np.ndarray, samples: np.ndarray
) -> None:
    """Fill `samples` with the places' predictors and excess, less the centre's."""
    _, bt14, bt15, red, nir = bands
    own = bt14[centre], bt14[centre] - bt15[centre], red[centre], nir[centre], excess[centre]
    for i in range(len(places)):
        place = places[i]
        samples[0, i] = bt14[place] - own[0]
        samples[1, i] = bt14[place] - bt15[place] - own[1]
        samples[2, i] = red[place] - own[2]
        samples[3, i] = nir[place] - own[3]
        samples[_EXCESS, i] = excess[place] - own[4]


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
def _keep(places: np.ndarray, errors: np.ndarray, outlier: float) -> int:
    """Move the places below `outlier` to the front and count them, unless too few would be left."""
    kept = 0
    for i in range(len(places)):
        kept += errors[i] < outlier
    if kept < FEWEST_NEIGHBOURS:
        return len(places)
    kept = 0
    for i in range(len(places)):
        places[kept] = places[i]
        kept += errors[i] < outlier
    return kept
