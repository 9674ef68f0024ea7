import numpy as np
import pytest

from fireproc.detection.arrays import Pixels
from fireproc.detection.default import SUNLIGHT, detect_default
from fireproc.detection.parameters import DetectionParameters
from fireproc.detection.radiance import brightness_temperature, fire_power, planck
from fireproc.scenes.bands import THERMAL_ROLES
from fireproc.simulation.planting import SATURATION_K, plant_fires
from tests.real_scenes import against_noaa, load, planted, search

SHAPE = (60, 60)
SPOT = np.s_[30, 30]


def ground(cos_sun=0.7):
    rng = np.random.default_rng(0)
    sun = max(cos_sun, 0)
    levels = {"bt07": (294 + 8 * sun, 0.4), "bt14": (293, 0.3), "bt15": (291.5, 0.3)}
    levels |= {"red": (0.08 * sun, 0.003 * sun), "nir": (0.3 * sun, 0.01 * sun), "cos_sun": (cos_sun, 0)}
    return {name: rng.normal(*level, SHAPE) for name, level in levels.items()}


def burning(bands, places, megawatts):
    rows, columns = np.array(places, float).T
    return plant_fires(bands, rows, columns, np.broadcast_to(megawatts, len(rows)), 6.0)


def hits_in(bands, glint=90.0, land=None):
    images = (bands[name].astype(np.float32) for name in Pixels._fields[:6])
    pixels = Pixels(*images, np.ones(SHAPE, bool) if land is None else land)
    return detect_default(pixels, lambda row, column: np.full(len(row), glint), DetectionParameters())[0]


def places(hits):
    return set(zip(hits.row.tolist(), hits.column.tolist(), strict=True))


def add_radiance(bands, where, radiance):
    bands["bt07"][where] = brightness_temperature(planck(np.atleast_1d(bands["bt07"][where])) + radiance).squeeze()


@pytest.mark.parametrize("cos_sun", [0.9, 0.3, 0.05, -0.5])
@pytest.mark.parametrize("megawatts", [80, 500, 3000])
def test_a_fire_is_found_with_its_power_at_any_hour(cos_sun, megawatts):
    assert not places(hits_in(ground(cos_sun)))
    hits = hits_in(burning(ground(cos_sun), [(30.3, 29.8)], megawatts))
    assert (30, 30) in places(hits)
    assert np.abs(np.array([hits.row, hits.column]) - 30).max() <= 2
    assert fire_power(hits.radiance.sum(), 6.0) == pytest.approx(megawatts, rel=0.15)
    assert (hits.confidence > 50).all()


def test_a_small_fire_beside_large_ones_is_found():
    bands = burning(ground(), [(30, 30), (30, 34), (26, 29), (34, 27)], np.array([80, 2000, 1000, 300]))
    assert (30, 30) in places(hits_in(bands))


@pytest.mark.parametrize("megawatts", [400, 1500, 9000])
def test_a_vast_fire_is_found_to_its_middle(megawatts):
    area = [(row, column) for row in range(20, 40) for column in range(20, 40)]
    assert set(area) <= places(hits_in(burning(ground(), area, megawatts)))


def test_a_fire_shines_through_smoke_that_the_mask_calls_cloud():
    bands = ground()
    bands["red"][20:40, 20:40] = bands["nir"][20:40, 20:40] = 0.4
    assert (30, 30) in places(hits_in(burning(bands, [(30, 30)], 150)))


def test_a_fire_on_frozen_ground_at_night_is_found():
    bands = ground(-0.5)
    for role in THERMAL_ROLES:
        bands[role] -= 40
    assert (30, 30) in places(hits_in(burning(bands, [(30, 30)], 80)))


def test_an_islet_can_burn_but_the_sea_cannot():
    land = np.zeros(SHAPE, bool)
    land[29:32, 29:32] = True
    found = places(hits_in(burning(ground(), [(30, 30), (10, 10)], 500), land=land))
    assert (30, 30) in found
    assert all(land[place] for place in found)


def test_a_warm_coast_against_a_cool_sea_is_no_fire():
    bands, land = ground(), np.zeros(SHAPE, bool)
    land[:, :25] = land[30, 25:45] = True
    bands["bt07"][~land], bands["bt14"][~land], bands["nir"][~land] = 288, 287, 0.01
    assert not places(hits_in(bands, land=land))


def test_a_small_sunlit_cloud_is_no_fire():
    bands = ground()
    add_radiance(bands, SPOT, 0.25)
    assert places(hits_in(bands)) == {(30, 30)}
    bands["red"][SPOT] += 0.12
    assert not places(hits_in(bands))


def test_hot_bare_ground_is_no_fire():
    bands = ground(0.95)
    for role, rise in {"bt07": 17, "bt14": 12, "bt15": 11, "red": 0.12}.items():
        bands[role][29:32, 29:32] += rise
    assert not places(hits_in(bands))


def test_a_scorching_desert_and_its_edge_are_no_fire():
    bands = ground(0.98)
    for role, rise in {"bt07": 34, "bt14": 24, "bt15": 22, "red": 0.12}.items():
        bands[role][:, 30:] += rise
    assert not places(hits_in(bands))


def test_glint_is_set_aside_but_a_fire_in_the_glint_zone_is_not():
    bands = ground()
    add_radiance(bands, SPOT, 0.8 * SUNLIGHT)
    bands["red"][SPOT] += 0.3
    assert not places(hits_in(bands, glint=4))
    assert (30, 30) in places(hits_in(burning(ground(), [(30, 30)], 100), glint=4))


@pytest.mark.parametrize("where", [np.s_[20, :], np.s_[20:23, 5:50], np.s_[:25, :], np.s_[:, 12]])
def test_saturated_lines_and_areas_are_no_fire_and_hide_none(where):
    bands = burning(ground(), [(45, 45)], 9000)
    bands["bt07"][where] = SATURATION_K
    found = places(hits_in(bands))
    assert (45, 45) in found
    assert all(abs(row - 45) <= 2 and abs(column - 45) <= 2 for row, column in found)


@pytest.fixture(scope="module")
def kincade(shared_data):
    return load(shared_data / "scenes/goes17-kincade")


def test_kincade_agrees_with_noaa(shared_data, kincade):
    found, elsewhere = against_noaa(shared_data, kincade[1], search(*kincade).hotspots)
    assert found >= 27
    assert elsewhere <= 5


@pytest.mark.parametrize(("megawatts", "least"), [(40, 0.55), (80, 0.88), (500, 0.99), (2000, 0.99)])
def test_fires_planted_in_kincade_are_found(kincade, megawatts, least):
    share, power = planted(*kincade, megawatts, seed=7)
    assert share >= least
    assert power == pytest.approx(1, abs=0.2)


def test_scenes_with_no_evident_fire_give_few_hits(shared_data):
    assert len(search(*load(shared_data / "scenes/himawari9-japan")).hotspots) <= 7
    assert len(search(*load(shared_data / "scenes/goes17-night", THERMAL_ROLES)).hotspots) == 0
