"""An outline as Markdown that pastes into a note. Outside text can add no link, image or tag."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from medmagi.report.lines import MARKS, Line, one_line, printable
from medmagi.report.plot import as_text

_SPECIAL = re.compile(r"[\\`*_\[\]<>~|$&#]|^[-+=]|:(?=//)")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_FORMS = {
    "title": "\n# {}\n",
    "lead": "\n**{}**\n",
    "status": "\n**{}**\n",
    "finding": "\n**{}**\n",
    "heading": "\n## {}\n",
    "text": "\n{}\n",
    "item": "- {}",
    "detail": "  - {}",
    "quote": "  - {}",
    "warning": "\n> **!** {}\n",
    "quiet": "\n*{}*\n",
}


def to_markdown(lines: Sequence[Line]) -> str:
    text = "\n".join(_block(line) for line in lines if not line.is_empty)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def _block(line: Line) -> str:
    if line.plot:
        # Indented and not fenced, since no text can end such a block.
        return "\n" + "".join(f"    {printable(row)}\n" for row in as_text(line.plot))
    if line.rows:
        names, *rows = (f"| {' | '.join(map(_escaped, row))} |\n" for row in line.rows)
        return "".join(["\n", names, "|---" * len(line.rows[0]) + "|\n", *rows])
    return _FORMS[line.kind].format(_content(line))


def _content(line: Line) -> str:
    text = _escaped(line.text)
    if line.url:
        text = f"[{text}](<{quote(line.url, safe=':/?#@!&=+,;%()')}>)"
    label = f"**{_escaped(line.label)}**" if line.label else ""
    mark = MARKS[line.mark] if line.mark else ""
    cited = "".join(f"\\[{number}\\]" for number in line.citations)
    return " ".join(filter(None, (mark, label, text, cited)))


def _escaped(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", one_line(text)))
