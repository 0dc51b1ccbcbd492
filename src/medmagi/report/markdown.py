"""An outline as Markdown that pastes into a note. Outside text can add no link, image or tag."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from medmagi.report.lines import MARKS, Line, one_line

_SPECIAL = re.compile(r"[\\`*_\[\]<>~|$&#]|^[-+=]|:(?=//)")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_FORMS = {
    "title": "\n# {}\n",
    "finding": "\n**{}**\n",
    "heading": "\n## {}\n",
    "text": "\n{}\n",
    "item": "- {}",
    "detail": "  - {}",
    "warning": "\n> **!** {}\n",
    "quiet": "\n*{}*\n",
}


def to_markdown(lines: Sequence[Line]) -> str:
    text = "\n".join(_FORMS[line.kind].format(_content(line)) for line in lines if line.text)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def _content(line: Line) -> str:
    text = _escaped(line.text)
    if line.url:
        text = f"[{text}](<{quote(line.url, safe=':/?#@!&=+,;%()')}>)"
    label = f"**{_escaped(line.label)}**" if line.label else ""
    mark = MARKS[line.support] if line.support else ""
    cited = "".join(f"\\[{number}\\]" for number in line.citations)
    return " ".join(filter(None, (mark, label, text, cited)))


def _escaped(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", one_line(text)))
