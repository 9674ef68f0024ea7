"""Files that crash or hang a library while a job with no cluster plans, or reads only a little."""

import os
import shutil

import pyarrow.parquet as pq
import pytest
import rasterio

import fireproc
from tests.cluster.cases import differences, make_case, results
from tests.cluster.storm import planted_environment


@pytest.fixture
def run(command, tmp_path):
    def planted(case, *flags):
        environment = os.environ | planted_environment(case, tmp_path / "opened")
        done = command(case.job, *case.flags, "--out", "out", "--item-timeout", 8, *flags, env=environment)
        assert done.returncode == 0, done.stderr
        return done

    return planted


def test_classify_plans_around_headers_that_crash_and_hang(run, tmp_path):
    case = make_case("classify", tmp_path / "inputs", 5, spoilt=0, hang=True)
    run(case)
    assert case.named(tmp_path / "out") == case.bad
    reasons = " ".join(pq.read_table("out/images.parquet")["reason"].drop_null().to_pylist())
    assert "SIGSEGV" in reasons and "hung for over 8 s" in reasons


@pytest.mark.parametrize("guilty", ["a", "b"])
def test_an_image_that_crashes_is_not_held_against_one_of_the_same_ground(guilty, run, tmp_path):
    case = make_case("classify", tmp_path / "inputs", 2, spoilt=0)
    sound = case.files[0]
    (case.inputs / "dates").mkdir()
    copies = {name: shutil.copy(sound, case.inputs / "dates" / f"{name}.tif") for name in "abc"}
    for name, cloud in (("a", slice(0, 100)), ("b", slice(0, 50))):  # so that all three are needed
        with rasterio.open(copies[name], "r+") as image:
            bands = image.read()
            bands[:, cloud] = 0
            image.write(bands)
    case.flags[1], case.crash, case.sound_header = case.inputs / "dates", copies.pop(guilty), True
    run(case)
    assert case.named(tmp_path / "out") == {str(case.crash)}
    fireproc.classify(images=list(copies.values()), model=case.flags[3], out="without", workers=0)
    assert differences(results(tmp_path / "out"), results(tmp_path / "without")) == ["images.parquet"]


def test_a_few_small_tables_are_isolated(run, tmp_path):
    case = make_case("mine from tables", tmp_path / "inputs", 6, spoilt=1)
    run(case)
    assert case.named(tmp_path / "out") == case.bad


def test_a_table_of_our_own_that_crashes_is_named(run, tmp_path):
    case = make_case("mine from tables", tmp_path / "inputs", 4, spoilt=0)
    detection = make_case("detect", tmp_path / "scenes", 2, spoilt=0)
    fireproc.detect(scenes=detection.inputs, out=case.inputs / "detected", workers=0, max_failed=50)
    case.crash = case.inputs / "detected/hotspots.parquet"
    case.native = ("pyarrow.parquet.ParquetFile", "pyarrow.parquet.read_table")
    run(case)
    assert case.named(tmp_path / "out") == case.bad
