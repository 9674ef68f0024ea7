"""The manual's commands run as written, page by page, on made-up files with the names that the pages use."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

import fireproc
from fireproc.__main__ import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    return [
        (kind, code) for kind, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.S) if kind in languages
    ]


def write_hotspot_tables(folder):
    rng = np.random.default_rng(0)
    days = pd.date_range("2019-01-01", "2024-12-31", freq="4D")
    places = np.r_[
        rng.normal((27.3, 111.3), 0.001, (len(days), 2)), rng.uniform((27, 111), (27.6, 111.6), (len(days), 2))
    ]
    firms = pd.DataFrame(places.round(4), columns=["latitude", "longitude"]).assign(
        acq_date=np.tile(days.strftime("%Y-%m-%d"), 2), acq_time="0520", satellite="Aqua", brightness=320, frp=9
    )
    latest = firms[firms.acq_date == firms.acq_date.max()]
    for name, table in {"firms/modis.csv": firms, "inbox/today.csv": latest, "today.csv": latest}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        table.to_csv(folder / name, index=False)
    for name, table in {"火点.xlsx": firms, "verified.xlsx": latest}.items():
        sheet = {"经度": table.longitude, "纬度": table.latitude, "时间": table.acq_date + " 13:20"}
        pd.DataFrame(sheet).to_excel(folder / name, index=False)
    latest[["longitude", "latitude"]].to_csv(folder / "kilns.csv", index=False)
    geopandas.GeoSeries.from_wkt(["POLYGON ((111 27, 111.1 27, 111 27.1, 111 27))"], crs=4326).to_file(
        folder / "reserves.gpkg"
    )


def write_photos(folder):
    rng = np.random.default_rng(0)
    for index in range(3):
        photo, mask = rng.integers(20, 90, (96, 128, 3), np.uint8), np.zeros((96, 128), np.uint8)
        photo[30:70, 40:80], mask[30:70, 40:80] = (250, 150, 40), 255
        for name, image in {f"photos/{index}.jpg": photo, f"labels/{index}.png": mask}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            Image.fromarray(image).save(folder / name)


@pytest.fixture(scope="session")
def users_files(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("manual"), tmp_path_factory.mktemp("made")
    moment = "2023-03-01T06:00"
    fireproc.simulate(bbox=(111, 27, 111.7, 27.7), start=moment, end=moment, out=made, workers=0)
    shutil.move(made / "archive", folder / "ptree")
    shutil.move(made / "sentinel2/images", folder / "sentinel2")
    geopandas.read_file(made / "sentinel2/labels.geojson").to_file(folder / "training.gpkg")
    write_hotspot_tables(folder)
    write_photos(folder)
    fireproc.mine(hotspots=folder / "firms", years="2019-2023", out=folder / "registry", workers=0)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh", "python")], ids=lambda page: page.name)
def test_the_commands_of_a_page_run(page, users_files, tmp_path):
    folder = shutil.copytree(users_files, tmp_path / "user")
    shell = "".join(code for _, code in blocks(page, "sh"))
    python = "".join(code for _, code in blocks(page, "python"))
    for words in (
        ["bash", "-ec", f'fireproc() {{ "{sys.executable}" -m fireproc "$@"; }}\n{shell}'],
        [sys.executable, "-c", python],
    ):
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("job", fireproc.JOBS)
def test_every_help_has_an_example(job):
    assert re.search(rf"Examples?:\s+fireproc {job}", CliRunner().invoke(main, [job, "--help"]).output)


@pytest.mark.parametrize("name", ["hunan.toml", "hunan-aws.toml"])
def test_the_studys_catalogs_serve_each_job(name, users_files, caplog):
    caplog.set_level("INFO", "fireproc.summary")
    catalog, day = ROOT / "catalogs" / name, {"start": "2023-03-01", "end": "2023-03-01"}
    assert tomllib.loads(catalog.read_text())["mine"]["years"] == "2019-2023"
    for job, options in {
        "detect": {},
        "subset": {},
        "mine": {},
        "screen": {"registry": users_files / "registry"},
    }.items():
        getattr(fireproc, job)(catalog=catalog, scenes=users_files / "ptree", dry_run=True, **day, **options)
    assert caplog.text.count("1 found (2023-03-01 06:00 to 2023-03-01 06:00 UTC), 19 missing") == 4
