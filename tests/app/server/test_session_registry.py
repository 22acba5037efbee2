import asyncio
import gc
import logging
import weakref
from importlib.resources import files

from bokeh.plotting import figure

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.limits import ResourceLimits
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.server.session_registry import SessionRegistry
from ridgeci_core.reading import Table
from tests.harness import SessionClient


def track_instances(cls, monkeypatch):
    """Return a function that lists the live instances of `cls` created after this call.

    `gc.get_objects` is unsafe here: it breaks tuples that the worker's threads are building.
    """
    references = []
    original_init = cls.__init__

    def record_instance(self, *args, **kwargs):
        original_init(self, *args, **kwargs)
        references.append(weakref.ref(self))

    monkeypatch.setattr(cls, "__init__", record_instance)
    return lambda: [instance for reference in references if (instance := reference()) is not None]


def test_upload_is_private_and_freed_when_session_closes(run_with_server, request, monkeypatch):
    list_tables = track_instances(Table, monkeypatch)
    list_explorers = track_instances(Explorer, monkeypatch)
    list_figures = track_instances(figure, monkeypatch)
    logging.disable(logging.INFO)  # log records captured by pytest would reference the page
    request.addfinalizer(lambda: logging.disable(logging.NOTSET))

    def is_upload_alive():
        return any(table.name == "private.csv" for table in list_tables())

    async def run_scenario(url, sessions):
        uploading_session = await SessionClient.open_session(f"{url}?data=flat-ring&n=300&n_boot=100")
        await uploading_session.wait_until_idle()
        uploading_session.upload_file(
            "private.csv", (files("ridgeci_app.assets") / "ridgecrest_2019.csv").read_bytes()
        )
        await uploading_session.wait_until(lambda: uploading_session.has_text(" km"))
        assert "private.csv" in str(uploading_session.models)
        assert is_upload_alive()
        assert len(list_explorers()) == 1
        assert list_figures()

        second_session = await SessionClient.open_session(f"{url}?data=upload&n_boot=100")
        await second_session.wait_until(lambda: second_session.has_text("is waiting for an uploaded file"))
        assert "private.csv" not in str(second_session.models)

        await uploading_session.close()
        await second_session.close()
        async with asyncio.timeout(30):
            while is_upload_alive() or list_explorers() or list_figures():
                await asyncio.sleep(0.5)
                gc.collect()
        assert sessions.session_count == 0

    run_with_server(run_scenario)


def test_new_session_is_rejected_above_memory_limit():
    async def check_capacity(max_memory_bytes):
        return SessionRegistry(
            DatasetRegistry(), ResourceLimits(max_memory_bytes=max_memory_bytes)
        ).check_capacity()

    assert "memory" in asyncio.run(check_capacity(1e6))
    assert asyncio.run(check_capacity(1e15)) is None
