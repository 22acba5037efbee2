"""Measure a server's slider latency under several kinds of load, and its memory growth.

    python -m benchmarks.server_load [--only NAME ...] [--baseline BASELINE/.venv/bin/python]

Each scenario starts its own server on loopback. A client is a real websocket session that renders nothing.
Latency is the time from sending a slider's value to receiving the band for it.
"""

import argparse
import asyncio
import itertools
import sys
import tempfile
import time
from collections.abc import AsyncIterator

import numpy as np
import psutil

from benchmarks.tables import format_milliseconds, print_header, print_row
from tests.harness import SessionClient, run_checkout_server

EXAMPLE_QUERY = "?data=sun-cross"
LARGE_JOB_QUERY = "?data=cosmic-web&n=1000000&n_boot=100000"
BANDWIDTHS = [float(f"{h:.3g}") for h in np.geomspace(0.08, 0.2, 20)]
SLIDER_VALUES = {
    "alpha": [k / 100 for k in range(1, 31)],
    "rho_n": [k / 10 for k in range(1, 31)],
    "bandwidth": BANDWIDTHS,
}
MOVE_INTERVAL_SECONDS = 3.0
OPENING_PAGE_COUNT = 20
OPENING_MOVE_INTERVAL_SECONDS = 0.3
SCENARIO_TIMEOUT_SECONDS = 300
MAX_PRINTED_LOG_LINES = 40
type Measurements = AsyncIterator[tuple[str, str]]


async def open_example_session(url: str) -> SessionClient:
    """Open a session on the example, and wait for its band."""
    client = await SessionClient.open_session(url + EXAMPLE_QUERY)
    await client.wait_until_idle()
    return client


async def measure_concurrency(url: str, server: psutil.Process, args: argparse.Namespace) -> Measurements:
    """Yield the latency when each of `args.sessions` clients moves a slider at regular intervals."""
    clients = [await open_example_session(url) for _ in range(args.sessions)]
    for bandwidth in BANDWIDTHS:  # fill the server's cache
        await clients[0].move_slider("bandwidth", bandwidth)
        await clients[0].wait_until_idle()
    slider_states = [{"alpha": 0.1, "rho_n": 1.0, "bandwidth": BANDWIDTHS[-1]} for _ in clients]
    perturbation_counter = itertools.count(1)

    async def move_sliders(client_index: int, is_cached: bool) -> list[float]:
        rng = np.random.default_rng([client_index, is_cached])
        state = slider_states[client_index]
        latencies = []
        start_time = time.monotonic() + rng.uniform(0, MOVE_INTERVAL_SECONDS)
        for move_index in range(round(args.seconds / MOVE_INTERVAL_SECONDS)):
            await asyncio.sleep(start_time + move_index * MOVE_INTERVAL_SECONDS - time.monotonic())
            is_bandwidth_move = (client_index + move_index) % 5 == 0
            setting = "bandwidth" if is_bandwidth_move else str(rng.choice(["alpha", "rho_n"]))
            candidates = [value for value in SLIDER_VALUES[setting] if value != state[setting]]
            value = float(rng.choice(candidates))
            state[setting] = value
            if is_bandwidth_move and not is_cached:
                value *= 1 + 1e-8 * next(perturbation_counter)  # the same cost, but a cache miss
            latencies.append(await clients[client_index].move_slider(setting, value))
        return latencies

    for is_cached, label in ((True, "cached bandwidths"), (False, "uncached bandwidths")):
        tasks = (move_sliders(index, is_cached) for index in range(len(clients)))
        latencies = np.concatenate(await asyncio.gather(*tasks))
        percentile = format_milliseconds(np.quantile(latencies, 0.95))
        median = format_milliseconds(np.median(latencies))
        yield (
            f"{len(clients)} sessions, 95th-percentile latency, {label}",
            f"{percentile} (median {median}, {len(latencies)} moves)",
        )
        for client in clients:
            await client.wait_until_idle()


