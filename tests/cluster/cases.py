"""Inputs for each batch job with bad files planted among them, and the job's results in a form that compares."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

import netCDF4
import numpy as np
import pyarrow.parquet as pq
import rasterio
import xarray
from PIL import Image

import fireproc
from fireproc.scenes.raster import Raster
from fireproc.simulation.ptree_writer import ptree_path, write_ptree
from fireproc.simulation.sentinel2 import write_sentinel2
from fireproc.simulation.world import World

JOBS = ("detect", "subset", "mine", "mine from tables", "classify", "segment")
PHOTOS_A_BATCH = 125


@dataclass
class Case:
    job: str
    flags: list
    inputs: Path
    batches: list[list[Path]]
    table: str
    """The one that lists the files and how each fared."""
    spoilt: tuple[Path, ...] = ()
    crash: Path | None = None
    hang: Path | None = None
    native: tuple[str, ...] = ()
    """The functions that open the files, if not Python's."""
    sound_header: bool = False
    """Whether the files that crash and hang do so only in a batch, and not while the job plans."""

    @property
    def files(self):
        return [path for batch in self.batches for path in batch]

    @property
    def bad(self):
        return {str(path) for path in (*self.spoilt, self.crash, self.hang) if path}

    def named(self, out):
        if self.table == "rejected.parquet":
            return set(pq.read_table(out / self.table)["file"].to_pylist())
        rows = pq.read_table(out / self.table, columns=["path", "status"]).to_pylist()
        return {row["path"] for row in rows if row["status"] not in ("ok", "missing")}


def make_case(job, folder, batches, spoilt, hang=False, seed=0):
    build = {"classify": _tiles, "segment": _photos, "mine from tables": _tables}.get(job, _scenes)
    case = build(job, folder, batches)
    # A batch's first file stays sound where it has others, as it tells how often the batch was begun.
    eligible = [path for batch in case.batches for path in batch[1:] or batch]
    case.crash, hanging, *case.spoilt = random.Random(seed).sample(eligible, spoilt + 2)
    case.hang = hanging if hang else None
    for index, path in enumerate(case.spoilt):
        content = path.read_bytes()
        cut = 20 if path.suffix == ".csv" else len(content) // 2  # half a text is still a table
        path.write_bytes([content[:cut], b"", b"<html>Not found</html>"][index % 3])
    if job == "classify":  # a batch is an image, so a file that cannot be opened has none
        case.batches = [batch for batch in case.batches if str(batch[0]) not in case.bad]
    case.flags += ["--max-failed", 50]
    return case


def _scenes(job, folder, days):
    raster = Raster("", 111.0, 28.0, 0.02, -0.02, 48, 48)
    first, step = datetime(2022, 1, 1, 1, tzinfo=UTC), timedelta(days=730 // days)
    times = [first + day * step + timedelta(hours=hour) for day in range(days) for hour in range(8)]
    world = World.generate(raster, times[0], times[-1], seed=0)
    paths = []
    for time in times:
        if counts := world.scene(time):
            paths.append(folder / ptree_path(time))
            write_ptree(str(paths[-1]), time, raster, counts)
    batches = [list(day) for _, day in groupby(paths, lambda path: path.parent)]
    return Case(job, ["--scenes", folder], folder, batches, "scenes.parquet")


def _tables(job, folder, count):
    """A file every ten days, each with a plant and a fire."""
    folder.mkdir(parents=True)
    paths = [folder / f"{index:03}.csv" for index in range(count)]
    for index, path in enumerate(paths):
        day = f"{datetime(2021, 1, 1) + timedelta(days=10 * index):%Y-%m-%d},0300,Terra,9"
        header = "latitude,longitude,acq_date,acq_time,satellite,frp"
        path.write_text(f"{header}\n27.5,111.5,{day}\n{20 + index / 10},112,{day}\n")
    return Case(
        "mine",
        ["--hotspots", folder],
        folder,
        [[path] for path in paths],
        "rejected.parquet",
        native=("pyarrow.input_stream",),
    )


def _photos(job, folder, batches):
    folder.mkdir(parents=True)
    chance = np.random.default_rng(0)
    paths = [folder / f"{index:05}.png" for index in range(batches * PHOTOS_A_BATCH)]
    for path in paths:
        Image.fromarray(chance.integers(256, size=(4, 4, 3), dtype=np.uint8)).resize((32, 32)).save(path)
    groups = [paths[start : start + PHOTOS_A_BATCH] for start in range(0, len(paths), PHOTOS_A_BATCH)]
    return Case(job, ["--images", folder, "--method", "gk-rgb"], folder, groups, "segments.parquet")


def _tiles(job, folder, count):
    """Small images, far enough apart to lie in batches of their own."""
    fields = (np.add.outer(np.arange(6), 2 * np.arange(6)) % 6 + 1).astype(np.uint8).repeat(24, 0).repeat(24, 1)
    for index in range(count):
        west, south = 111.01 + 0.3072 * (index % 4), 27.01 + 0.3072 * (index // 4)
        bounds = (west, south, west + 0.0144, south + 0.0144)
        write_sentinel2(str(folder / "tiles" / f"{index:02}"), np.roll(fields, 24 * index, 0), bounds, seed=index)
    paths = sorted(folder.glob("tiles/*/images/*.tif"))
    labels = folder / "tiles/00/labels.geojson"
    fireproc.classify(images=paths[0], labels=labels, label_column="class", out=folder / "model", workers=0)
    flags = ["--images", folder / "tiles", "--model", folder / "model/model.safetensors"]
    return Case(job, flags, folder / "tiles", [[path] for path in paths], "images.parquet", native=("rasterio.open",))


def results(out):
    """Every table, raster, cube and mask in an output folder."""
    found = {path.name: repr(pq.read_table(path).to_pylist()) for path in out.glob("*.parquet")}
    found |= {str(path.relative_to(out)): path.read_bytes() for path in out.glob("masks/**/[!.]*.png")}
    if (out / "coverage.nc").exists():
        with netCDF4.Dataset(out / "coverage.nc") as coverage:
            found |= {name: variable[:].tobytes() for name, variable in coverage.variables.items()}
    if (out / "landcover.tif").exists():
        with rasterio.open(out / "landcover.tif") as landcover:
            found["landcover"] = landcover.transform, landcover.read().tobytes()
    if (out / "cube.zarr").exists():
        cube = xarray.open_zarr(out / "cube.zarr", chunks=None, mask_and_scale=False)
        found |= {name: variable.values.tolist() for name, variable in cube.variables.items()}
    return found


def differences(one, other):
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))
