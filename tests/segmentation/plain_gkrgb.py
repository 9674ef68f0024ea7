"""GK-RGB as a plain OpenCV script: the baseline of the benchmarks. As a program it turns a folder into masks."""

import sys
from pathlib import Path

import cv2
import numpy as np

CRITERIA = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 10, 1.0)


def plain_gkrgb(rgb):
    """With one attempt of at most ten iterations, which is as cheap as people make `cv2.kmeans`."""
    pixels = cv2.GaussianBlur(rgb, (5, 5), 0).reshape(-1, 3).astype(np.float32)
    _, labels, centres = cv2.kmeans(pixels, 4, None, CRITERIA, 1, cv2.KMEANS_PP_CENTERS)
    red, green, blue = centres.round().T
    return ((red > green) & (green > blue) & (red >= 190))[labels].reshape(rgb.shape[:2]).view(np.uint8)


if __name__ == "__main__":
    photos, out = map(Path, sys.argv[1:])
    out.mkdir()
    for path in photos.iterdir():
        cv2.imwrite(str(out / f"{path.name}.png"), plain_gkrgb(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)))
