from queue import SimpleQueue

from ridgeci_app.cli import workers

TIMEOUT_SECONDS = 60


def test_dask_cluster_without_workers_is_reported_and_tasks_run_when_one_joins(monkeypatch):
    from distributed import LocalCluster

    notices = SimpleQueue()  # unlike capsys, it is safe to read while another thread prints
    monkeypatch.setattr(workers, "print", lambda text, file: notices.put(text), raising=False)
    with (
        LocalCluster(
            n_workers=0,
            threads_per_worker=1,
            processes=False,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        workers.open_dask_executor(cluster.scheduler_address) as executor,
    ):
        future = executor.submit(abs, -3)
        assert f"{cluster.scheduler_address} has no workers" in notices.get(timeout=TIMEOUT_SECONDS)
        cluster.scale(1)
        assert future.result(TIMEOUT_SECONDS) == 3
