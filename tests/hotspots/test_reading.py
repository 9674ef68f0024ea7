import gzip
import zipfile
from datetime import UTC, date, datetime, time
from pathlib import Path

import geopandas
import openpyxl
import pandas as pd
import pytest

from fireproc.errors import InputError, UnreadableFileError
from fireproc.hotspots.headings import TableOptions
from fireproc.hotspots.reading import read_hotspots
from fireproc.hotspots.repeats import without_repeats

FIRMS = """\
latitude,longitude,brightness,scan,track,acq_date,acq_time,satellite,confidence,bright_t31,frp,daynight
27.1234,112.5,318.2,1,4,2023-02-24,0320,Terra,66,293.2,1234.5,D
-6.35,-100.25,311,1,1,2023-03-01,0041,Aqua,29,287.7,5.9,N
"""
MOMENT = datetime(2024, 1, 13, 2, 30, tzinfo=UTC)


def read(content, name="table.csv", column=None, encoding=None, timezone=None, date_order=None):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    options = TableOptions.from_options(column, encoding, timezone, date_order, None)
    return read_hotspots(str(Path(name).absolute()), options)


def rows(*arguments, **options):
    hotspots, rejected = read(*arguments, **options)
    assert not len(rejected)
    return hotspots.to_pylist()


def test_a_firms_file():
    first, second = rows(FIRMS)
    assert first["time"] == datetime(2023, 2, 24, 3, 20, tzinfo=UTC)
    assert second["time"] == datetime(2023, 3, 1, 0, 41, tzinfo=UTC)
    names = ("latitude", "longitude", "frp", "confidence", "platform", "sensor", "pixel_km", "daytime")
    assert [first[name] for name in names] == [27.1234, 112.5, 1234.5, 66, "Terra", "modis", 2, True]
    assert rows(FIRMS, timezone="Asia/Shanghai")[0] == first


SAVED_AGAIN = {
    "semicolons and decimal commas": FIRMS.replace(",", ";").replace(".", ",").replace("1234,5", "1.234,5"),
    "tabs in UTF-16": FIRMS.replace(",", "\t").encode("utf-16"),
    "byte-order mark and CRLF": FIRMS.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": FIRMS.replace("\n", "\r"),
    "capitals": FIRMS.upper(),
    "title and blank rows": "Fires, 2023\n\n" + FIRMS.replace("\n", "\n,,,\n\n"),
    "quoted, with thousands": FIRMS.replace("1234.5", '"1,234.5"').replace("Terra", '"Terra"'),
    "spaces": FIRMS.replace(",", " , "),
    "zeros lost": FIRMS.replace("0320", "320").replace("0041", "41"),
    "clock times": FIRMS.replace("0320", "3:20:00 AM").replace("0041", "12:41 am"),
    "American dates": FIRMS.replace("2023-02-24", "2/24/2023").replace("2023-03-01", "3/1/2023"),
    "European dates": FIRMS.replace("2023-02-24", "24.02.2023").replace("2023-03-01", "01.03.2023"),
    "month names": FIRMS.replace("2023-02-24", "24-Feb-23").replace("2023-03-01", '"March 1, 2023"'),
    "day numbers": FIRMS.replace("2023-02-24", "44981").replace("2023-03-01", "44986"),
    "dates with midnight": FIRMS.replace("2023-02-24", "2023/2/24 0:00").replace("2023-03-01", "2023/3/1 0:00"),
    "two files joined": FIRMS.replace("\n-6", "\n" + FIRMS.partition("\n")[0] + "\n-6"),
    "degrees and minutes": FIRMS.replace("112.5", "112°30′E").replace("-100.25", "100°15'00\"W"),
}


@pytest.mark.parametrize("how", SAVED_AGAIN)
def test_a_firms_file_saved_again_reads_the_same(how):
    assert rows(SAVED_AGAIN[how]) == rows(FIRMS)


