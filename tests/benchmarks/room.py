"""A room of users on one server. They speak Streamlit's websocket protocol, so no browser takes the cores."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from tests.benchmarks.measuring import MB, duration, resident_bytes, size, table, verdict
from tests.benchmarks.servers import PAGES, dashboard
from tests.benchmarks.visitor import DRAG_SECONDS, PAUSE, Visitor

READINGS = 6


def run(options):
    with dashboard() as server:
        report(server, PAGES, options.users, options.seconds)


def report(server, paths, n_users, seconds):
    users = [Visitor(paths[number % len(paths)], seed=number) for number in range(n_users)]
    memory, busy = asyncio.run(fill_room(server, users, seconds))
    errors = [error for user in users for error in user.errors]
    waits = {path: [wait for user in users if user.path == path for wait in user.waits] for path in paths}
    every = np.concatenate(list(waits.values()))
    frames = [frame for user in users for frame in user.frames]
    (slow,) = percentiles(every, [95])
    growth = memory[-1] / max(memory[-1 - READINGS // 3], 1) - 1
    table(
        "A room of users",
        f"{n_users} users, spread over the pages, for {seconds} s. Every {PAUSE} s each drags a random slider "
        f"for {DRAG_SECONDS} s, by up to a tenth of its travel. A wait lasts from the release until "
        "the script's last message has arrived.",
        ["measure", "figure", "target", "result"],
        [
            ("errors", f"{len(errors)} in {len(every):,} moves", "none", verdict(not errors)),
            ("95th percentile of the wait", duration(slow), "under 500 ms", verdict(slow < 0.5)),
            ("frames drawn during a drag", f"{len(frames) / max(len(every), 1):.1f}", "", ""),
            ("their median time", duration(percentiles(frames, [50])[0]), "", ""),
            ("the server's processor time per move", duration(busy / max(len(every), 1)), "", ""),
            ("peak memory", size(max(memory)), "under 1,500 MB", verdict(max(memory) < 1500 * MB)),
            ("growth of memory in the last third", f"{growth:+.1%}", "under 5 %", verdict(growth < 0.05)),
        ],
    )
    table(
        "Waits by page",
        "The first load of a page is not a move.",
        ["page", "moves", "median", "95th percentile", "longest"],
        [(path, len(its), *map(duration, percentiles(its, [50, 95, 100]))) for path, its in waits.items()],
    )
    table(
        "The server's memory",
        "The most it held in the stretch that ends at each time.",
        [f"{seconds * (reading + 1) / READINGS:.0f} s" for reading in range(READINGS)],
        [map(size, memory)],
    )
    for error in sorted(set(errors))[:10]:
        print(f"\nError: {error}")


def percentiles(waits, levels):
    return np.percentile(waits if len(waits) else [np.nan], levels)


async def fill_room(server, users, seconds):
    """Let the users in. Returns the server's peak memory in each stretch of their stay, and its processor time."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(len(users)))
    await asyncio.gather(*(user.enter(server.url) for user in users))
    start, busy = time.monotonic(), processor_time(server.process)
    visits = asyncio.gather(*(user.play(start + seconds) for user in users))
    memory = [0] * READINGS
    for reading in range(READINGS):
        while not memory[reading] or time.monotonic() < start + seconds * (reading + 1) / READINGS:
            memory[reading] = max(memory[reading], resident_bytes(server.process), 1)
            await asyncio.sleep(0.25)
    await visits
    return memory, processor_time(server.process) - busy


def processor_time(process):
    server = psutil.Process(process.pid)
    return sum(sum(member.cpu_times()[:2]) for member in [server, *server.children(recursive=True)])
