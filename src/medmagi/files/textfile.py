"""Opens a user's text file. chardet tells its encoding."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import BinaryIO

from medmagi.core import limits
from medmagi.core.language import say
from medmagi.errors import InputError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_WINDOWS = ("cp1252", "cp932")
_BLOCK_BYTES = 4096
_SAMPLE_BLOCKS = 32
# Bytes beyond ASCII, with 24 more on each side. It goes by pairs, which keeps UTF-16 whole.
_STRETCH = re.compile(
    rb"(?:[\0-\x7f]{2}(?=[\0-\x7f]{24}))*+"
    rb"((?:(?:[\0-\x7f]{2}){0,24}+(?:[\x80-\xff].?|.[\x80-\xff]))*+(?:[\0-\x7f]{2}){0,12})",
    re.DOTALL,
)
# Among English, chardet would read "50 μg" as Windows-1252's "50 ƒÊg".
_SHIFT_JIS_GREEK = re.compile(rb"(?<![\x80-\xff])\x83[\x9f-\xd6]")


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
    with refusing_unreadable(path), path.open("rb") as file:
        source = file if file.seekable() else io.BytesIO(file.read())
        with decoded(source, path, encoding) as text:
            yield text


@contextmanager
def decoded(file: BinaryIO, path: Path, named: str | None) -> Iterator[io.TextIOWrapper]:
    """Unicode is read as Unicode. Anything else is in the `named` encoding, if there is one."""
    encoding = _encoding_of(_sample(file), named)
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding, newline="") as text:
            yield text
    except UnicodeError:
        raise InputError(
            say(
                "{path} is damaged, or in an encoding that was not recognised. Save it again as "
                "UTF-8, or name its encoding with --encoding.",
                path=path,
            )
        ) from None


def _sample(file: BinaryIO) -> bytes:
    """The first blocks that are not plain ASCII. An export's only accent may be in its last row."""
    blocks = chain([b""], iter(partial(file.read, _BLOCK_BYTES), b""), [b"\n\n"])
    marked = ((b, not b.isascii() or b"\0" in b or b"\x1b" in b) for b in blocks)
    # The block after one may hold the end of its last character.
    kept = (block for (_, follows), (block, tells) in pairwise(marked) if follows or tells)
    return b"".join(islice(kept, _SAMPLE_BLOCKS))


def _encoding_of(sample: bytes, named: str | None) -> str:
    if not sample:
        return "utf-8"
    import chardet

    # Among much English, or said many times over, a few Japanese words would go unnoticed.
    stretches = dict.fromkeys(s for s in _STRETCH.findall(sample) if not s.isascii())
    usual = ("cp932",) if _SHIFT_JIS_GREEK.search(sample) else _WINDOWS
    found = chardet.detect(
        b"  ".join(stretches) or (b"" if named else sample),
        include_encodings=_UNICODE if named else _UNICODE + usual,
        no_match_encoding=None if named else "cp932",
        empty_input_encoding=None,
        compat_names=False,
    )["encoding"]
    if found in _WINDOWS and _holds_utf8(sample):
        return "utf-8"  # but damaged, and so refused: Windows-1252 would read "µg" as "Âµg"
    return found or named or "utf-8"


def _holds_utf8(sample: bytes) -> bool:
    """Other encodings are valid UTF-8 only by rare chance, and never a quarter of the time."""
    runs = set(re.findall(rb"[\x80-\xff]+", sample))
    return 4 * sum(run.decode(errors="ignore").encode() == run for run in runs) >= len(runs)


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
