"""Land-cover accuracy on the real labelled sets, by polygon, beside the paper's setting."""

import json
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import fireproc
from benchmarks.harness import SHARED_DATA, print_table
from fireproc.landcover.classes import CLASSES
from fireproc.landcover.classifiers import fit_forest_and_discriminant
from fireproc.landcover.familiarity import Signatures, is_doubtful
from fireproc.landcover.features import Features
from fireproc.landcover.images import LAND_BANDS
from fireproc.landcover.training import train
from fireproc.pipelines import classify_training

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


def transfer():
    """Each region's model on each other region's labelled pixels, and whether `classify` would doubt it there."""
    regions = {}
    for name, options in SETS.items():
        with tempfile.TemporaryDirectory() as out, mock.patch.object(classify_training, "train", wraps=train) as spy:
            fireproc.classify(**options, texture=False, out=out, workers=0)
        samples = spy.call_args.args[0]
        places = samples.labels.regions[samples.owners]
        for place in np.unique(places):
            regions[place or name] = samples.planes[places == place], samples.codes[places == place]
    features, forest = Features(LAND_BANDS, texture=False), CLASSES["forest"]
    german = [name for name in regions if name not in SETS]
    trials = [([one], [other for other in regions if other != one]) for one in regions]
    trials += [([other for other in german if other != one], [one]) for one in german] + [(german, ["Deva", "Amazon"])]
    outcomes = []
    for sources, targets in trials:
        bands, codes = (np.concatenate(part) for part in zip(*map(regions.get, sources), strict=True))
        model, signatures = fit_forest_and_discriminant(features.table(bands), codes), Signatures.fit(bands, codes)
        for bands, codes in map(regions.get, targets):
            mapped = model.predict(features.table(bands))
            outcomes.append((np.mean(mapped[codes == forest] == forest), is_doubtful(signatures.count(bands, mapped))))
    found, doubted = np.array(outcomes).T
    groups = {"under 80%": found < 0.8, "80% or more": found >= 0.8}
    rows = [
        {"forest found": name, "moves": is_.sum(), "doubted": int(doubted[is_].sum())} for name, is_ in groups.items()
    ]
    print_table("A model moved to another region", rows)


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
    transfer()


if __name__ == "__main__":
    main()
