"""Write a sample of each stored format, from simulated input: `python -m tests.formats.make_samples`.

Run it once for each new format version. The samples of earlier versions stay, as later releases must open them.
"""

import tempfile
from pathlib import Path

import fsspec
import numpy as np
import torch
from PIL import Image

import fireproc
from fireproc.segmentation.checkpoints import write_weights
from fireproc.segmentation.cubes import write_cube
from fireproc.simulation.sentinel2 import write_sentinel2
from fireproc.store.provenance import FORMAT_VERSION

SAMPLES = Path(__file__).with_name("samples")
# Inputs lie in memory, so that no sample holds a path of the machine that made it.
INPUT = "memory://input"
BOX = (111.2, 27.2, 111.5, 27.5)
FLARE = "latitude,longitude,time,frp\n" + "".join(
    f"27.3,111.3,{year}-{month:02}-{day:02}T05:00Z,20\n"
    for year in (2021, 2022)
    for month in range(1, 13)
    for day in (5, 15, 25)
)


def write_inputs(folder):
    period = {"start": "2023-03-01", "end": "2023-03-01", "hours": "12:00-13:00", "every": 60}
    fireproc.simulate(bbox=(111, 27, 111.7, 27.7), out=folder, workers=0, **period)
    (folder / "flare.csv").write_text(FLARE)
    fields = np.tile(np.array([[1, 6], [6, 1]], np.uint8), (2, 2)).repeat(16, 0).repeat(16, 1)
    write_sentinel2(str(folder / "fields"), fields, (111.3, 27.3, 111.3064, 27.3064), seed=0)
    photo = Image.new("RGB", (32, 24), "darkgreen")
    photo.paste("orange", (8, 8, 20, 20))
    photo.save(folder / "photo.png")
    fsspec.filesystem("memory").put(f"{folder}/", f"{INPUT}/", recursive=True)


def write_outputs(out):
    def job(name, **options):
        getattr(fireproc, name)(out=f"{out}/{name}", workers=0, **options)

    job("detect", scenes=f"{INPUT}/archive")
    job("subset", scenes=f"{INPUT}/archive", bbox=BOX)
    job("mine", hotspots=f"{INPUT}/flare.csv")
    job("screen", hotspots=f"{INPUT}/flare.csv", registry=f"{out}/mine")
    job("classify", images=f"{INPUT}/fields/images", labels=f"{INPUT}/fields/labels.geojson", label_column="class")
    fsspec.filesystem("memory").rm(f"{out}/classify/parts/samples", recursive=True)  # large, and of the same format
    job("segment", images=f"{INPUT}/photo.png", method="gk-rgb")
    write_weights({"bias": torch.ones(3)}, f"{out}/weights.safetensors", "unet")
    write_cube(np.ones((31, 2, 2), np.float32), f"{out}/spectra.nc")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as inputs:
        write_inputs(Path(inputs))
    write_outputs("memory://output")
    fsspec.filesystem("memory").get("memory://output/", f"{SAMPLES / str(FORMAT_VERSION)}/", recursive=True)
