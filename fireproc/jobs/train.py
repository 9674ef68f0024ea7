from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.options import command


@command
@click.argument("method", type=click.Choice(["default", "unet", "mstpp"]))
@click.option("--flame", multiple=True, metavar="FOLDER", help="images/ and masks/ that label flame only. Repeats.")
@click.option("--smoke", multiple=True, metavar="FOLDER", help="images/ and masks/ that label smoke only. Repeats.")
@click.option("--both", multiple=True, metavar="FOLDER", help="images/ and masks/ that label both. Repeats.")
@click.option("--nofire", multiple=True, metavar="FOLDER", help="Photos with neither. Repeats.")
@click.option(
    "--class", "classes", multiple=True, metavar="NAME=CLASS", help="A label's class: flame, smoke or ignore."
)
@click.option("--spectra", multiple=True, metavar="PATH", help="For MST++: .mat, NetCDF or CAVE cubes. Repeats.")
@click.option("--cameras", multiple=True, metavar="PATH", help="For MST++: rawtoaces JSON curves. [default: the eye's]")
@click.option("--weights", metavar="FILE", help="Start from these weights.")
@click.option("--fine-tune", is_flag=True, default=None, help="Start from the shipped weights.")
@click.option("--encoder", metavar="NAME", help="Pretrained EfficientNet-Lite0: a hub name or a .safetensors file.")
@click.option("--steps", type=int, metavar="N", help="Training steps. [default: 13000; unet 1500; mstpp 3000]")
@click.option("--batch", type=int, metavar="N", help="Crops a step.")
@click.option("--crop", type=int, metavar="PIXELS", help="The side of a crop, a multiple of 32.")
@click.option("--learning-rate", type=float, metavar="RATE", help="At its peak.")
@click.option("--seed", type=int, metavar="N", help="Of the first weights and the crops. [default: 0]")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), help="Where to train. [default: auto]")
@click.option("--catalog", metavar="FILE", help="TOML file of options. [default: ./fireproc.toml]")
@click.option("--out", metavar="FOLDER", help="Folder or URL to write under. [default: fireproc-out]")
@click.option("--dry-run", is_flag=True, default=None, help="Say what is found, and stop.")
def main(method: str, **flags: Any) -> None:
    """Train a segmentation model. The same command resumes a stopped run.

    \b
    Examples:
      fireproc train default --fine-tune --both towers --nofire clear-days --steps 2000 --out model
      fireproc train mstpp --spectra ARAD_1K/Train_Spec --flame flames --smoke plumes --out model
    """
    run_job("train", method, **flags)


if __name__ == "__main__":
    main()
