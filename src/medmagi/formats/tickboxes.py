"""A form as it was filled in: an option that was not ticked is no statement."""

import re

_EMPTY, _TICKED = "☐□❏❑❒", "☒☑✅🗹🗷"
_BOX = f"[{_EMPTY}{_TICKED}]"
# Where boxes follow their labels, as in "Yes ☐ No ☒", nothing is touched.
_OPTIONS = re.compile(rf"(?:^(?:- )?|(?<=[:：?？|])) *({_BOX}(?:[^|\n]|\n(?!\n|\|))*)", re.M)
_OPTION = re.compile(rf"({_BOX})([^{_EMPTY}{_TICKED}]*)")


def as_ticked(text: str) -> str:
    """A blank checklist keeps all its lines, each behind its empty box."""
    if not any(box in text for box in _TICKED):
        return text
    return re.sub(r"\n{3,}", "\n\n", _OPTIONS.sub(_chosen, text)).strip()


def _chosen(options: re.Match[str]) -> str:
    pairs = [(box, label.strip()) for box, label in _OPTION.findall(options[1])]
    if not all(any(map(str.isalnum, label)) for _, label in pairs):
        return options[0]
    ticked = [label for box, label in pairs if box in _TICKED]
    starts_a_line = options.start() == 0 or options.string[options.start() - 1] == "\n"
    if starts_a_line:
        return ("\n\n" if "\n" in options[1] else ", ").join(ticked)
    return f" {', '.join(ticked) or '☐'}" + " " * options[0].endswith(" ")
