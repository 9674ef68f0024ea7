"""Flags that several jobs share. None has a default here: defaults belong to the job's function."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def command(function: Callable[..., Any]) -> click.Command:
    return click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})(function)


def group(*options: Decorator) -> Decorator:
    return lambda function: reduce(lambda decorated, option: option(decorated), reversed(options), function)


def _percentage(context: click.Context, parameter: click.Parameter, value: str | None) -> float | None:
    return None if value is None else click.FloatRange(0, 100)(value.rstrip("%"), parameter, context)


run_options = group(
    click.option("--catalog", metavar="FILE", help="TOML file of options. [default: ./fireproc.toml]"),
    click.option("--out", metavar="FOLDER", help="Folder or URL to write under. [default: fireproc-out]"),
    click.option("--scheduler", metavar="ADDRESS", help="An existing Dask cluster. [default: a local one]"),
    click.option("--workers", type=click.IntRange(0), metavar="N", help="Local workers; 0 runs in this process."),
    click.option("--item-timeout", type=float, metavar="SECONDS", help="Skip a file that takes longer than this."),
    click.option("--clean", is_flag=True, default=None, help="Afterwards delete the parts that this run did not use."),
    click.option("--dry-run", is_flag=True, default=None, help="Say what would be done, and stop."),
    click.option(
        "--max-failed", metavar="PERCENT", callback=_percentage, help="Unreadable files allowed. [default: 10]"
    ),
)

bbox_option = click.option("--bbox", nargs=4, type=float, metavar="W S E N", help="Region as a box, in degrees.")

time_options = group(
    click.option("--years", metavar="A-B", help="A year or a range of years, such as 2019-2023."),
    click.option("--start", metavar="DATE", help="First day or moment, such as 2023-08-15."),
    click.option("--end", metavar="DATE", help="Last day or moment, included."),
    click.option("--hours", metavar="HH:MM-HH:MM", help="Local hours of the scenes to read, such as 08:00-17:30."),
    click.option("--every", type=click.IntRange(1), metavar="MINUTES", help="Read one scene this often."),
    click.option("--timezone", metavar="ZONE", help="Zone of local hours and days, such as Asia/Shanghai."),
)

scene_options = group(
    click.option("--scenes", multiple=True, metavar="PATH", help="Scene file, folder, glob, URL or cube. Repeats."),
    bbox_option,
    click.option("--region", metavar="FILE", help="Region as polygons: GeoJSON, GeoPackage or shapefile."),
    time_options,
    click.option("--band", multiple=True, metavar="ROLE=NAME", help="Read another band for a role: red=C01."),
)

method_option = click.option(
    "--method", type=click.Choice(["default", "paper"]), help="Our best method, or the published one exactly."
)

landcover_options = group(
    click.option("--landcover", multiple=True, metavar="PATH", help="Land-cover map, or a folder of tiles. Repeats."),
    click.option(
        "--legend",
        metavar="NAME|PAIRS",
        help="worldcover, clcd, dynamic-world, esri, mcd12q1, or 1=forest,2=cropland,*=other. [default: recognised]",
    ),
    click.option("--forest-share", metavar="SHARE", help="Forest in a footprint that keeps a hotspot. [default: 0.1]"),
)
