"""Shows a job's events on stderr: live in a terminal, and a line per finished step elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from medmagi.events import Event, Listener, ProgressEvent, SeatEvent, StageEvent
from medmagi.report.events import describe
from medmagi.report.lines import one_line

_SYMBOLS = {"ok": "✓", "voted": "✓", "changed": "↻", "empty": "–", "error": "✗", "failed": "✗"}
_SYMBOLS["stopped"] = "–"
_SECONDS_BETWEEN_COUNTS, _SECONDS_BETWEEN_WAITS = 10, 30


@contextmanager
def showing_progress(*, live: bool) -> Iterator[Listener]:
    if live:
        with _live_board() as listener:
            yield listener
    else:
        yield _Log()


class _Log:
    def __init__(self) -> None:
        self._last_count, self._last_wait = time.monotonic(), float("-inf")

    def __call__(self, event: Event) -> None:
        now = time.monotonic()
        if isinstance(event, ProgressEvent):
            if now - self._last_count < _SECONDS_BETWEEN_COUNTS:
                return
            self._last_count = now
        elif isinstance(event, StageEvent) and event.stage == "wait" and event.state != "error":
            if event.state == "ok" or now - self._last_wait < _SECONDS_BETWEEN_WAITS:
                return
            self._last_wait = now
        elif event.state not in _SYMBOLS:
            return
        print(one_line(describe(event)), file=sys.stderr)


@contextmanager
def _live_board() -> Iterator[Listener]:
    from rich.console import Console, Group, RenderableType
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.text import Text

    rows: dict[tuple[str, str], RenderableType] = {}

    def row(event: Event) -> RenderableType:
        text = Text(one_line(describe(event)), no_wrap=True, overflow="ellipsis")
        if isinstance(event, ProgressEvent):
            return Group(ProgressBar(event.total or None, event.done, width=50), Text(), text)
        symbol = _SYMBOLS.get(event.state)
        return Text(f"{symbol} ").append(text) if symbol else Spinner("dots", text)

    with Live(console=Console(stderr=True), transient=True, redirect_stdout=False) as board:

        def show(event: Event) -> None:
            rows[_row_key(event)] = row(event)
            board.update(Group(*rows.values()))

        yield show


def _row_key(event: Event) -> tuple[str, str]:
    if isinstance(event, StageEvent):
        return event.stage, event.source
    return ("seat", event.seat) if isinstance(event, SeatEvent) else ("count", event.label)
