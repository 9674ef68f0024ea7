import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fireproc.detection.arrays import Pixels
from fireproc.detection.paper import detect_paper


def plain_rule(pixels, loose):
    bt07, bt14, bt15, red, nir, cos_sun = (band.astype(float) for band in pixels[:6])
    cloud = (red + nir > 0.9) | (bt15 < 265) | ((red + nir > 0.7) & (bt15 < 285))
    clear = ~cloud & np.isfinite(bt07 + bt14 + bt15 + red + nir)
    difference = bt07 - bt14
    fires = set()
    for row, column in np.argwhere(clear & pixels.land & (bt07 > 280) & (difference > 5)):
        rows, columns = np.indices(bt07.shape)
        reach = np.maximum(abs(rows - row), abs(columns - column))
        for size in (3, 5, 7, 9, 11):
            background = clear & (reach > 0) & (reach <= size // 2)
            if background.sum() >= size**2 / 5:
                day = np.degrees(np.arccos(cos_sun[row, column])) < 85
                sigmas = {True: (4, 3.5), False: (4, 3)}[day] if not loose else {True: (3.5, 3), False: (3, 2.5)}[day]
                if all(
                    values[row, column] - values[background].mean() > factor * values[background].std()
                    for values, factor in zip((bt07, difference), sigmas, strict=True)
                ):
                    fires.add((row, column))
                break
    return fires


def random_pixels(seed, shape, cloudiness):
    rng = np.random.default_rng(seed)
    bt14 = rng.normal(285, 0.7, shape)
    bt07 = bt14 + rng.normal(3, 0.5, shape) + rng.exponential(5, shape) * (rng.random(shape) < 0.1)
    bt07[rng.random(shape) < 0.03] = np.nan
    cloudy = rng.random(shape) < cloudiness
    bt15 = np.where(cloudy, rng.uniform(240, 290, shape), bt14 - 1)
    red, nir = (np.where(cloudy, rng.uniform(0.3, 0.6, shape), 0.1) for _ in range(2))
    bands = (bt07, bt14, bt15, red, nir, rng.uniform(-0.3, 0.5, shape))
    return Pixels(*(band.astype(np.float32) for band in bands), rng.random(shape) < 0.9)


@given(st.integers(0, 2**32), st.tuples(st.integers(1, 30), st.integers(1, 30)), st.floats(0, 0.95), st.booleans())
def test_the_kernel_equals_a_plain_statement_of_the_rule(seed, shape, cloudiness, loose):
    pixels = random_pixels(seed, shape, cloudiness)
    hits, _ = detect_paper(pixels, loose)
    assert set(zip(hits.row, hits.column, strict=True)) == plain_rule(pixels, loose)


def test_the_random_scenes_hold_fires_with_small_and_grown_windows():
    hits, _ = detect_paper(random_pixels(1, (60, 60), 0.85))
    assert hits.background_pixels.min() < 5 < 8 < hits.background_pixels.max()
