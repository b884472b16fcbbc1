"""Timers, sample data and Markdown output that the benchmark sections share."""

import os
import platform
import time
import tracemalloc
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
from threadpoolctl import threadpool_info

MB = 1e6


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape) * 0.01


def strategies(n_rows, n_strategies):
    names = [f"variant {number}" for number in range(n_strategies)]
    return pd.DataFrame(noise(n_rows, n_strategies), pd.bdate_range("2010-01-04", periods=n_rows, name="date"), names)


def write_csv(frame, path, decimals):
    table = pa.Table.from_pandas(frame.round(decimals).set_axis(frame.index.astype(str)).reset_index())
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none"))
    return path


def best_time(work, budget):
    """The shortest of as many calls as start within `budget` seconds."""
    times, until = [], time.perf_counter() + budget
    while (start := time.perf_counter()) < until or not times:
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def race(*contenders, rounds=5, budget=0.2):
    """Each contender's best time. They take turns, so that a busy spell on the machine slows them alike."""
    times = np.empty((rounds, len(contenders)))
    for turn, contender in np.ndindex(times.shape):
        time.sleep(0.1)  # OpenMP and BLAS threads keep spinning for a while after the last contender's call.
        times[turn, contender] = best_time(contenders[contender], budget)
    return times.min(axis=0)


def peak_bytes(work):
    """The most that Python and NumPy held at once during the call, its result included."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def resident_bytes(process):
    """The memory of a running process and its children; 0 once it has ended."""
    try:
        parent = psutil.Process(process.pid)
        return sum(member.memory_info().rss for member in [parent, *parent.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def size(n_bytes):
    return f"{n_bytes / MB:,.{int(n_bytes < 10 * MB)}f} MB" if n_bytes >= MB else f"{n_bytes / 1000:,.0f} kB"


def verdict(met):
    return "met" if met else "**missed**"


def table(title, note, header, rows):
    """Print a table, each row as soon as it is measured."""
    print(f"\n### {title}\n\n{note}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def hardware():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    processor = next((line.split(":")[1].strip() for line in lines if "model name" in line), platform.processor())
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    blas = [f" (OpenBLAS, {pool['architecture']} kernel)" for pool in threadpool_info() if "architecture" in pool]
    return (
        f"{processor}, {cores} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()} "
        f"{platform.machine()}; load {psutil.getloadavg()[0]:.1f} at the start. Python {platform.python_version()}, "
        f"NumPy {np.__version__}{''.join(blas[:1])}, pandas {pd.__version__}, Streamlit {version('streamlit')}."
    )
