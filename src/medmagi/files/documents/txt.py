"""Plain text and Markdown."""

import re
from collections.abc import Iterator
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents import exports
from medmagi.files.documents.entries import Entry
from medmagi.files.documents.prose.written import written_record
from medmagi.files.textfile import read_text
from medmagi.results import Document

_FRONT_MATTER = re.compile(r"---[ \t]*\n((?:[\w-]+ ?:.*\n|[ \t#-].*\n|\n)+?)---[ \t]*\n")
_UNDERLINED = re.compile(r"(?:\A|(?<=\n\n))(\w[^\n|]{0,80})(?<![.。])\n([=-])\2{2,}[ \t]*$", re.M)
# Read as one note, these would be quoted as markup.
_OTHER_FORMATS = {
    r"\{\\rtf": "{path} is Rich Text. Save it as plain text or .docx.",
    r"%PDF-": "{path} is a PDF. Rename it to end in .pdf.",
    r"(?:<\?xml.*\s*)?<(?:!DOCTYPE )?PubmedArticleSet": (
        "{path} is XML. Rename it to end in .xml."
    ),
    r"(?i:<!doctype html|<html)": "{path} is a web page. Rename it to end in .html.",
}


def read_documents(path: Path, name: str, encoding: str | None) -> Iterator[Entry]:
    """PubMed, Web of Science and RefWorks save their exports as .txt."""
    if path.suffix.lower() == ".txt" and exports.is_export(path, encoding):
        yield from exports.read_documents(path, name, encoding)
    else:
        yield _note(path, name, encoding)


def _note(path: Path, name: str, encoding: str | None) -> Document:
    """Its title is its front matter's, its opening heading, or its file name."""
    text = read_text(path, encoding).strip()
    _check_is_prose(path, text)
    fields = {}
    front = _FRONT_MATTER.match(text)
    if front and (pairs := re.findall(r"^([\w-]+) ?:(.*)", front[1], re.M)):
        fields = {key.lower(): value.strip().strip("\"'") for key, value in pairs}
        text = text[front.end() :].strip()
    if heading := re.match(r"#{1,6}[ \t\u3000]+(.+)|(.+)\n={3,}[ \t]*\n", text):
        fields.setdefault("title", heading[1] or heading[2])
    if not text:
        raise InputError(say("{path} is empty. Add text to it, or remove it.", path=path))
    if path.suffix.lower() in (".md", ".markdown"):
        # Text that is struck out or commented out was withdrawn by its writer.
        text = re.sub(r"<!--(?:[^<]|<(?!!--))*?-->|~~\S[^~\n]*~~", "", text)
        text = re.sub(r"\*\*(?=\S)([^*\n]+)(?<=\S)\*\*", r"\1", text)
        text = re.sub(r"(?<!!)\[([^\[\]\n]+)\]\([^\s()]+\)|\[\^\w{1,20}\](?!:)", r"\1", text)
    text = _UNDERLINED.sub(_as_heading, text)
    return written_record({"title": path.stem, **fields, "id": name, "text": text})


def _as_heading(underlined: re.Match[str]) -> str:
    return f"{'#' if underlined[2] == '=' else '##'} {underlined[1].strip()}"


def _check_is_prose(path: Path, text: str) -> None:
    if "\0" in text:
        raise InputError(
            say("{path} is not text. If it is UTF-16, pass --encoding utf-16-le.", path=path)
        )
    for pattern, refusal in _OTHER_FORMATS.items():
        if re.match(pattern, text[:1000]):
            raise InputError(say(refusal, path=path))
