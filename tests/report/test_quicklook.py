import numpy as np
import pytest
from PIL import Image, ImageColor

import fireproc
from fireproc.errors import InputError
from fireproc.pipelines import quicklook
from fireproc.reporting.colours import COLOURS


def pixels_of(path, colour):
    return (np.asarray(Image.open(path).convert("RGB")) == ImageColor.getrgb(colour)).all(axis=2)


def test_shows_what_detect_finds(simulated, monkeypatch):
    found = fireproc.detect(scenes=simulated / "archive", workers=0)
    time = found.time.mode()[0]
    looks, draw = [], quicklook.draw_look
    monkeypatch.setattr(quicklook, "draw_look", lambda look, *words: looks.append(look) or draw(look, *words))
    path = fireproc.quicklook(scenes=simulated / "archive", time=time.to_pydatetime(), out="looks")
    assert path.endswith(f"looks/quicklook-{time:%Y%m%d-%H%M}.png")
    assert sorted(looks[0].hotspots["frp"]) == sorted(found.frp[found.time == time])
    assert Image.open(path).info["Title"].startswith("SIMULATED Himawari-9")
    assert pixels_of(path, COLOURS["fire"])[:-150].any()  # above the key


def test_the_kincade_fire_is_marked_in_the_middle_of_a_box_around_it(shared_data):
    path = fireproc.quicklook(scenes=shared_data / "scenes/goes17-kincade", bbox=(-123.5, 38, -122, 39.2), out="a.png")
    marked = pixels_of(path, COLOURS["fire"])
    row, column = np.median(np.argwhere(marked), axis=0) / marked.shape
    assert 0.35 < row < 0.55 and 0.68 < column < 0.82


def test_bad_scenes_are_refused(simulated, tmp_path):
    with pytest.raises(InputError, match="its scenes run from 2023-01-01"):
        fireproc.quicklook(scenes=simulated / "archive", time="2024-01-01")
    (tmp_path / "NC_H09_20230815_0430_R21_FLDK.06001_06001.nc").touch()
    with pytest.raises(InputError, match=r"cannot draw .* the file is empty"):
        fireproc.quicklook(scenes=tmp_path)
