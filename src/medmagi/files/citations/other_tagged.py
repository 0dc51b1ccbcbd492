"""The tagged exports of Web of Science, EndNote (.enw) and RefWorks: a field a line."""

import re
from collections.abc import Callable, Iterable, Iterator

from medmagi.files.citations.dialects import ENDNOTE, REFWORKS, WEB_OF_SCIENCE, Dialect, record_in
from medmagi.files.citations.record import Record

_Fields = list[tuple[str, list[str]]]
_Starts = Callable[[str, _Fields, bool], bool]
"""Whether a tag starts a record, given the fields so far and whether a blank line came before."""

_WOS_TAG = re.compile(r"([A-Z][A-Z0-9])(?:\s|$)(.*)")
_WOS_FRAME = ("FN", "VR", "ER", "EF")
_WOS_A_LINE_EACH = ("AU", "AF", "CA", "BE", "BA", "BF", "C1", "CR")
_ENDNOTE_TAG = re.compile(r"(%\S)(?:\s|$)(.*)")
# Only its own tags, since a line of an abstract may begin "CT scans".
_REFWORKS_TAG = re.compile(
    r"(RT(?=\s[A-Z][\w\s,/]{2,40}$)"
    r"|A[1-6BDNV]|T[1-3]|U\d\d?|S[FLNPRT]|I[DPS]|J[FO]|YR|FD|VO|O[LPT]"
    r"|K1|NO|ED|P[BP]|L[AKL]|C[LNR]|D[BOS]|RD|UL|W[PTV]|PMC?ID)(?:\s|$)(.*)"
)


def read_web_of_science(lines: Iterable[str]) -> Iterator[Record]:
    def starts(tag: str, fields: _Fields, _after_gap: bool) -> bool:
        return tag == "PT" or not fields or fields[-1][0] in _WOS_FRAME

    for line, fields in _grouped(lines, _WOS_TAG, starts):
        if values := [
            (tag, value)
            for tag, texts in fields
            if tag not in _WOS_FRAME
            for value in (texts if tag in _WOS_A_LINE_EACH else [" ".join(filter(None, texts))])
        ]:
            yield record_in(WEB_OF_SCIENCE, line, [*values, ("database", "Web of Science")])


def read_endnote(lines: Iterable[str]) -> Iterator[Record]:
    def starts(tag: str, fields: _Fields, after_gap: bool) -> bool:
        # EndNote opens each record with %0. Other libraries open with the title or the authors.
        seen = [name for name, _ in fields]
        is_repeated = tag in ("%0", "%T") and tag in seen
        return not fields or is_repeated or (after_gap and "%T" in seen and tag in ("%0", seen[0]))

    return _records(ENDNOTE, _grouped(lines, _ENDNOTE_TAG, starts))


def read_refworks(lines: Iterable[str]) -> Iterator[Record]:
    return _records(REFWORKS, _grouped(lines, _REFWORKS_TAG, lambda tag, *_: tag == "RT"))


def _records(dialect: Dialect, groups: Iterable[tuple[int, _Fields]]) -> Iterator[Record]:
    for line, fields in groups:
        yield record_in(dialect, line, [(tag, "\n".join(texts).strip()) for tag, texts in fields])


def _grouped(
    lines: Iterable[str], tagged: re.Pattern[str], starts: _Starts
) -> Iterator[tuple[int, _Fields]]:
    """Each record's first line and fields. A legend before the first record is left out."""
    fields: _Fields = []
    first, after_gap = 0, False
    for number, raw in enumerate(lines, 1):
        line = raw.removeprefix("\ufeff").rstrip()
        match = tagged.match(line)
        if match and starts(match[1], fields, after_gap):
            if fields:
                yield first, fields
            first, fields = number, [(match[1], [match[2].strip()])]
        elif match and fields:
            fields.append((match[1], [match[2].strip()]))
        elif fields:
            fields[-1][1].append(line.strip())
        after_gap = not line
    if fields:
        yield first, fields
