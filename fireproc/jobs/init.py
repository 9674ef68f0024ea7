"""`fireproc init`"""

from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.hotspot_options import table_options
from fireproc.jobs.options import command


@command
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--out", metavar="FILE", help="The catalog to write; it must not exist. [default: fireproc.toml]")
@click.option("--timezone", metavar="ZONE", help="Your time zone, such as Asia/Shanghai.")
@table_options
def main(paths: tuple[str, ...], **flags: Any) -> None:
    """Look at the files under each PATH, or else in this folder, and write a commented catalog for them.

    It knows scenes, hotspot tables, region outlines, land-cover maps, Sentinel-2 images with their labels, and photos.

    \b
    Example:
      fireproc init data/ --timezone Asia/Shanghai
    """
    run_job("init", *paths, **flags)


if __name__ == "__main__":
    main()