def test_compressed_and_gis_copies_read_the_same():
    clean = rows(FIRMS)
    assert rows(gzip.compress(FIRMS.encode()), "firms.csv.gz") == clean
    table = pd.read_csv("table.csv", dtype={"acq_time": str}, parse_dates=["acq_date"]).rename(columns=str.upper)
    layer = geopandas.GeoDataFrame(table, geometry=geopandas.points_from_xy(table.LONGITUDE, table.LATITUDE), crs=4326)
    layer.to_parquet("firms.parquet")
    layer.to_file("firms.geojson")
    layer.assign(ACQ_DATE=layer.ACQ_DATE.dt.strftime("%Y/%m/%d")).to_file("firms.shp")
    with zipfile.ZipFile("csv.zip", "w") as text, zipfile.ZipFile("shp.zip", "w") as shapes:
        text.write("table.csv")
        text.writestr("Readme.txt", "Terms of use")
        for suffix in ("shp", "shx", "dbf", "prj"):
            shapes.write(f"firms.{suffix}")
    for name in ("firms.parquet", "firms.geojson", "firms.shp", "csv.zip", "shp.zip"):
        assert rows(None, name) == clean, name
    layer.drop(columns=["LATITUDE", "LONGITUDE"]).to_crs(3857).to_file("firms.gpkg")
    assert rows(None, "firms.gpkg")[0] == clean[0] | {
        "latitude": pytest.approx(27.1234),
        "longitude": pytest.approx(112.5),
    }


def test_jaxa_levels_2_and_3():
    level2 = (
        "# 2024/01/13 02:30 - 02:39\n"
        "# ID,Year,Month,Day,Time(UTC),Lat,Lon,Area(km^2),Volcano,Level,Reliability,FRP(Wm^-2),QF,Hot(ID)\n"
        "1, 2024, 1, 13, 230, -.52, 190.02, 5.0, 0, 1, 5, .5, 0, 1\n"
    )
    (row,) = rows(level2, "H09_20240113_0230_L2WLF010_FLDK.06001_06001.csv")
    names = ("time", "latitude", "longitude", "frp", "confidence", "platform", "sensor")
    assert [row[name] for name in names] == [MOMENT, -0.52, pytest.approx(-169.98), 2.5, 90, "Himawari-9", "ahi"]
    (row,) = rows("#year,month,day,hour,lat,lon,ave(frp),max(frp),ave(confidence),N\n2024,1,13,2,27.02,112,3,4,3,2\n")
    assert (row["time"], row["sensor"], row["confidence"]) == (MOMENT.replace(minute=0), "ahi", 55)


@pytest.mark.parametrize(
    "content",
    [
        "经度,纬度,日期,时间\n112,27,2024-01-13,10:30\n",
        "经度(°E),纬度(°N),观测时间\n112,27,2024年1月13日 上午10时30分\n".encode("gbk"),
        "Lon,Lat,Date Time\n112,27,13/01/2024 10:30:00\n",
        "x,y,time\n112,27,202401131030\n",
        "x,y,time\n112,27,20240113T023000Z\n",
        "x,y,time\n112,27,2024-01-12T21:30:00-05:00\n",
        "x,y,time_utc\n112,27,2024-01-13 02:30\n",
        "x,y,time\n112,27,45304.4375\n",
        "x,y,date,time\n112,27,45304,0.4375\n",
        "x,y,date,time\n112,27,2024-01-13,10.30\n",
        "x,y,year,month,day,hour,minute\n112,27,2024,1,13,10,30\n",
    ],
)
def test_plain_sheets(content):
    (row,) = rows(content, timezone="Asia/Shanghai")
    assert (row["time"], row["latitude"], row["longitude"]) == (MOMENT, 27, 112)


