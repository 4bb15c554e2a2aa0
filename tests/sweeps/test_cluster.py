import os

import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

import harness
from harness.options import make_setup
from harness.sweeps.cluster import cluster_workers
from harness.sweeps.settings import Settings
from harness.sweeps.store import Store

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}
OPTIONS = {
    "problem": "xor",
    "widths": [3, 6],
    "depths": [1, 2],
    "lrs": [0.5, 20],
    "seeds": 4,
    "steps": 60_000,
}


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_that_loses_a_worker_gives_the_local_tables(monkeypatch, command, tmp_path):
    local = harness.sweep(**OPTIONS)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        assert {
            c.laddr.ip for member in family for c in member.net_connections() if c.status == "LISTEN"
        } == {"127.0.0.1"}
        victims, add = list(client.run(os.getpid).values())[:1], Store.add

        def add_and_kill(*arguments):
            add(*arguments)
            if victims:
                psutil.Process(victims.pop()).kill()

        monkeypatch.setattr(Store, "add", add_and_kill)
        remote = harness.sweep(scheduler=client, **OPTIONS)
        assert not victims
        by_address = command(
            "sweep",
            "--scheduler",
            cluster.scheduler_address,
            "--depths",
            1,
            "--steps",
            9,
            "--no-report",
            "--out",
            tmp_path,
        )
        assert by_address[0] == 0
    for table in ("runs", "history", "layers"):
        pd.testing.assert_frame_equal(remote.read(table), local.read(table), check_exact=True)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_dashboards_port_and_a_scheduler_without_workers_are_named(monkeypatch):
    monkeypatch.setattr("harness.sweeps.cluster.CONNECT_SECONDS", 2)
    monkeypatch.setattr("harness.sweeps.cluster.WORKER_SECONDS", 0.2)
    with LocalCluster(
        n_workers=0, processes=True, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        with pytest.raises(harness.InputError, match="not its dashboard's"):
            harness.sweep(scheduler=f"tcp://127.0.0.1:{cluster.scheduler.http_server.port}")
        with pytest.raises(harness.InputError, match="has no workers"):
            harness.sweep(scheduler=cluster.scheduler_address)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_is_followed_as_it_grows_shrinks_and_stops(caplog):
    settings = Settings(make_setup(), steps=9, records=3, batch_size=None, target_loss=None)
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", **LOOPBACK
        ) as cluster,
        Client(cluster) as client,
    ):
        with cluster_workers(settings, client) as workers:
            for size in (2, 0):
                cluster.scale(size)
                cluster.sync(cluster._correct_state)
                assert workers.size() == size
            assert "Every Dask worker is gone" in caplog.text
        cluster.scale(1)

        def stop_midway():
            with cluster_workers(settings, client) as workers:
                client.close()
                workers.submit(None, None)

        with pytest.raises(harness.InputError, match="has stopped"):
            stop_midway()
        with pytest.raises(harness.InputError, match="this client is closed"):
            harness.sweep(scheduler=client)
