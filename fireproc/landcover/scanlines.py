"""The area of each class inside many four-sided footprints, measured along lines that run with a raster's rows.

A footprint has a line for every row that it crosses, and never fewer than `MIN_LINES`. A line counts the fraction of
each pixel that it crosses, so a footprint may be smaller than a pixel.
"""

import numpy as np
from numba import njit

MIN_LINES = 64
CLASS_SLOTS = 8


@njit(nogil=True, cache=True, inline="always")
def _lines(corners: np.ndarray) -> tuple[float, float, int]:
    """The height of the first line, the spacing and the number of lines."""
    top, bottom = corners[:, 1].min(), corners[:, 1].max()
    count = max(MIN_LINES, int(np.ceil(bottom - top)))
    step = (bottom - top) / count
    return top + step / 2, step, count


@njit(nogil=True, cache=True, inline="always")
def _span(corners: np.ndarray, y: float) -> tuple[float, float]:
    left, right = np.inf, -np.inf
    for side in range(4):
        x0, y0, x1, y1 = corners[side - 1, 0], corners[side - 1, 1], corners[side, 0], corners[side, 1]
        if (y0 <= y) != (y1 <= y):
            x = x0 + (x1 - x0) * (y - y0) / (y1 - y0)
            left, right = min(left, x), max(right, x)
    return left, right


@njit(nogil=True, cache=True)
def total_lengths(footprints: np.ndarray) -> np.ndarray:
    """The summed length of each footprint's lines. `footprints` is (n, 4 corners, column and row)."""
    totals = np.zeros(len(footprints))
    for index in range(len(footprints)):
        corners = footprints[index]
        first, step, count = _lines(corners)
        for line in range(count):
            left, right = _span(corners, first + line * step)
            totals[index] += right - left
    return totals


@njit(nogil=True, cache=True)
def class_lengths(classes: np.ndarray, top: int, left_edge: int, footprints: np.ndarray) -> np.ndarray:
    """The length of each footprint's lines over each class, in a block whose first pixel is at `top`, `left_edge`."""
    height, width = classes.shape
    # Running counts along each row, a byte for each class. They overflow, but a difference over 255 pixels is exact.
    running = np.empty((height, width + 1), np.uint64)
    for row in range(height):
        total = running[row, 0] = np.uint64(0)
        for column in range(width):
            total += np.uint64(1) << np.uint64(8 * classes[row, column])
            running[row, column + 1] = total

    lengths = np.zeros((len(footprints), CLASS_SLOTS))
    for index in range(len(footprints)):
        corners = footprints[index]
        first, step, count = _lines(corners)
        for line in range(count):
            y = first + line * step
            if not top <= y < top + height:
                continue
            left, right = _span(corners, y)
            left, right = max(left - left_edge, 0.0), min(right - left_edge, float(width))
            if left >= right:
                continue
            row, start, stop = int(y) - top, int(left), int(np.ceil(right))
            for column in range(start, stop, 255):
                counts = running[row, min(column + 255, stop)] - running[row, column]
                for code in range(CLASS_SLOTS):
                    lengths[index, code] += (counts >> np.uint64(8 * code)) & np.uint64(255)
            lengths[index, classes[row, start]] -= left - start
            lengths[index, classes[row, stop - 1]] -= stop - right
    return lengths
