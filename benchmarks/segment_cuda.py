"""`segment` from files to masks on a host with a card: the card against all of the host's cores."""

import os
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks.harness import SHARED_DATA, job_cost, print_table
from fireproc.segmentation.devices import count_cards

PHOTOS = {"default": (200, 2_000), "mstpp": (200,), "gk-rgb": (2_000,)}


def main() -> None:
    if not count_cards():
        print("No GPU, so nothing was timed.")
        return
    originals, rows = sorted((SHARED_DATA / "images" / "flame" / "images").iterdir()), []
    for method, counts in PHOTOS.items():
        for count in counts:
            with tempfile.TemporaryDirectory() as folder:
                (photos := Path(folder, "photos")).mkdir()
                for index, path in zip(range(count), cycle(originals)):
                    (photos / f"{index}-{path.name}").symlink_to(path)
                flags = "--images", photos, "--method", method
                walls = {
                    f"{device}, s": job_cost("segment", *flags, "--device", device, "--out", Path(folder, device)).wall
                    for device in ("cpu", "cuda")
                }
            rows.append({"method": method, "photos": count} | walls)
    print_table(f"Photos of many sizes, start-up included, with {os.cpu_count()} cores", rows)


if __name__ == "__main__":
    main()
