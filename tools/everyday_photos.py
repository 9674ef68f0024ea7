"""Gather the fire-free everyday photos that the default model learns from: python tools/everyday_photos.py FOLDER

They come from Debian 12's packages, which are fetched with apt-get and unpacked, not installed. Whole sources are held
out, so no photo has a twin in the other split.
"""

import csv
import hashlib
import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

SOURCES = {
    "gcompris-qt-data": {
        "train": "categorization|clickgame|details|erase|explore_(farm_animals|monuments|world_music)|louis-braille",
        "val": "explore_world_animals",
    },
    "mate-backgrounds": {"train": ".*"},
    "plasma-workspace-wallpapers": {"train": ".*"},
    "tuxpaint-data": {"train": "(?!ex_).*"},
    "lomiri-wallpapers-16.04": {"val": ".*"},
    "lomiri-wallpapers-20.04": {"val": ".*"},
    "opencv-doc": {"val": "(?!left|right|text).*"},
    "palapeli-data": {"val": ".*"},
}
"""For each package and split, the names of the files to take, without their suffix."""
STEAM = {"4c0afacf39"}
"""A plume of steam, which is too like smoke to teach as its opposite."""
LEAST_SIDE, KEPT_SIDE = 200, 448


def encoded_images(path: Path) -> Iterator[bytes]:
    if path.suffix == ".jpg" and "/html/" not in str(path):
        yield path.read_bytes()
    elif path.suffix == ".rcc":  # a Qt resource file, which stores WebP images as they are
        content = path.read_bytes()
        for match in re.finditer(rb"RIFF(....)WEBP", content, re.DOTALL):
            yield content[match.start() : match.start() + 8 + int.from_bytes(match[1], "little")]


def as_photo(content: bytes) -> Image.Image | None:
    """The reduced image, unless it is an icon or a drawing on a plain ground."""
    image = Image.open(io.BytesIO(content))
    if min(image.size) < LEAST_SIDE:
        return None
    image.thumbnail((KEPT_SIDE, KEPT_SIDE))
    rgba = np.asarray(image.convert("RGBA"))
    plain = np.bincount(rgba[..., 1].ravel() // 2).max() > 0.3 * rgba[..., 1].size
    return None if plain or rgba[..., 3].min() < 200 else image.convert("RGB")


def package_photos(package: str) -> Iterator[tuple[str, str, Image.Image]]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", "--quiet", "--quiet", package], cwd=folder, check=True)
        subprocess.run(["dpkg", "--extract", *Path(folder).glob("*.deb"), folder], check=True)
        for path in sorted(path for path in Path(folder).rglob("*") if path.is_file()):
            for split in (split for split, names in SOURCES[package].items() if re.fullmatch(names, path.stem)):
                for content in encoded_images(path):
                    if (digest := hashlib.sha256(content).hexdigest()[:10]) not in STEAM and (
                        photo := as_photo(content)
                    ):
                        yield f"{package}-{digest}.jpg", split, photo


def main(folder: Path) -> None:
    (folder / "images").mkdir(parents=True)
    rows, glimpses = [("name", "split")], []
    for name, split, photo in (found for package in SOURCES for found in package_photos(package)):
        glimpse = np.asarray(photo.convert("L").resize((8, 8)), float)
        glimpse = (glimpse - glimpse.mean()) / (glimpse.std() + 1)
        if all(np.abs(glimpse - earlier).mean() > 0.2 for earlier in glimpses):
            glimpses.append(glimpse)
            photo.save(folder / "images" / name, quality=80)
            rows.append((name, split))
    with (folder / "index.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    print(f"{len(rows) - 1} photos in {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
