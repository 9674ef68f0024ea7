"""Signals, full disks, late files and rival runs."""

import errno
import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import fireproc
from fireproc.errors import StorageError
from fireproc.store import lock
from fireproc.store.files import exists, write_bytes
from tests.batch.toy import Toy, toy_job
from tests.cluster.cases import make_case, results
from tests.cluster.outside import OutsideCluster
from tests.cluster.storm import planted_environment
from tests.servers import LOOPBACK, wait_until


@pytest.fixture
def case(tmp_path):
    return make_case("mine", tmp_path / "inputs", batches=3, spoilt=0, hang=True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_even_a_hung_job_and_says_how_to_go_on(case, number, tmp_path):
    case.crash, log = None, tmp_path / "opened"
    with OutsideCluster(tmp_path / "processes", planted_environment(case, log)) as processes:
        # A shell makes a background job, as this test may be, ignore Ctrl-C.
        inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
        job = processes.start("fireproc.jobs.detect", *case.flags, "--workers", 2, "--out", tmp_path / "out")
        signal.signal(signal.SIGINT, inherited)
        wait_until(lambda: str(case.hang) in log.read_text())
        family = [job, *job.children(recursive=True)]
        sockets = [each for member in family for each in member.net_connections() if each.status == psutil.CONN_LISTEN]
        assert {each.laddr.ip for each in sockets} == {LOOPBACK}
        job.send_signal(number)
        assert job.wait(30) == 1
        assert not any(member.is_running() for member in family)
    said = [line for line in job.log.read_text().splitlines() if line and "%|" not in line]
    assert said == ["Stopped. Finished work is kept: run the same command again to go on."]
    assert {path.name for path in tmp_path.glob("out/*")} <= {lock.NAME, "parts"}


def test_a_full_disk_keeps_the_good_registry(case, monkeypatch):
    fireproc.mine(scenes=case.inputs, out="out", workers=0)
    before = {path: path.read_bytes() for path in Path("out").glob("*.*")}
    fsync = os.fsync

    def fill(file):
        if Path(file.name).suffix == ".parquet":
            file.truncate(100)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(file)

    monkeypatch.setattr(os, "fsync", fill)
    with pytest.raises(StorageError, match="No space left"):
        fireproc.mine(scenes=case.inputs, out="out", workers=0)
    assert {path: path.read_bytes() for path in Path("out").glob("*.*")} == before


def test_a_file_that_was_still_arriving_is_read_at_the_next_run(case):
    fireproc.detect(scenes=case.inputs, out="calm", workers=0)
    content = (late := case.batches[1][2]).read_bytes()
    late.write_bytes(content[:1000])
    fireproc.detect(scenes=case.inputs, out="out", workers=0)
    assert case.named(Path("out")) == {str(late)}
    late.write_bytes(content)
    fireproc.detect(scenes=case.inputs, out="out", workers=0)
    assert results(Path("out")) == results(Path("calm"))
    assert json.loads(Path("out/run.json").read_text())["maps"][0]["run"] == 1


@pytest.fixture
def quick_lease(monkeypatch):
    monkeypatch.setattr(lock, "RENEW_SECONDS", 0.1)
    monkeypatch.setattr(lock, "STALE_SECONDS", 2)


@pytest.mark.parametrize("remote", [False, True])
def test_a_second_run_waits_for_the_first(request, remote, tmp_path, caplog, quick_lease):
    out = f"{request.getfixturevalue('object_store').url}/out" if remote else str(tmp_path / "out")
    toy = Toy(tmp_path / "diary")
    with ThreadPoolExecutor() as pool:
        with lock.folder_lock(out):
            second = pool.submit(toy_job, toy, [["a"]], out=out, workers=0)
            wait_until(lambda: "another run holds" in caplog.text)
            threading.Event().wait(1.5 * lock.STALE_SECONDS if remote else 0.2)
            assert toy.lines() == []
        assert second.result() == ["A"]


def test_the_lease_of_a_killed_run_lapses(object_store, tmp_path, quick_lease):
    write_bytes(lease := f"{object_store.url}/{lock.NAME}", b"a run that is gone")
    assert toy_job(Toy(tmp_path / "diary"), [["a"]], out=object_store.url, workers=0) == ["A"]
    assert not exists(lease)
