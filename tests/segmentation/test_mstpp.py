from pathlib import Path

import numpy as np
import pytest
import xarray
from PIL import Image

import fireproc
from fireproc.errors import InputError
from fireproc.segmentation.bands import BandRule
from fireproc.segmentation.checkpoints import read_weights, write_weights
from fireproc.segmentation.methods import choose_method

torch = pytest.importorskip("torch")

from fireproc.segmentation.mstpp import network as network_module  # noqa: E402
from fireproc.segmentation.mstpp.segmenter import network_input, reconstruct  # noqa: E402
from tests.segmentation.literal_mstpp import golden_state, literal_forward  # noqa: E402

STATE = golden_state()
RGB = np.random.default_rng(0).integers(30, 200, (21, 30, 3), np.uint8)


@pytest.fixture
def network():
    network = network_module.MSTPlusPlus()
    network.load_state_dict(STATE)
    return network


@pytest.fixture
def checkpoint():
    state = {f"module.{key}": tensor for key, tensor in STATE.items()}
    torch.save({"epoch": 3, "iter": 3000, "state_dict": state, "optimizer": {"state": {}}}, "model.pth")
    return "model.pth"


def test_golden_vector(network, shared_data):
    golden = np.load(shared_data / "spectral/golden.npz")
    with torch.inference_mode():
        for output in (network(torch.tensor(golden["input"])), literal_forward(STATE, torch.tensor(golden["input"]))):
            assert np.abs(output.numpy() - golden["output"]).max() <= 2e-5


@pytest.mark.parametrize("shape", [(1, 3, 5, 5), (2, 3, 50, 37)])
def test_tiles_change_nothing(network, shape, monkeypatch):
    monkeypatch.setattr(network_module, "_TILE_VALUES", 8000)
    rgb = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    with torch.inference_mode():
        assert (network(rgb) - literal_forward(STATE, rgb)).abs().max() < 2e-5


def test_gradients_equal_the_literal_ones(network):
    rgb, parameters = (
        torch.rand(2, 3, 8, 16, generator=torch.Generator().manual_seed(0)),
        dict(network.named_parameters()),
    )
    outputs = network(rgb), literal_forward(parameters, rgb)
    fast, literal = (torch.autograd.grad(output.square().mean(), list(parameters.values())) for output in outputs)
    assert all((ours - theirs).norm() <= 1e-3 * theirs.norm() for ours, theirs in zip(fast, literal, strict=True))


def test_a_constant_image_gives_no_nan(network):
    assert reconstruct(network, np.full((1, 8, 8, 3), 77, np.uint8)).isfinite().all()


def test_linearising():
    pixels = torch.tensor([[[[0, 188, 255]]]], dtype=torch.uint8)
    assert network_input(pixels, linearise=True).flatten().tolist() == pytest.approx([0, 0.5, 1], abs=0.005)


def test_cube_and_mask_from_the_authors_checkpoint(checkpoint):
    Image.fromarray(RGB).save("a.png")
    Image.new("RGB", (2, 1), "orange").save("tiny.png")
    rules = {
        "flame_band": 650,
        "flame_threshold": "0.4",
        "smoke_band": 420,
        "smoke_threshold": 0.2,
        "smoke_side": "below",
    }
    table = fireproc.segment(images=".", method="mstpp", weights=checkpoint, cubes=True, out="out", workers=0, **rules)
    stretched = (torch.tensor(RGB).permute(2, 0, 1)[None] - int(RGB.min())) / int(RGB.max() - RGB.min())
    cube = xarray.load_dataset("out/cubes/a.png.nc")["cube"]
    assert np.abs(cube.values - literal_forward(STATE, stretched)[0].clamp(0, 1).numpy()).max() < 2e-5
    expected = (cube.sel(wavelength=650) > 0.4) + 2 * (cube.sel(wavelength=420) < 0.2)
    assert np.array_equal(Image.open("out/masks/a.png.png"), expected)
    assert list(table.score > 0) == [True, False]


def test_a_large_photo_is_reduced_for_the_network(checkpoint):
    options = {"weights": checkpoint, "flame_band": 650, "flame_threshold": "otsu", "max_megapixels": 0.0024}
    (result,) = choose_method("mstpp", options | {"cubes": True}).build("cpu").segment(np.zeros((1, 200, 300, 3), "u1"))
    assert (result.mask.shape, result.cube.shape) == ((200, 300), (31, 40, 60))


def test_options_replace_calibrated_rules():
    smoke = BandRule(450, 0.1, "below", mean=1.0)
    write_weights(STATE, "w.safetensors", "mstpp", rules={"flame": BandRule(600, 0.2, peak=0.5), "smoke": smoke})
    method = choose_method("mstpp", {"weights": "w.safetensors", "flame_threshold": 0.7})
    assert method.settings.rules == {"flame": BandRule(600, 0.7), "smoke": smoke}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no calibrated band"),
        ({"flame_band": 650}, "together"),
        ({"flame_band": 655, "flame_threshold": 0.5}, "no band at 655"),
        ({"flame_band": 650, "flame_threshold": 190}, "from 0 to 1"),
        ({"weights": "absent.pth"}, "cannot read the weights"),
    ],
)
def test_bad_rules(checkpoint, options, message):
    with pytest.raises(InputError, match=message):
        choose_method("mstpp", {"weights": checkpoint} | options)


def test_adaptive_levels():
    band = np.array([[0.1, 0.1, 0.2, 0.5, 0.6]], np.float32)
    assert BandRule(650, 0, otsu=1).flag(band).sum() == 2
    assert BandRule(650, 0, peak=0.9).flag(band).sum() == 1
    assert BandRule(650, 0, peak=0.9, limit=0.7).flag(band).sum() == 0


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({key: STATE[key] for key in list(STATE)[1:]}, "conv_in.weight .absent in the file"),
        (STATE | {"extra": torch.ones(1)}, "absent in the network"),
        (STATE | {"conv_out.weight": torch.ones(2)}, "does not fit"),
        (STATE | {"conv_in.weight": STATE["conv_in.weight"] / 0}, "NaN or infinity"),
        (Trap(), "never loaded"),
    ],
)
def test_checkpoints_load_strictly_and_safely(network, state, message):
    torch.save({"state_dict": state}, "model.pth")
    with pytest.raises(InputError, match=message):
        read_weights("model.pth", "mstpp").load_into(network)
    assert not Path("ran").exists()


def test_another_methods_weights_are_refused():
    write_weights({"weight": torch.ones(1)}, "w.safetensors", "unet")
    with pytest.raises(InputError, match="unet weights"):
        read_weights("w.safetensors", "mstpp")


def test_the_cuda_check_runs_on_any_device():
    from benchmarks import cuda

    images = cuda.made_up_photos(2, 24, 16)
    assert cuda.check_gkrgb(images, "cpu")
    assert cuda.check_mstpp(images, "cpu")
