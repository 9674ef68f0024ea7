from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pytest

from fireproc.catalog import build_parameters, from_catalog
from fireproc.errors import InputError
from fireproc.pipelines.scene_options import SceneOptions


@from_catalog
def detect(**options: Unpack[SceneOptions]):
    return options


def catalog(text, name="fireproc.toml", encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding=encoding)
    return name


def test_the_flag_comes_before_the_environment_and_that_before_the_working_folder(monkeypatch):
    assert detect() == {}
    catalog("every = 10")
    assert detect() == {"every": 10}
    monkeypatch.setenv("FIREPROC_CATALOG", catalog("every = 20", "named.toml"))
    assert detect() == {"every": 20}
    assert detect(catalog=catalog("every = 30", "given.toml")) == {"every": 30}


def test_a_flag_wins_over_the_jobs_table_and_that_over_the_top():
    catalog('every = 10\nhours = "top"\nimages = "photos"\n[detect]\nevery = 20\nmax-failed = 5\n[mine]\nhours = "x"')
    assert detect(hours=None) == {"every": 20, "hours": "top", "max_failed": 5}
    assert detect(every=30)["every"] == 30


def test_a_flag_sets_aside_the_catalogs_other_way_to_say_it():
    catalog('years = "2019"\nregion = "hunan.geojson"\nscheduler = "tcp://127.0.0.1:8786"')
    flags = {"start": "2023-01-01", "bbox": (1, 2, 3, 4), "workers": 0}
    assert detect(**flags) == flags


def test_paths_are_relative_to_the_catalog_even_one_saved_by_notepad():
    name = catalog('scenes = ["湖南", "/data", "s3://bucket/a"]\r\nout = "out"', "study/a.toml", "utf-8-sig")
    assert detect(catalog=name) == {"scenes": ["study/湖南", "/data", "s3://bucket/a"], "out": "study/out"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('yaers = "2019"', "did you mean 'years'"),
        ('[detect]\nscene = "a"', "did you mean 'scenes'"),
        ("[detcet]", "did you mean 'detect'"),
        ("years = 2019-2023", "is not TOML"),
        ("scenes = 3", "must be a path in quotes"),
        ("detect = 3", "must be a table"),
    ],
)
def test_a_mistake_gets_one_clear_line(text, message):
    with pytest.raises(InputError, match=message) as refusal:
        detect(catalog=catalog(text))
    assert "\n" not in str(refusal.value)


def test_a_missing_catalog_or_a_misspelt_option_is_refused():
    with pytest.raises(InputError, match=r"cannot read the catalog none\.toml"):
        detect(catalog="none.toml")
    with pytest.raises(InputError, match="did you mean 'workers'"):
        detect(worker=2)


@dataclass(frozen=True)
class Thresholds:
    window: int = 7
    kelvin: float = 310.0


def test_parameters_keep_their_defaults_and_refuse_mistakes():
    assert build_parameters(Thresholds, {"kelvin": 320}) == Thresholds(7, 320.0)
    for values, message in [({"kelvn": 1}, "did you mean 'kelvin'"), ({"window": "wide"}, "window"), (3, "a table")]:
        with pytest.raises(InputError, match=message):
            build_parameters(Thresholds, values)
