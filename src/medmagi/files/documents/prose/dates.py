"""The date that a document prints on itself. A file's own dates say only when it was saved."""

import calendar
import re
from datetime import date

from medmagi.text.sentences import plain

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
DATE = re.compile(
    rf"(?i)(?:(?<![a-z]){_MONTH} (?:\d\d?, )?)?(?<![\d.])(?P<year>(?:19|20)\d\d)"
    r"(?:[-/._年](?P<month>1[0-2]|0?[1-9])(?:[-/._月]\d\d?日?|月)?|年)?"
    r"(?!\d| ?(?:[mµμk]?[gl]|iu|units?)\b)"
)
_WHEN_IT_LAPSES = re.compile(
    r"(?i)(?:review (?:due|date|by)|next review|expir|valid (?:until|to)|次回|期限)[^.;。]*"
)
# A title page, and a line of it that is no sentence.
_OPENING_CHARS, _LONGEST_LINE = 600, 80


def date_of(title: str, file_name: str, text: str) -> str | None:
    """As YYYY or YYYY-MM: from its title or file name, else the latest in its opening lines."""
    lines = text[:_OPENING_CHARS].split("\n")
    opening = " ; ".join(each for each in lines if len(each) < _LONGEST_LINE and each[:1] != "|")
    named = _latest(title) or _latest(file_name.rpartition("/")[2])
    printed = _latest(_WHEN_IT_LAPSES.sub("", opening), named and named[:4])
    return max(filter(None, [named, printed]), default=None)


def _latest(text: str, year: str | None = None) -> str | None:
    dates = []
    for found in DATE.finditer(plain(text)):
        month = _MONTHS[found["name"].lower()] if found["name"] else int(found["month"] or 0)
        if year in (None, found["year"]):
            dates.append(found["year"] + f"-{month:02}" * bool(month))
    return max((each for each in dates if each <= date.today().isoformat()), default=None)
