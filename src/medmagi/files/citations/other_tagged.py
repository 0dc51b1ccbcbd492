"""Reads the tagged exports of Web of Science, EndNote and RefWorks.

Each program's field names, BibTeX's too, are mapped to the tags of RIS, and then read as RIS is.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

from medmagi.files.citations.record import Format, Record, Tags, pubmed_link
from medmagi.files.citations.ris import record_in_tags
from medmagi.files.tables.rows import Column


class Dialect(NamedTuple):
    format: Format
    kind: str
    """The field that says whether it is an article, a book or a thesis."""
    tags: Mapping[str, str]


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


WEB_OF_SCIENCE = Dialect("wos", "PT", _pairs("""
    TI=TI AB=AB AU=AU CA=AU BE=A2 PY=PY SO=T2 JI=J2 SE=T3 VL=VL IS=IS BP=SP EP=EP AR=C7 DI=DO
    PM=PMID UT=AN DT=M3 LA=LA DE=KW ID=KW C1=AD SN=SN EI=SN BN=SN PU=PB PI=CY database=DB
"""))  # fmt: skip
ENDNOTE = Dialect("enw", "%0", _pairs("""
    %T=TI %X=AB %A=AU %E=A2 %D=PY %8=DA %J=T2 %B=T2 %S=T3 %V=VL %N=IS %P=SP %R=DO %M=AN %9=M3
    %G=LA %K=KW %+=AD %@=SN %I=PB %C=CY %U=UR %Z=N1 %~=DB %W=DP %!=ST
"""))  # fmt: skip
REFWORKS = Dialect("refworks", "RT", _pairs("""
    T1=TI AB=AB A1=AU A2=A2 YR=PY JF=T2 T2=T2 JO=J2 T3=T3 VO=VL IS=IS SP=SP OP=EP DO=DO AN=AN
    PMID=PMID LA=LA K1=KW AD=AD SN=SN PB=PB PP=CY LK=UR UL=UR NO=N1 DB=DB ST=ST ED=ET ID=ID
"""))  # fmt: skip
ENDNOTE_XML = Dialect("endnote xml", "ref-type", _pairs("""
    title=TI abstract=AB authors=AU secondary-authors=A2 year=PY date=DA secondary-title=T2
    full-title=JF abbr-1=J2 tertiary-title=T3 short-title=ST volume=VL number=IS issue=IS pages=SP
    electronic-resource-num=DO accession-num=AN work-type=M3 language=LA keyword=KW
    auth-address=AD isbn=SN publisher=PB pub-location=CY related-urls=UR web-urls=UR notes=N1
    remote-database-name=DB remote-database-provider=DP edition=ET rec-number=ID label=LB
    custom1=C1 custom2=C2 custom3=C3 custom4=C4 custom5=C5 custom6=C6 custom7=C7
"""))  # fmt: skip
BIBTEX = Dialect("bibtex", "entry type", _pairs("""
    title=TI abstract=AB author=AU editor=A2 year=PY date=DA journal=T2 journaltitle=T2
    booktitle=T2 series=T3 volume=VL number=IS issue=IS pages=SP art_number=C7 article-number=C7
    doi=DO pmid=PMID pubmed_id=PMID unique-id=AN type=M3 document_type=M3 language=LA keywords=KW
    author_keywords=KW affiliation=AD issn=SN isbn=SN publisher=PB address=CY url=UR note=N1
    annote=N1 source=DB key=ID
"""))  # fmt: skip

_KINDS = {
    "CHAP": r"book,? section|inbook|incollection",
    "CONF": r"c$|conference|inproceedings|proceedings",
    "BOOK": r"b$|(edited )?book",
    "THES": r"\w*thesis|dissertation",
    "RPRT": r"\w*report",
    "ELEC": r"web page|online",
    "JOUR": r"j$|.*article|$",
}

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

    groups = chain(_grouped(lines, _WOS_TAG, starts), [(0, [])])
    for (line, fields), (_, following) in pairwise(groups):
        if values := [
            (tag, value)
            for tag, texts in fields
            if tag not in _WOS_FRAME
            for value in (texts if tag in _WOS_A_LINE_EACH else [" ".join(filter(None, texts))])
        ]:
            record = record_in(WEB_OF_SCIENCE, line, [*values, ("database", "Web of Science")])
            yield replace(record, is_cut_off=not following and fields[-1][0] not in _WOS_FRAME)


def read_endnote(lines: Iterable[str]) -> Iterator[Record]:
    def starts(tag: str, fields: _Fields, after_gap: bool) -> bool:
        # EndNote opens each record with %0. Other libraries open with the title or the authors.
        seen = [name for name, _ in fields]
        is_repeated = tag in ("%0", "%T") and tag in seen
        return not fields or is_repeated or (after_gap and "%T" in seen and tag in ("%0", seen[0]))

    return _records(ENDNOTE, lines, _ENDNOTE_TAG, starts)


def read_refworks(lines: Iterable[str]) -> Iterator[Record]:
    return _records(REFWORKS, lines, _REFWORKS_TAG, lambda tag, *_: tag == "RT")


def _records(
    dialect: Dialect, lines: Iterable[str], tagged: re.Pattern[str], starts: _Starts
) -> Iterator[Record]:
    """No tag ends these records. A file is cut off if it stops in mid-line, and either in
    mid-abstract or in a field that no earlier record ends with."""
    last_line, closing = "", set[str]()
    groups = _grouped(((last_line := line) for line in lines), tagged, starts)
    for (line, fields), (_, following) in pairwise(chain(groups, [(0, [])])):
        values = [(tag, "\n".join(texts).strip()) for tag, texts in fields]
        record, (tag, text) = record_in(dialect, line, values), values[-1]
        if not following and not last_line.endswith(("\n", "\r")) and last_line.strip():
            breaks_off = dialect.tags.get(tag) == "AB" and not text.endswith(tuple(".。!?)]"))
            record = replace(record, is_cut_off=breaks_off or bool(closing and tag not in closing))
        closing.add(tag)
        yield record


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


def record_in(dialect: Dialect, line: int, fields: Tags) -> Record:
    """A field that RIS has no tag for is kept under its own name."""
    kind = next((value for name, value in fields if name == dialect.kind), "")
    known = (tag for tag, pattern in _KINDS.items() if re.match(pattern, kind, re.IGNORECASE))
    tags = [("TY", next(known, "GEN"))]
    others: defaultdict[str, list[str]] = defaultdict(list)
    for name, value in dict.fromkeys(field for field in fields if field[1]):
        tag = dialect.tags.get(name)
        if tag == "PMID" and value.isdecimal():
            tags.append(("UR", pubmed_link(value)))
        elif tag and tag != "PMID" and not _is_second(tag, tags):
            tags += _spread(tag, value)
        else:
            others[name].append(value)
    cells = {Column(name): "\n".join(values) for name, values in others.items()}
    return record_in_tags("ris", tags, format=dialect.format, line=line, cells=cells)


def _is_second(tag: str, tags: Tags) -> bool:
    """Some programs write the journal or the issue under two names."""
    return tag in ("T2", "IS") and any(tag == earlier for earlier, _ in tags)


def _spread(tag: str, value: str) -> Tags:
    if tag == "KW":
        return [(tag, word.strip()) for word in re.split(r"[;\n]", value) if word.strip()]
    if tag == "SP" and (pages := re.fullmatch(r"(\w+) ?[-–]+ ?(\w+)", value)):
        return [("SP", pages[1]), ("EP", pages[2])]
    return [(tag, value)]
