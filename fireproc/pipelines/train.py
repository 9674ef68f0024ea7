"""Train a segmentation model on labelled photos or spectral cubes."""

import dataclasses
import sys
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from fireproc.catalog import build_parameters, from_catalog
from fireproc.errors import InputError, unknown_name
from fireproc.pipelines.run import DEFAULT_OUT, Run, start_run
from fireproc.segmentation.checkpoints import read_weights, shipped_weights
from fireproc.segmentation.cubes import find_cubes
from fireproc.segmentation.devices import require_torch, resolve_device
from fireproc.segmentation.training.cameras import read_cameras
from fireproc.segmentation.training.photos import PhotoSource, find_photos, read_photos, shown_classes
from fireproc.segmentation.training.schedule import SCHEDULES, Schedule
from fireproc.segmentation.truth import ClassMeanings
from fireproc.store.files import Location, Locations, redact

if TYPE_CHECKING:
    from pandas import DataFrame


@from_catalog
def train(
    method: str = "default",
    /,
    *,
    flame: Locations | None = None,
    smoke: Locations | None = None,
    both: Locations | None = None,
    nofire: Locations | None = None,
    classes: ClassMeanings | None = None,
    spectra: Locations | None = None,
    cameras: Locations | None = None,
    weights: Location | None = None,
    fine_tune: bool = False,
    encoder: str | None = None,
    steps: int | None = None,
    batch: int | None = None,
    crop: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    device: str = "auto",
    catalog: Location | None = None,
    out: Location = DEFAULT_OUT,
    dry_run: bool = False,
) -> "DataFrame | None":
    """Train "default", "unet" or "mstpp", and write the best weights to `METHOD.safetensors` under `out`.

    `flame`, `smoke` and `both` are folders of photos in which those classes are labelled, and `nofire` of photos with
    neither. MST++ learns from the cubes in `spectra`, and uses the photos to calibrate its bands. Training starts from
    `weights`, or with `fine_tune` from the shipped ones. The same call resumes a stopped run.

    Returns a row for each validation.
    """
    if method not in SCHEDULES:
        raise unknown_name("model", str(method), SCHEDULES)
    given = {"steps": steps, "batch": batch, "crop": crop, "learning_rate": learning_rate, "seed": seed}
    changes = {name: value for name, value in given.items() if value is not None}
    schedule = build_parameters(Schedule, dataclasses.asdict(SCHEDULES[method]) | changes)
    kinds = {"flame": flame, "smoke": smoke, "both": both, "nofire": nofire}
    if weights and fine_tune:
        raise InputError("give --weights or --fine-tune, not both: each names the weights to start from")
    start = shipped_weights(method) if fine_tune else weights
    labelled = bool(flame or smoke or both)
    _check_inputs(method, labelled, bool(start), spectra=spectra, cameras=cameras, encoder=encoder, nofire=nofire)
    require_torch("training")
    device = resolve_device(device)
    with start_run("train", {"out": out, "dry_run": dry_run}) as run:
        sources = find_photos({kind: folders for kind, folders in kinds.items() if folders}, classes)
        scenes, curves = find_cubes(spectra) if spectra else [], read_cameras(cameras)
        start_weights = read_weights(start, method) if start else None
        _say_found(run, sources, len(scenes))
        if run.dry_run:
            return None
        import pandas as pd

        from fireproc.segmentation.training import recipes
        from fireproc.segmentation.training.cube_lesson import CubeLesson, read_scenes

        course = recipes.Course(method, schedule, device, run.out, start_weights, _show)
        photos, history = read_photos(sources), []
        if method != "mstpp":
            history = recipes.train_network(course, photos, encoder)
            run.say(f"The model finds {' and '.join(shown_classes(photos))}, which the photos' truth shows.")
        else:
            if scenes:
                history = recipes.train_mstpp(course, CubeLesson(read_scenes(scenes), curves))
            if photos:
                trained = start_weights if start_weights and not scenes else read_weights(course.weights_url, method)
                for name, (rule, iou) in recipes.calibrate_mstpp(course, trained, photos).items():
                    run.say(f"Calibrated {name}: {rule.side} a level at {rule.wavelength} nm, mean IoU {iou:.3f}.")
                    run.counts[f"{name}_rule"] = rule
            else:
                run.say("No band is calibrated: run again with --flame or --smoke added, which trains no further.")
        if history:
            run.say(f"Kept {_described(max(history, key=lambda row: row['score']))}.")
        run.say(f"Use it with: fireproc segment --method {method} --weights {redact(course.weights_url)} --images ...")
        run.parameters |= {"method": method, "device": device, "schedule": schedule}
        run.counts["validations"] = history
        return pd.DataFrame(history)


def _check_inputs(method: str, labelled: bool, continues: bool, **options: Any) -> None:
    owners = {"spectra": ["mstpp"], "cameras": ["mstpp"], "encoder": ["default"], "nofire": ["default", "unet"]}
    for name, value in options.items():
        if value and method not in owners[name]:
            raise InputError(f"--{name} does not apply to {method}, only to {' and '.join(owners[name])}")
    if options["encoder"] and continues:
        raise InputError("--encoder is for a new model; the weights to start from have their own")
    if method != "mstpp" and not labelled:
        raise InputError("name labelled photos with --flame, --smoke or --both: a folder that holds images/ and masks/")
    if method == "mstpp" and not (options["spectra"] or (continues and labelled)):
        raise InputError("name --spectra to train MST++ on, or --weights and labelled photos to calibrate it only")


def _say_found(run: Run, sources: list[PhotoSource], cubes: int) -> None:
    held_out = Counter(source.kind for source in sources if source.held_out)
    for kind, count in Counter(source.kind for source in sources).items():
        run.say(f"{count:,} photos from --{kind}, {held_out[kind]:,} of them held out.")
        run.counts[f"{kind}_photos"] = count
    if cubes:
        run.say(f"{cubes:,} cubes.")
        run.counts["cubes"] = cubes


def _described(row: Mapping[str, float]) -> str:
    figures = (f"{name.replace('_', ' ')} {value:.4g}" for name, value in row.items() if name not in ("step", "score"))
    return f"step {row['step']:,}: {', '.join(figures)}"


def _show(row: Mapping[str, float]) -> None:
    tqdm.write(_described(row), sys.stderr)
