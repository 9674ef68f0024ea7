"""The `classify` command."""

from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.hotspot_options import table_options
from fireproc.jobs.options import command, method_option, run_options


@command
@click.option("--images", multiple=True, metavar="PATH", help="SAFE folder or zip, bands, stack or STAC item. Repeats.")
@click.option("--labels", metavar="FILE", help="Polygons, points or a pixel table to train on.")
@click.option("--label-column", metavar="NAME", help="The column that holds each label's class.")
@click.option("--classes", multiple=True, metavar="NAME=CLASS", help="Your names for the six classes: paddy=cropland.")
@click.option("--group-column", multiple=True, metavar="NAME", help="Columns that identify a polygon. Repeats.")
@click.option("--hold-out", metavar="NAME", help="Also test with each value of this column held out.")
@click.option("--model", metavar="FILE", help="A model.safetensors from an earlier run, in place of --labels.")
@method_option
@click.option("--bands", metavar="LIST", help="Bands to train on, such as B02,B03,B04. [default: all at 10 and 20 m]")
@click.option("--texture/--no-texture", default=None, help="Train on local texture too. [default: yes]")
@click.option("--compare", is_flag=True, default=None, help="Also score the paper's four classifiers.")
@click.option("--hotspots", multiple=True, metavar="PATH", help="Classify only the ground under these. Repeats.")
@table_options
@click.option("--pixel-km", type=float, metavar="KM", help="Pixel size for hotspot tables that name no sensor.")
@click.option("--bbox", nargs=4, type=float, metavar="W S E N", help="Classify only this box, in degrees.")
@click.option("--region", metavar="FILE", help="Classify only these polygons.")
@click.option("--stac", metavar="URL", help="A STAC API to search for images of the region.")
@click.option("--collection", metavar="NAME", help="The collection to search. [default: sentinel-2-l2a]")
@click.option("--start", metavar="DATE", help="First day of the search.")
@click.option("--end", metavar="DATE", help="Last day of the search.")
@click.option("--scale", type=float, help="Without metadata: reflectance is (stored + offset) × scale.")
@click.option("--offset", type=float, help="Without metadata: -1000 from baseline 04.00, or 0 if removed.")
@click.option("--band-order", metavar="LIST", help="The bands of a stack that does not name them.")
@run_options
def main(**flags: Any) -> None:
    """Map land cover from Sentinel-2: forest, grassland, cropland, impervious, barren and water.

    \b
    Examples:
      fireproc classify --images sentinel2/ --labels training.gpkg --label-column class --out cover
      fireproc classify --images sentinel2/ --model cover/model.safetensors --hotspots firms/ --out under
    """
    run_job("classify", **flags)


if __name__ == "__main__":
    main()
