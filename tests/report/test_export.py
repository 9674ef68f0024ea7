import codecs
import json
from pathlib import Path
from xml.etree import ElementTree

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import shapely

import fireproc
from fireproc.errors import InputError
from fireproc.reporting.formats import xlsx
from fireproc.store.tables import with_geometry, with_points, write_table
from tests.report.conftest import AWKWARD_NAMES

FORMATS = ["gpkg", "geojson", "kml", "csv", "xlsx"]
TABLES = {
    "registry/sources.parquet": ["first_seen", "last_seen"],
    "screened/screened.parquet": ["time"],
    "screened/events.parquet": ["start", "end"],
}


def read_back(path):
    if path.endswith(".csv"):
        return pd.read_csv(path, dtype={"source_id": str})
    if path.endswith(".xlsx"):
        sheet = pd.read_excel(path, engine="openpyxl", dtype={"source_id": str})
        return sheet.rename(columns=lambda heading: heading.removesuffix(" (UTC)"))
    return geopandas.read_file(path)


def write_own(columns, **facts):
    table = pa.table(columns)
    write_table(with_points(table) if "latitude" in columns else table, "own.parquet", "hotspots", **facts)
    return "own.parquet"


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("name", TABLES)
def test_reads_back_with_equal_rows_times_and_text(study, name, suffix):
    original = geopandas.read_parquet(study / name)
    (path,) = fireproc.export(study / name, out=f"表.{suffix}")
    back = read_back(path)
    assert len(back) == len(original)
    for column in TABLES[name]:
        assert pd.to_datetime(back[column], utc=True).tolist() == original[column].tolist()
    for column in original.select_dtypes("number"):
        numbers = back[column].astype(float).astype(original[column].dtype)
        np.testing.assert_allclose(numbers, original[column], rtol=1e-15 * (suffix == "xlsx"))  # Excel has 16 digits
    for column in {"source_id", "reason", "label"} & set(original):
        texts = back[column].fillna("")
        if suffix == "csv":
            texts = texts.str.replace("'=", "=")
        assert texts.tolist() == original[column].fillna("").tolist()
    if "source_id" in original:
        assert back.reason.str.endswith(AWKWARD_NAMES[0]).any()
    if "sighting_days" in original and suffix != "geojson":  # where GDAL itself reads the JSON
        row = original.days.idxmax()
        assert json.loads(back.sighting_days[row]) == list(map(str, original.sighting_days[row]))
    if "geometry" in back:
        assert back.crs.to_epsg() == 4326
        assert shapely.equals(back.geometry.to_numpy(), original.geometry.to_numpy()).all()


def test_no_text_becomes_a_formula():
    texts = [*AWKWARD_NAMES, "+1", "-2+3", "@SUM(1)", " =1", "\t=1", "＝1", "{=1}", "mailto:x"]
    fireproc.export(write_own({"text": texts, "number": [-1.5] * len(texts)}), out=["a.csv", "a.xlsx"])
    cells = list(openpyxl.load_workbook("a.xlsx").active["A"])[1:]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(text, "s", None) for text in texts]
    assert Path("a.csv").read_bytes().startswith(codecs.BOM_UTF8)
    table = pd.read_csv("a.csv", dtype={"text": str})
    assert not table.text.str.contains(r"(?:^|;)\s*[-+=@＝]").any()
    assert (table.number == -1.5).all()


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "+08:00"])
def test_local_times_are_the_same_moments(study, zone):
    paths = fireproc.export(
        study / "screened", out=[f"a.{name}" for name in FORMATS], where="label=fire", timezone=zone
    )
    for path in paths[:-1]:
        assert pd.to_datetime(read_back(path).time, utc=True).max() == pd.Timestamp("2022-10-17 17:48Z")
    assert pd.read_csv("a.csv").time.max() == "2022-10-18T01:48:00+08:00"
    heading, times = next(pd.read_excel("a.xlsx", engine="openpyxl").items())
    assert heading == f"time ({zone.replace('+', 'UTC+')})" and times.max() == pd.Timestamp("2022-10-18 01:48")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "gpkg", "geojson"])
