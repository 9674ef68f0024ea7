import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fireproc.segmentation.gkrgb.cpu import CpuGkRgb
from fireproc.segmentation.gkrgb.kernels import cluster_centres, colour_histogram
from fireproc.segmentation.gkrgb.settings import VARIANTS, GkRgb
from fireproc.segmentation.images import read_photo
from fireproc.segmentation.masks import decode_mask
from fireproc.segmentation.metrics import confusion, mask_scores

COLOURS = np.array([(20, 20, 30), (60, 140, 50), (120, 160, 230), (240, 150, 40)])


def quarters(noise):
    """Four stripes, of which the last has a flame's colour."""
    clean = COLOURS.repeat(16, 0)[None].repeat(40, 0)
    return np.random.default_rng(0).normal(clean, noise).clip(0, 255).astype(np.uint8)


def mask_of(rgb, *switches, **settings):
    return CpuGkRgb(GkRgb(*switches, **settings)).segment(rgb[None])[0].mask


def test_the_colour_rule():
    pixels = np.array([[(190, 100, 50), (189, 100, 50), (250, 250, 50), (250, 100, 100), (255, 254, 253)]], np.uint8)
    assert mask_of(pixels, *VARIANTS["rgb"]).tolist() == [[1, 0, 0, 0, 1]]
    assert mask_of(pixels, *VARIANTS["rgb"], red_threshold=189).tolist() == [[1, 1, 0, 0, 1]]


def test_each_step_mends_what_noise_does():
    truth = np.arange(64) >= 48
    wrong = {name: (mask_of(quarters(35), *steps) != truth).mean() for name, steps in VARIANTS.items()}
    assert max(wrong["gk-rgb"], wrong["k-means-rgb"], wrong["gaussian-rgb"]) < wrong["rgb"] / 2


def test_too_few_clusters_lose_the_flame():
    assert mask_of(quarters(5)).any()
    assert not mask_of(quarters(5), clusters=2).any()


def test_centres_are_the_means_of_their_pixels():
    rgb = quarters(8)
    centres = cluster_centres(colour_histogram(rgb.ravel()), np.random.default_rng(0).random((6, 4)))
    assert centres[centres[:, 0].argsort()] == pytest.approx(rgb.reshape(40, 4, 16, 3).mean((0, 2)))


@given(st.integers(1, 30), st.integers(1, 30), st.sampled_from(list(VARIANTS)), st.integers(2, 9), st.integers(0, 99))
def test_the_torch_version_gives_the_same_masks(height, width, variant, clusters, seed):
    gpu = pytest.importorskip("fireproc.segmentation.gkrgb.gpu")
    coarse = np.random.default_rng(seed).integers(0, 256, (2, 4, 4, 3), np.uint8)
    images = np.stack([cv2.resize(image, (width, height)) for image in coarse])
    settings = GkRgb(*VARIANTS[variant], clusters, 120)
    for ours, theirs in zip(
        CpuGkRgb(settings).segment(images), gpu.GpuGkRgb(settings, "cpu").segment(images), strict=True
    ):
        assert np.array_equal(ours.mask, theirs.mask)


def test_mean_iou_on_bowfire(shared_data):
    scores = []
    for path in (shared_data / "images/bowfire/masks").iterdir():
        mask = mask_of(read_photo(path.parents[1] / "images" / f"{path.stem}.jpg").rgb)
        scores.append(mask_scores(confusion(mask > 0, decode_mask(path.read_bytes(), path.name) > 0))["iou"])
    assert len(scores) == 75
    assert np.mean(scores) >= 0.425


def test_the_gpu_code_needs_no_other_libraries():
    pytest.importorskip("torch")
    absent = "fsspec msgspec pyarrow pandas shapely rasterio dask safetensors isal click psutil"
    code = f"import sys; sys.modules.update(dict.fromkeys({absent.split()})); import benchmarks.cuda"
    subprocess.run([sys.executable, "-c", code], cwd=__file__.rpartition("/tests/")[0], check=True)
