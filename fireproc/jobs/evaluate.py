"""fireproc evaluate"""

from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.evaluate_fires import fires
from fireproc.jobs.evaluate_registry import registry

out_option = click.option("--out", metavar="FOLDER", help="Also write the scores under this folder or URL.")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def main() -> None:
    """Score fires, a registry, masks or cubes against the truth.

    \b
    Example:
      fireproc evaluate masks --predicted segmented --truth labels/
    """


@main.command()
@click.option("--predicted", multiple=True, metavar="PATH", help="A `segment` output folder, or masks. Repeats.")
@click.option("--truth", multiple=True, metavar="PATH", help="Mask images; Labelme, COCO or YOLO polygons. Repeats.")
@click.option(
    "--label",
    type=click.Choice(["flame", "smoke"]),
    help="Score this class alone, and take black-and-white masks to show it. [default: they show flame]",
)
@click.option(
    "--class", "classes", multiple=True, metavar="NAME=CLASS", help="What a name or number means: 0=smoke, car=ignore."
)
@out_option
def masks(**flags: Any) -> None:
    """Score masks: IoU, F1, precision, recall, accuracy and kappa, by image and pooled.

    \b
    Example:
      fireproc evaluate masks --predicted segmented --truth labels/ --out scores
    """
    run_job("evaluate", "masks", **flags)


@main.command()
@click.option("--predicted", multiple=True, metavar="PATH", help="Cubes, as `segment --cubes` writes. Repeats.")
@click.option("--truth", multiple=True, metavar="PATH", help="ARAD_1K .mat files, CAVE folders or NetCDF. Repeats.")
@click.option("--border", type=int, metavar="PIXELS", help="Leave this out at each side; NTIRE's is 128. [default: 0]")
@out_option
def cubes(**flags: Any) -> None:
    """Score spectral cubes: MRAE, RMSE, PSNR and SAM.

    \b
    Example:
      fireproc evaluate cubes --predicted segmented/cubes --truth Train_Spec/ --border 128
    """
    run_job("evaluate", "cubes", **flags)


main.add_command(fires)
main.add_command(registry)

if __name__ == "__main__":
    main()
