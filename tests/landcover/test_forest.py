from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from fireproc.errors import InputError
from fireproc.landcover.features import Features
from fireproc.landcover.forest import Forest
from fireproc.landcover.model import Model


@given(
    seed=st.integers(0, 1000),
    kind=st.sampled_from([RandomForestClassifier, ExtraTreesClassifier]),
    trees=st.sampled_from([1, 2, 10, 23]),
    leaf=st.sampled_from([1, 3, 200]),
    classes=st.integers(1, 9),
)
def test_labels_are_scikit_learns_with_ties_mixed_leaves_and_values_on_thresholds(seed, kind, trees, leaf, classes):
    random = np.random.default_rng(seed)
    features = (random.integers(0, 8, (200, 4)) / 7).astype(np.float32)
    fitted = kind(trees, min_samples_leaf=leaf, random_state=seed).fit(features, 3 * random.integers(0, classes, 200))
    thresholds = np.concatenate([tree.tree_.threshold for tree in fitted.estimators_]).astype(np.float32)
    pixels = random.choice(np.r_[thresholds, np.nextafter(thresholds, 9), features.ravel()], (4200, 4))
    assert np.array_equal(Forest.from_sklearn(fitted).predict(pixels), fitted.predict(pixels))


def test_the_linear_vote_is_added_to_the_trees():
    random = np.random.default_rng(0)
    pixels = random.random((3000, 5), np.float32)
    fitted = RandomForestClassifier(30, random_state=0).fit(pixels[:300], random.integers(1, 4, 300))
    linear = random.normal(size=(3, 6)).astype(np.float32)
    linear[:, -1] = -linear[:, :-1].sum(axis=1) / 2
    forest = replace(Forest.from_sklearn(fitted), linear=linear, linear_votes=np.array([15]))
    votes = sum(tree.predict_proba(pixels) for tree in fitted.estimators_)
    votes += 15 * np.eye(3)[(pixels @ linear[:, :-1].T + linear[:, -1]).argmax(axis=1)]
    assert np.array_equal(forest.predict(pixels), votes.argmax(axis=1) + 1)
    assert 0.2 < np.mean(forest.predict(pixels) != fitted.predict(pixels)) < 0.8


def test_an_image_gets_the_labels_of_its_table_of_features(scene):
    model = Model.read(str(scene.model))
    features, bands = model.training.features, scene.bands[:, :101, :90].astype(np.float32)
    planes, _ = features.planes(bands, np.ones(bands.shape[1:], bool))
    wanted = np.random.default_rng(0).random(planes.shape[1:]) < 0.7
    labels = model.forest.predict_image(planes, wanted, features.pairs)
    assert np.array_equal(labels[wanted], model.forest.predict(features.table(planes[:, wanted].T)))
    assert not labels[~wanted].any()


def test_texture_is_the_mean_and_spread_of_the_clear_neighbours():
    random = np.random.default_rng(0)
    band, clear = random.integers(1, 60000, (1, 27, 30)).astype(np.float32), random.random((27, 30)) < 0.8
    planes, _ = Features(("B04",)).planes(band, clear)
    near, far = band[0, 12:17, 15:20][clear[12:17, 15:20]], band[0, 2:27, 5:30][clear[2:27, 5:30]]
    assert planes[:, 2, 5] == pytest.approx([band[0, 14, 17], near.mean(), near.std(), far.mean(), far.std()], 1e-5)


@pytest.mark.parametrize(("array", "place", "value"), [("nodes", (0, 0), 999), ("nodes", (0, 2), 0), ("codes", 0, 9)])
def test_a_damaged_model_is_refused_before_it_runs(scene, tmp_path, array, place, value):
    with safetensors.safe_open(scene.model, "numpy") as file:
        arrays, metadata = file.get_tensors(), file.metadata()
    arrays[array][place] = value
    safetensors.numpy.save_file(arrays, tmp_path / "model", metadata)
    with pytest.raises(InputError, match="is damaged"):
        Model.read(str(tmp_path / "model"))


def test_another_file_is_no_model(scene):
    with pytest.raises(InputError, match=r"stack\.tif is not a model"):
        Model.read(str(scene.stack))
