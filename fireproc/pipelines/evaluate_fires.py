"""`evaluate fires`: screened hotspots against a table of verified fires."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from fireproc.errors import InputError, UnreadableFileError
from fireproc.hotspots.headings import TableOptions
from fireproc.hotspots.reading import read_hotspots
from fireproc.hotspots.repeats import without_repeats
from fireproc.hotspots.verification import OUTCOMES, outcomes, slot_table
from fireproc.period import parse_zone
from fireproc.pipelines.run import summary
from fireproc.store.files import Location, join, redact, resolve, write_bytes
from fireproc.store.provenance import provenance
from fireproc.store.tables import read_table, with_points, write_table


def evaluate_fires(
    *,
    screened: Location | None = None,
    verified: Location | None = None,
    km: float = 3.0,
    hours: float = 12.0,
    slot_minutes: int = 30,
    timezone: str | None = None,
    column: Mapping[str, str] | Sequence[str] | str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    out: Location | None = None,
) -> dict[str, Any]:
    """Score the output of `screen`. A hotspot matches a verified fire within `km` and `hours` of it.

    Returns `accuracy` (the share of hotspots labelled fire that match), `recall` (the share of verified fires that
    such a hotspot matches), the counts behind them, and `slots`, a DataFrame of counts by time of day.
    """
    if screened is None or verified is None:
        raise InputError("give --screened with the output of screen, and --verified with a table of verified fires")
    if not (0 < km <= 1000 and 0 < hours <= 8760 and 1 <= slot_minutes <= 1440):
        raise InputError("--km must be above 0 and up to 1000, --hours up to 8760, and --slot-minutes from 1 to 1440")
    url = resolve(screened)
    hotspots, record = read_table(url if url.endswith(".parquet") else join(url, "screened.parquet"), "screened")
    fires = _read_verified(resolve(verified), TableOptions.from_options(column, encoding, timezone, date_order, None))
    timezone = timezone or record["parameters"].get("timezone") or "UTC"
    confirmed, outcome = outcomes(hotspots, fires, km, hours, parse_zone(timezone))
    slots = slot_table(hotspots, confirmed, slot_minutes, parse_zone(timezone))

    counts, table = Counter(outcome.tolist()), slots.to_pandas()
    called, right, due = int(table["fire"].sum()), int(table["verified"].sum()), len(fires) - counts["other day"]
    scores: dict[str, Any] = {
        "accuracy": right / called if called else None,
        "recall": counts["found"] / due if due else None,
        "fire_hotspots": called,
        "verified_hotspots": right,
        "verified_fires": {name: counts[name] for name in OUTCOMES},
        "simulated": bool(record.get("simulated")),
    }
    summary.info(f"Hotspots by time of day ({timezone}){', from SIMULATED data' * scores['simulated']}:")
    summary.info(table.to_string(index=False) if len(table) else "none")
    summary.info(f"Accuracy {_percent(right, called)}: {right:,} of {called:,} fire hotspots are at a verified fire.")
    summary.info(
        f"Recall {_percent(counts['found'], due)}: {counts['found']:,} of {due:,} verified fires were found, "
        f"{counts['screened out']:,} screened out and {counts['not detected']:,} not detected."
    )
    if counts["other day"]:
        summary.info(f"{counts['other day']:,} verified fires are outside the screened days, and are not counted.")
    if out is not None:
        folder, tolerances = resolve(out), {"km": km, "hours": hours, "timezone": timezone}
        judged = fires.select(["time", "latitude", "longitude"]).append_column(
            "outcome", pa.array(outcome, pa.string())
        )
        write_table(slots, join(folder, "slots.parquet"), "slots", tolerances)
        write_table(with_points(judged), join(folder, "verified.parquet"), "verified", tolerances)
        write_bytes(join(folder, "scores.json"), provenance("fire scores", tolerances, **scores))
        summary.info(f"The tables are in {redact(folder)}")
    return scores | {"slots": table}


def _read_verified(url: str, options: TableOptions) -> pa.Table:
    """A bad row stops the job: leaving out a fire would flatter the recall."""
    try:
        fires, rejected = read_hotspots(url, options)
    except UnreadableFileError as error:
        raise InputError(f"cannot read {redact(url)}: {error}") from error
    if len(rejected):
        raise InputError("line {line} of {file} is a bad row ({reason}): {text}".format(**rejected.to_pylist()[0]))
    return without_repeats(fires)


def _percent(part: int, whole: int) -> str:
    return f"{part / whole:.2%}" if whole else "undefined"
