"""The one way to open a user's text file: by its byte-order mark, else as UTF-8 or --encoding."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import webencodings

from medmagi.core import limits
from medmagi.errors import InputError


@contextmanager
def open_lines(path: Path, encoding: str | None = None) -> Iterator[Iterator[str]]:
    """Stream a file's lines with their endings as saved, which is what `csv` needs."""
    try:
        default = webencodings.Encoding("default", codecs.lookup(encoding or "utf-8"))
        with path.open("rb") as file:
            _, found = webencodings.decode(file.peek(3)[:3], default)
            text = io.TextIOWrapper(file, found.codec_info.name, newline="")
            first = text.readline().removeprefix("\ufeff")
            yield chain([first] if first else [], text)
    except UnicodeError:
        raise InputError(_not_in(encoding, path)) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _not_in(encoding: str | None, path: Path) -> str:
    if encoding and codecs.lookup(encoding).name != "utf-8":
        return (
            f"{path} is not {encoding} text, and --encoding holds for every file with no "
            "byte-order mark. Save them all in one encoding, or name the right one."
        )
    return (
        f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding "
        "(cp932 for Japanese Windows, cp1252 for Western Windows)."
    )


def read_bytes(path: Path, most: int = -1) -> bytes:
    with path.open("rb") as file:
        return file.read(most)


def read_text(
    path: Path, encoding: str | None = None, *, max_bytes: int = limits.SMALL_FILE_BYTES
) -> str:
    """Read a whole file, with every line ending as a newline."""
    with open_lines(path, encoding) as lines:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes // 10**6} MB. Split it.")
        return "".join(lines).replace("\r\n", "\n").replace("\r", "\n")
