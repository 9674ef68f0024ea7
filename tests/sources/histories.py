"""Hotspot histories with a known answer, and the two jobs run on them."""

import numpy as np
import pandas as pd

import fireproc
from fireproc.hotspots.table import hotspot_table
from fireproc.store.tables import write_table

KM = 1 / 111.195
PLACE = (27.0, 112.0)
PIXEL_KM = {"viirs": 0.375, "modis": 1.0, "ahi": 2.2}


def seen(days, place=PLACE, frp=10.0, sensor="modis", east_km=0.0, north_km=0.0, hour=5):
    """One hotspot on each day; the default hour is about noon at the default place."""
    latitude = place[0] + np.asarray(north_km) * KM
    longitude = place[1] + np.asarray(east_km) * KM / np.cos(np.radians(place[0]))
    return pd.DataFrame(
        {
            "time": pd.to_datetime(list(days), utc=True) + pd.Timedelta(hours=hour),
            "latitude": latitude,
            "longitude": np.where(longitude > 180, longitude - 360, longitude),
            "frp": frp,
            "sensor": sensor,
            "pixel_km": PIXEL_KM[sensor],
        }
    )


def every(days, start="2019-01-01", end="2023-12-31"):
    return pd.date_range(start, end, freq=f"{days}D")


def in_april(years=range(2019, 2024), days=range(3, 28, 2)):
    return [f"{year}-04-{day:02}" for year in years for day in days]


def elsewhere(years=range(2019, 2024)):
    """Two lone fires a year, far from everything, so that each year has data from end to end."""
    days = [f"{year}-{day}" for year in years for day in ("01-02", "12-30")]
    return seen(days, (10.0, 100.0), east_km=np.arange(len(days)) * 50)


def save(name, *frames):
    rows = pd.concat(frames).astype({"frp": "float32", "pixel_km": "float32"})
    write_table(hotspot_table(dict(rows.items())), name, "hotspots")
    return name


def mine(*frames, out="mined", **options):
    return fireproc.mine(hotspots=save("history.parquet", *frames), out=out, workers=0, **options)


def screen(*frames, registry="mined", **options):
    return fireproc.screen(registry=registry, hotspots=save("new.parquet", *frames), out="screened", **options)
