"""`quicklook`: one scene as a picture."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from fireproc.catalog import from_catalog
from fireproc.errors import InputError
from fireproc.period import Moment
from fireproc.pipelines.detect import plan_detection
from fireproc.pipelines.run import DEFAULT_OUT, summary
from fireproc.pipelines.scene_work import DetectWork
from fireproc.reporting.quicklook import Look, draw_look
from fireproc.scenes.bands import KELVIN
from fireproc.scenes.scene import Scene
from fireproc.scenes.visiting import visit
from fireproc.store.files import Location, Locations, join, redact, resolve, write_bytes
from fireproc.store.provenance import provenance


@from_catalog
def quicklook(
    *,
    scenes: Locations | None = None,
    time: Moment | None = None,
    timezone: str | None = None,
    bbox: Sequence[float] | None = None,
    region: Location | None = None,
    band: Mapping[str, str] | Sequence[str] | str = (),
    method: str = "default",
    detection: Mapping[str, Any] | None = None,
    catalog: Location | None = None,
    out: Location = DEFAULT_OUT,
) -> str:
    """Draw the clouds and hotspots that `detect` finds in one scene, and return the PNG's path.

    The scene is the one at `time`, or the last of that day; without a time, the latest. `out` is a .png file, or a
    folder in which the picture is named after its time. The other options are those of `detect`.

    >>> fireproc.quicklook(scenes="archive", time="2023-08-15T04:30", out="look.png")  # doctest: +SKIP
    """
    options: Any = {"scenes": scenes, "start": time, "end": time, "timezone": timezone, "bbox": bbox, "region": region}
    found, work = plan_detection(options | {"band": band, "method": method, "detection": detection})
    slot = found.plan.slots[-1]
    outcome, look = visit(slot, found.reading, partial(_look, work, slot.time))
    if look is None:
        raise InputError(f"cannot draw {outcome.path}: {outcome.reason}")

    zone = found.schedule.zone
    title = f"{'SIMULATED ' * outcome.simulated}{outcome.platform}, {slot.time.astimezone(zone):%Y-%m-%d %H:%M} {zone}"
    land = (look.land & look.inside).sum()
    clear = f"{look.clear.sum() / land:.0%} of the land seen clear" if land else "no land"
    subtitle = f"Hotspots: {len(look.hotspots):,} ({method} method, not screened); {clear}"
    url = resolve(out)
    if not url.lower().endswith(".png"):
        url = join(url, f"quicklook-{slot.time:%Y%m%d-%H%M}.png")
    parameters = found.parameters | {"method": method, "detection": work.parameters}
    record = provenance("quicklook", parameters, simulated=outcome.simulated)
    write_bytes(url, draw_look(look, title, subtitle, record.decode()))
    if len(found.plan.slots) > 1:
        summary.info(f"Drew the latest of {len(found.plan.slots):,} scenes; --time chooses another.")
    summary.info(f"{title}. {subtitle}{f'; {outcome.reason}' if outcome.reason else ''}.")
    summary.info(f"The picture is {redact(url)}")
    return url


def _look(work: DetectWork, time: datetime, scene: Scene) -> Look:
    findings, ground = work.search(scene, time), work.ground(scene)
    bt07, outline = KELVIN.unpack(scene.counts("bt07")), scene.region.outline if scene.region else None
    return Look(scene.raster, bt07, ground.land, ground.inside, findings.clear, findings.hotspots, outline)
