"""The shipped networks: their accuracy on held-out photos, and their cost against OpenCV's GK-RGB."""

from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks.harness import SHARED_DATA, cpu_seconds, print_table
from fireproc.segmentation.methods import choose_method
from fireproc.segmentation.metrics import confusion, mask_scores
from fireproc.segmentation.names import pair_by_name
from fireproc.segmentation.training.mask_lesson import is_flagged
from fireproc.segmentation.training.photos import FLAME, SMOKE, PhotoSource, find_photos, read_photos
from fireproc.segmentation.truth import find_truth
from fireproc.store.listing import list_files
from tests.segmentation.plain_gkrgb import plain_gkrgb

IMAGES = SHARED_DATA / "images"
EVERYDAY = Path(__file__).resolve().parents[1] / "everyday"
METHODS = ("default", "unet")
SCORES = ("iou", "f1", "precision", "recall", "kappa")


def training_photos():
    return read_photos(find_photos({kind: IMAGES / kind for kind in ("flame", "smoke", "nofire")}))


def bowfire():
    entries, truths = list_files(IMAGES / "bowfire" / "images"), find_truth(IMAGES / "bowfire" / "masks")
    pairs = pair_by_name([truth.name for truth in truths], [entry.name for entry in entries])
    return read_photos([PhotoSource("flame", entries[at], truths[truth], "", True) for truth, at in pairs.items()])


def everyday_photos():
    if not EVERYDAY.is_dir():
        print("Everyday photos are left out: python tools/everyday_photos.py everyday")
        return []
    return read_photos([source for source in find_photos({"nofire": EVERYDAY}) if source.held_out])


def scored_sets(photos):
    """The held-out photos that show a class, by a title and that class."""

    def held_out(kind, prefix=""):
        return [
            p for p in photos if p.source.held_out and p.source.kind == kind and p.source.entry.name.startswith(prefix)
        ]

    sets = {
        ("flame, BoWFire", FLAME): bowfire(),
        ("flame, val", FLAME): held_out("flame"),
        ("smoke, val web", SMOKE): held_out("smoke", "web"),
        ("smoke, val towers", SMOKE): held_out("smoke", "tower"),
    }
    return {(title, index): [p for p in part if p.shows(index)] for (title, index), part in sets.items()}, held_out(
        "nofire"
    )


def mean_scores(masks, truths):
    """Percentages, averaged over photos. An empty mask counts as a precision of 0."""
    rows = [mask_scores(confusion(mask, truth)) for mask, truth in zip(masks, truths, strict=True)]
    return {name: 100 * float(np.nan_to_num([row[name] for row in rows]).mean()) for name in SCORES}


def flagged_share(masks):
    return 100 * float(np.mean([is_flagged(mask) for mask in masks]))


def accuracy(segmenters, sets, nofire):
    rows, alarms = [], []
    for method, segmenter in segmenters.items():
        clear = []
        for title, photos in nofire.items():
            clear += (results := [segmenter.segment(photo.pixels[None])[0] for photo in photos])
            flagged = sum(is_flagged(result.mask) for result in results)
            alarms.append({"method": method, "set": title, "photos": len(photos), "flagged": flagged})
        for (title, index), photos in sets.items():
            results = [segmenter.segment(photo.pixels[None])[0] for photo in photos]
            masks = [result.mask >> index & 1 > 0 for result in results]
            ranked = roc_auc_score([1] * len(results) + [0] * len(clear), [result.score for result in results + clear])
            rows.append(
                {"method": method, "set": title, "photos": len(photos)}
                | mean_scores(masks, [photo.labels[..., index] == 1 for photo in photos])
                | {"left empty": sum(not mask.any() for mask in masks), "score's AUC": ranked}
            )
    print_table("Mean scores a photo, %; AUC against the fire-free val photos", rows)
    print_table("Fire-free val photos with over 0.5% of their pixels flagged", alarms)


def timing(segmenters, photos):
    plain = cpu_seconds(lambda: [plain_gkrgb(photo) for photo in photos])
    rows = [{"method": "cv2.GaussianBlur + cv2.kmeans", "CPU ms": 1000 * plain / len(photos)}]
    for method, segmenter in segmenters.items():
        seconds = cpu_seconds(lambda segmenter=segmenter: [segmenter.segment(photo[None]) for photo in photos])
        rows.append({"method": method, "CPU ms": 1000 * seconds / len(photos), "speed-up": plain / seconds})
    print_table("A 640×480 photo to its mask, float32, one thread", rows)


def main():
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    segmenters = {method: choose_method(method, {}).build("cpu") for method in METHODS}
    sets, nofire = scored_sets(training_photos())
    accuracy(segmenters, sets, {"sky": nofire, "everyday": everyday_photos()})
    timing(segmenters, [photo.pixels for photo in sets["flame, BoWFire", FLAME][::8]])


if __name__ == "__main__":
    main()
