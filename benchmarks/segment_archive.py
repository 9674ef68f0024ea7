"""`segment` from files to masks against a plain OpenCV loop, and planning a million files."""

import os
import tempfile
from pathlib import Path

from benchmarks.harness import SHARED_DATA, command_cost, job_cost, print_table
from tests.segmentation import plain_gkrgb

PHOTOS = sorted((SHARED_DATA / "images" / "bowfire" / "images").iterdir())
COPIES = 12
PLANNED = 1_000_000
LINKS_A_FILE = 50_000


def files_to_masks(folder: Path) -> None:
    (photos := folder / "photos").mkdir()
    for copy in range(COPIES):
        for path in PHOTOS:
            (photos / f"{copy}-{path.name}").symlink_to(path)
    flags = "--images", photos, "--method", "gk-rgb", "--workers", 2, "--out", folder / "out"
    job_cost("segment", "--images", PHOTOS[0], "--method", "gk-rgb", "--out", folder / "warm")  # compiles the kernels
    costs = {
        "OpenCV loop, on all its threads": command_cost(plain_gkrgb.__file__, photos, folder / "plain"),
        "segment --method gk-rgb --workers 2": job_cost("segment", *flags),
        "the same again, all done": job_cost("segment", *flags),
    }
    plain = next(iter(costs.values()))
    rows = [
        {"command": name, "wall s": cost.wall, "CPU s": cost.cpu, "speed-up": plain.wall / cost.wall}
        for name, cost in costs.items()
    ]
    print_table(f"{COPIES * len(PHOTOS):,} photos of 640×480 from files to masks, start-up included", rows)


def planning(folder: Path) -> None:
    (photos := folder / "million").mkdir()
    for index in range(PLANNED):
        if index % LINKS_A_FILE == 0:
            (original := folder / f"original-{index}").write_bytes(b"not read")
        os.link(original, f"{photos}/camera{index % 40:02}_20230815_{index:07}.jpg")
    cost = job_cost("segment", "--images", photos, "--method", "gk-rgb", "--dry-run", "--out", folder / "planned")
    print_table(f"Planning {PLANNED:,} files in one folder", [{"wall s": cost.wall, "peak MB": cost.peak_mb}])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        files_to_masks(Path(folder))
        planning(Path(folder))


if __name__ == "__main__":
    main()
