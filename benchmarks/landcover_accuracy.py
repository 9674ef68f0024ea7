"""Land-cover accuracy on the real labelled sets, by polygon, beside the paper's setting."""

import json
import tempfile
from pathlib import Path

import fireproc
from benchmarks.harness import SHARED_DATA, print_table

DATA = SHARED_DATA / "sentinel2"
SETS = {
    "Germany": {
        "labels": DATA / "germany" / "pixels.csv.gz",
        "label_column": "Label",
        "group_column": ["Region", "ID"],
        "hold_out": "Region",
    },
    "Deva": {"images": DATA / "deva", "labels": DATA / "deva" / "train_polys.shp", "label_column": "class"},
    "Amazon": {
        "images": DATA / "amazon",
        "labels": DATA / "amazon" / "polygons.geojson",
        "label_column": "class",
        "classes": "dryout=barren",
        "offset": -1000,
    },
}


def figures(scores):
    return {
        "overall %": 100 * scores["overall_accuracy"],
        "kappa": scores["kappa"],
        "forest producer's %": 100 * scores["producers_accuracy"]["forest"],
        "forest user's %": 100 * scores["users_accuracy"]["forest"],
    }


def main():
    for name, options in SETS.items():
        rows = []
        for method in ("default", "paper"):
            with tempfile.TemporaryDirectory() as out:
                fireproc.classify(**options, method=method, compare=True, out=out, workers=0)
                report = json.loads(Path(out, "accuracy.json").read_text())
            results = report["classifiers"]
            if held := report.get("held_out"):
                results |= {f"{region} held out": scores for region, scores in held["each"].items()}
                results["each region held out in turn"] = held["all"]
            rows += [{"method": method, "classifier": label, **figures(scores)} for label, scores in results.items()]
        print_table(f"{name}: {report['pixels']:,} pixels of {report['split']['groups']} polygons, five folds", rows)


if __name__ == "__main__":
    main()
