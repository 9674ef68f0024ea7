import json
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

import fireproc
from fireproc.errors import InputError
from fireproc.reporting import landcover, maps, registry, screening
from fireproc.reporting.basemap import Frame
from tests.browser import shown_section
from tests.report.conftest import AWKWARD_NAMES, firms_rows


def panel(section, title):
    return next(one.content for one in section.panels if one.title == title)


def column(section, title, name):
    return next(one["values"] for one in panel(section, title)["columns"] if one["name"] == name)


def plotted(page, selector):
    return page.locator(selector).evaluate("host => host.data[0]")


def test_registry_figures_are_those_of_the_input(study):
    section = registry.section(str(study / "registry"))
    table = pd.read_csv(study / "firms.csv", parse_dates=["acq_date"])
    plant, spring = ((table.latitude == latitude).sum() for latitude in (27.8, 28.6))
    funnel = panel(section, "From hotspots to fires")["data"][0]
    assert funnel["x"][:2] == [len(table)] * 2
    assert funnel["x"][2] >= plant and funnel["x"][3] == spring
    assert sum(funnel["x"][2:]) == len(table)
    seasons = {bars["name"]: list(bars["y"]) for bars in panel(section, "Hotspots by year and season")["data"]}
    assert (
        seasons["Mar–May"]
        == table[table.acq_date.dt.month.isin([3, 4, 5])].acq_date.dt.year.value_counts().sort_index().tolist()
    )
    assert not section.simulated


def test_picking_a_source_in_the_table_or_on_the_map(study, opened):
    with opened(fireproc.report(study / "registry", out="page.html")) as page:
        assert "consecutive months" in page.inner_text(".why")
        page.locator("tbody tr", has_text="periodic").click()
        assert "seen every spring" in page.inner_text(".why")
        days = [f"{year}-04-{day:02}" for year in range(2020, 2024) for day in range(1, 21)]
        assert plotted(page, ".calendar")["text"] == days
        assert plotted(page, ".power")["y"] == [3.8] * len(days)

        plant = page.locator(".figure .point").first
        plant.evaluate("marker => marker.scrollIntoView({block: 'center'})")
        plant.click(force=True)
        page.locator(".source h3", has_text="N27.800E112.900").wait_for()
        assert "N27.800E112.900" in page.inner_text("tr[aria-selected=true]")

        page.get_by_role("button", name="Latitude").click()
        latitudes = [float(text) for text in page.locator("tbody td:nth-child(4)").all_inner_texts()]
        assert latitudes == sorted(latitudes, reverse=True) and latitudes[0] == 28.6

        for name in AWKWARD_NAMES:
            page.locator("tbody tr", has_text=f"sites: {name}").click()
            assert page.inner_text(".why").endswith(f"sites: {name}.")
        assert page.locator("main img").count() == 0 and page.title() != "changed"


def test_screening_shows_the_strongest_fire_first_in_local_time(study):
    section = screening.section(str(study / "screened"))
    assert [one.title for one in section.panels if one.kind == "listing"] == ["Fire events", "Set aside, and why"]
    assert column(section, "Fire events", "peak_frp") == [420.5, 7]
    assert column(section, "Fire events", "start")[0] == "2022-10-18 01:48"
    assert sum(column(section, "Set aside, and why", "hotspots")) == len(pd.read_csv(study / "firms.csv")) - 4
    assert any(AWKWARD_NAMES[0] in reason for reason in column(section, "Set aside, and why", "reason"))


def test_what_is_not_listed_or_was_not_read_is_said(study, monkeypatch, tmp_path):
    (tmp_path / "new.csv").write_text((study / "firms.csv").read_text() + "north,112,330,5,2023-01-01,0500\n")
    fireproc.screen(hotspots="new.csv", registry=study / "registry", out="out", workers=0)
    monkeypatch.setattr(screening, "MOST_ROWS", 1)
    notes = " ".join(screening.section(str(tmp_path / "out")).notes)
    assert "first 1 of 2 fire events" in notes and "1 bad row" in notes


