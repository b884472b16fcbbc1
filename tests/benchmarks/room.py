"""A room of users on one server. They speak Streamlit's websocket protocol, so no browser takes the cores."""

import asyncio
import random
import time
from urllib.parse import urlencode

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from tests.benchmarks.measuring import MB, duration, resident_bytes, size, table, verdict
from tests.benchmarks.servers import PAGES, dashboard

SLIDERS = {"Groups N", "Test groups k", "Label horizon h", "Feature lookback w", "Blocks S"}
PAUSE = 2
PATIENCE = 60
READINGS = 6


def run(options):
    with dashboard() as server:
        report(server, PAGES, options.users, options.seconds)


def report(server, paths, n_users, seconds):
    users = [User(paths[number % len(paths)], seed=number) for number in range(n_users)]
    memory, busy = asyncio.run(fill_room(server, users, seconds))
    errors = [error for user in users for error in user.errors]
    waits = {path: [wait for user in users if user.path == path for wait in user.waits] for path in paths}
    every = np.concatenate(list(waits.values()))
    (slow,) = percentiles(every, [95])
    growth = memory[-1] / max(memory[-1 - READINGS // 3], 1) - 1
    table(
        "A room of users",
        f"{n_users} users, spread over the pages, for {seconds} s. Every {PAUSE} s each moves a random slider by up "
        "to a tenth of its range. A wait lasts from the request until the script's last message has arrived.",
        ["measure", "figure", "target", "result"],
        [
            ("errors", f"{len(errors)} in {len(every):,} moves", "none", verdict(not errors)),
            ("95th percentile of the wait", duration(slow), "under 500 ms", verdict(slow < 0.5)),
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
    return sum(psutil.Process(process.pid).cpu_times()[:2])


class User:
    def __init__(self, path, seed):
        self.path, self.random = path, random.Random(seed)
        self.waits, self.errors = [], []
        self.sliders, self.values, self.page_hash = {}, {}, ""

    async def enter(self, url):
        address = url.replace("http", "ws", 1) + "/_stcore/stream"
        self.socket = await connect(address, subprotocols=["streamlit"], proxy=None, max_size=None, ping_interval=None)
        await self.rerun()
        if not self.sliders:
            raise RuntimeError(f"{self.path} shows no slider to move. Its errors: {self.errors}")

    async def play(self, until):
        due = time.monotonic() + self.random.uniform(0, PAUSE)
        try:
            while due < until and self.sliders:
                await asyncio.sleep(due - time.monotonic())
                self.move()
                start = time.monotonic()
                await self.rerun()
                self.waits.append(time.monotonic() - start)
                due = max(due + PAUSE, time.monotonic())
        except (TimeoutError, WebSocketException) as error:
            self.errors.append(f"{self.path} {self.values}: {error!r}")
        await self.socket.close()

    def move(self):
        label, slider = self.random.choice(list(self.sliders.items()))
        reach = max(1, round((slider.max - slider.min) / slider.step / 10))
        near = [self.values[label] + steps * slider.step for steps in range(-reach, reach + 1) if steps]
        self.values[label] = self.random.choice([value for value in near if slider.min <= value <= slider.max])

    async def rerun(self):
        request = BackMsg()
        state = request.rerun_script
        state.page_name, state.page_script_hash = self.path.strip("/"), self.page_hash
        state.query_string = urlencode(
            {s.query_param_key: int(self.values[label]) for label, s in self.sliders.items() if s.query_param_key}
        )
        for label, slider in self.sliders.items():
            state.widget_states.widgets.add(id=slider.id).double_array_value.data.append(self.values[label])
        self.sliders = {}
        async with asyncio.timeout(PATIENCE):
            await self.socket.send(request.SerializeToString())
            while not self.read(ForwardMsg.FromString(await self.socket.recv())):
                pass

    def read(self, message):
        """Take note of one message, and say whether it ends the run."""
        element = message.delta.new_element
        if message.HasField("navigation"):
            self.page_hash = message.navigation.page_script_hash
        elif message.HasField("page_not_found"):
            self.errors.append(f"{self.path} was not found")
        elif element.HasField("exception"):
            self.errors.append(f"{self.path} {self.values}: {element.exception.type} {element.exception.message}")
        elif element.HasField("slider") and (slider := element.slider).label in SLIDERS:
            value = slider.value[0] if slider.set_value else self.values.get(slider.label, slider.default[0])
            self.values[slider.label] = min(max(value, slider.min), slider.max)
            if not slider.disabled and slider.min < slider.max:
                self.sliders[slider.label] = slider
        return message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