async def measure_contention(url: str, server: psutil.Process, args: argparse.Namespace) -> Measurements:
    """Yield the ratio of one client's latency during another session's large job to its idle latency."""
    client = await open_example_session(url)
    large_job_client = await SessionClient.open_session(url + LARGE_JOB_QUERY)

    async def measure_median_latency() -> float:
        latencies = []
        for alpha in [0.05, 0.2] * 15:
            latencies.append(await client.move_slider("alpha", alpha))
            await asyncio.sleep(0.2)
        return float(np.median(latencies))

    await large_job_client.wait_until(lambda: large_job_client.is_busy)
    loaded_latency = await measure_median_latency()
    assert large_job_client.is_busy, "the large job finished before the latency measurement did"
    await large_job_client.close()
    await asyncio.sleep(1)
    idle_latency = await measure_median_latency()
    details = f"{format_milliseconds(loaded_latency)} / {format_milliseconds(idle_latency)}"
    yield (
        "Median alpha latency during a million-point job, relative to idle",
        f"{loaded_latency / idle_latency:.2f} ({details})",
    )


async def measure_opening(url: str, server: psutil.Process, args: argparse.Namespace) -> Measurements:
    """Yield one client's latency while `OPENING_PAGE_COUNT` pages open at once, and their time to open."""

    async def open_complete_page() -> SessionClient:
        page = await open_example_session(url)
        await page.wait_until(lambda: any(model.get("name") == "field" for model in page.models.values()))
        return page

    client = await open_complete_page()
    alphas = itertools.cycle([0.05, 0.2])
    for _ in range(2):  # fill the server's cache
        await client.move_slider("alpha", next(alphas))
        await asyncio.sleep(2)

    async def time_page_opening() -> float:
        start_time = time.perf_counter()
        await open_complete_page()
        return time.perf_counter() - start_time

    openings = asyncio.gather(*(time_page_opening() for _ in range(OPENING_PAGE_COUNT)))
    latencies = []
    while not openings.done():
        await asyncio.sleep(OPENING_MOVE_INTERVAL_SECONDS)
        latencies.append(await client.move_slider("alpha", next(alphas)))
    for label, seconds in (("Alpha latency while", latencies), ("Time per page while", openings.result())):
        median = format_milliseconds(np.median(seconds))
        yield (
            f"{label} {OPENING_PAGE_COUNT} pages open, maximum",
            f"{format_milliseconds(max(seconds))} (median {median} of {len(seconds)})",
        )


async def measure_memory_growth(url: str, server: psutil.Process, args: argparse.Namespace) -> Measurements:
    """Yield the growth of the server's resident memory over `args.memory_sessions` sequential sessions."""

    async def measure_megabytes_after(session_count: int) -> float:
        for _ in range(session_count):
            client = await open_example_session(url)
            await client.move_slider("alpha", 0.2)
            await client.close()
        await asyncio.sleep(7 if session_count == 1 else 13)  # the server releases memory every 6 seconds
        return server.memory_info().rss / 1e6

    initial_megabytes = await measure_megabytes_after(1)
    final_megabytes = await measure_megabytes_after(args.memory_sessions)
    growth = final_megabytes / initial_megabytes - 1
    yield (
        f"Memory growth over {args.memory_sessions} sessions after the first",
        f"{growth:+.0%} ({initial_megabytes:,.0f} MB to {final_megabytes:,.0f} MB)",
    )


SCENARIOS = {
    "concurrency": measure_concurrency,
    "contention": measure_contention,
    "opening": measure_opening,
    "memory": measure_memory_growth,
}


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=30, help="number of concurrent sessions")
    parser.add_argument("--seconds", type=float, default=15, help="duration of each concurrency measurement")
    parser.add_argument("--memory-sessions", type=int, default=100, help="number of sequential sessions")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--baseline", help="the interpreter of a checkout to compare with")
    args = parser.parse_args()
    interpreters = {"": sys.executable} | ({" (baseline)": args.baseline} if args.baseline else {})
    print_header("measurement", "value")
    with tempfile.TemporaryFile("w+") as log_file:
        for name, (suffix, python) in itertools.product(args.only, interpreters.items()):
            with run_checkout_server(python, stderr=log_file) as (url, process):
                async with asyncio.timeout(SCENARIO_TIMEOUT_SECONDS):
                    async for label, value in SCENARIOS[name](url, psutil.Process(process.pid), args):
                        print_row(label + suffix, value)
        log_file.seek(0)
        warning_lines = [line for line in log_file if " INFO " not in line]
    print_row("Warnings and errors in the server logs", f"{len(warning_lines)} lines")
    print("".join(warning_lines[:MAX_PRINTED_LOG_LINES]), end="")


if __name__ == "__main__":
    asyncio.run(main())
