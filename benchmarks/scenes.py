"""What `detect` costs for each scene, beside other ways to read the same files.

The files are simulated from real pixels: the Japan scene's texture, tiled over a whole disk.
"""

import bz2
import logging
import struct
import tempfile
import time
import warnings
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

import dask
import numpy as np
import satpy
import xarray as xr
from scipy import ndimage

import fireproc
from benchmarks.harness import SHARED_DATA, cpu_seconds, job_cost, print_table
from fireproc.scenes.bands import packing
from fireproc.scenes.ground import ground_for
from fireproc.scenes.plugin import chunks
from fireproc.scenes.raster import Raster
from fireproc.simulation.ptree_writer import ptree_path, write_ptree
from tests.real_scenes import load, search

HUNAN = (108.78, 24.63, 114.26, 30.13)
DISK = Raster("", 80.0, 60.0, 0.02, -0.02, 6001, 6001)
FIRST = datetime(2023, 6, 1, tzinfo=UTC)
VARIABLES = ["tbb_07", "tbb_14", "tbb_15", "albedo_03", "albedo_04"]
BANDS = ["B07", "B14", "B15", "B03", "B04"]

_runs = count()


def tiled(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Mirrored copies, each at another height, so that a compressor finds no repeat within a row."""
    tall = np.pad(image, ((0, shape[0] + 800), (0, 0)), "symmetric")
    copies = -(-shape[1] // image.shape[1])
    return np.hstack([tall[61 * i : 61 * i + shape[0], :: 1 - 2 * (i % 2)] for i in range(copies)])[:, : shape[1]]


def linked(file: Path, folder: Path, scenes: int) -> Path:
    """An archive of one file under the names of the paper's slots: twenty a day, all by daylight."""
    for index in range(scenes):
        name = folder / ptree_path(FIRST + timedelta(days=index // 20, minutes=30 * (index % 20)))
        name.parent.mkdir(parents=True, exist_ok=True)
        name.hardlink_to(file)
    return folder


def detect(scratch: Path, scenes: Path, bbox: tuple[float, ...] | None = HUNAN) -> None:
    fireproc.detect(scenes=scenes, bbox=bbox, out=scratch / f"out{next(_runs)}", workers=0)


def with_xarray(file: Path) -> None:
    with xr.open_dataset(file) as dataset:
        dataset[VARIABLES].sel(latitude=slice(HUNAN[3], HUNAN[1]), longitude=slice(HUNAN[0], HUNAN[2])).load()


def with_satpy(files: list[Path], reader: str) -> None:
    """Load, crop, and the paper's test with its first window in SciPy."""
    scene = satpy.Scene([str(file) for file in files], reader=reader)
    scene.load(BANDS)
    crop = scene.crop(ll_bbox=HUNAN)
    crop = crop.resample(crop.coarsest_area(), resampler="native") if reader == "ahi_hsd" else crop
    bt07, bt14, bt15, red, nir = dask.compute(*(crop[band].data for band in BANDS))
    clear = ~((red + nir > 90) | (bt15 < 265) | ((red + nir > 70) & (bt15 < 285)))
    fire = clear & (bt07 > 280) & (bt07 - bt14 > 5)
    ring = np.array([[1.0, 1, 1], [1, 0, 1], [1, 1, 1]])
    neighbours = ndimage.convolve(clear * 1.0, ring)
    for values, sigmas in ((bt07.astype(float), 4), (bt07.astype(float) - bt14, 3.5)):
        mean, square = (ndimage.convolve(clear * values**power, ring) / neighbours for power in (1, 2))
        fire &= values - mean > sigmas * np.sqrt(square - mean**2)


def inflating_share(job: Callable[[], None]) -> float:
    spent, inflate = 0.0, chunks._inflate

    def timed(*arguments: object) -> bytes:
        nonlocal spent
        started = time.process_time()
        content = inflate(*arguments)
        spent += time.process_time() - started
        return content

    chunks._inflate, started = timed, time.process_time()
    job()
    chunks._inflate = inflate
    return spent / (time.process_time() - started)


def layouts(scratch: Path, counts: dict[str, np.ndarray]) -> Path:
    """Time every layout, and return the file of the likeliest."""
    rows = []
    for side, shuffle in [(side, shuffle) for side in (1201, 2001, 6001) for shuffle in (False, True)] + [(0, False)]:
        file = scratch / f"{side}-{shuffle}.nc"
        storage = {"chunksizes": (side, side), "complevel": 5, "shuffle": shuffle}
        write_ptree(str(file), FIRST, DISK, counts, **(storage if side else {"compression": None, "chunksizes": None}))
        scenes = 6 if side == 6001 else 100
        archive = linked(file, scratch / f"archive-{file.stem}", scenes)
        job, one = partial(detect, scratch, archive), next(archive.rglob("*.nc"))
        ours, plain = cpu_seconds(job, 2) / scenes, cpu_seconds(partial(with_xarray, one))
        stock = cpu_seconds(partial(with_satpy, [one], "jaxa_ptree_nc"), 2)
        rows.append(
            {
                "chunks": {0: "contiguous", 6001: "one"}.get(side, side),
                "shuffle": "on" if shuffle else "off",
                "detect, ms": 1e3 * ours,
                "inflating, %": 100 * inflating_share(job),
                "xarray read, ms": 1e3 * plain,
                "× xarray": plain / ours,
                "satpy + SciPy, ms": 1e3 * stock,
                "× satpy": stock / ours,
            }
        )
    print_table("P-Tree: CPU time for each scene of the Hunan box", rows)
    return scratch / "1201-False.nc"


def from_cube(scratch: Path, file: Path) -> None:
    fireproc.subset(scenes=linked(file, scratch / "for-cube", 400), bbox=HUNAN, out=scratch / "cube", workers=0)
    ours, plain = cpu_seconds(partial(detect, scratch, scratch / "cube")) / 400, cpu_seconds(partial(with_xarray, file))
    print_table("From the cube", [{"detect, ms": 1e3 * ours, "xarray read, ms": 1e3 * plain, "× xarray": plain / ours}])


def hsd_segments(folder: Path) -> list[Path]:
    """Segment 3 of a full disk in five bands, made from the headers and counts of the Japan scene."""
    folder.mkdir()
    for band, like, factor in ((3, 2, 4), (4, 2, 2), (7, 7, 1), (14, 14, 1), (15, 15, 1)):
        real = bz2.decompress(next((SHARED_DATA / "scenes/himawari9-japan").glob(f"*_B{like:02}_*")).read_bytes())
        header = bytearray(real[: struct.unpack_from("<I", real, 70)[0]])
        columns, lines = struct.unpack_from("<HH", header, 287)
        texture = np.frombuffer(real, "<u2", offset=len(header)).reshape(lines, columns)
        texture = texture[lines // 10 : lines * 9 // 10, columns * 3 // 10 : columns * 3 // 4]
        header[38:42] = b"FLDK"
        struct.pack_into("<HH", header, 287, 5500 * factor, 550 * factor)
        scale, middle = {1: 20466275, 2: 40932549, 4: 81865099}[factor], 2750 * factor + 0.5
        struct.pack_into("<IIff", header, 343, scale, scale, middle, middle)
        wide = np.hstack([np.roll(tiled(texture, (550 * factor, 5500)), 97 * i, axis=0) for i in range(factor)])
        name = f"HS_H09_20230815_0430_B{band:02}_FLDK_R{20 // factor:02}_S0310.DAT.bz2"
        (folder / name).write_bytes(bz2.compress(header + wide.tobytes()))
    return sorted(folder.iterdir())


def from_hsd(scratch: Path) -> None:
    files = hsd_segments(scratch / "hsd")
    ours, stock = (
        cpu_seconds(partial(detect, scratch, scratch / "hsd"), 2),
        cpu_seconds(partial(with_satpy, files, "ahi_hsd"), 1),
    )
    unzip = cpu_seconds(lambda: [bz2.decompress(file.read_bytes()) for file in files], 1)
    row = {"detect, s": ours, "satpy + SciPy, s": stock, "× satpy": stock / ours}
    print_table("HSD: segment 3, Hunan", [{**row, "bz2 alone, s": unzip, "× bz2": unzip / ours}])


def from_real_hsd(scratch: Path) -> None:
    folder, bands = SHARED_DATA / "scenes/himawari9-japan", ["B02", "B07", "B14", "B15"]

    def merely_load() -> None:
        scene = satpy.Scene([str(file) for band in bands for file in folder.glob(f"*_{band}_*")], reader="ahi_hsd")
        scene.load(bands)
        dask.compute(*(scene[band].data for band in bands))

    stock, rows = cpu_seconds(merely_load), []
    for name, bbox in {"a box of Hunan's size": (129, 33, 134.5, 38.5), "all of it": None}.items():
        ours = cpu_seconds(partial(detect, scratch, folder, bbox))
        rows.append({"region": name, "detect, s": ours, "Scene.load alone, s": stock, "× satpy": stock / ours})
    print_table("HSD: the real Japan scene", rows)


def whole_disk(scratch: Path, file: Path) -> None:
    archive = linked(file, scratch / "disk", 1)
    scene = load(archive)
    packed = {role: packing(role).pack(scene[2].pop(role)) for role in list(scene[2])}

    def first_scene() -> None:
        ground_for.cache_clear()
        search(*scene[:2], packed)

    cost = job_cost(
        "detect", "--scenes", linked(file, scratch / "disks", 3), "--out", scratch / "disk-out", "--workers", 1
    )
    row = {
        "first scene, s": cpu_seconds(first_scene, 1),
        "later scenes, s": cpu_seconds(partial(search, *scene[:2], packed), 1),
    }
    print_table("A whole disk: CPU time after reading", [{**row, "largest process, MB": cost.peak_mb}])


def scaling(scratch: Path, file: Path) -> None:
    rows = []
    for scenes, workers in ((400, 2), (4000, 2), (4000, 1)):
        archive = linked(file, scratch / f"scaling{next(_runs)}", scenes)
        cost = job_cost(
            "detect", "--scenes", archive, "--bbox", *HUNAN, "--out", f"{archive}-out", "--workers", workers
        )
        figures = {"wall, s": cost.wall, "CPU for each scene, ms": 1e3 * cost.cpu / scenes}
        rows.append({"scenes": scenes, "workers": workers, **figures, "all processes, MB": cost.total_peak_mb})
    print_table("The command, start-up and cluster included", rows)


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    dask.config.set(scheduler="synchronous")
    _, _, bands = load(SHARED_DATA / "scenes/ptree-layout")
    counts = {role: tiled(packing(role).pack(image), DISK.shape) for role, image in bands.items()}
    with tempfile.TemporaryDirectory() as folder:
        file = layouts(Path(folder), counts)
        from_cube(Path(folder), file)
        from_hsd(Path(folder))
        from_real_hsd(Path(folder))
        whole_disk(Path(folder), file)
        scaling(Path(folder), file)


if __name__ == "__main__":
    main()
