import shutil
import tomllib
from pathlib import Path

import geopandas
import pandas as pd
import pytest
import shapely
from PIL import Image

import fireproc
from fireproc.errors import InputError

HUNAN = Path(__file__).parents[2] / "catalogs/hunan.geojson"


def catalog():
    return tomllib.loads(Path("fireproc.toml").read_text(encoding="utf-8"))


def put(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def test_the_jobs_accept_the_catalog_of_a_mixed_folder(study, simulated):
    shutil.copytree(simulated / "archive", "葵花 scenes")
    shutil.copytree(simulated / "sentinel2", "s2")
    put(HUNAN, "hunan.geojson")
    for name in ("drone/images/a.jpg", "drone/masks/a.png", "drone/images/b.tif"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 30), "orange").save(name)
    fireproc.init(timezone="Asia/Shanghai")
    written = catalog()
    assert (written["scenes"], written["region"], written["timezone"]) == (
        "葵花 scenes",
        "hunan.geojson",
        "Asia/Shanghai",
    )
    assert written["classify"] == {"images": "s2", "labels": "s2/labels.geojson", "label_column": "class"}
    assert fireproc.classify(workers=0) is not None
    assert fireproc.mine(workers=0) is not None
    assert len(fireproc.screen(hotspots=study / "firms.csv", workers=0))
    assert len(fireproc.segment(method="gk-rgb", workers=0)) == 2
    fireproc.quicklook()

    Path("fireproc.toml").unlink()
    fireproc.init()
    again = catalog()
    assert again["landcover"] == "fireproc-out" and again["screen"]["registry"] == "fireproc-out/sources.parquet"
    assert (again["classify"], again["segment"]) == (written["classify"], written["segment"])
    assert "forest_share" in fireproc.screen(hotspots=study / "firms.csv", workers=0)


def test_tables_are_named_so_that_no_other_file_is_taken(study):
    for year in range(2019, 2024):
        put(study / "firms.csv", f"firms/{year}/viirs.csv")
        put(study / "firms.csv", f"modis_{year}.txt")
    Path("modis_2018.txt").write_text("spoilt " * 50_000)
    put(study / "firms.csv", 'office/a "b"\\c.csv')
    put(study / "sites.csv", "office/sites\nworkers = 9.csv")
    fireproc.init()
    assert catalog()["mine"]["hotspots"] == ["*.txt", "firms", 'office/a "b"\\c.csv']
    assert "workers" not in catalog() and "Not used: office/sites" in Path("fireproc.toml").read_text()
    assert len(fireproc.mine(workers=0)) == 2


def test_a_file_named_outright_brings_no_neighbours(study, command):
    done = command("init", study / "firms.csv", "--out", "studies/a.toml")
    assert done.stdout.endswith("fireproc mine --catalog studies/a.toml\n")
    assert tomllib.loads(Path("studies/a.toml").read_text())["mine"]["hotspots"] == str(study / "firms.csv")


def test_an_ambiguous_table_asks_and_the_answer_is_kept():
    pd.DataFrame({"Breite": [27.5], "经度": [112.5], "时间": ["2023-03-14 08:00"]}).to_csv("火点.csv", index=False)
    with pytest.raises(InputError, match=r"火点\.csv: .*--timezone"):
        fireproc.init(column="latitude=Breite")
    assert not Path("fireproc.toml").exists()
    fireproc.init(column="latitude=Breite", timezone="+08:00")
    assert fireproc.mine(workers=0) is not None


@pytest.mark.parametrize(
    ("shapes", "data"),
    [
        ([shapely.box(0, 40, 5, 45)], "firms.csv"),
        ([shapely.box(0, 40, 5, 45)], "archive"),
        (shapely.buffer(shapely.points([(112.9, 27.8), (111.4, 28.6)]), 0.01), "firms.csv"),
    ],
)
def test_a_doubtful_outline_is_not_made_the_region(study, simulated, shapes, data):
    geopandas.GeoSeries(shapes, crs="EPSG:4326").to_file("shapes.gpkg")
    fireproc.init(".", (study if data == "firms.csv" else simulated) / data)
    assert "region" not in catalog() and '# region = "shapes.gpkg"' in Path("fireproc.toml").read_text()


def test_hotspots_that_name_their_ground_are_not_taken_for_labels():
    columns = {"time": ["2023-03-14T08:00Z"] * 2, "地类": ["林地", "耕地"]}
    geopandas.GeoDataFrame(columns, geometry=shapely.points([(112, 27), (113, 28)]), crs=4326).to_file("火点.gpkg")
    fireproc.init()
    assert catalog()["mine"]["hotspots"] == "火点.gpkg"


def test_a_catalog_is_never_overwritten(study):
    Path("fireproc.toml").write_text("# mine")
    with pytest.raises(InputError, match="exists"):
        fireproc.init(study)
    assert Path("fireproc.toml").read_text() == "# mine"


def test_real_files(shared_data):
    fireproc.init(shared_data / "sentinel2/deva", shared_data / "landcover-maps", shared_data / "hotspots")
    written = catalog()
    assert written["landcover"] == str(shared_data / "landcover-maps")
    assert [Path(path).name for path in written["mine"]["hotspots"]] == ["formats", "modis", "viirs-korea"]
    fireproc.mine(dry_run=True)
    fireproc.classify(dry_run=True)
