from pathlib import Path

import geopandas
import pytest

import fireproc
from fireproc.errors import InputError

SMALL = {"bbox": (111, 27, 111.8, 27.8), "workers": 0}


def test_mining_a_simulated_archive_recovers_what_was_planted(command):
    fireproc.simulate(**SMALL, years="2021-2023", hours="13:00-13:00", timezone="+08:00", seed=5, out="simulated")
    Path("fireproc.toml").write_text('scenes = "simulated/archive"')
    done = command("mine", "--years", "2021-2023", "--workers", 0)
    assert done.returncode == 0, done.stderr
    assert "SIMULATED" in done.stdout
    planted = fireproc.evaluate("registry", registry="fireproc-out", truth="simulated/truth.parquet")
    sources = planted[planted.kind.isin(["fixed", "periodic", "recurring"])]
    assert len(sources) >= 6
    assert (sources.kind == sources.found_as).mean() >= 0.85
    assert planted.found_as.notna().sum() == sources.found_as.notna().sum()
    assert len(geopandas.read_parquet("fireproc-out/sources.parquet")) == sources.found_as.notna().sum()
    assert "(0 opened in this run)" in command("mine", "--years", "2021-2023").stdout


def test_simulation_is_repeatable_and_never_replaces_another_archive():
    day = {**SMALL, "start": "2023-05-01", "end": "2023-05-01"}
    for out in ("one", "two"):
        fireproc.simulate(**day, out=out)
    one, two = (fireproc.detect(scenes=f"{out}/archive", out=f"{out}-out", workers=0) for out in ("one", "two"))
    assert len(one)
    assert one.equals(two)
    with pytest.raises(InputError, match="already holds another archive"):
        fireproc.simulate(**day, seed=1, out="one")
    Path("two/truth.parquet").unlink()
    with pytest.raises(InputError, match="already holds another archive"):
        fireproc.simulate(**day, out="two")
