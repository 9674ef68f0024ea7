"""The report of 10,000 sources from a million simulated hotspots, and `export` beside GeoPandas and pandas."""

import shutil
import tempfile
import time
from pathlib import Path

import geopandas
import numpy as np
import pyarrow.parquet as pq

import fireproc
from benchmarks.harness import cpu_seconds, job_cost, print_table
from fireproc.hotspots.table import hotspot_table
from fireproc.store.tables import with_points, write_table

SOURCES, DAYS_A_SOURCE, FIRES = 10_000, 95, 50_000
EXPORT_ROWS = 30_000


def write_hotspots(path: Path) -> None:
    """Each hotspot of a source is on a day of its own, with a power of its own: the most that a report must hold."""
    rng = np.random.default_rng(0)
    places = np.stack(np.divmod(np.arange(SOURCES), 100), axis=1) * 0.15 + rng.uniform(0, 0.08, (SOURCES, 2))
    days = np.argsort(rng.random((SOURCES, 1826), np.float32), axis=1)[:, :DAYS_A_SOURCE]
    days = np.r_[days.ravel(), rng.integers(1826, size=FIRES)]
    y, x = np.r_[np.repeat(places, DAYS_A_SOURCE, axis=0), rng.uniform(0, 15, (FIRES, 2))].T
    minutes = days * 1440 + rng.integers(300, 400, len(days))
    columns = {
        "time": np.datetime64("2019-01-01", "us") + minutes.astype("timedelta64[m]"),
        "latitude": (22 + y + rng.normal(0, 0.0005, len(y))).round(5),
        "longitude": (106 + x + rng.normal(0, 0.0005, len(y))).round(5),
        "frp": rng.lognormal(1.3, 0.7, len(y)).round(2),
        "bt07": rng.normal(335, 8, len(y)).round(2),
        "sensor": ["viirs"] * len(y),
        "platform": ["Suomi NPP"] * len(y),
    }
    write_table(with_points(hotspot_table(columns)), str(path), "hotspots", simulated=True)


def page_figures(folder: Path) -> dict[str, object]:
    cost, page = job_cost("report", folder), folder / "report.html"
    figures = {
        "command, s": cost.wall,
        "CPU, s": cost.cpu,
        "peak MB": cost.peak_mb,
        "page MB": page.stat().st_size / 1e6,
    }
    if not shutil.which("chromium"):
        return figures | {"opens in, s": "needs chromium"}
    from tests.browser import chromium, open_report

    with chromium() as browser:
        started = time.perf_counter()
        tab, complaints = open_report(browser, page)
        tab.screenshot(clip={"x": 0, "y": 0, "width": 1, "height": 1})  # waits until the page is painted
        opened = time.perf_counter()
        tab.locator("tbody tr").nth(5).click()
        tab.locator("tbody tr:nth-child(6)[aria-selected=true]").wait_for()
        picked = time.perf_counter()
    return figures | {"opens in, s": opened - started, "picks in, s": picked - opened, "errors": len(complaints)}


def by_geopandas(table: Path, out: Path) -> None:
    frame = geopandas.read_parquet(table)
    out.unlink(missing_ok=True)
    if out.suffix == ".csv":
        frame.drop(columns="geometry").to_csv(out, index=False, encoding="utf-8-sig")
    elif out.suffix == ".xlsx":
        frame.drop(columns="geometry").assign(time=frame.time.dt.tz_localize(None)).to_excel(out, index=False)
    else:
        frame.to_file(out, driver="KML" if out.suffix == ".kml" else None)


def export_figures(table: Path, out: Path) -> dict[str, object]:
    ours = cpu_seconds(lambda: fireproc.export(table, out=out), 1)
    theirs = cpu_seconds(lambda: by_geopandas(table, out), 1)
    return {"format": out.suffix, "fireproc, CPU s": ours, "GeoPandas, CPU s": theirs, "times faster": theirs / ours}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_hotspots(hotspots := folder / "hotspots.parquet")
        sources = fireproc.mine(hotspots=hotspots, out=folder / "registry", workers=0)
        screened = fireproc.screen(hotspots=hotspots, registry=folder / "registry", out=folder / "screened", workers=0)
        print_table(
            f"Report of {len(sources):,} sources from {len(screened):,} simulated hotspots",
            [{"folder": kind} | page_figures(folder / kind) for kind in ("registry", "screened")],
        )
        table = folder / "part.parquet"
        pq.write_table(pq.read_table(folder / "screened/screened.parquet")[:EXPORT_ROWS], table)
        print_table(
            f"Export of {EXPORT_ROWS:,} screened hotspots",
            [export_figures(table, folder / f"out.{suffix}") for suffix in ("gpkg", "geojson", "kml", "csv", "xlsx")],
        )


if __name__ == "__main__":
    main()