def test_an_export_can_be_screened_again(study, suffix):
    fireproc.export(study / "screened", out=f"a.{suffix}")
    again = fireproc.screen(hotspots=f"a.{suffix}", registry=study / "registry", workers=0)
    first = geopandas.read_parquet(study / "screened/screened.parquet")
    pd.testing.assert_frame_equal(
        again[["time", "latitude", "frp", "label"]], first[["time", "latitude", "frp", "label"]]
    )


def test_excel_continues_long_tables_and_long_texts(monkeypatch):
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 4)
    texts = ["火" * 40_000, *"abcdefgh"]
    fireproc.export(write_own({"text": texts}), out="a.xlsx")
    sheets = pd.read_excel("a.xlsx", engine="openpyxl", sheet_name=None)
    assert {name: len(sheet) for name, sheet in sheets.items()} == {"hotspots": 4, "hotspots 2": 4, "hotspots 3": 1}
    assert ["".join(row.dropna()) for _, row in pd.concat(sheets).iterrows()] == texts


@pytest.mark.parametrize("suffix", FORMATS)
def test_no_rows_no_place_and_simulated_data(suffix):
    columns = {
        "label": ["fire", "fixed"],
        "latitude": [np.nan, 27.0],
        "longitude": [np.nan, 112.0],
        "note": ["a\x01", None],
    }
    table = write_own(columns, simulated=True)
    back = read_back(*fireproc.export(table, out=f"all.{suffix}"))
    assert back.label.tolist() == ["fire", "fixed"] and back.simulated.all()
    assert len(read_back(*fireproc.export(table, out=f"none.{suffix}", where={"label": "periodic"}))) == 0


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "kml"])
def test_holes_and_several_parts_survive(suffix):
    ring = shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2)
    shapes = np.array([ring, ring | shapely.box(5, 5, 6, 6)])
    write_table(with_geometry(pa.table({"source_id": ["a", "b"]}), shapes), "own.parquet", "sources")
    assert shapely.equals(
        read_back(*fireproc.export("own.parquet", out=f"a.{suffix}")).geometry.to_numpy(), shapes
    ).all()


def test_a_kml_balloon_shows_markup_as_text(study):
    fireproc.export(study / "screened", out="a.kml")
    balloons = " ".join(node.text for node in ElementTree.parse("a.kml").iterfind(".//{*}description"))
    assert "&lt;img src=x" in balloons and "<img" not in balloons


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give --out"),
        ({"out": "a.shp"}, r"\.gpkg"),
        ({"out": "a.csv", "where": "label=fires"}, "did you mean 'fire'"),
        ({"out": "a.csv", "where": "lable=fire"}, "did you mean 'label'"),
        ({"out": "a.csv", "where": "fire"}, "COLUMN=VALUE"),
        ({"out": "a.csv", "where": "event_id=first"}, "cannot compare"),
    ],
)
def test_bad_options_write_nothing(study, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        fireproc.export(study / "screened", **options)
    assert not list(tmp_path.iterdir())


def test_bad_tables_are_refused():
    with pytest.raises(InputError, match="holds no places"):
        fireproc.export(write_own({"text": ["a"]}), out=["a.csv", "a.kml"])
    pd.DataFrame({"a": [1]}).to_parquet("other.parquet")
    with pytest.raises(InputError, match="not a table that fireproc wrote"):
        fireproc.export("other.parquet", out="a.csv")


def test_command(study, command):
    done = command("export", study / "registry", "--where", "kind=Periodic", "--out", "a.csv", "--out", "a.kml")
    assert done.returncode == 0 and "Wrote 1 of the 9 rows" in done.stdout


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "kml"])
def test_text_stays_text_in_a_layer(suffix):
    texts = [name for name in AWKWARD_NAMES if not name.startswith("[")] + ["𠀋 two\nlines", "a&amp;b"]
    table = write_own({"reason": texts, "latitude": [27.0] * len(texts), "longitude": [112.0] * len(texts)})
    assert read_back(*fireproc.export(table, out=f"a.{suffix}")).reason.tolist() == texts
