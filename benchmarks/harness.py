"""Timing, and tables in Markdown."""

import os
import subprocess
import sys
import time
from pathlib import Path

HMMCLI = str(Path(sys.executable).with_name("hmmcli"))
SCRIPTS = Path(__file__).parent / "scripts"
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def best_time(work, runs=5, patience=2.0):
    """The least time of several runs, fewer once `patience` seconds are spent, and a result."""
    times = []
    while len(times) < runs and sum(times) < patience:
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def run(*command, check=True):
    """A command's standard output."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if check and done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done.stdout


def hmmcli(*arguments, check=True):
    return run(HMMCLI, *arguments, check=check)


def script(name, *arguments):
    return run(sys.executable, SCRIPTS / name, *arguments)


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def ratio(value, target=None):
    """Bold where it misses its target."""
    text = f"{value:.1f}×"
    return f"**{value:.2f}×**" if target and value < target else text
