"""Removes the options of a form that were not ticked."""

import re

_EMPTY, _TICKED = "☐□❏❑❒◻🞎🞏", "☒☑✅🗹🗷"
_BOX = re.compile(f"([{_EMPTY}{_TICKED}])")
_OPTIONS = re.compile(
    rf"(?:^(?:- )?|(?<=[:：?？|])) *({_BOX.pattern}(?:[^|\n]|(?<![.。])\n(?!\n|\|))*)", re.M
)
_LONGEST_ANSWER = 4


def as_ticked(text: str) -> str:
    """A blank checklist keeps all its lines, each with its empty box."""
    if not _BOX.search(text):
        return text
    is_filled = any(box in text for box in _TICKED)
    lines = (_with_its_boxes(line, is_filled) for line in text.split("\n"))
    text = "\n".join(line for line in lines if line is not None)
    return re.sub(r"\n{3,}", "\n\n", _OPTIONS.sub(_chosen, text)).strip() if is_filled else text


def _with_its_boxes(line: str, is_filled: bool) -> str | None:
    """Boxes after a sentence make it a question. None for one that was left unticked."""
    stem, *rest = _BOX.split(line)
    if not rest or not any(map(str.isalnum, stem)):
        return line
    is_alone = len(rest) == 2 and rest[1].strip()[:1] in ("", "|")
    is_a_cell = line.startswith("|")
    if is_alone and is_filled and (not is_a_cell or stem.rstrip().endswith("|")):
        return None if rest[0] in _EMPTY else line if is_a_cell else stem.rstrip()
    stop = max(stem.rfind("."), stem.rfind("。"))
    # In "He smokes. Yes ☐ No ☒", the first answer stands before the first box.
    is_asked = stop > 0 and len(stem[stop + 1 :].strip()) <= _LONGEST_ANSWER
    is_asked = is_asked and not stem[stop + 1 : stop + 2].isdigit() and (is_alone or len(rest) > 2)
    return f"{line[:stop]}:{line[stop + 1 :]}" if is_asked else line


def _chosen(options: re.Match[str]) -> str:
    """Where boxes follow their labels, nothing is touched."""
    _, *parts = map(str.strip, _BOX.split(options[1]))
    pairs = list(zip(parts[::2], parts[1::2], strict=True))
    if not all(any(map(str.isalnum, label)) for _, label in pairs):
        return options[0]
    ticked = [label for box, label in pairs if box in _TICKED]
    starts_a_line = options.start() == 0 or options.string[options.start() - 1] == "\n"
    if starts_a_line:
        return ("\n\n" if "\n" in options[1] else ", ").join(ticked)
    return f" {', '.join(ticked) or '☐'}" + " " * options[0].endswith(" ")
