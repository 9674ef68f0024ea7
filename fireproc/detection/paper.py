"""The contextual test of the false-hotspot paper (section 2.2.2), exactly."""

from collections.abc import Sequence

import numba
import numpy as np

from fireproc.detection.arrays import NIGHT_COS_SUN, Hits, Pixels
from fireproc.detection.clouds import CLEAR, sky_state
from fireproc.detection.radiance import planck

_LARGEST_RADIUS = 5


def detect_paper(pixels: Pixels, loose: bool = False) -> tuple[Hits, np.ndarray]:
    """The fire pixels on land, and which pixels were clear land.

    A clear pixel with T7 > 280 K and ΔT = T7 − T14 > 5 K is fire if T7 and ΔT exceed their means over its clear
    neighbours by 4 and 3.5 standard deviations (4 and 3 at night); `loose` takes a half off each.
    """
    clear = sky_state(pixels, correct_for_sun=False) == CLEAR
    clear_land = clear & pixels.land
    candidate = clear_land & (pixels.bt07 > 280) & (pixels.bt07 - pixels.bt14 > 5)
    sigmas = (3.5, 3.0, 3.0, 2.5) if loose else (4.0, 3.5, 4.0, 3.0)
    found = _test(pixels.bt07, pixels.bt14, pixels.cos_sun > NIGHT_COS_SUN, clear, candidate, sigmas)
    row, column, *background = np.array(found).reshape(-1, 7).T
    row, column = row.astype(np.intp), column.astype(np.intp)
    radiance = planck(pixels.bt07[row, column]) - planck(background[0])
    confidence = np.full(len(row), 70.0 if loose else 80.0)  # the chances that the paper gives its two settings
    return Hits(row, column, radiance, confidence, *background), clear_land


@numba.njit(nogil=True, cache=True)
def _test(
    bt07: np.ndarray,
    bt14: np.ndarray,
    day: np.ndarray,
    clear: np.ndarray,
    candidate: np.ndarray,
    sigmas: tuple[float, float, float, float],
) -> Sequence[tuple[float, ...]]:
    found = []
    rows, columns = bt07.shape
    for row in range(rows):
        for column in range(columns):
            if not candidate[row, column]:
                continue
            hot = np.float64(bt07[row, column])
            difference = hot - bt14[row, column]
            for radius in range(1, _LARGEST_RADIUS + 1):
                # Sums of departures from the centre: they lose no precision, and the centre itself adds nothing.
                count, hot_sum, hot_squares, difference_sum, difference_squares = -1, 0.0, 0.0, 0.0, 0.0
                for r in range(max(row - radius, 0), min(row + radius + 1, rows)):
                    for c in range(max(column - radius, 0), min(column + radius + 1, columns)):
                        if clear[r, c]:
                            below = hot - bt07[r, c]
                            narrower = difference - (np.float64(bt07[r, c]) - bt14[r, c])
                            count += 1
                            hot_sum += below
                            hot_squares += below * below
                            difference_sum += narrower
                            difference_squares += narrower * narrower
                if 5 * count < (2 * radius + 1) ** 2:
                    continue
                if hot_sum > 0 and difference_sum > 0:
                    rise, widening = hot_sum / count, difference_sum / count
                    hot_spread = np.sqrt(max(hot_squares / count - rise**2, 0.0))
                    spread = np.sqrt(max(difference_squares / count - widening**2, 0.0))
                    hot_sigmas, difference_sigmas = sigmas[:2] if day[row, column] else sigmas[2:]
                    if rise > hot_sigmas * hot_spread and widening > difference_sigmas * spread:
                        place = (float(row), float(column))
                        found.append((*place, hot - rise, hot_spread, difference - widening, spread, float(count)))
                break
    return found
