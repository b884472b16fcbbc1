"""A class that opens a lesson, and then presses Reveal all at once."""

import asyncio
import time

from tests.benchmarks.measuring import duration, table
from tests.benchmarks.room import percentiles
from tests.benchmarks.servers import N_LESSONS, WARM_UP_SECONDS, dashboard
from tests.benchmarks.visitor import Visitor

CLASS_SIZE = 60


def run(options):
    with dashboard() as server:
        time.sleep(WARM_UP_SECONDS)
        table(
            f"A class of {CLASS_SIZE} reveals a lesson",
            "All press Reveal as soon as the last has the question. A wait lasts until the page's last message.",
            ["lesson", "median", "longest", "errors"],
            (asyncio.run(reveal(server, lesson)) for lesson in range(1, N_LESSONS + 1)),
        )


async def reveal(server, lesson):
    students = [Visitor(f"/leakage?lesson={lesson}", seed) for seed in range(CLASS_SIZE)]
    await asyncio.gather(*(student.enter(server.url) for student in students))
    await asyncio.gather(*(student.click("Reveal") for student in students))
    await asyncio.gather(*(student.socket.close() for student in students))
    waits = percentiles([wait for student in students for wait in student.waits], [50, 100])
    return lesson, *map(duration, waits), sum(len(student.errors) for student in students)
