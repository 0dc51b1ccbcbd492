"""The real command, with little disk or memory."""

import resource
import subprocess
import sys

MEGABYTE = 10**6


def limited(kind, amount, *arguments, stdout=subprocess.PIPE):
    process = subprocess.run(
        [sys.executable, "-m", "medmagi", *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        preexec_fn=lambda: resource.setrlimit(kind, (amount, amount)),
        timeout=300,
    )
    assert "Traceback" not in process.stderr and "panicked at" not in process.stderr, process.stderr
    return process


def with_room_for(size, *arguments):
    """No file can grow past `size`, which is how a full disk looks to a program."""
    return limited(resource.RLIMIT_FSIZE, size, *arguments)
