"""The loops of GK-RGB. K-means runs on a histogram of some thousands of colours, not on every pixel."""

import numpy as np
from numba import njit

BIN_SHIFT = 3
BINS = (256 >> BIN_SHIFT) ** 3
"""Bin `r << 10 | g << 5 | b` holds the colours whose channels start with those five bits."""
MAX_ITERATIONS = 100


@njit(nogil=True, cache=True)
def colour_histogram(pixels: np.ndarray) -> np.ndarray:
    """For each bin, the sums of red, green and blue and the count, of flat interleaved uint8 pixels."""
    histogram = np.zeros((BINS, 4), np.int64)
    for pixel in range(pixels.size // 3):
        red, green, blue = pixels[3 * pixel], pixels[3 * pixel + 1], pixels[3 * pixel + 2]
        sums = histogram[np.uint64((red >> BIN_SHIFT) << 10 | (green >> BIN_SHIFT) << 5 | blue >> BIN_SHIFT)]
        sums[0] += red
        sums[1] += green
        sums[2] += blue
        sums[3] += 1
    return histogram


def cluster_centres(histogram: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The (K, 3) centres of the best of several k-means runs. Each row of (runs, K) uniform `draws` seeds one."""
    sums = histogram.compress(histogram[:, 3] > 0, axis=0)
    colours = np.ascontiguousarray(sums[:, :3].T / sums[:, 3], np.float32)
    centres = np.empty((*draws.shape, 3))
    inertias = [_k_means(colours, sums, *run) for run in zip(draws, centres, strict=True)]
    return centres[np.argmin(inertias)]


@njit(nogil=True, cache=True)
def _claim(colours: np.ndarray, centres: np.ndarray, label: int, distances: np.ndarray, labels: np.ndarray) -> None:
    """Give `label` to the colours that are nearer to its centre than to any so far."""
    red, green, blue = np.float32(centres[label, 0]), np.float32(centres[label, 1]), np.float32(centres[label, 2])
    for i in range(len(labels)):
        r, g, b = colours[0, i] - red, colours[1, i] - green, colours[2, i] - blue
        distance = r * r + g * g + b * b
        labels[i] = label if distance < distances[i] else labels[i]
        distances[i] = min(distance, distances[i])


@njit(nogil=True, cache=True)
def _inertia(distances: np.ndarray, sums: np.ndarray) -> float:
    total = 0.0
    for i in range(len(sums)):
        total += distances[i] * sums[i, 3]
    return total


@njit(nogil=True, cache=True)
def _k_means(colours: np.ndarray, sums: np.ndarray, draws: np.ndarray, centres: np.ndarray) -> float:
    """Fill in `centres`, and return the pixels' sum of squared distances from them."""
    distances = np.full(len(sums), 1e6, np.float32)
    labels, before = np.zeros(len(sums), np.int32), np.full(len(sums), -1, np.int32)
    # k-means++: each centre is drawn in proportion to the squared distance from the earlier ones.
    for label in range(len(centres)):
        drawn, left = 0, draws[label] * _inertia(distances, sums)
        while drawn < len(sums) - 1 and (left := left - distances[drawn] * sums[drawn, 3]) > 0:
            drawn += 1
        for channel in range(3):
            centres[label, channel] = colours[channel, drawn]
        _claim(colours, centres, label, distances, labels)
    # Lloyd's iterations, until no colour changes its cluster. The last row of totals is for those in none yet.
    totals = np.zeros((len(centres) + 1, 4), np.int64)
    for _ in range(MAX_ITERATIONS):
        moved = False
        for i in range(len(labels)):
            if labels[i] != before[i]:
                for column in range(4):
                    totals[before[i], column] -= sums[i, column]
                    totals[labels[i], column] += sums[i, column]
                before[i], moved = labels[i], True
        if not moved:
            break
        distances[:] = np.inf
        for label in range(len(centres)):
            for channel in range(3 if totals[label, 3] else 0):
                centres[label, channel] = totals[label, channel] / totals[label, 3]
            _claim(colours, centres, label, distances, labels)
    return _inertia(distances, sums)


@njit(nogil=True, cache=True)
def nearest_is_flame(rows: np.ndarray, planes: np.ndarray, flames: int) -> np.ndarray:
    """1 where the highest of the `planes` is one of the first `flames`, for (H, 3·W) interleaved uint8 pixels."""
    width = rows.shape[1] // 3
    mask = np.empty((len(rows), width), np.uint8)
    colours, highest = np.empty((3, width), np.int32), np.empty((2, width), np.int32)
    for y in range(len(rows)):
        row = rows[y]
        for x in range(width):
            colours[0, x], colours[1, x], colours[2, x] = row[3 * x], row[3 * x + 1], row[3 * x + 2]
        highest[:] = np.iinfo(np.int32).min
        for index in range(len(planes)):
            red, green, blue, offset = planes[index]
            side = highest[int(index >= flames)]
            for x in range(width):
                side[x] = max(
                    side[x], np.int32(red * colours[0, x] + green * colours[1, x] + blue * colours[2, x] + offset)
                )
        for x in range(width):
            mask[y, x] = highest[0, x] >= highest[1, x]
    return mask
