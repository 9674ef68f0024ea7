"""`fireproc quicklook`"""

from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.options import bbox_option, command, method_option


@command
@click.option("--scenes", multiple=True, metavar="PATH", help="Scene file, folder, glob, URL or cube. Repeats.")
@click.option("--time", metavar="MOMENT", help="The scene's time, such as 2023-08-15T04:30. [default: the latest]")
@click.option("--timezone", metavar="ZONE", help="Zone of --time and of the title. [default: UTC]")
@bbox_option
@click.option("--region", metavar="FILE", help="Region as polygons: GeoJSON, GeoPackage or shapefile.")
@click.option("--band", multiple=True, metavar="ROLE=NAME", help="Read another band for a role: red=C01.")
@method_option
@click.option("--catalog", metavar="FILE", help="TOML file of options. [default: ./fireproc.toml]")
@click.option("--out", metavar="PATH", help="A .png file, or a folder to write one in. [default: fireproc-out]")
def main(**flags: Any) -> None:
    """Draw one scene as a PNG: its heat, its clouds and its hotspots.

    \b
    Example:
      fireproc quicklook --scenes ptree/ --time 2023-08-15T04:30 --region hunan.geojson --out look.png
    """
    run_job("quicklook", **flags)


if __name__ == "__main__":
    main()
