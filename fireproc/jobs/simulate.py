from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.options import bbox_option, command, run_options, time_options


@command
@bbox_option
@time_options
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Another seed makes another world. [default: 0]")
@run_options
def main(**flags: Any) -> None:
    """Write a simulated Himawari archive with a known answer.

    Writes archive/, sentinel2/ and truth.parquet. By default: 2019-2023, three scenes a day, two degrees of Hunan.

    \b
    Example:
      fireproc simulate --years 2023 --out simulated
    """
    run_job("simulate", **flags)


if __name__ == "__main__":
    main()
