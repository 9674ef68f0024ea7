"""Every job from a cold start, through the command line and through Python, on a small and a ten times larger input."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import SHARED_DATA, command_cost, job_cost, print_table
from benchmarks.mining import firms_table, save
from fireproc.simulation.sentinel2 import write_sentinel2

Case = tuple[str, str, list[object], dict[str, object]]
"""A job, its input in words, its arguments and its options."""


def cases(folder: Path, size: int) -> Iterator[Case]:
    """In an order in which each finds what an earlier one wrote, in the folder named after that job."""
    days, rows, photos = 10 * size, 20_000 * size, 20 * size
    last = f"{np.datetime64('2022-07-01') + days - 1}"
    scenes = f"{3 * days} simulated scenes of 151×151"
    place = {"bbox": (100, 23, 103, 26), "timezone": "Asia/Shanghai"}
    yield "simulate", scenes, [], {**place, "start": "2022-07-01", "end": last, "seed": 11}
    yield "detect", scenes, [], {"scenes": folder / "simulate/archive"}
    yield "subset", scenes, [], {"scenes": folder / "simulate/archive"}
    yield "init", scenes, [folder / "simulate/archive"], {"out": ".toml"}
    table, hotspots = save(firms_table(rows), folder / "firms.csv"), f"{rows:,} simulated hotspots"
    yield "mine", hotspots, [], {"hotspots": table}
    yield "screen", hotspots, [], {"hotspots": table, "registry": folder / "mine"}
    yield "report", hotspots, [folder / "screen"], {"out": ".html"}
    yield "export", hotspots, [folder / "screen"], {"out": ".gpkg"}
    side = round(700 * size**0.5)
    classes = (np.add.outer(np.arange(side) // 100, np.arange(side) // 100) % 6 + 1).astype(np.uint8)
    write_sentinel2(str(folder / "s2"), classes, (111, 27, 111 + side / 1e4, 27 + side / 1e4), seed=11)
    labels = {"labels": folder / "s2/labels.geojson", "label_column": "class"}
    yield "classify", f"{side}×{side} simulated pixels, with training", [], {"images": folder / "s2/images", **labels}
    (folder / "photos").mkdir()
    for photo in sorted((SHARED_DATA / "images/nofire").rglob("*.jpg"))[:photos]:
        shutil.copy(photo, folder / "photos")
    yield "segment", f"{photos} photos", [], {"images": folder / "photos"}


def seconds(folder: Path, job: str, arguments: list[object], options: dict[str, object]) -> tuple[float, float]:
    """Wall time of the command, and of a script that calls the function."""
    ending = options.pop("out", "")
    words = [
        word
        for name, value in {**options, "out": folder / f"{job}{ending}"}.items()
        for word in (f"--{name.replace('_', '-')}", *(value if isinstance(value, tuple) else [value]))
    ]
    keywords = {name: str(value) if isinstance(value, Path) else value for name, value in options.items()}
    keywords["out"] = str(folder / f"{job}-python{ending}")
    call = f"import fireproc; fireproc.{job}(*{list(map(str, arguments))}, **{keywords})"
    return job_cost(job, *arguments, *words).wall, command_cost("-c", call).wall


def cold_starts(folder: Path) -> None:
    registry, scene = ("--registry", folder / "mine"), SHARED_DATA / "scenes/ptree-layout"
    day = save(firms_table(2000, days=1), folder / "day.csv")
    commands = {
        "fireproc --help": ["--help"],
        "screen, one day's table": ["screen", *registry, "--hotspots", day, "--out", folder / "day"],
        "screen, one P-Tree scene": ["screen", *registry, "--scenes", scene, "--out", folder / "scene"],
        "screen, one HSD scene": [
            "screen",
            *registry,
            "--scenes",
            scene.with_name("himawari9-japan"),
            "--out",
            folder / "hsd",
        ],
        "quicklook": ["quicklook", "--scenes", scene, "--out", folder / "look.png"],
    }
    rows = [
        {"command": name, "wall, s": command_cost("-m", "fireproc", *words).wall} for name, words in commands.items()
    ]
    print_table("From a cold start", rows)


def main() -> None:
    rows: dict[str, dict[str, object]] = {}
    for name, size in (("small", 1), ("10×", 10)):
        with tempfile.TemporaryDirectory() as scratch:
            for job, given, arguments, options in cases(Path(scratch), size):
                command, python = seconds(Path(scratch), job, arguments, options)
                row = rows.setdefault(job, {"job": job, "small input": given})
                row |= {f"{name}: command": command, f"{name}: Python": python}
            if size == 1:
                cold_starts(Path(scratch))
    print_table("Wall seconds, start-up included", list(rows.values()))


if __name__ == "__main__":
    main()
