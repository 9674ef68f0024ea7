"""Each segmentation method on one thread against its plain version, and its memory on a 20-megapixel photo."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.harness import SHARED_DATA, cpu_seconds, job_cost, print_table
from fireproc.segmentation.images import read_photo
from fireproc.segmentation.methods import choose_method
from fireproc.segmentation.mstpp.network import MSTPlusPlus
from fireproc.segmentation.mstpp.segmenter import network_input, reconstruct
from fireproc.segmentation.precision import float32_inference
from tests.segmentation.literal_mstpp import golden_state, literal_forward
from tests.segmentation.plain_gkrgb import plain_gkrgb

PHOTOS = sorted((SHARED_DATA / "images" / "bowfire" / "images").iterdir())
METHODS = ("rgb", "gk-rgb", "default", "unet", "mstpp")

_PEAK = """
import pathlib, numpy, torch
from fireproc.segmentation.mstpp.segmenter import MSTPlusPlus, reconstruct
from tests.segmentation.literal_mstpp import literal_forward
network, images = MSTPlusPlus(), numpy.random.randint(0, 256, (1, 480, 640, 3), numpy.uint8)
{}
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def peak_mb(statement: str) -> float:
    """Of a whole new process, torch included."""
    words = [sys.executable, "-c", _PEAK.format(statement)]
    return int(subprocess.check_output(words, cwd=Path(__file__).parents[1])) * 1024 / 1e6


def mstpp() -> None:
    network, state, images = MSTPlusPlus(), golden_state(), read_photo(PHOTOS[0]).rgb[None]
    network.load_state_dict(state)
    rgb = network_input(torch.tensor(images)).contiguous()
    outputs = []
    with float32_inference():  # the literal version too is spared denormal numbers
        literal = cpu_seconds(lambda: outputs.append(literal_forward(state, rgb)), repeats=1)
        difference = (network(rgb) - outputs[0]).abs().max().item()
    fast = cpu_seconds(partial(reconstruct, network, images))
    literal_peak = peak_mb("literal_forward(network.state_dict(), torch.rand(1, 3, 480, 640))")
    rows = [
        {"version": "literal", "CPU s": literal, "peak MB": literal_peak},
        {"version": "fireproc", "CPU s": fast, "peak MB": peak_mb("reconstruct(network, images)")}
        | {"speed-up": literal / fast, "largest difference": difference},
    ]
    rows.append({"version": "libraries and model alone", "peak MB": peak_mb("")})
    print_table("MST++ at 640×480, float32, one thread", rows)


def gkrgb() -> None:
    photos = [read_photo(path).rgb for path in PHOTOS[::4]]
    segmenter = choose_method("gk-rgb", {}).build("cpu")
    plain = cpu_seconds(lambda: [plain_gkrgb(rgb) for rgb in photos], repeats=2)
    fast = cpu_seconds(lambda: [segmenter.segment(rgb[None]) for rgb in photos])
    rows = [
        {"version": "cv2.GaussianBlur + cv2.kmeans", "CPU ms": 1000 * plain / len(photos)},
        {"version": "fireproc", "CPU ms": 1000 * fast / len(photos), "speed-up": plain / fast},
    ]
    print_table("GK-RGB at 640×480, one thread", rows)


def large_photo(folder: Path) -> None:
    enlarged = cv2.resize(cv2.imread(str(PHOTOS[0])), (5472, 3648))
    grain = np.random.default_rng(0).integers(0, 8, enlarged.shape, np.uint8)
    cv2.imwrite(str(photo := folder / "large.jpg"), cv2.add(enlarged, grain))
    rows = []
    for method in METHODS:
        cost = job_cost("segment", "--images", photo, "--method", method, "--overlays", "--out", folder / method)
        rows.append({"method": method, "wall s": cost.wall, "peak MB, all processes": cost.total_peak_mb})
    print_table("`segment --overlays` on one 20-megapixel photo, start-up included", rows)


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    gkrgb()
    mstpp()
    with tempfile.TemporaryDirectory() as folder:
        large_photo(Path(folder))


if __name__ == "__main__":
    main()
