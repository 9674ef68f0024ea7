"""`fireproc evaluate fires`"""

from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.hotspot_options import table_options
from fireproc.jobs.options import command


@command
@click.option("--screened", metavar="FILE", help="The screened.parquet that screen wrote, or its folder.")
@click.option("--verified", metavar="FILE", help="Table or GIS layer of verified fires: longitude, latitude and time.")
@click.option("--km", type=float, metavar="KM", help="Farthest that a hotspot may be from its fire. [default: 3]")
@click.option("--hours", type=float, metavar="HOURS", help="The same, in time. [default: 12]")
@click.option("--slot-minutes", type=int, metavar="MINUTES", help="Length of the table's slots. [default: 30]")
@click.option("--timezone", metavar="ZONE", help="Zone of the slots, and of verified times that name none.")
@table_options
@click.option("--out", metavar="FOLDER", help="Also write the scores under this folder or URL.")
def fires(**flags: Any) -> None:
    """Score screened hotspots against verified fires: accuracy, recall and counts by time slot.

    \b
    Example:
      fireproc evaluate fires --screened screened --verified fires.xlsx --timezone Asia/Shanghai
    """
    run_job("evaluate", "fires", **flags)
