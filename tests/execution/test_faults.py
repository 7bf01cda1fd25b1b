"""Interruptions, damage and neighbours."""

import errno
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from parity import api
from parity.model.errors import ParityError
from parity.storage.cache import Cache
from parity.storage.workspace import Workspace

FAULT = {"formation.LAYOUT": "engine_grid"}
posix = pytest.mark.skipif(os.name == "nt", reason="needs process groups and terminals of POSIX")


def start(*words, **options):
    command = [sys.executable, "-m", "parity", *map(str, words)]
    return subprocess.Popen(
        command,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True, **options},
    )


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("it never happened")


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def short(recorded):
    return recorded / "seed5-001"


@pytest.fixture
def own_cache(here, monkeypatch):
    monkeypatch.delenv("PARITY_CACHE")
    return here / ".parity" / "cache"


def test_any_number_of_jobs_gives_the_same_bytes_and_touches_no_recording(recorded, here):
    before = files(recorded)
    one, two = (
        api.run(recorded, settings=FAULT, jobs=jobs, cache=False, out=f"run{jobs}") for jobs in (1, 2)
    )
    assert files(one.folder) == files(two.folder)
    assert files(recorded) == before


@posix
@pytest.mark.parametrize("sign", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_leaves_no_run_and_the_next_resumes(recorded, here, adapter, own_cache, sign):
    (here / "slow").touch()
    begun = here / "begun.txt"
    process = start("run", recorded, "--engine", adapter("Slow"), "--jobs", 2, "--out", "run")
    wait_for(lambda: len(list(here.glob("run/battles/*/pairs.parquet"))) > 1)
    os.killpg(process.pid, getattr(signal, sign))
    _, said = process.communicate()
    assert b"Traceback" not in said and not (here / "run" / "run.json").exists()
    assert process.returncode == (130 if sign == "SIGINT" else -9)
    (here / "slow").unlink()
    begun.write_text("")
    battles = api.run(recorded, engine=adapter("Slow"), out="run").run.battles
    assert [(battle.status, battle.first_difference) for battle in battles] == [("whole", None)] * 6
    assert len(begun.read_text().splitlines()) < 6


def test_a_full_disk_at_any_write_is_one_error_and_nothing_half_written_is_trusted(short, here, monkeypatch):
    expected = api.run(short, settings=FAULT).run
    write, left = Path.write_bytes, 0

    def filling(path, data):
        nonlocal left
        left -= 1
        if left < 0:
            write(path, data[: len(data) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    for room in range(40):
        project = api.Project(here / f"disk{room}")
        project.path("").mkdir()
        left = room
        with monkeypatch.context() as patch:
            patch.setattr(Path, "write_bytes", filling)
            try:
                api.run(short, settings=FAULT, project=project, jobs=1)
                break
            except ParityError as error:
                assert "No space left on device" in str(error)
        assert (
            api.run(short, settings=FAULT, project=project, jobs=1).run.battles[0].counts
            == expected.battles[0].counts
        )
    assert 8 < room < 39


def test_damaged_cache_entries_are_made_again(short, own_cache):
    expected = files(api.run(short, settings=FAULT, out="a").folder)
    for entry in own_cache.iterdir():
        data = entry.read_bytes()
        entry.write_bytes(data[: len(data) // 2] + data[len(data) // 2 :].replace(b"1", b"2", 1) + b"1")
    assert files(api.run(short, settings=FAULT, out="b").folder) == expected


def test_the_cache_drops_its_oldest_entries(here, own_cache):
    cache = Cache(Workspace(here))
    names = [cache.put_bytes(bytes([k]) * 100) for k in range(3)]
    for age, name in enumerate(names):
        os.utime(own_cache / name, (age, age))
    cache.trim(250)
    assert [cache.get_bytes(name) is not None for name in names] == [False, True, True]


def test_two_runs_in_one_folder_do_not_harm_each_other(recorded, here, own_cache):
    # The second classifies under other hp, so the two replace each other's fixtures.
    settings = ([], ["--set", "cards.CLIENT16402_VALUES=none"])
    together = [start("run", recorded, "--json", *words) for words in settings]
    results = [json.loads(process.communicate()[0]) for process in together]
    alone = api.run(recorded, settings={"cards.CLIENT16402_VALUES": "none"}, cache=False).run
    assert [battle["first_difference"] for battle in results[0]["battles"]] == [None] * 6
    assert [b["counts"]["life"]["all"] for b in results[1]["battles"]] == [
        b.counts["life"].all for b in alone.battles
    ]


@posix
def test_progress_shows_on_a_terminal_and_not_in_a_pipe(recorded, here):
    two = sorted(recorded.iterdir())[:2]
    assert start("run", *two).communicate()[1] == b""
    terminal, inner = os.openpty()
    start("run", *two, stderr=inner).communicate()
    os.close(inner)  # so that reading fails where nothing was shown, and does not wait
    assert b"Playing battles" in os.read(terminal, 2**16)


@pytest.fixture
def cluster(here):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address=None,
        silence_logs=50,
    ) as local:
        yield local


def test_a_cluster_gives_the_local_results_even_when_a_worker_is_killed(
    recorded, short, here, adapter, cluster
):
    (here / "slow").touch()
    victim = next(iter(cluster.workers.values())).pid

    def kill():
        wait_for(lambda: (here / "begun.txt").exists() and len((here / "begun.txt").read_text().split()) > 1)
        os.kill(victim, 9)

    killer = threading.Thread(target=kill)
    killer.start()
    options = {"engine": adapter("Slow"), "settings": FAULT, "cache": False}
    remote = api.run(recorded, scheduler=cluster.scheduler_address, out="remote", **options)
    killer.join()
    assert len((here / "begun.txt").read_text().split()) > 6
    (here / "slow").unlink()
    assert files(remote.folder) == files(api.run(recorded, out="local", **options).folder)
    sweeps = [
        api.sweep(short, keys=["formation.LAYOUT"], values=["engine_grid"], cache=False, scheduler=s).sweep
        for s in (cluster.scheduler_address, None)
    ]
    assert sweeps[0] == sweeps[1]


def test_a_cluster_worker_with_another_engine_build_is_refused(real, adapter, cluster, parity):
    refusal = parity(
        "run", "--engine", adapter("Nameless"), "--scheduler", cluster.scheduler_address, status=2
    ).stderr
    assert "is refused: it has the engine build" in refusal


@posix
def test_a_hung_engine_does_not_outlive_a_run_that_is_killed(real, here, adapter):
    process = start("run", "--engine", adapter("Hangs"))
    wait_for(lambda: (here / "hanging").exists() and (here / "hanging").read_text())
    process.kill()
    process.communicate()
    listing = ["ps", "-o", "stat=", "-p", (here / "hanging").read_text()]
    wait_for(lambda: subprocess.run(listing, capture_output=True, text=True).stdout.strip()[:1] in ("", "Z"))
