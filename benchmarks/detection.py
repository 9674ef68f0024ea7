"""The detectors' accuracy: on real scenes as they are, and with fires planted in them."""

from benchmarks.harness import SHARED_DATA, print_table
from fireproc.scenes.bands import THERMAL_ROLES
from tests.real_scenes import against_noaa, load, planted, search

METHODS = ("default", "paper")
SEEDS = range(3)


def main() -> None:
    kincade, japan, copy = (
        load(SHARED_DATA / "scenes" / name) for name in ("goes17-kincade", "himawari9-japan", "ptree-layout")
    )
    night = load(SHARED_DATA / "scenes/goes17-night", THERMAL_ROLES)
    rows = []
    for method in METHODS:
        found, elsewhere = against_noaa(SHARED_DATA, kincade[1], search(*kincade, method).hotspots)
        calm = {"Japan": japan, "Japan, P-Tree copy": copy, "night": night}
        hits = {f"{name}: hits": len(search(*scene, method).hotspots) for name, scene in calm.items()}
        rows.append({"method": method, "Kincade: of NOAA's 29": found, "Kincade: elsewhere": elsewhere, **hits})
    print_table("Real scenes", rows)

    for name, scene in {"Kincade": kincade, "Japan": japan, "the night scene": night}.items():
        rows = []
        for megawatts in (20, 40, 80, 200, 500, 1000, 2000):
            row: dict[str, object] = {"MW": megawatts}
            for method in METHODS:
                shares, powers = zip(*(planted(*scene, megawatts, method, seed) for seed in SEEDS), strict=True)
                row[f"{method}: found, %"] = float(100 * sum(shares) / len(shares))
                row[f"{method}: power / planted"] = float(sorted(powers)[1])
            rows.append(row)
        print_table(f"Fires planted on the clear land of {name} (simulated)", rows)


if __name__ == "__main__":
    main()
