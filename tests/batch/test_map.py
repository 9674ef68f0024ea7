import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from distributed import Client, get_task_stream

from fireproc.batch.sandbox import WorkerLostError
from fireproc.errors import InputError, StorageError
from tests.batch.toy import EXPECTED, GROUPS, Toy, cards_used, toy_job
from tests.servers import LOOPBACK


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path / "diary")


def last_map():
    return json.loads(Path("fireproc-out/run.json").read_text())["maps"][-1]


def parts():
    return sorted(Path("fireproc-out/parts/toy").iterdir())


@pytest.mark.parametrize("workers", [0, 1, 2, None])
def test_any_cluster_gives_the_same_results_and_leaves_no_process(toy, workers):
    before = psutil.Process().children()
    assert toy_job(toy, GROUPS, workers=workers) == EXPECTED
    assert set(psutil.Process().children()) <= set(before)


def test_the_work_is_loaded_once_by_each_worker(toy):
    toy_job(toy, GROUPS, workers=2)
    assert 1 <= toy.lines().count("loaded") <= 2


def test_a_resumed_run_does_only_what_is_missing_or_damaged(toy):
    toy_job(toy, GROUPS, workers=0)
    toy.diary.unlink()
    parts()[0].unlink()
    parts()[0].write_bytes(b'["cut sh')
    assert toy_job(toy, GROUPS, workers=0) == EXPECTED
    assert len(toy.lines()) == 6


def test_a_dry_run_writes_nothing(toy):
    assert toy_job(toy, GROUPS, dry_run=True) is None
    assert not list(Path().iterdir())


def test_exactly_the_guilty_items_are_named(toy):
    groups = [["a", "crash", "b", "exit", "print"], ["spoil", "c", "crash-once", "d"], ["e", "hang", "f"]]
    failures = [result for result in toy_job(toy, groups, workers=2, item_timeout=2) if not result.isupper()]
    assert failures == [
        "crash failed: reading it crashed the process (SIGSEGV)",
        "exit failed: reading it crashed the process (exit code 3)",
        "hang failed: reading it hung for over 2 s",
    ]


def test_a_longer_timeout_gives_a_slow_item_another_chance(toy):
    groups = [["sleep:1.5"]]
    assert "hung" in toy_job(toy, groups, item_timeout=0.5, clean=True)[0]
    assert "hung" in toy_job(toy, groups, item_timeout=0.5, clean=True)[0]
    assert last_map()["run"] == 0
    assert toy_job(toy, groups, item_timeout=60) == ["SLEEP:1.5"]
    assert len(parts()) == 1


@pytest.mark.parametrize("workers", [None, 2])
@pytest.mark.parametrize("item", ["kill-once", "offline-once"])
def test_a_passing_fault_is_retried_and_blames_nobody(toy, item, workers):
    assert toy_job(toy, [["a", item]], workers=workers) == ["A", item.upper()]
    assert last_map()["retried"] == 1


@pytest.mark.parametrize(
    ("item", "error", "workers"),
    [("kill", WorkerLostError, 2), ("offline", StorageError, 2), ("offline", StorageError, 0)],
)
def test_a_lasting_fault_leaves_only_its_batch_unfinished(toy, item, error, workers):
    with pytest.raises(error, match="2 toys are left"):
        toy_job(toy, [["a", item], *GROUPS], workers=workers)
    assert len(parts()) == len(GROUPS)
    assert not Path("fireproc-out/run.json").exists()


def test_a_bug_or_a_refusal_in_a_worker_stops_the_job(toy):
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        toy_job(toy, [["bug"]], workers=1)
    with pytest.raises(InputError, match=r"^the options are wrong$"):
        toy_job(toy, [["refuse"]], workers=1)


def test_libraries_get_one_thread(toy, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert toy_job(toy, [["env:OMP_NUM_THREADS", "env:NUMBA_NUM_THREADS", "env:OPENCV_FOR_THREADS_NUM"]]) == ["1"] * 3


def test_each_card_gets_one_worker(toy, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    assert cards_used(toy) == {"3", "5"}
    assert toy.lines().count("loaded") == 2


def test_the_callers_client_is_used_and_left_open(toy):
    local = {"host": LOOPBACK, "protocol": "tcp", "dashboard_address": f"{LOOPBACK}:0"}
    with Client(n_workers=1, threads_per_worker=2, processes=False, **local) as client:
        with get_task_stream(client) as tasks:
            assert toy_job(toy, GROUPS) == EXPECTED
        assert len(tasks.data) == len(GROUPS)
        assert client.submit(abs, -1).result() == 1


def test_a_script_needs_no_main_guard_and_one_batch_needs_no_dask():
    Path("script.py").write_text(
        f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        "from tests.batch.toy import *\n"
        "toy = Toy(Path('diary').absolute())\n"
        "print(toy_job(toy, [['a']]), toy_job(toy, [['a']], workers=2), 'distributed' in sys.modules)\n"
        "print(toy_job(toy, [['b'], ['c']]))\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("['A'] ['A'] False\n['B', 'C']\n", "")


def test_superseded_parts_go_only_when_asked_and_scratch_files_always(toy):
    toy_job(toy, GROUPS, workers=0)
    Path(f"fireproc-out/parts/toy/.{'0' * 32}.tmp.json").touch()
    toy_job(toy, GROUPS[:2], workers=0)
    assert len(parts()) == len(GROUPS)
    toy_job(toy, GROUPS[:2], workers=0, clean=True)
    assert len(parts()) == 2


@pytest.mark.parametrize(
    "options",
    [
        {"workers": -1},
        {"workers": "two"},
        {"max_failed": 101},
        {"item_timeout": 0},
        {"dry_run": "no"},
        {"scheduler": 1},
    ],
)
def test_a_bad_option_is_named(toy, options):
    with pytest.raises(InputError, match=f"^{next(iter(options))} must be"):
        toy_job(toy, GROUPS, **options)
