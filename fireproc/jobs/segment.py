"""fireproc segment"""

from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.options import Decorator, command, group, run_options


def _rule_options(name: str) -> Decorator:
    return group(
        click.option(f"--{name}-band", type=int, metavar="NM", help=f"mstpp: the band for {name}, 400 to 700."),
        click.option(f"--{name}-threshold", metavar="LEVEL", help="mstpp: 0 to 1, or otsu. [default: as calibrated]"),
        click.option(f"--{name}-side", type=click.Choice(["above", "below"]), help=f"mstpp: the side that is {name}."),
    )


@command
@click.option("--images", multiple=True, metavar="PATH", help="Image file, folder, glob or URL. Repeats.")
@click.option(
    "--method",
    metavar="NAME",
    help="default, unet, mstpp or gk-rgb; or GK-RGB's ablations k-means-rgb, gaussian-rgb and rgb. [default: default]",
)
@click.option("--weights", metavar="FILE", help="From `fireproc train`, or an MST++ checkpoint. [default: shipped]")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), help="Where to compute. [default: auto]")
@click.option("--overlays", is_flag=True, default=None, help="Also write each photo with its mask laid over it.")
@click.option("--clusters", type=int, metavar="K", help="gk-rgb: the number of clusters. [default: 4]")
@click.option("--red-threshold", type=int, metavar="LEVEL", help="gk-rgb: a flame's least red. [default: 190]")
@_rule_options("flame")
@_rule_options("smoke")
@click.option("--cubes", is_flag=True, default=None, help="mstpp: also write each photo's 31 bands as NetCDF.")
@click.option("--linearise", is_flag=True, default=None, help="mstpp: undo sRGB, for weights trained on linear RGB.")
@click.option("--max-megapixels", type=float, metavar="N", help="mstpp: reduce larger photos to this. [default: 2.1]")
@run_options
def main(**flags: Any) -> None:
    """Segment flame and smoke in photos: a mask for each, and one table.

    \b
    Example:
      fireproc segment --images photos/ --overlays --out segmented
    """
    run_job("segment", **flags)


if __name__ == "__main__":
    main()
