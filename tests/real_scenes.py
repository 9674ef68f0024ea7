"""The real scenes as arrays, and fires planted in them, for tests and benchmarks."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fireproc.detection.parameters import DetectionParameters
from fireproc.period import Period
from fireproc.pipelines.scene_work import DetectWork
from fireproc.scenes.archive import plan_scenes
from fireproc.scenes.bands import ROLES, packing
from fireproc.scenes.scene import Reading, Scene
from fireproc.scenes.schedule import Schedule
from fireproc.scenes.visiting import visit
from fireproc.simulation.planting import plant_fires

PLANTING_KM2 = 6.0


def load(folder, roles=ROLES, region=None):
    """The time, raster and physical bands of a folder's one scene."""
    reading = Reading(region)
    (slot,) = plan_scenes(folder, Schedule(Period()), reading).slots
    outcome, loaded = visit(slot, reading, lambda scene: (scene.raster, {role: scene.counts(role) for role in roles}))
    assert outcome.status == "ok", outcome.reason
    return slot.time, loaded[0], {role: packing(role).unpack(counts) for role, counts in loaded[1].items()}


def search(time, raster, bands, method="default"):
    """`bands` may be physical values or packed counts."""
    counts = {role: each if each.dtype == np.int16 else packing(role).pack(each) for role, each in bands.items()}
    scene = Scene(raster, None, True, counts.__getitem__)
    return DetectWork(Reading(), method, DetectionParameters()).search(scene, time)


def pixels_of(raster, places):
    return np.column_stack(raster.index(np.asarray(places["latitude"]), np.asarray(places["longitude"]))).round()


def against_noaa(data, raster, hotspots):
    """How many of NOAA's Kincade pixels are hits, and how many hits are over two pixels from all of them."""
    noaa = pd.read_csv(data / "scenes/goes17-kincade-noaa-fires.csv")[["row", "column"]].to_numpy()
    distance = KDTree(noaa).query(pixels_of(raster, hotspots), p=np.inf)[0]
    return int((distance == 0).sum()), int((distance > 2).sum())


def planted(time, raster, bands, megawatts, method="default", seed=0, spacing=12):
    """The share of fires planted on clear land with a hit within a pixel, and their median power over the truth."""
    rng = np.random.default_rng(seed)
    sites = np.argwhere(search(time, raster, bands, "paper").clear)
    sites = sites[((sites - rng.integers(spacing, size=2)) % spacing == 0).all(axis=1)]
    if len(real := pixels_of(raster, search(time, raster, bands).hotspots)):
        sites = sites[KDTree(real).query(sites, p=np.inf)[0] > 4]
    rows, columns = (sites + rng.uniform(-0.5, 0.5, sites.shape)).T
    burning = plant_fires(bands, rows, columns, np.full(len(sites), megawatts), PLANTING_KM2)
    hotspots = search(time, raster, burning, method).hotspots
    hits = KDTree(pixels_of(raster, hotspots))
    found = hits.query(sites, p=np.inf)[0] <= 1
    power = [hotspots["frp"][near].sum() for near in hits.query_ball_point(sites[found], 2, p=np.inf)]
    return found.mean(), np.median(power or [np.nan]) / megawatts
