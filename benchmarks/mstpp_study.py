"""The MST++ paper's tables, repeated with the shipped weights on every held-out photo."""

from itertools import combinations_with_replacement

import numpy as np
import torch

from benchmarks.harness import SHARED_DATA, print_table
from benchmarks.models import flagged_share, mean_scores, scored_sets, training_photos
from fireproc.segmentation.cubes import find_cubes
from fireproc.segmentation.methods import choose_method
from fireproc.segmentation.mstpp.segmenter import network_input, reconstruct
from fireproc.segmentation.training.calibration import SIDES, calibrate, survey
from fireproc.segmentation.training.cameras import read_cameras, render
from fireproc.segmentation.training.cube_lesson import INPUT, CubeLesson, read_scenes
from fireproc.segmentation.training.photos import FLAME, SMOKE
from fireproc.segmentation.training.recipes import calibration_samples, reduced

PIXELS = 256 * 256
"""The paper's size."""
CHANNELS = {FLAME: ("red channel", [1, 0, 0]), SMOKE: ("grey", [0.299, 0.587, 0.114])}


def root_polynomial(photo, degree):
    """The terms of Finlayson, Mackiewicz and Hurlbert (2015), from the linear RGB that MST++ also gets."""
    rgb = network_input(torch.tensor(photo[None]), **INPUT)[0].double().numpy()
    products = [part for order in range(1, degree + 1) for part in combinations_with_replacement(range(3), order)]
    powers = np.unique([np.bincount(part, minlength=3) / len(part) for part in products], axis=0)
    return np.array([np.prod(rgb ** power[:, None, None], axis=0) for power in powers])


def reconstruction(network):
    spectral = SHARED_DATA / "spectral"
    lesson = CubeLesson(read_scenes(find_cubes(spectral / "cave")), read_cameras(spectral / "cameras"))
    cubes = [np.moveaxis(scene[::4, ::4], -1, 0).astype(np.float32) for scene in lesson.scenes.training]
    photos = np.vstack([render(cube, camera) for camera in lesson.cameras for cube in cubes])
    spectra = np.hstack(cubes * len(lesson.cameras)).reshape(31, -1)
    rows = []
    for degree in (1, 2, 3, 4, 6):
        terms = root_polynomial(photos, degree).reshape(-1, spectra.shape[1])
        matrix = np.linalg.solve(terms @ terms.T + 1e-6 * np.eye(len(terms)), terms @ spectra.T).T
        scores = lesson.score(
            lambda photo, m=matrix, d=degree: np.tensordot(m, root_polynomial(photo, d), 1).clip(0, 1)
        )
        rows.append({"method": "linear" if degree == 1 else f"root-polynomial, degree {degree}"} | scores)
    rows.append({"method": "MST++"} | lesson.validate(network))
    title = f"Reconstruction of the {len(lesson.scenes.held_out)} CAVE val scenes"
    print_table(title, [{k: f"{v:.2f}" if k == "psnr" else v for k, v in row.items() if k != "score"} for row in rows])


def thresholded(rule, planes, truths):
    """The calibrated rule's scores, and the IoU if each photo's truth picked its threshold on the same side."""
    best = [
        survey(plane[None], truth).ious[0, SIDES.index(rule.side)].max()
        for plane, truth in zip(planes, truths, strict=True)
    ]
    return mean_scores([rule.flag(plane) for plane in planes], truths) | {"upper bound": 100 * float(np.mean(best))}


def segmentation(spectral, unet):
    photos = training_photos()
    sets, nofire = scored_sets(photos)

    def channel(photo, index):
        return photo @ np.float32(CHANNELS[index][1]) / 255

    def cube(photo):
        return reconstruct(spectral.network, photo[None], **INPUT)[0].numpy()

    band_rules = [spectral.settings.rules[name] for name in ("flame", "smoke")]
    channel_rules = [
        calibrate(
            [survey(channel(photo, index)[None], truth) for photo, truth in calibration_samples(photos, index, 0)]
        )[0]
        for index in (FLAME, SMOKE)
    ]
    rows = []
    for (title, index), part in sets.items():
        pixels, truths = zip(*(pair for photo in part if (pair := reduced(photo, index, PIXELS))[1].any()), strict=True)
        rule = band_rules[index]
        bands = [cube(photo)[rule.index].copy() for photo in pixels]
        methods = {
            CHANNELS[index][0]: thresholded(channel_rules[index], [channel(photo, index) for photo in pixels], truths),
            f"MST++ at {rule.wavelength} nm": thresholded(rule, bands, truths),
            "U-Net": mean_scores([unet.segment(photo[None])[0].mask >> index & 1 > 0 for photo in pixels], truths),
        }
        rows += [{"set": title, "photos": len(pixels), "method": name} | scores for name, scores in methods.items()]
    print_table("Mean scores a photo, %", rows)
    masks = [spectral.segment(reduced(photo, FLAME, PIXELS)[0][None])[0].mask for photo in nofire]
    alarms = {name: flagged_share(mask >> index & 1 for mask in masks) for index, name in enumerate(("flame", "smoke"))}
    print_table("nofire val photos with over 0.5% of their pixels flagged by MST++, %", [alarms])


def main():
    torch.set_num_threads(1)
    spectral, unet = (choose_method(method, {}).build("cpu") for method in ("mstpp", "unet"))
    reconstruction(spectral.network)
    segmentation(spectral, unet)


if __name__ == "__main__":
    main()
