import json
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.metrics import cohen_kappa_score

import fireproc
from fireproc.errors import InputError
from fireproc.landcover import classifiers
from fireproc.landcover.accuracy import group_folds, scores
from fireproc.landcover.classes import CLASS_NAMES
from fireproc.landcover.labels import LabelOptions, read_shapes
from fireproc.landcover.model import Model
from fireproc.simulation.sentinel2 import BANDS


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr(classifiers, "TREES", 10)


@pytest.fixture
def train(scene, few_trees):
    def run(labels, **options):
        if isinstance(labels, geopandas.GeoDataFrame):
            labels.to_file("labels.shp", encoding="utf-8")
            labels = "labels.shp"
        defaults = {"images": scene.stack, "label_column": "class", "out": "out", "workers": 0}
        fireproc.classify(labels=labels, **defaults | options)
        return json.loads(Path("out/accuracy.json").read_text())

    return run


@pytest.fixture
def pixels(scene):
    rows, columns = np.mgrid[2:192:8, 2:192:8].reshape(2, -1)
    table = pd.DataFrame(scene.bands[:, rows, columns].T + 0.25, columns=BANDS)
    names = [CLASS_NAMES[code] for code in scene.classes[rows, columns]]
    return table.assign(**{"class": names, "field": rows // 32, "side": columns // 32})


def test_scores():
    truth, predicted = np.array([1, 1, 1, 1, 3, 3, 6]), np.array([1, 1, 1, 3, 3, 1, 1])
    found = scores(truth, predicted, [1, 3, 6])
    assert found["confusion_matrix"] == [[3, 1, 0], [1, 1, 0], [1, 0, 0]]
    assert found["producers_accuracy"] == {"forest": 0.75, "cropland": 0.5, "water": 0}
    assert found["users_accuracy"] == {"forest": 0.6, "cropland": 0.5, "water": None}
    expected = 4 / 7, cohen_kappa_score(truth, predicted)
    assert (found["overall_accuracy"], found["kappa"]) == pytest.approx(expected, abs=1e-5)


def test_folds_never_split_a_group():
    groups = np.random.default_rng(0).integers(0, 40, 1000)
    folds = group_folds(groups % 3 + 1, groups)
    assert len(set(zip(groups, folds, strict=True))) == 40
    assert set(folds) == set(range(5))


def test_classes_that_only_their_polygon_tells_apart_score_no_better_than_chance(train):
    random = np.random.default_rng(0)
    field = np.arange(60).repeat(20)
    table = pd.DataFrame(random.uniform(100, 3000, (60, 10))[field] + random.normal(0, 5, (1200, 10)), columns=BANDS)
    table.assign(field=field, **{"class": np.where(field % 2, "forest", "water")}).to_csv("pixels.csv")
    report = train("pixels.csv", images=None, group_column="field")
    assert report["classifiers"][report["classifier"]]["overall_accuracy"] < 0.7


def test_the_papers_setting_compares_four_classifiers_on_three_bands(scene, train):
    report = train(scene.labels.assign(geometry=scene.labels.buffer(-30)), method="paper")
    assert set(report["classifiers"]) == {"random forest", "support vector machine", "neural network", "decision tree"}
    assert all(one["overall_accuracy"] > 0.6 for one in report["classifiers"].values())
    model = Model.read("out/model.safetensors")
    assert (model.training.features.bands, model.forest.feature_count) == (("B02", "B03", "B04"), 3)
    assert model.forest.linear_votes == 0


def test_users_names_a_dissolved_layer_and_a_label_outside(scene, train, caplog):
    labels = scene.labels.replace({"forest": " 林地", "cropland": "Paddy, wet", "water": "pond"}).dissolve("class")
    outside = geopandas.GeoDataFrame(
        {"class": ["Built-up", None]}, geometry=[shapely.box(0, 0, 9, 9)] * 2, crs=scene.crs
    )
    labels = pd.concat([labels.reset_index(), outside]).rename(columns={"class": "CLASS"})
    report = train(labels, classes="paddy,wet=cropland, pond=ignore")
    assert report["classes"] == ["forest", "grassland", "cropland", "impervious", "barren"]
    assert (report["split"], report["pixels"]) == ({"by": "polygon", "groups": 15, "folds": 5}, 15 * 81)
    assert "outside the images (7)" in caplog.text


def test_a_pixel_is_used_once_and_not_if_two_classes_claim_it(scene, train):
    pd.concat([scene.labels, scene.labels[:2].assign(**{"class": ["forest", "water"]})]).to_parquet("labels.parquet")
    assert train("labels.parquet")["pixels"] == 17 * 81


def test_points_are_grouped_in_blocks_and_neighbours_stay_together():
    east = np.r_[np.arange(0, 3000, 20), 20_000, 40_000]
    points = geopandas.points_from_xy(500_000 + east, np.full(len(east), 3e6), crs="EPSG:32649")
    geopandas.GeoDataFrame({"class": "forest"}, range(len(east)), geometry=points).to_file("points.gpkg")
    labels = read_shapes("points.gpkg", LabelOptions("class", {}))
    assert (len(set(labels.groups[:-2])), len(set(labels.groups)), labels.group_kind) == (1, 3, "1 km block")


def test_points_in_a_table_are_looked_up_in_the_images(scene, train):
    places = scene.labels.centroid.to_crs("EPSG:4326")
    table = pd.DataFrame({"Lat": places.y, "Lon": places.x, "class": scene.labels["class"], "plot": range(18)})
    table.to_excel("points.xlsx")
    assert train("points.xlsx", group_column="plot")["pixels"] == 18


def test_a_pixel_table_trains_a_model_that_maps_images(scene, train, pixels):
    pixels.to_csv("clean.csv.gz")
    report = train("clean.csv.gz", group_column=["field", "side"], hold_out="side")
    assert (report["split"]["groups"], len(report["held_out"]["each"])) == (36, 6)
    found = fireproc.classify(images=scene.stack, model="out/model.safetensors", out="again", workers=0)
    assert np.mean(found.values == scene.classes) > 0.9

    written = Path("out/model.safetensors").stat().st_mtime_ns
    messy = pixels.rename(columns={"B02": "b2", "class": "Class"}).to_csv(sep=";", decimal=",")
    Path("messy.csv").write_text(f"Samples\n\n{messy}\n\n", "utf-8-sig")
    assert train("messy.csv", group_column=["field", "side"], hold_out="side") == report
    assert Path("out/model.safetensors").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda labels: labels.assign(geometry=labels.translate(9000)), {}, "all lie outside the images"),
        (lambda labels: labels.set_crs(None, allow_override=True), {}, "no coordinate system"),
        (lambda labels: labels.drop(labels.index[labels["class"] == "water"][1:]), {}, "'water' .* only one polygon"),
        (lambda labels: labels.replace({"water": "swamp"}), {}, "unknown class 'swamp'"),
        (lambda labels: labels.assign(**{"class": labels.index % 3 + 1}), {}, "unknown class '1'"),
        (lambda labels: labels, {"classes": "forest=ignore"}, "must label forest"),
        (lambda labels: labels, {"classes": {"forest": "wood"}}, "unknown class in --classes 'wood'"),
        (lambda labels: labels, {"label_column": "clas"}, "did you mean 'class'"),
        (lambda labels: labels, {"label_column": None}, "give --label-column"),
        (lambda labels: labels, {"bands": "B02,B13"}, "unknown band in --bands 'B13'"),
        (lambda labels: labels, {"images": None}, "give --images"),
        (lambda labels: labels, {"model": "x"}, "not both"),
    ],
)
@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_bad_labels_are_named(scene, train, change, options, message):
    with pytest.raises(InputError, match=message):
        train(change(scene.labels), **options)


def test_bad_pixel_tables_are_named(train, pixels):
    for table, options, message in [
        (pixels, {"group_column": None}, "give --group-column"),
        (pixels, {"label_column": "label"}, "no header has 'label'"),
        (pixels.assign(B04=["12x", *pixels.B04[1:]]), {}, "line 2 of .* '12x' under B04"),
        (pixels.assign(**{band: pixels[band] + 1000 for band in BANDS}), {}, "--offset -1000"),
    ]:
        table.to_csv("pixels.csv")
        with pytest.raises(InputError, match=message):
            train("pixels.csv", **{"group_column": "field"} | options)


def test_real_polygons_in_another_crs_on_bands_of_two_sizes(shared_data, train):
    deva = shared_data / "sentinel2" / "deva"
    report = train(deva / "train_polys.shp", images=deva)
    assert report["split"]["groups"] == 59
    assert report["classifiers"][report["classifier"]]["overall_accuracy"] > 0.9