def test_a_workbook_with_a_title_notes_and_several_sheets():
    book = openpyxl.Workbook()
    book.active.append(["说明"])
    for name, day, clock in (("一月", date(2024, 1, 13), time(10, 30)), ("文本", "2024/1/13", "10:30")):
        sheet = book.create_sheet(name)
        for row in (
            ["火点"],
            [],
            ["经度", "纬度", "日期", "时间（北京时间）"],
            [112.0, 27, day, clock],
            [],
            [112, "?"],
        ):
            sheet.append(row)
    book.save("book.xlsx")
    hotspots, rejected = read(None, "book.xlsx")
    assert hotspots["time"].to_pylist() == [MOMENT] * 2
    assert rejected["line"].to_pylist() == [6, 6]


def test_a_date_merged_over_several_rows_serves_each():
    book = openpyxl.Workbook()
    for row in (["date", "time (UTC)", "lat", "lon"], ["2024-01-13", "02:30", 1, 2], [None, "02:30", 3, 4]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save("book.xlsx")
    assert [row["time"] for row in rows(None, "book.xlsx")] == [MOMENT] * 2


def test_options_settle_what_cannot_be_known():
    content = "幅,長,何時\n27,112,01/02/2024 10:30\n".encode("big5")
    column = ["latitude=幅", "longitude=長", "time=何時"]
    (row,) = rows(content, column=column, encoding="big5", timezone="+08:00", date_order="dmy")
    assert row["time"] == datetime(2024, 2, 1, 2, 30, tzinfo=UTC)
    assert rows("lat,lon,date\n1,2,2024-01-13\n", column="time=none", timezone="UTC")[0]["time"].hour == 12


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("lat,lon,time\n27,112,01/02/2024 10:30Z\n", "--date-order"),
        (
            "lat,lon,time\n1,1,13/02/2024 1:30Z\n1,1,02/14/2024 1:30Z\n1,1,15/02/2024 1:30Z\n1,1,01/02/2024 1:30Z\n",
            "two",
        ),
        ("lat,lon,time\n27,112,2024-01-13 10:30\n", "--timezone"),
        ("lat,lon,time\n112,27,2024-01-13 10:30Z\n", "swapped"),
        ("lat,lon,date,time (UTC)\n27,112,2024-01-13,10\n", "an hour or minutes"),
        ("lat,lon,date\n27,112,2024-01-13\n", "no time of day"),
        ("x,y,time\n500000,2900000,2024-01-13 10:30Z\n", "in degrees"),
        ("a,b,c\n1,2,3\n", "--column"),
        ("", "empty"),
        (FIRMS.replace(",D\n", ',"D\n'), "quotation mark on line 2"),
        (b"PK\x03\x04 cut short", "workbook"),
    ],
)
def test_what_is_ambiguous_or_damaged_names_its_cause(content, words):
    with pytest.raises(UnreadableFileError, match=words):
        read(content)


def test_a_named_column_that_is_absent_is_not_replaced_in_silence():
    with pytest.raises(UnreadableFileError, match="'Ignition'"):
        read("lat,lon,time\n27,112,2024-01-13 10:30Z\n", column="time=Ignition")
    with pytest.raises(InputError, match="did you mean 'latitude'"):
        read(FIRMS, column="lattitude=y")


def test_bad_rows_keep_their_line_numbers():
    good = FIRMS.splitlines()[1]
    bad = [good.replace("27.1234", "n/a"), "", good.replace("0320", "2575"), good + ",extra", good[:47]]
    hotspots, rejected = read("A title\n" + FIRMS + "\n".join(bad))
    assert len(hotspots) == 2
    assert rejected["line"].to_pylist() == [5, 7, 8, 9]
    assert "2575" in rejected["text"][1].as_py()


def test_repeats_count_once_but_two_satellites_count_twice():
    first = FIRMS.splitlines()[1]
    hotspots, _ = read(FIRMS + "\n".join([first, first.replace("1234.5", "2000"), first.replace("Terra", "Aqua")]))
    assert without_repeats(hotspots)["frp"].to_pylist() == [pytest.approx(5.9), 2000, 1234.5]


def test_the_real_samples(shared_data):
    for path in (shared_data / "hotspots/formats").iterdir():
        assert [row["latitude"] for row in rows(None, path)] == pytest.approx(list(pd.read_csv(path).latitude))
