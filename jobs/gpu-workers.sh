#!/usr/bin/env bash
# Start one Dask worker for each GPU of this machine: jobs/gpu-workers.sh tcp://SCHEDULER:8786 [DASK WORKER FLAGS]
set -euo pipefail
scheduler=${1:?give the address of the scheduler}
shift

cards=${CUDA_VISIBLE_DEVICES:-$(nvidia-smi --query-gpu=uuid --format=csv,noheader)}
trap 'kill $(jobs -p) 2>/dev/null' EXIT
for card in ${cards//,/ }; do
    CUDA_VISIBLE_DEVICES=$card dask worker "$scheduler" --nworkers 1 --nthreads 1 --resources GPU=1 "$@" &
done
wait
