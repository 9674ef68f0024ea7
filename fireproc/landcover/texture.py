"""The mean and spread of the clear pixels around each pixel.

The values are whole numbers, so the running sums are exact, and a pixel's result is the same in whichever window it is.
"""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True, error_model="numpy")
def local_moments(values: np.ndarray, clear: np.ndarray, radius: int, mean: np.ndarray, spread: np.ndarray) -> None:
    """Fill `mean` and `spread`, which lie in the middle of `values`, at least `radius` from its edges."""
    height, width = mean.shape
    side, skip = 2 * radius + 1, (len(values) - height) // 2 - radius
    span = width + side - 1
    counts, sums, squares = np.zeros(span), np.zeros(span), np.zeros(span)
    counts_to, sums_to, squares_to = np.zeros(span + 1), np.zeros(span + 1), np.zeros(span + 1)
    for row in range(height + side - 1):
        for source, sign in ((row, 1.0), (row - side, -1.0)):
            if source >= 0:
                line, seen = values[skip + source, skip:], clear[skip + source, skip:]
                for column in range(span):
                    weight, value = sign * seen[column], np.float64(line[column])
                    counts[column] += weight
                    sums[column] += weight * value
                    squares[column] += weight * value * value
        if row < side - 1:
            continue
        count = total = square = 0.0
        for column in range(span):
            count, total, square = count + counts[column], total + sums[column], square + squares[column]
            counts_to[column + 1], sums_to[column + 1], squares_to[column + 1] = count, total, square
        means, spreads = mean[row - side + 1], spread[row - side + 1]
        counts_past, sums_past, squares_past = counts_to[side:], sums_to[side:], squares_to[side:]
        for column in range(width):
            count = max(counts_past[column] - counts_to[column], 1.0)
            total, square = sums_past[column] - sums_to[column], squares_past[column] - squares_to[column]
            means[column] = np.float32(total) / np.float32(count)
            spreads[column] = np.sqrt(np.float32(count * square - total * total)) / np.float32(count)
