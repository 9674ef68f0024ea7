"""Batch work on wildfire imagery with Dask. Each job is a function here: `fireproc.mine(years="2019-2023")`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fireproc.pipelines.classify import classify as classify
    from fireproc.pipelines.detect import detect as detect
    from fireproc.pipelines.evaluate import evaluate as evaluate
    from fireproc.pipelines.export import export as export
    from fireproc.pipelines.init import init as init
    from fireproc.pipelines.mine import mine as mine
    from fireproc.pipelines.quicklook import quicklook as quicklook
    from fireproc.pipelines.report import report as report
    from fireproc.pipelines.screen import screen as screen
    from fireproc.pipelines.segment import segment as segment
    from fireproc.pipelines.simulate import simulate as simulate
    from fireproc.pipelines.subset import subset as subset
    from fireproc.pipelines.train import train as train

__version__ = "0.1.0"

JOBS = {
    "init": "Look at your files and write a catalog for them.",
    "detect": "Find hotspots in Himawari or GOES scenes.",
    "subset": "Copy a region's bands into a Zarr cube.",
    "mine": "Mine years of hotspots into a registry of false ones.",
    "screen": "Label new hotspots against a registry.",
    "classify": "Map land cover from Sentinel-2.",
    "segment": "Segment flame and smoke in photos.",
    "train": "Train a segmentation model.",
    "evaluate": "Score fires, masks or cubes against the truth.",
    "simulate": "Write a simulated archive with a known answer.",
    "report": "Make an HTML report of an output folder.",
    "quicklook": "Draw one scene with its clouds and hotspots.",
    "export": "Save a table for GIS or a spreadsheet.",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` and each job import only what they need.
    if name in JOBS:
        return getattr(import_module(f"fireproc.pipelines.{name}"), name)
    raise AttributeError(f"module 'fireproc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*JOBS, "__version__"]
