import errno
import glob
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from fireproc.errors import InputError, StorageError, UnreadableFileError
from fireproc.store import numba_cache
from fireproc.store.files import resolve, with_filesystem, write_bytes, writing
from fireproc.store.listing import list_files
from fireproc.store.tables import encode_table, read_table

NAMES = ["a.nc", "a.txt", "x/b.nc", "x/y/c.nc", "x/y/z/d.nc", "w/y/e.nc", "odd[1]/f.nc"]


@pytest.fixture
def tree():
    for name in [*NAMES, "x/.partial.nc", ".hidden/g.nc"]:
        write_bytes(resolve(f"tree/{name}"), b"data", durable=False)


@pytest.mark.parametrize("pattern", ["*.nc", "*/*.nc", "**/*.nc", "*/y/?.nc", "x/**/[cd].nc", "**/y/**/*.nc", "n*/*"])
def test_a_glob_finds_what_pythons_does(tree, pattern):
    expected = sorted(glob.glob(resolve(f"tree/{pattern}"), recursive=True))  # noqa: PTH207 - it skips hidden files
    assert [entry.url for entry in list_files(f"tree/{pattern}")] == expected


def test_folders_are_searched_once_without_hidden_files(tree):
    Path("tree/x/loop").symlink_to("..")
    Path("tree/dangling.nc").symlink_to("nowhere")
    assert [entry.relative for entry in list_files(["tree", "tree/w"])] == sorted([*NAMES, "dangling.nc"])
    assert [entry.relative for entry in list_files("tree/*/y")] == ["w/y/e.nc", "x/y/c.nc", "x/y/z/d.nc"]
    assert [entry.relative for entry in list_files("tree/odd[1]")] == ["f.nc"]


def test_a_file_counts_as_changed_when_it_becomes_readable(tree, monkeypatch):
    Path("tree/a.nc").chmod(0o600)
    readable = list_files("tree/a.nc")
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert list_files("tree/a.nc") != readable


def test_an_interrupted_write_leaves_the_old_file_alone():
    write_bytes(url := resolve("table"), b"old")
    with pytest.raises(KeyboardInterrupt), writing(url) as scratch:
        scratch.write_bytes(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in Path().iterdir()] == [b"old"]


def test_netcdf_out_of_room_gets_one_line():
    script = (
        "import resource, netCDF4, numpy; from fireproc.store.files import resolve, writing\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))\n"
        "with writing(resolve('a.nc')) as scratch, netCDF4.Dataset(scratch, 'w') as file:\n"
        "    file.createVariable('x', 'f8', file.createDimension('x', 10**5))[:] = numpy.ones(10**5)"
    )
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert "StorageError: cannot write" in done.stderr
    assert not list(Path().iterdir())


def test_a_stale_mount_is_no_fault_of_the_file():
    def stale(filesystem, path):
        raise OSError(errno.ESTALE, "Stale file handle")

    with pytest.raises(StorageError):
        with_filesystem(resolve("scene.nc"), stale)


def test_a_flipped_bit_in_a_table_is_noticed():
    content = bytearray(encode_table(pa.table({"value": np.random.default_rng(0).random(1000)}), "test"))
    content[2000] ^= 1
    write_bytes(url := resolve("table.parquet"), bytes(content))
    with pytest.raises(UnreadableFileError):
        read_table(url)


def test_a_table_of_another_kind_is_refused():
    write_bytes(url := resolve("table.parquet"), encode_table(pa.table({"value": [1]}), "scenes"))
    with pytest.raises(InputError, match="is a scenes file; a hotspots file is needed"):
        read_table(url, "hotspots")


def test_numba_gets_a_private_cache_only_where_no_folder_is_writable(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    numba_cache.ensure_numba_cache()
    assert os.environ == {}
    monkeypatch.setattr(os, "access", lambda *_: False)
    numba_cache.ensure_numba_cache()
    assert Path(os.environ["NUMBA_CACHE_DIR"]).stat().st_mode & 0o777 == 0o700
