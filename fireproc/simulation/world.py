"""A simulated region through time: its weather, and the scene that Himawari would take of it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

import numpy as np

from fireproc.detection.default import SUNLIGHT
from fireproc.detection.radiance import brightness_temperature, planck
from fireproc.grid import unit_vectors
from fireproc.scenes.bands import packing
from fireproc.scenes.ground import sun_direction
from fireproc.scenes.names import satellite_on_duty
from fireproc.scenes.raster import Raster
from fireproc.simulation.heat import Heat, plant_heat
from fireproc.simulation.landscape import Landscape, smooth_noise
from fireproc.simulation.planting import WAVELENGTHS, plant_fires

_CLOUD_FIELD = (701, 809)
_WIND_PIXELS_AN_HOUR = (3.1, 11.3)
_LOST_SCENES = 0.02
_OUTAGE_DAYS = 9
_NOISE_K = 0.12


@dataclass(frozen=True)
class World:
    seed: int
    landscape: Landscape
    days: np.ndarray
    heat: list[Heat]
    clouds: np.ndarray
    weather: np.ndarray
    """For each day, of unit variance: high is overcast and cool."""
    outage: np.ndarray
    """Days with no file."""

    @classmethod
    def generate(cls, raster: Raster, first: datetime, last: datetime, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        days = np.arange(np.datetime64(first.date()) - 1, np.datetime64(last.date()) + 2)
        landscape = Landscape.generate(raster, rng)
        heat = plant_heat(landscape, days[1:-1], rng)
        outage = days[rng.integers(len(days)) :][: _OUTAGE_DAYS if len(days) > 365 else 0]
        clouds, weather = smooth_noise(rng, _CLOUD_FIELD, 2, 12), smooth_noise(rng, (max(len(days), 99),), 1)
        return cls(seed, landscape, days, heat, clouds, weather, outage)

    def scene(self, time: datetime) -> dict[str, np.ndarray] | None:
        """The packed bands by role, or None where the archive has a gap."""
        rng = np.random.default_rng([self.seed, int(time.timestamp())])
        raster = self.landscape.raster
        west, south, east, north = raster.extent()
        day = np.datetime64((time + timedelta(hours=((west + east) / 30 + 12) % 24 - 12)).date())
        if rng.random() < _LOST_SCENES or day in self.outage:
            return None
        weather = self.weather[(day - self.days[0]).astype(int)]
        sun = sun_direction(time)
        light = np.maximum(self._up @ sun, 0).astype(np.float32)
        # The ground is warmest an hour and a half after noon, and in the summer of its own hemisphere.
        heating = np.maximum(self._up @ sun_direction(time - timedelta(minutes=90)), 0)
        season = 22 * sun[2] * np.clip((north + south) / 60, -1, 1)
        red, nir, reflectance, warming = self.landscape.surface
        skin = 290 + season - 1.5 * weather - 6 * self.landscape.elevation_km + warming * heating
        skin = skin + rng.normal(0, 0.3, raster.shape)
        mid_infrared = (1 - reflectance) * planck(skin - 1) + 0.7 * SUNLIGHT * reflectance * light
        ground = {"bt07": brightness_temperature(mid_infrared), "bt14": skin - 2, "bt15": skin - 3.5}

        rows, columns, megawatts = self._burning[1:, self._burning[0] == day.astype(int)]
        area = float(raster.cell_km2(np.array((north + south) / 2)))
        ground = plant_fires(ground, rows, columns, megawatts * rng.lognormal(0, 0.1, len(rows)), area)

        thickness = self._cloud_field(time) + weather - 0.3
        cover, top = np.clip(thickness / 0.5, 0, 1), 280 + season / 2 - 22 * np.clip(thickness, 0, 2.5)
        bands = {"red": light * (red + cover * (0.6 - red)), "nir": light * (nir + cover * (0.62 - nir))}
        for role, wavelength in WAVELENGTHS.items():
            cloud = planck(top, wavelength) + (0.08 * SUNLIGHT * light if role == "bt07" else 0)
            radiance = (1 - cover) * planck(ground[role], wavelength) + cover * cloud
            bands[role] = brightness_temperature(radiance, wavelength) + rng.normal(0, _NOISE_K, raster.shape)
        bands["bt07"] -= 0.3 * (satellite_on_duty(time) == 9)  # the two imagers are not quite alike
        return {role: packing(role).pack(image) for role, image in bands.items()}

    def _cloud_field(self, time: datetime) -> np.ndarray:
        rows, columns = (
            (np.arange(size) - int(speed * time.timestamp() / 3600)) % period
            for size, speed, period in zip(self.landscape.raster.shape, _WIND_PIXELS_AN_HOUR, _CLOUD_FIELD, strict=True)
        )
        return self.clouds[np.ix_(rows, columns)]

    @cached_property
    def _up(self) -> np.ndarray:
        raster = self.landscape.raster
        return unit_vectors(*raster.locate(*np.indices(raster.shape)))

    @cached_property
    def _burning(self) -> np.ndarray:
        """Day, row, column and power, stacked, of everything that burns."""
        entries = [[heat.days.astype(int), heat.rows, heat.columns, heat.megawatts] for heat in self.heat]
        return np.hstack([np.empty((4, 0)), *entries])
