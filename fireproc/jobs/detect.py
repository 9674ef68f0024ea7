from typing import Any

from fireproc.jobs.command import run_job
from fireproc.jobs.options import command, method_option, run_options, scene_options


@command
@scene_options
@method_option
@run_options
def main(**flags: Any) -> None:
    """Find hotspots in Himawari (P-Tree, HSD) or GOES ABI scenes.

    Writes hotspots.parquet, scenes.parquet and coverage.nc. Run it again to go on, or to add new scenes.

    \b
    Example:
      fireproc detect --scenes archive/ --bbox 108.8 24.6 114.3 30.2 --years 2023 --out hunan
    """
    run_job("detect", return_table=False, **flags)


if __name__ == "__main__":
    main()
