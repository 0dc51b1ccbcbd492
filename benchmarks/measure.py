"""Timing whole processes, and the rows of the table."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

MEDMAGI = [sys.executable, "-m", "medmagi"]


@dataclass(frozen=True)
class Row:
    work: str
    against: str
    measured: str
    target: str = ""
    met: bool | None = None

    def __str__(self):
        verdict = {True: "met", False: "**missed**", None: ""}[self.met]
        return f"| {self.work} | {self.against} | {self.measured} | {self.target} | {verdict} |"


@dataclass(frozen=True)
class Used:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes


def run(command, **options):
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options
    )
    output = process.stdout.read()
    _, status, used = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    assert status == 0, f"{command} failed: {output[-500:]}"
    megabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Used(seconds, used.ru_utime + used.ru_stime, megabytes, output)


def side_by_side(*commands, times=7):
    """The median seconds of each command. They take turns, so that load falls on all alike."""
    rounds = [[run(command).seconds for command in commands] for _ in range(times)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def python(code):
    return [sys.executable, "-c", code]
