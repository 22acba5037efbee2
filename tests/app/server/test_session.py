import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import panel as pn

from ridgeci_app.model.store import StateStore
from ridgeci_app.page import Page
from tests.harness import SessionClient

QUERY = "?data=flat-ring&n=300&n_boot=100"


def test_slider_change_holds_document_lock(run_with_server, monkeypatch):
    """Click handlers run in a thread under the same lock, so the two cannot overlap."""
    original_propose = StateStore.propose
    lock_states = []

    def record_lock_state(self, *args, **kwargs):
        lock_states.append(pn.state._document_lock_held)
        original_propose(self, *args, **kwargs)

    async def run_scenario(url, sessions):
        session = await SessionClient.open_session(url + QUERY)
        await session.wait_until_idle()
        monkeypatch.setattr(StateStore, "propose", record_lock_state)
        await session.move_slider("alpha", 0.3)
        await session.close()

    run_with_server(run_scenario)
    assert lock_states == [True]


def test_page_construction_does_not_block_other_sessions(run_with_server, monkeypatch):
    build_started = Event()
    build_released = Event()

    def build_blocked_page(*arguments):
        build_started.set()
        build_released.wait()
        return Page(*arguments)

    async def run_scenario(url, sessions):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))  # where Bokeh runs callbacks
        session = await SessionClient.open_session(url + QUERY)
        await session.wait_until_idle()
        monkeypatch.setattr("ridgeci_app.server.session.Page", build_blocked_page)
        second_session_task = asyncio.create_task(SessionClient.open_session(url + QUERY))
        try:
            while not build_started.is_set():
                await asyncio.sleep(0.05)
            await session.move_slider("alpha", 0.3)
            assert session.has_text("70% confidence")
        finally:
            build_released.set()
        await asyncio.gather(session.close(), (await second_session_task).close())

    run_with_server(run_scenario)
