"""The one way to open a user's text file: by its byte-order mark, else as UTF-8 or --encoding."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import webencodings

from medmagi.core import limits
from medmagi.core.language import say
from medmagi.errors import InputError


@contextmanager
def refusing_unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            say("Cannot read {path}: {cause}. Check the path.", path=path, cause=error.strerror)
        ) from None


def check_size(path: Path, limit: int, unpacked: int | None = None) -> None:
    if (path.stat().st_size if unpacked is None else unpacked) > limit:
        raise InputError(
            say(
                "{path} is over the limit of {megabytes:,} MB. Split it.",
                path=path,
                megabytes=limit // 10**6,
            )
        )


@contextmanager
def open_lines(path: Path, encoding: str | None = None) -> Iterator[Iterator[str]]:
    """Stream a file's lines with their endings as saved, which is what `csv` needs."""
    try:
        default = webencodings.Encoding("default", codecs.lookup(encoding or "utf-8"))
        with refusing_unreadable(path), path.open("rb") as file:
            _, found = webencodings.decode(file.peek(3)[:3], default)
            text = io.TextIOWrapper(file, found.codec_info.name, newline="")
            first = text.readline().removeprefix("\ufeff")
            yield chain([first] if first else [], text)
    except UnicodeError:
        raise InputError(_not_in(encoding, path)) from None


def _not_in(encoding: str | None, path: Path) -> str:
    if encoding and codecs.lookup(encoding).name != "utf-8":
        return say(
            "{path} is not {encoding} text, and --encoding holds for every file with no "
            "byte-order mark. Save them all in one encoding, or name the right one.",
            path=path,
            encoding=encoding,
        )
    return say(
        "{path} is not {encoding} text. Name its encoding with --encoding (cp932 for Japanese "
        "Windows, cp1252 for Western Windows).",
        path=path,
        encoding=encoding or "UTF-8",
    )


def read_bytes(path: Path, most: int = -1) -> bytes:
    with path.open("rb") as file:
        return file.read(most)


def read_text(
    path: Path, encoding: str | None = None, *, max_bytes: int = limits.SMALL_FILE_BYTES
) -> str:
    """Read a whole file, with every line ending as a newline."""
    with open_lines(path, encoding) as lines:
        check_size(path, max_bytes)
        return "".join(lines).replace("\r\n", "\n").replace("\r", "\n")
