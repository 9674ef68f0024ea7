"""`fireproc export`"""

from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.options import command


@command
@click.argument("table")
@click.option("--out", multiple=True, metavar="FILE", help="A .gpkg, .geojson, .kml, .csv or .xlsx file. Repeats.")
@click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Only these rows: label=fire. Repeats.")
@click.option("--timezone", metavar="ZONE", help="Zone in which to write times, such as Asia/Shanghai. [default: UTC]")
def main(table: str, **flags: Any) -> None:
    """Save a TABLE that fireproc wrote, or an output folder's main one, for GIS, Google Earth or a spreadsheet.

    \b
    Examples:
      fireproc export registry --out sources.gpkg --out sources.kml
      fireproc export today/screened.parquet --where label=fire --timezone Asia/Shanghai --out fires.xlsx
    """
    run_job("export", table, **flags)


if __name__ == "__main__":
    main()
