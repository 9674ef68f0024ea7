"""What `detect` and `subset` share: from options to a plan, and from outcomes to `scenes.parquet` and its summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from fireproc.batch.work import Batch
from fireproc.errors import InputError
from fireproc.pipelines.run import Run
from fireproc.pipelines.scene_options import SceneOptions, chosen_period, chosen_region
from fireproc.scenes.archive import Plan, plan_scenes
from fireproc.scenes.bands import parse_bands
from fireproc.scenes.scene import Reading, Slot
from fireproc.scenes.schedule import Schedule
from fireproc.scenes.visiting import Outcome
from fireproc.store.files import redact
from fireproc.store.listing import as_urls
from fireproc.store.tables import UTC_TIME, write_table

SCENE_TIMEOUT = 300.0
"""Seconds. A whole disk of HSD takes about one minute."""

SCHEMA = pa.schema(
    [
        ("time", UTC_TIME),
        ("path", pa.string()),
        ("platform", pa.string()),
        ("status", pa.string()),
        ("reason", pa.string()),
        ("clear_fraction", pa.float32()),
    ]
)


def slot_identity(slot: Slot) -> Any:
    """All that marks a slot's files as the same as before."""
    return slot.time, [entry[:3] for source in slot.sources for entry in source.files]


@dataclass(frozen=True)
class ScenePlan:
    reading: Reading
    schedule: Schedule
    plan: Plan
    parameters: dict[str, Any]
    """The selection, fit to be stored."""

    @classmethod
    def from_options(cls, options: SceneOptions, stand_ins: bool = True) -> Self:
        period, region = chosen_period(options), chosen_region(options)
        schedule = Schedule.from_options(period, options.get("hours"), options.get("every"), region)
        reading = Reading(region, parse_bands(options.get("band", {})), stand_ins)
        if not options.get("scenes"):
            raise InputError("no scenes are named: give --scenes FOLDER, or set `scenes` in a catalog (fireproc.toml)")
        parameters = {
            "scenes": [redact(url) for url in as_urls(options["scenes"])],
            "region": region and region.outline.simplify(0.01).wkt,
            "start": period.start,
            "end": period.end,
            "hours": options.get("hours"),
            "every": options.get("every"),
            "timezone": str(schedule.zone),
            "bands": reading.bands,
        }
        return cls(reading, schedule, plan_scenes(options["scenes"], schedule, reading), parameters)

    def say_dry_run(self, run: Run, pending: Sequence[Batch], slots: Sequence[Slot]) -> None:
        """`slots` are those of the `pending` batches."""
        size = sum(entry.size for slot in slots for entry in slot.sources[0].files)
        first, last = self.plan.slots[0].time, self.plan.slots[-1].time
        run.say(
            f"Slots: {len(self.plan.slots):,} found ({first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC), "
            f"{len(self.plan.missing):,} missing."
        )
        run.say(f"Already done: {len(self.plan.slots) - len(slots):,} scenes.")
        run.say(
            f"To read: {len(slots):,} scenes in {len(pending):,} batches, from {size / 1e6:,.1f} MB of files; "
            "of a NetCDF file only the region's chunks are read."
        )
        self._say_unrecognised(run)

    def record(
        self, run: Run, url: str, outcomes: Sequence[Outcome], clear_fractions: Sequence[float | None], new: int
    ) -> pa.Table:
        """Write and sum up the scenes table; `outcomes` follow the plan's slots. Fail if too few could be used."""
        statuses = Counter(outcome.status for outcome in outcomes)
        if statuses["outside"] == len(outcomes):
            raise InputError(f"{outcomes[0].reason}: check --bbox or --region")
        simulated = any(outcome.simulated for outcome in outcomes)
        missing = len(self.plan.missing)
        gaps = [None] * missing
        table = pa.table(
            {
                "time": [slot.time for slot in self.plan.slots] + self.plan.missing,
                "path": [outcome.path for outcome in outcomes] + gaps,
                "platform": [outcome.platform for outcome in outcomes] + gaps,
                "status": [outcome.status for outcome in outcomes] + ["missing"] * missing,
                "reason": [outcome.reason for outcome in outcomes] + ["no file for this slot"] * missing,
                "clear_fraction": [*clear_fractions, *gaps],
            },
            SCHEMA,
        ).sort_by("time")
        write_table(table, url, "scenes", self.parameters, simulated=simulated)

        counts = {"read": statuses["ok"], "missing": missing, "unreadable": statuses["unreadable"]}
        run.counts["scenes"] = {**counts, "outside": statuses["outside"], "new": new}
        if simulated:
            run.say("SIMULATED data: these results describe no real place or fire.")
        line = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        line += f", {statuses['outside']:,} outside the region" * bool(statuses["outside"])
        run.say(f"Scenes: {line} ({new:,} opened in this run).")
        self._say_caveats(run, outcomes)
        if failure := next((outcome for outcome in outcomes if outcome.status == "unreadable"), None):
            example = f"{failure.path.rpartition('/')[2]}: {failure.reason}"
            tried = len(outcomes) - statuses["outside"]
            run.check_failures(statuses["unreadable"], tried, "scene", example, url.rpartition("/")[2])
        return table

    def _say_caveats(self, run: Run, outcomes: Sequence[Outcome]) -> None:
        notes = Counter(
            note.partition(" of ")[0] + " of a bad file" if note.startswith("used in place") else note
            for outcome in outcomes
            if outcome.status == "ok" and outcome.reason
            for note in outcome.reason.split("; ")
        )
        for note, count in notes.most_common(5):
            run.say(f"In {count:,} of them: {note}.")
        if doubled := sum(len(slot.sources) > 1 for slot in self.plan.slots):
            run.say(f"{doubled:,} slots have several scenes; the finest grid, then the satellite on duty, was used.")
        zone = self.schedule.period.zone
        seen = {
            slot.time.astimezone(zone or slot.time.tzinfo).year
            for slot, outcome in zip(self.plan.slots, outcomes, strict=True)
            if outcome.status == "ok"
        }
        years = self.schedule.period.years or range(min(seen, default=0), max(seen, default=0))
        run.counts["years_without_scenes"] = empty = [year for year in years if year not in seen]
        if empty:
            run.say(f"No data at all for {', '.join(map(str, empty))}: unknown, not free of fire.")
        self._say_unrecognised(run)

    def _say_unrecognised(self, run: Run) -> None:
        if names := self.plan.unrecognised:
            run.say(f"Left out {len(names):,} files that are not named as scenes, such as {names[0]}.")
