"""Reads BibTeX and BibLaTeX, as databases and reference managers write them."""

import logging
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from bibtexparser.model import Block, Entry, ParsingFailedBlock, String
from bibtexparser.splitter import Splitter
from pylatexenc.latex2text import LatexNodes2Text

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.other_tagged import BIBTEX, record_in
from medmagi.files.citations.record import Record, cut_off
from medmagi.files.textfile import read_text

FILE_BYTES = 200_000_000
_VERBATIM = ("url", "doi", "file")
_KEYLESS = re.compile(r"^(\s*@(?!string|comment|preamble)\w+\s*\{)(?=\s*[\w-]+\s*=)", re.I | re.M)
_COMMAND = re.compile(
    r"""\\(?:[`'^"~=.]|[cuvHrk](?![a-zA-Z])) ?(?:\{\\?\w\}|\\[ij]\b|\w)"""  # an accent
    r"|\\[a-zA-Z]+|\\.|[{}]"
)
_MATH = re.compile(r"(?<!\\)\$([\\^_<>{][^$]{0,80})\$|(?<=\d)\$(\^[^$]{1,20})\$")
_SYMBOLS = {
    "{": "", "}": "", r"\textsuperscript": "^", r"\textless": "<", r"\textgreater": ">",
    r"\textbackslash": "\\", r"\textasciitilde": "~", r"\textasciicircum": "^", r"\textbar": "|",
}  # fmt: skip
_STYLE = re.compile(
    r"\\(?:(?:text|math)(?:it|bf|rm|sc|sf|tt|subscript)|emph|it|bf|em|ensuremath|url)"
)

# A block that cannot be read is refused below, in the user's words.
logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)


def read_bibtex(path: Path, encoding: str | None) -> Iterator[Record]:
    # EndNote writes no key for a reference that has no label.
    text = _KEYLESS.sub(r"\1,", read_text(path, encoding, max_bytes=FILE_BYTES))
    strings: dict[str, str] = {}
    for block in Splitter(text).split().blocks:
        whole = _whole(path, block)
        if isinstance(whole, String):
            strings[whole.key.lower()] = _value(whole.value, strings)
        elif isinstance(whole, Entry):
            yield record_in(BIBTEX, (block.start_line or 0) + 1, list(_fields(whole, strings)))


def _whole(path: Path, block: Block) -> Block:
    """Scopus repeats fields, and two exports joined end to end repeat keys. Neither is a fault."""
    if not isinstance(block, ParsingFailedBlock):
        return block
    if "end of file" in getattr(block.error, "abort_reason", ""):
        raise InputError(cut_off(path, (block.start_line or 0) + 1))
    if block.ignore_error_block is None:
        raise InputError(
            say(
                "{path}, line {line}: this BibTeX entry cannot be read. "
                "Look there for a brace or a quote that is not closed.",
                path=path,
                line=(block.start_line or 0) + 1,
            )
        )
    return _whole(path, block.ignore_error_block)


def _fields(entry: Entry, strings: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    yield "entry type", entry.entry_type
    yield "key", entry.key
    for field in entry.fields:
        name, value = field.key.lower(), _value(field.value, strings)
        if name in ("author", "editor"):
            yield from ((name, _plain(person)) for person in _people(value))
        elif name in _VERBATIM:
            yield name, re.sub(r"\\(?=[_%&#])|[{}]", "", value).strip()
        elif name == "keywords" and ";" not in value:
            yield name, _plain(value).replace(",", ";")
        else:
            yield name, _plain(value)


def _value(written: str, strings: Mapping[str, str]) -> str:
    if written[:1] + written[-1:] in ("{}", '""'):
        return written[1:-1]
    parts = (part.strip() for part in written.split("#"))
    return "".join(strings.get(part.lower(), part.strip('"')) for part in parts)


def _people(names: str) -> list[str]:
    """ "{Food and Drug Administration}" is one."""
    return re.split(r"\s+and\s+(?![^{}]*\})", names)


def _plain(latex: str) -> str:
    """Only commands are converted. Exports leave "50%" and "$5" bare, which LaTeX would swallow."""
    text = _MATH.sub(lambda match: "{" + (match[1] or match[2]) + "}", latex)
    return " ".join(_COMMAND.sub(lambda match: _character(match[0]), text).split())


@lru_cache(maxsize=4096)
def _character(command: str) -> str:
    if command in _SYMBOLS or _STYLE.fullmatch(command):
        return _SYMBOLS.get(command, "")
    try:
        return str(LatexNodes2Text().latex_to_text(command)) or command.removeprefix("\\")
    except (LookupError, TypeError, AttributeError, ValueError):  # it wanted an argument
        return command
