"""medmagi's own servers on a free loopback port: in a thread, or as the real command."""

import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

from medmagi.servers.listening import Server, address_of, bound


@contextmanager
def hosted(app, closing=None):
    listener, server = bound("127.0.0.1", 0), Server(app, closing)
    url = address_of(listener)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join(30)


@contextmanager
def started(*arguments, env=None):
    """The process, with its `url` and the `headers` that admit, and afterwards its `log`."""
    command = [sys.executable, "-m", "medmagi", *map(str, arguments), "--port", "0"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", env=env)
    try:
        greeting = process.stderr.readline()
        address = re.search(r"http://\S+", greeting)
        assert address, greeting
        process.greeting, process.link = greeting, address[0]
        process.url, _, token = process.link.partition("/?token=")
        process.headers = {"Authorization": f"Bearer {token}"} if token else {}
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        _, process.log = process.communicate(timeout=60)
    assert "Traceback" not in process.log, process.log


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
