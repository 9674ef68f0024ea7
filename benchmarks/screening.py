"""Accuracy of the default `mine` and `screen` on eleven countries' MODIS hotspots, leaving one country out.

2017-2021 is mined and 2022 screened. `removed` is the share of FIRMS's static sources (type 2) that is set aside, in
countries with 100 or more. `lost` is that share of its vegetation fires (type 0) which are over 2 km from a listed
plant and 1.5 km from any detection of another type since 2018.
"""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import SHARED_DATA, print_table
from fireproc.hotspots.days import local_days
from fireproc.hotspots.headings import TableOptions
from fireproc.hotspots.reading import read_hotspots
from fireproc.sources.calendar import Record
from fireproc.sources.default import mine_places
from fireproc.sources.matching import PlaceIndex
from fireproc.sources.paper import mine_cells
from fireproc.sources.parameters import MiningParameters, ScreeningParameters
from fireproc.sources.screening import Why, match

MOST_LOST = 1.5
SHIPPED = MiningParameters()
CANDIDATES = [
    replace(SHIPPED, evidence=evidence, gather_reach=reach, lone_days=days)
    for evidence, reach, days in product((6.6, 6.9, 7.2, 7.5), (0.7, 0.85, 1.0), (20, 50))
]


class Country:
    def __init__(self, folder: Path) -> None:
        paths = sorted(folder.iterdir())
        hotspots = pa.concat_tables(read_hotspots(str(path), TableOptions()).hotspots for path in paths)
        rows = pd.concat(map(pd.read_csv, paths))
        year = rows.acq_date.str[:4].astype(int).to_numpy()
        last = year.max()
        self.history, self.new = hotspots.filter(year < last), hotspots.filter(year == last)
        days = local_days(self.history, None)
        self.record = Record(tuple(range(year.min(), last)), days.min(), days.max())
        new = rows[year == last]

        def beyond(others: pd.DataFrame, km: float) -> np.ndarray:
            index = PlaceIndex(others.latitude.to_numpy(), others.longitude.to_numpy())
            return index.nearest(new.latitude.to_numpy(), new.longitude.to_numpy(), km)[0] < 0

        plants, typed = pd.read_csv(SHARED_DATA / "hotspots/plants.csv"), rows[(rows.type > 0) & (year >= 2018)]
        self.static, self.fire = (new.type == 2).to_numpy(), (new.type == 0) & beyond(plants, 2) & beyond(typed, 1.5)

    def score(self, parameters: MiningParameters, method: str = "default") -> tuple[float, float]:
        registry = (mine_cells if method == "paper" else mine_places)(self.history, self.record, None, parameters)
        aside = match(self.new, registry.table, method, None, parameters, ScreeningParameters()).why == Why.EXPLAINED
        return 100 * aside[self.static].mean() if self.static.sum() >= 100 else np.nan, 100 * aside[self.fire].mean()


def main() -> None:
    if not SHARED_DATA.is_dir():
        print("The screening benchmark needs the real data at ../shared/data.")
        return
    countries = {folder.name: Country(folder) for folder in sorted((SHARED_DATA / "hotspots/modis").iterdir())}
    scores = np.array([[country.score(candidate) for candidate in CANDIDATES] for country in countries.values()])
    rows = {}
    for number, (name, country) in enumerate(countries.items()):
        removed, lost = np.nanmean(np.delete(scores, number, axis=0), axis=0).T
        chosen = np.argmax(np.where(lost <= MOST_LOST, removed, -lost))
        rows[name] = [*country.score(SHIPPED, "paper"), *country.score(SHIPPED), *scores[number, chosen]]
    headings = [f"{case} {figure}" for case in ("paper", "shipped", "left out") for figure in ("removed", "lost")]
    table = pd.DataFrame.from_dict(rows, "index", columns=headings)
    table.loc["mean"] = table.mean()
    print_table("Percent set aside", table.rename_axis("country").reset_index().to_dict("records"))
    removed, lost = Country(SHARED_DATA / "hotspots/viirs-korea").score(SHIPPED)
    print_table("Korean VIIRS, 2020-2022 mined and 2023 screened", [{"removed": removed, "lost": lost}])
    means = zip(CANDIDATES, np.nanmean(scores, axis=0), strict=True)
    print_table(
        "Each candidate, on all countries",
        [
            {"evidence": one.evidence, "gather_reach": one.gather_reach, "lone_days": one.lone_days}
            | {"removed": removed, "lost": lost}
            for one, (removed, lost) in means
        ],
    )


if __name__ == "__main__":
    main()
