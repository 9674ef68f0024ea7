from typing import Any

from fireproc.jobs.command import run_job
from fireproc.jobs.options import command, run_options, scene_options


@command
@scene_options
@run_options
def main(**flags: Any) -> None:
    """Copy a region's bands into a Zarr cube that xarray opens and --scenes accepts.

    Writes cube.zarr and scenes.parquet. Run it again with more scenes to add them.

    \b
    Example:
      fireproc subset --scenes archive/ --region catalogs/hunan.geojson --out hunan
      fireproc detect --scenes hunan/cube.zarr --out trial
    """
    run_job("subset", **flags)


if __name__ == "__main__":
    main()