def test_every_kind_of_folder_in_one_page(study, simulated, opened, tmp_path):
    fireproc.mine(scenes=simulated / "archive", out="all/mined", workers=0)  # too short to have any source
    sentinel2 = simulated / "sentinel2"
    fireproc.classify(
        images=sentinel2 / "images",
        labels=sentinel2 / "labels.geojson",
        label_column="class",
        out="all/cover",
        workers=0,
    )
    (tmp_path / "photos").mkdir()
    for name, side in (("small <b>火.png", 8), ("large.png", 30), ("gone.png", 4)):
        rgb = np.full((60, 80, 3), (20, 60, 20), np.uint8)
        rgb[10 : 10 + side, 10 : 10 + side] = (255, 150, 30)
        Image.fromarray(rgb).save(tmp_path / "photos" / name)
    (tmp_path / "photos/broken.jpg").write_text("not a photo")
    fireproc.segment(images="photos", method="rgb", out="all/segments", workers=0, max_failed=50)
    (tmp_path / "photos/gone.png").unlink()
    shutil.copytree(study / "screened", "all/screened")
    shutil.move("all", "moved")

    with opened(fireproc.report("moved")) as page:
        texts = {}
        for tab in page.locator("nav button").all():
            tab.click()
            texts[tab.inner_text()] = shown_section(page).inner_text()
        assert list(texts) == ["Screening", "Registry", "Detection", "Land cover", "Segmentation"]
        assert ["Simulated data" in text for text in texts.values()] == [False, True, True, True, False]
        assert "No source was found" in texts["Registry"] and "Cloud cover" in texts["Registry"]
        assert "Confusion matrix" in texts["Land cover"]
        assert "1 unreadable image" in texts["Segmentation"] and "has gone or changed" in texts["Segmentation"]
        assert page.locator("figcaption b").all_inner_texts() == ["large.png", "small <b>火.png", "gone.png"]
        assert page.locator("main img").evaluate_all("images => images.map(one => one.naturalWidth > 0)") == [True] * 3


def test_a_map_is_shown_only_with_its_own_models_accuracy(simulated, tmp_path):
    images, labels = simulated / "sentinel2/images", simulated / "sentinel2/labels.geojson"
    fireproc.classify(images=images, labels=labels, label_column="class", bands="B04,B08,B11", out="other", workers=0)
    codes = fireproc.classify(images=images, labels=labels, label_column="class", out="cover", workers=0).to_numpy()
    section = landcover.section(str(tmp_path / "cover"))
    assert panel(section, "Share of each class")["data"][0]["x"][0] == pytest.approx(
        (codes == 1).sum() / (codes > 0).sum()
    )
    confusion = json.loads((tmp_path / "cover/accuracy.json").read_text())["classifiers"].popitem()[1][
        "confusion_matrix"
    ]
    assert panel(section, "Confusion matrix")["data"][0]["text"] == [
        [f"{count:,}" for count in row] for row in confusion
    ]

    fireproc.classify(images=images, model="other/model.safetensors", out="cover", workers=0)
    section = landcover.section(str(tmp_path / "cover"))
    assert [one.title for one in section.panels] == ["Map", "Share of each class"] and "not known" in section.notes[0]


def test_a_day_without_hotspots(study, opened, tmp_path):
    firms_rows([], [], [], []).to_csv("empty.csv", index=False)
    fireproc.screen(hotspots="empty.csv", registry=study / "registry", out="out", workers=0)
    with opened(fireproc.report("out")) as page:
        assert page.locator(".tile b").all_inner_texts() == ["0"] * 4


def test_korean_archive(shared_data, opened):
    sources = fireproc.mine(hotspots=shared_data / "hotspots/viirs-korea", out="korea", workers=0)
    with opened(fireproc.report("korea")) as page:
        wanted = sources[sources.kind == "recurring"].iloc[0]
        page.get_by_label("Filter rows").fill(wanted.source_id)
        page.locator("tbody tr").click()
        assert wanted.reason in page.inner_text(".why")
        assert plotted(page, ".calendar")["text"] == [str(day) for day in wanted.sighting_days]


def test_a_map_across_the_180th_meridian_has_its_coast():
    frame = Frame.around(np.array([-17.8, -16.3]), np.array([178.0, -179.9]))
    assert frame.east - frame.west < 4
    assert frame.west < frame.x(np.array(-179.9)) < frame.east
    land = [shapely.Polygon(ring) for ring in frame.land() if len(ring) > 3]
    assert shapely.contains_xy(land, 178.0, -17.8).any() and not shapely.contains_xy(land, 179.0, -18.5).any()


def test_a_crowded_map_merges_places_and_loses_no_hotspot():
    latitude, longitude = np.random.default_rng(0).uniform([20, 100], [40, 120], (50_000, 2)).T
    trace = maps.crowd(Frame.around(latitude, longitude), latitude, longitude, "hotspots", "red")
    assert len(trace["x"]) < 5000 and trace["text"].sum() == 50_000


def test_the_command_ends_with_the_path(study, command, tmp_path):
    shutil.copytree(study / "registry", "registry")
    assert command("report", "registry").stdout.split()[-1] == str(tmp_path / "registry/report.html")


def test_the_function_outlives_its_first_call(study):
    for name in ("one.html", "two.html"):
        assert fireproc.report(study / "screened", out=name).endswith(name)


def test_bad_folders_are_refused(study, tmp_path):
    with pytest.raises(InputError, match="nothing to report"):
        fireproc.report(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        fireproc.report("absent")
    with pytest.raises(InputError, match="name the folder"):
        fireproc.report(study / "registry/sources.parquet")
    with pytest.raises(InputError, match=r"ends in \.html"):
        fireproc.report(study / "registry", out=study / "registry/sources.parquet")
    (tmp_path / "sources.parquet").write_text("damaged")
    with pytest.raises(InputError, match="not a readable Parquet"):
        fireproc.report(tmp_path)
