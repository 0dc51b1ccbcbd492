"""Identifiers that are known by their form: record numbers, dates, addresses and contacts."""

import re
from collections.abc import Iterator

from medmagi.text.personal.mention import Mention

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th)?\b", r"(?:19|20)\d\d\b"
_NO_UNIT = r"(?![\d.]*\s?(?:[mμnk]?g|mcg|[md]?l|iu|u|units?|mmol|copies|cells)\b|\s?[/%]|\.?\d)"
_STREET = r"road|rd|street|avenue|ave|lane|boulevard|blvd|terrace|crescent|gardens"
_STREET_IN_CAPITALS = r"St|Drive|Dr|Close|Court|Ct|Way|Place|Square|Grove|Hill|Park|Row|Ln"
_FORMS = (
    r"(?<![\w.+'-])[\w.+'-]*@[\w.-]*\w|\b(?:https?://|www\.)(?!doi\.org)\S+",
    # Dates
    rf"(?<![\d./-])(?:\d\d?([-/.])\d\d?\1(?:{_YEAR}|\d\d\b)|{_YEAR}[-/.]\d\d?[-/.]\d\d?){_NO_UNIT}",
    rf"\b{_DAY}[ -](?:of )?{_MONTH}(?:,?[ -]{_YEAR}|-\d\d\b|(?<!may))|\b\d\d?{_MONTH[:-5]}\d+",
    rf"\b{_MONTH} {_DAY}(?:,? {_YEAR})?{_NO_UNIT}",
    r"(?:(?:[明大昭平令][治正和成]|[MTSHR]) ?[\d元]{1,2}|\d{4})[年.]\d\d?[月.]\d\d?日?生?"
    r"|(?:\d\d年)?\d\d?月\d\d?日生?",
    # A number under its label
    r"\b(?:mrn|dob|born(?: in| on)?|ssn|nhs|id|bed|room|ward|tel|phone|zip|(?:hospital|record"
    r"|chart|case|patient|account|policy)(?= ?(?:no\b|number|#)))"
    r"(?: ?(?:no\b|number))?[ .:#]*[a-z]{0,3}-?\d(?:[\w/-]| (?=\d{3}))*+(?<![a-z]{2})"
    r"(?![ -](?:week|wk|day|month|year|hour))",
    r"(?:患者|カルテ|診察券|保険証|電話)(?:番号|ID)[ :は]*[\da-z-]+|\d{1,5}号室",
    # Telephone and record numbers. A round one is a count, and NCT01234567 is a trial.
    rf"(?<![\w.])(?!{_YEAR}-{_YEAR})(?:\+\d+ ?)?(?:\(\d+\) ?)?(?:\d{{2,5}}[ .-]){{1,3}}\d{{4,}}"
    rf"(?<!00){_NO_UNIT}|\b0\d{{2,4}}[ -]\d{{6,}}|\b\d{{3}}[ -]\d{{3}}[ -]\d{{3}}\b{_NO_UNIT}",
    r"(?<![a-z\d./:-])(?<!pmid )(?<!pmid: )(?!nct|isrctn|pmc|pmid|rs\d|cd0)"
    rf"(?:(?P<code>[a-z]{{1,4}}-?)\d{{5,}}|\d{{7,}}|\d{{5,6}}(?<!00)){_NO_UNIT}[a-z\d-]*",
    # Addresses, with the town and postcode that follow
    rf"\b\d+[a-z]?,? (?:[a-z']+ ){{1,3}}(?:{_STREET}|(?-i:{_STREET_IN_CAPITALS}))\b\.?"
    r"(?:,? (?-i:[A-Z][a-z]+\b(?: [A-Z][a-z]+\b)?)(?=[,.;)]| [a-z\d]|$)|, [a-z]+(?=[,.;)]|$))*",
    r"\b[a-z]{1,2}\d[a-z\d]? \d(?!hr|wk|yr|mg|ml|kg|nd|rd|th|st)[abd-hjlnp-uw-z]{2}\b",
    r"(?:[一-龥]{2,3}[都道府県])?[一-龥ァ-ヶ]{1,6}[市区町村郡][一-龥ァ-ヶ]{0,12}"
    r"(?:\d[\d丁目番地号の-]*|(?=在住|に住|にお住))",
)
_PATTERNS = [re.compile(form, re.I | re.A) for form in _FORMS]


def mentions(text: str) -> Iterator[Mention]:
    for pattern in _PATTERNS:
        for match in pattern.finditer(text):
            # A drug in development has such a code too.
            yield Mention(
                match.start(), match[0], is_by_spelling=bool(match.groupdict().get("code"))
            )
