"""Scoring screened hotspots against fires that were verified on the ground."""

from datetime import tzinfo

import numpy as np
import pyarrow as pa
from scipy.spatial import KDTree

from fireproc.grid import positions_km
from fireproc.hotspots.days import DAY_SECONDS, utc_seconds, zone_seconds

OUTCOMES = ("found", "screened out", "not detected", "other day")


def pair_up(hotspots: pa.Table, verified: pa.Table, km: float, hours: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each hotspot and verified fire that are within both tolerances of each other."""

    def tree(table: pa.Table) -> KDTree:
        places = positions_km(table["latitude"].to_numpy(), table["longitude"].to_numpy())
        return KDTree(np.c_[places / km, utc_seconds(table) / (3600 * hours)])

    one, other = tree(hotspots), tree(verified)
    pairs = one.sparse_distance_matrix(other, 1 + 1e-9, p=np.inf, output_type="ndarray")
    close = np.linalg.norm(one.data[pairs["i"], :3] - other.data[pairs["j"], :3], axis=1) <= 1
    return pairs["i"][close], pairs["j"][close]


def outcomes(
    screened: pa.Table, verified: pa.Table, km: float, hours: float, zone: tzinfo | None
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each hotspot is at a verified fire, and what became of each verified fire."""
    hotspot, fire = pair_up(screened, verified, km, hours)
    is_fire = screened["label"].to_numpy() == "fire"
    rows = np.arange(len(verified))
    days, screened_days = (zone_seconds(utc_seconds(table), zone) // DAY_SECONDS for table in (verified, screened))
    # With no hotspot at all the screened days are not known, and every fire counts as missed.
    in_span = (days >= screened_days.min()) & (days <= screened_days.max()) if len(screened) else rows >= 0
    cases = [np.isin(rows, fire[is_fire[hotspot]]), np.isin(rows, fire), in_span]
    return np.isin(np.arange(len(screened)), hotspot), np.select(cases, OUTCOMES[:-1], OUTCOMES[-1])


def slot_table(screened: pa.Table, confirmed: np.ndarray, minutes: int, zone: tzinfo | None) -> pa.Table:
    """The paper's Table 6: counts for each slot of the day, by the clock in `zone`."""
    labels = screened["label"].to_numpy()
    slots, slot = np.unique(
        zone_seconds(utc_seconds(screened), zone) % DAY_SECONDS // (60 * minutes), return_inverse=True
    )
    counted = {
        "hotspots": np.ones(len(labels), bool),
        "suspected": labels != "non_forest",
        **{label: labels == label for label in ("fixed", "periodic", "recurring", "fire")},
        "verified": (labels == "fire") & confirmed,
    }
    names = pa.array(["{:02}:{:02}".format(*divmod(one * minutes, 60)) for one in slots.tolist()], pa.string())
    return pa.table(
        {"slot": names} | {name: np.bincount(slot[rows], minlength=len(slots)) for name, rows in counted.items()}
    )
