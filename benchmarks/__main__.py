"""Run the named benchmarks, or all of them. Each is a module here with a `main()`."""

import pkgutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
NAMES = [module.name for module in pkgutil.iter_modules([str(FOLDER)]) if module.name not in ("__main__", "harness")]

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"unknown benchmark {', '.join(unknown)}: use {', '.join(NAMES)}")
    for name in sys.argv[1:] or NAMES:
        # A process each, so that thread limits and memory peaks do not carry over.
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=FOLDER.parent, check=True)
