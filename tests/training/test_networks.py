import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional

from fireproc.segmentation.checkpoints import SHIPPED
from fireproc.segmentation.methods import choose_method
from fireproc.segmentation.networks.encoder import Encoder
from fireproc.segmentation.training.mask_lesson import score_photos
from fireproc.segmentation.training.photos import find_photos, read_photos


@pytest.fixture(scope="module")
def default():
    return choose_method("default", {}).build("cpu")


@pytest.mark.parametrize("training", [False, True])
def test_a_folded_layer_equals_its_convolution_and_batch_norm(training, encoder):
    tensors, network = load_file(encoder), Encoder()
    network.adopt(tensors)
    features = torch.randn(2, 144, 9, 12, requires_grad=training)
    norm = [tensors[f"blocks.2.0.bn2.{part}"] for part in ("running_mean", "running_var", "weight", "bias")]
    convolved = functional.conv2d(features, tensors["blocks.2.0.conv_dw.weight"], stride=2, padding=2, groups=144)
    expected = functional.relu6(functional.batch_norm(convolved, *norm))
    torch.testing.assert_close(network.stages[1][0].depthwise(features), expected)


@pytest.mark.parametrize("size", [(1, 1), (5, 4000), (3000, 7), (481, 639)])
def test_a_mask_has_its_photos_size(size, default):
    (result,) = default.segment(np.random.default_rng(0).integers(0, 256, (1, *size, 3), np.uint8))
    assert (result.mask.shape, result.mask.dtype) == (size, np.uint8)
    assert 0 <= result.score <= 1


def test_photos_of_a_batch_do_not_interact(default):
    photos = np.random.default_rng(0).integers(0, 256, (2, 40, 60, 3), np.uint8)
    np.testing.assert_allclose(default.logits(photos)[1], default.logits(photos[1:])[0], atol=1e-3)


def test_the_shipped_weights_fit_their_budget():
    sizes = {path.stem: path.stat().st_size for path in SHIPPED.glob("*.safetensors")}
    assert sizes.keys() == {"default", "unet", "mstpp"}
    assert sum(sizes.values()) <= 15e6


def test_the_shipped_model_segments_and_ranks_held_out_photos(default, shared_data):
    sources = find_photos({kind: shared_data / "images" / kind for kind in ("flame", "smoke", "nofire")})
    photos = read_photos([source for source in sources if source.held_out][::5])
    figures = score_photos(default, photos)
    assert figures["flame_iou"] > 0.62 and figures["smoke_iou"] > 0.6 and figures["false_alarms"] < 0.1
    scores = np.array([default.segment(photo.pixels[None])[0].score for photo in photos])
    burning = np.array([photo.source.kind != "nofire" for photo in photos])
    assert (scores[burning, None] > scores[~burning]).mean() > 0.95
