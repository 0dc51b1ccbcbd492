"""An outline as Markdown that pastes into a note. Outside text can add no link, image or tag."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from medmagi.report.lines import Cell, Line, lines_of, markers, one_line, printable, signs
from medmagi.report.plot import as_text

_SPECIAL = re.compile(r"[\\`*_\[\]<>~|$&#]|^[-+=]|:(?=//)")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_FORMS = {
    "title": "\n# {}\n",
    "lead": "\n{}\n",
    "paragraph": "\n{}\n",
    "sentence": "\n{}\n",
    "fold": "\n## {}\n",
    "status": "\n**{}**\n",
    "finding": "\n**{}**\n",
    "heading": "\n## {}\n",
    "text": "\n{}\n",
    "item": "- {}",
    "detail": "  - {}",
    "quote": "  > {}\n",
    "warning": "\n> **!** {}\n",
    "quiet": "\n*{}*\n",
}


def to_markdown(lines: Sequence[Line]) -> str:
    text = "\n".join(_block(line) for line in lines if not line.is_empty)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def _block(line: Line) -> str:
    if line.plot or line.kind == "layout":
        drawn = as_text(line.plot) if line.plot else line.text.split("\n")
        # A fence longer than any run of backticks within, so that no text can end the block.
        text = printable("\n".join(drawn))
        fence = "`" * max(3, text.count("`") + 1)
        return f"\n{fence}\n{text}\n{fence}\n"
    if line.rows:
        names, *rows = (f"| {' | '.join(map(_cell, row))} |\n" for row in line.rows)
        return "".join(["\n", names, "|---" * len(line.rows[0]) + "|\n", *rows])
    return _FORMS[line.kind].format(_content(line))


def _cell(cell: Cell) -> str:
    return "<br>".join(map(_content, lines_of(cell)))


def _content(line: Line) -> str:
    if line.parts:
        return " ".join(map(_content, line.parts))
    text = _escaped(line.text)
    if line.url:
        text = f"[{text}](<{quote(line.url, safe=':/?#@!&=+,;%()')}>)"
    if line.kind == "lead":
        text = f"**{text}**"
    label = f"**{_escaped(line.label)}**" if line.label else ""
    before, after = signs(line)
    return " ".join(filter(None, (before, label, text, _escaped(markers(line)) + after)))


def _escaped(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", one_line(text)))
