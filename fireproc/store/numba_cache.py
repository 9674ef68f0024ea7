"""A place for numba's compiled kernels, which otherwise fail to import in a read-only container."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_numba_cache() -> None:
    """Call it before numba is imported."""
    homes = [Path(__file__).parent, Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))]  # noqa: PTH111 - Path.home raises for an unknown user
    if "NUMBA_CACHE_DIR" not in os.environ and not any(map(_writable, homes)):
        # Private and new, as numba unpickles what it finds there.
        folder = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="fireproc-numba-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)


def _writable(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.path.isdir(path))  # noqa: PTH112 - never raises
    return os.access(nearest, os.W_OK)
