import asyncio

from ridgeci_app.server import event_loop_queue
from ridgeci_app.server.event_loop_queue import EventLoopQueue


async def record_admission(queue, rank, admitted_ranks):
    async with queue.acquire(rank):
        admitted_ranks.append(rank)


def test_tasks_are_admitted_by_rank_and_cancelled_task_is_skipped():
    async def run_scenario():
        queue = EventLoopQueue()
        admitted_ranks = []
        async with queue.acquire(9):
            tasks = [
                asyncio.create_task(record_admission(queue, rank, admitted_ranks)) for rank in (3, 1, 4, 2)
            ]
            await asyncio.sleep(0)
            assert admitted_ranks == []
            tasks.pop().cancel()
        await asyncio.gather(*tasks)
        return admitted_ranks

    assert asyncio.run(run_scenario()) == [1, 3, 4]


def test_urgent_change_blocks_tasks_until_it_is_displayed_or_expires(monkeypatch):
    async def run_scenario():
        queue = EventLoopQueue()
        admitted_ranks = []
        with monkeypatch.context() as patch:
            patch.setattr(event_loop_queue, "_URGENCY_SECONDS", 1000)
            queue.set_urgent(5, True)
            task = asyncio.create_task(record_admission(queue, 1, admitted_ranks))
            await asyncio.wait([task], timeout=0.02)
            assert admitted_ranks == []
            queue.set_urgent(5, False)
            await task
        queue.set_urgent(5, True)
        await record_admission(queue, 2, admitted_ranks)
        return admitted_ranks

    assert asyncio.run(run_scenario()) == [1, 2]
