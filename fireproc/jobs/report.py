"""`fireproc report`"""

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.options import command


@command
@click.argument("folder", metavar="DIR")
@click.option("--out", metavar="FILE", help="The page to write. [default: DIR/report.html]")
def main(folder: str, out: str | None) -> None:
    """Make one HTML page, which needs no network, of what detect, mine, screen, classify or segment wrote in DIR.

    \b
    Example:
      fireproc report registry
    """
    run_job("report", folder, out=out)


if __name__ == "__main__":
    main()
