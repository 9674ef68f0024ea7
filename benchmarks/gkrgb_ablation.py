"""The GK-RGB paper's ablation table, on all the BoWFire masks and on the six photos that it probably used."""

import numpy as np

from benchmarks.harness import SHARED_DATA, print_table
from fireproc.segmentation.images import read_photo
from fireproc.segmentation.masks import decode_mask
from fireproc.segmentation.methods import choose_method
from fireproc.segmentation.metrics import confusion, mask_scores
from tests.segmentation.plain_gkrgb import plain_gkrgb

BOWFIRE = SHARED_DATA / "images" / "bowfire"
LIKELY_PHOTOS = ("fire014", "fire019", "fire058", "fire117", "fire023", "fire115")
SCORES = ("accuracy", "iou", "f1")
PUBLISHED = {
    "rgb": (93.89, 57.43, 72.41),
    "gaussian-rgb": (95.14, 66.73, 79.92),
    "k-means-rgb": (97.49, 79.92, 88.66),
    "gk-rgb": (97.71, 81.34, 89.61),
}


def main() -> None:
    truths = {path.stem: decode_mask(path.read_bytes(), path.name) > 0 for path in sorted(BOWFIRE.glob("masks/*"))}
    photos = {name: read_photo(BOWFIRE / "images" / f"{name}.jpg").rgb for name in truths}
    likely = [name for name in LIKELY_PHOTOS if name in truths]
    rows = []
    for method in (*PUBLISHED, "gk-rgb by cv2.kmeans"):
        segmenter = choose_method(method, {}).build("cpu") if method in PUBLISHED else None
        scores = {}
        for name, rgb in photos.items():
            mask = segmenter.segment(rgb[None])[0].mask if segmenter else plain_gkrgb(rgb)
            scores[name] = [100 * mask_scores(confusion(mask > 0, truths[name]))[score] for score in SCORES]
        columns = {
            f"all {len(scores)}": np.mean(list(scores.values()), 0),
            f"likely {len(likely)}": np.mean([scores[name] for name in likely], 0),
            "the paper": PUBLISHED.get(method, ()),
        }
        rows.append({"method": method} | {key: " / ".join(f"{x:.1f}" for x in means) for key, means in columns.items()})
    print_table("GK-RGB on BoWFire: mean accuracy / IoU / F1, %", rows)


if __name__ == "__main__":
    main()
