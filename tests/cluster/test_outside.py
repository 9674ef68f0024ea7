"""The map on `dask scheduler` and `dask worker` processes."""

import ipaddress
import os
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dask
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import fireproc
from fireproc.batch import dispatch
from fireproc.errors import FireprocError, InputError
from fireproc.store.files import read_bytes
from fireproc.store.listing import FileEntry, list_files
from fireproc.store.tables import read_table
from tests.batch.toy import EXPECTED, GROUPS, Toy, cards_used, toy_job
from tests.cluster.cases import make_case
from tests.cluster.outside import PRIVATE, OutsideCluster, has_joined, installed_package
from tests.servers import LOOPBACK, PASSWORD, free_ports, wait_until


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    """An environment that can import the tests, but not the checkout's fireproc."""
    (folder := tmp_path_factory.mktemp("toys")).joinpath("tests").symlink_to(Path(__file__).parents[1])
    return {"PYTHONPATH": str(folder)}


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path / "diary")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory, toys):
    """The scheduler needs no fireproc, so importing it there is made to fail."""
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "fireproc.py").write_text("raise ModuleNotFoundError('No module named fireproc')")
    with OutsideCluster(folder, {"PYTHONPATH": str(folder)}) as cluster:
        cluster.start_scheduler()
        cluster.environment = toys
        yield cluster


@pytest.fixture
def cluster(scheduler):
    yield scheduler
    scheduler.remove_workers()


def join(cluster, *flags, **options):
    worker = cluster.add_worker(*flags, **options)
    wait_until(lambda: has_joined(worker))
    return worker


def test_the_processes_run_the_installed_wheel(cluster):
    process = cluster.start("import fireproc; print(fireproc.__file__)", program=(sys.executable, "-c"))
    process.wait()
    assert process.log.read_text().startswith(installed_package().name)


def test_work_waits_for_the_first_worker_and_each_thread_gets_a_process(cluster, toy, monkeypatch, caplog):
    def scale_up():
        wait_until(lambda: "has no workers" in caplog.text)
        cluster.add_worker(threads=2)

    threading.Thread(target=scale_up, daemon=True).start()
    monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.address)
    assert toy_job(toy, GROUPS) == EXPECTED
    assert toy.lines().count("loaded") == 2
    wait_until(lambda: not cluster.workers[0].children())


def test_an_unfit_worker_is_named_before_any_work(cluster, toy, monkeypatch, tmp_path):
    join(cluster)
    # /proc/self/cwd is another folder in each process, as a local disk is on each machine.
    Path("scene.nc").write_text("data")
    unshared = FileEntry("/proc/self/cwd/scene.nc", 4, "", "/proc/self/cwd")
    with pytest.raises(InputError, match=r"the worker tcp://\S+ cannot see /proc/self/cwd/scene.nc"):
        toy_job(toy, GROUPS, [unshared], scheduler=cluster.address)
    with pytest.raises(InputError, match="cannot see the output folder /proc/self/cwd/out"):
        toy_job(toy, GROUPS, scheduler=cluster.address, out="/proc/self/cwd/out")
    with pytest.raises(InputError, match="no Dask worker has a GPU"):
        cards_used(toy, scheduler=cluster.address)
    monkeypatch.setattr(dispatch, "__version__", "99")
    with pytest.raises(InputError, match=f"runs fireproc {fireproc.__version__}, and this is 99"):
        toy_job(toy, GROUPS, scheduler=cluster.address)
    assert toy.lines() == []


def test_a_worker_without_fireproc_is_named(cluster, toy):
    join(cluster, environment={"PYTHONPATH": str(cluster.folder)})
    with pytest.raises(InputError, match=r"cannot run fireproc .*No module named fireproc"):
        toy_job(toy, GROUPS, scheduler=cluster.address)


def test_the_gpu_recipe_starts_a_worker_for_each_card(cluster, toy):
    recipe = Path(__file__).parents[2] / "jobs" / "gpu-workers.sh"
    pretend = {"CUDA_VISIBLE_DEVICES": "3,5", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    workers = cluster.start(cluster.address, *PRIVATE, "--no-nanny", environment=pretend, program=[recipe])
    cluster.workers.append(workers)
    wait_until(lambda: workers.log.read_text().count("Registered to") == 2)
    assert cards_used(toy, scheduler=cluster.address) == {"3", "5"}


def test_a_job_reads_from_and_writes_to_an_object_store(object_store, cluster, tmp_path):
    case = make_case("mine", tmp_path / "inputs", batches=4, spoilt=1)
    scenes, out = object_store.publish(case.inputs), f"{object_store.url}/out"
    join(cluster)
    fireproc.mine(scenes=scenes, out=out, scheduler=cluster.address)
    fireproc.mine(scenes=case.inputs, out="local", workers=0)
    for name in ("hotspots.parquet", "sources.parquet"):
        assert repr(read_table(f"{out}/{name}")[0]) == repr(read_table(str(tmp_path / "local" / name))[0])
    assert read_table(f"{out}/scenes.parquet")[0]["status"].to_pylist().count("unreadable") == 1
    parts = list_files(f"{out}/parts")
    fireproc.mine(scenes=scenes, out=out, scheduler=cluster.address)
    assert list_files(f"{out}/parts") == parts
    assert not any(PASSWORD.encode() in read_bytes(entry.url) for entry in list_files(out))


def test_an_absent_scheduler_gets_one_line(toy):
    with dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        with pytest.raises(FireprocError, match="cannot reach the Dask scheduler"):
            toy_job(toy, GROUPS, scheduler=f"tcp://{LOOPBACK}:{free_ports(1)[0]}")
        with pytest.raises(InputError, match="give it as tcp://HOST:PORT"):
            toy_job(toy, GROUPS, scheduler=f"htp://{LOOPBACK}:1")


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, LOOPBACK)])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))]), False
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(secret + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    return os.fspath(path)


def test_dasks_tls_settings_are_honoured(toy, toys, tmp_path):
    names = ["ca-file", "scheduler.cert", "worker.cert", "client.cert"]
    settings = dict.fromkeys([f"distributed.comm.tls.{name}" for name in names], self_signed(tmp_path / "tls.pem"))
    settings["distributed.comm.require-encryption"] = True
    environment = {f"DASK_{key.upper().replace('.', '__').replace('-', '_')}": str(settings[key]) for key in settings}
    with OutsideCluster(tmp_path / "cluster", toys | environment, "tls") as cluster:
        cluster.start_scheduler()
        cluster.add_worker()
        with pytest.raises(InputError, match="TLS settings"):
            toy_job(toy, GROUPS, scheduler=cluster.address)
        with dask.config.set(settings):
            assert toy_job(toy, GROUPS, scheduler=cluster.address) == EXPECTED
            assert toy_job(toy, GROUPS, out="local", workers=1) == EXPECTED
