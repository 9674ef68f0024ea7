"""Mine a catalog's scenes on a Slurm cluster: `python jobs/slurm.py catalogs/hunan.toml`.

Needs `pip install dask-jobqueue`. The environment, the scenes and the output must be on storage that all nodes share.
"""

import sys

from dask_jobqueue import SLURMCluster
from distributed import Client

import fireproc

CORES = 16

if __name__ == "__main__":
    cluster = SLURMCluster(
        cores=CORES,
        processes=CORES,
        memory=f"{2 * CORES}GB",
        walltime="02:00:00",
        # Workers leave shortly before Slurm would end them, and `adapt` asks for new ones.
        worker_extra_args=["--lifetime", "110m", "--lifetime-stagger", "4m"],
        security=True,  # temporary TLS keys, as other users of the cluster can reach its ports
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster):
        cluster.adapt(minimum_jobs=1, maximum_jobs=8)
        print(fireproc.mine(catalog=sys.argv[1])["kind"].value_counts())
