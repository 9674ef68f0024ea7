import gc
import io
import threading
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import fireproc
from fireproc.errors import FireprocError, InputError
from fireproc.scenes.bands import ROLES, packing
from fireproc.scenes.plugin.ptree_file import PTreeFile
from fireproc.scenes.raster import Raster
from fireproc.simulation.ptree_writer import ptree_path, write_ptree
from fireproc.store import remote
from tests.servers import PASSWORD

BOX = (110.3, 27.3, 112, 29)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A file of sixteen chunks a band, with one fire in the one chunk that the box needs."""
    folder, time = tmp_path_factory.mktemp("large"), datetime(2021, 3, 1, 4, tzinfo=UTC)
    raster, rng = Raster("", 102, 38, 0.02, -0.02, 1600, 1600), np.random.default_rng(0)
    levels = {"bt07": (300, 0.4), "bt14": (294, 0.4), "bt15": (292, 0.4), "red": (0.06, 0.003), "nir": (0.2, 0.01)}
    bands = {role: rng.normal(*levels[role], raster.shape) for role in ROLES}
    bands["bt07"][500, 450] = 340
    counts = {role: packing(role).pack(image) for role, image in bands.items()}
    write_ptree(str(folder / ptree_path(time)), time, raster, counts, chunksizes=(400, 400))
    return folder


def test_only_the_needed_chunks_are_moved(server, large):
    hotspots = fireproc.detect(scenes=server.publish(large), bbox=BOX, out="out", workers=0)
    assert hotspots[["latitude", "longitude"]].to_numpy().tolist() == [[28, 111]]
    with h5py.File(next(large.rglob("*.nc"))) as file:
        needed = sum(image.id.get_chunk_info_by_coord((400, 400)).size for image in file.values() if image.ndim == 2)
    assert 0.2 * needed < server.served < 1.2 * needed + 1e6
    assert not any(PASSWORD.encode() in path.read_bytes() for path in Path("out").rglob("*") if path.is_file())


def test_a_network_fault_while_reading_is_never_a_bad_file(http_server, large, monkeypatch):
    monkeypatch.setattr(remote, "FIRST_WAIT", 0)
    options = {"scenes": http_server.publish(large), "bbox": BOX, "out": "out", "workers": 0}
    http_server.cuts = 10_000
    with pytest.raises(FireprocError) as raised:
        fireproc.detect(**options)
    assert not isinstance(raised.value, InputError)
    http_server.cuts = 2
    assert len(fireproc.detect(**options)) == 1
    assert pd.read_parquet("out/scenes.parquet").status.tolist() == ["ok"]


@pytest.mark.parametrize("folder", ["himawari9-japan", "goes17-kincade"])
def test_remote_hsd_and_abi_equal_local(s3_server, shared_data, folder):
    local = shared_data / "scenes" / folder
    here, there = (fireproc.detect(scenes=scenes, out="out", workers=0) for scenes in (local, s3_server.publish(local)))
    assert len(here)
    pd.testing.assert_frame_equal(here, there)


def test_a_cube_can_live_in_a_bucket(s3_server, simulated):
    options = {"start": "2022-12-12", "end": "2022-12-12", "workers": 0}
    assert fireproc.subset(scenes=simulated, out=f"{s3_server.url}/kept", **options).bt07[0].notnull().all()
    from_cube = fireproc.detect(scenes=f"{s3_server.url}/kept", out="again", **options)
    pd.testing.assert_frame_equal(from_cube, fireproc.detect(scenes=simulated, out="direct", **options))


def test_a_network_thread_that_collects_garbage_does_not_deadlock_with_hdf5(tmp_path):
    with h5py.File(tmp_path / "scene.nc", "w") as file:
        file["latitude"], file["longitude"] = [2.0, 1.0], [1.0, 2.0]
    stalled = []

    class ServedByThread(io.FileIO):
        def read(self, size):
            cycle = [h5py.h5p.create(h5py.h5p.FILE_ACCESS)]
            cycle.append(cycle)
            del cycle
            (thread := threading.Thread(target=lambda: [[] for _ in range(50_000)])).start()
            thread.join(5)
            stalled.append(thread.is_alive())
            return super().read(size)

    with ServedByThread(tmp_path / "scene.nc") as stream, PTreeFile(stream) as scene:
        assert scene.raster.shape == (2, 2)
    assert stalled and not any(stalled)
    assert gc.isenabled()
