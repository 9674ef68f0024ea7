"""One module a job: the public Python API, joining the subjects on `fireproc.batch`."""

from fireproc.store.numba_cache import ensure_numba_cache

ensure_numba_cache()
