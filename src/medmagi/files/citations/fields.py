"""Where exports keep each field: its tags in RIS and nbib, and its names in a table."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple
from urllib.parse import unquote

Style = Literal["ris", "nbib"]
STYLE_OF_SUFFIX: dict[str, Style] = {".ris": "ris", ".nbib": "nbib"}

# Each field's tags in RIS and in nbib. The first is written, and the rest are other spellings.
# Those after "|" mean something a little different, and are read only if the others are empty.
_TAGS = {
    "pmid":                 ("AN",            "PMID"),
    "title":                ("TI T1 | CT BT", "TI | BTI TT"),
    "abstract":             ("AB N2",         "AB | OAB"),
    "other_abstract":       ("N2",            "OAB"),
    "authors":              ("AU A1",         "FAU | AU CN"),
    "year":                 ("PY Y1 | DA",    "DP"),
    "date":                 ("DA",            "DP"),
    "journal":              ("T2 JF | JO JA", "JT | TA"),
    "journal_abbreviation": ("J2",            "TA"),
    "volume":               ("VL",            "VI"),
    "issue":                ("IS",            "IP"),
    "pages":                ("SP | C7",       "PG"),
    "issn":                 ("SN",            "IS"),
    "doi":                  ("DO DOI DI",     "LID AID"),
    "pmcid":                ("C2",            "PMC"),
    "url":                  ("UR L2",         "GN"),
    "publisher":            ("PB",            "PB"),
    "address":              ("AD",            "AD"),
    "publication_type":     ("M3",            "PT"),
    "language":             ("LA",            "LA"),
    "keywords":             ("KW",            "OT MH"),
    "registrations":        ("C3",            "SI"),
    "notes":                ("N1",            "GN"),
    "database":             ("DB",            "GN"),
}  # fmt: skip


def _tags_by_style(*, with_fallbacks: bool) -> Mapping[Style, Mapping[str, list[str]]]:
    def listed(tags: str) -> list[str]:
        return (tags.replace("|", "") if with_fallbacks else tags.partition("|")[0]).split()

    return {
        "ris": {name: listed(ris) for name, (ris, _) in _TAGS.items()},
        "nbib": {name: listed(nbib) for name, (_, nbib) in _TAGS.items()},
    }


TAGS = _tags_by_style(with_fallbacks=False)
TAGS_READ = _tags_by_style(with_fallbacks=True)

# Each field's usual column names, best first: from PubMed, Scopus, Web of Science, Embase, Ovid,
# Cochrane, EBSCO, OpenAlex, RefWorks, Zotero, Rayyan, Covidence, Ichushi and CiNii.
COLUMN_NAMES = {
    "title": (
        "title", "article title", "document title", "primary title", "item title", "paper title",
        "study title", "titles", "title primary", "TI", "T1", "scientific title", "public title",
        "タイトル", "論文タイトル", "文献タイトル", "論文名", "論題", "標題", "表題",
        "題名", "題目", "display name",
    ),
    "abstract": (
        "abstract", "abstract note", "abstract text", "abstracts", "notes abstract", "AB", "N2",
        "summary", "抄録", "要旨", "要約", "概要", "アブストラクト", "和文抄録", "英文抄録",
        "brief summary",
    ),
    "authors": (
        "authors", "author", "author names", "authors primary", "authorships.author.display_name",
        "authorships.raw_author_name", "first author", "AU", "A1", "著者", "著者名", "筆頭著者",
    ),
    "year": (
        "year", "publication year", "published year", "pub year", "PY", "YR", "Y1",
        "publication date", "date", "発行年", "出版年", "刊行年", "年", "出版日付", "発行日",
    ),
    "doi": ("doi", "DI", "DO", "doi link", "doi url"),
    "pmid": ("pmid", "pubmed id", "medline pmid", "ids.pmid", "PM"),
    "journal": (
        "journal", "source title", "publication title", "journal/book", "journal title",
        "journal name", "periodical full", "periodical abbrev", "secondary title",
        "primary_location.source.display_name", "T2", "JF", "JT", "JO", "JA", "JN",
        "雑誌名", "収録誌", "掲載誌",
    ),
    "publication_type": ("document type", "publication type", "doctype", "DT", "論文種類"),
    "language": ("language", "language of original document", "LA", "言語"),
    "volume": ("volume", "vol", "biblio.volume", "VL", "VI", "VO", "巻"),
    "issue": ("issue", "issue number", "biblio.issue", "IP", "IS", "号"),
    "pages": (
        "pages", "pagination", "start page", "first page", "page start", "biblio.first_page", "BP",
        "ページ", "頁", "開始ページ", "article number", "art. no.", "AR",
    ),
    "last page": ("end page", "last page", "page end", "other pages", "biblio.last_page", "EP"),
    # In Web of Science these two are the sponsor and the number of pages.
    "tagged pages": ("SP", "PG", "C7"),
    "source": ("source", "SO", "citation"),
    "database": ("search database", "database", "database name", "name of database", "DB"),
    "origin": (
        "EID", "embase link", "open URL link", "link", "url", "UR",
        "link to the Ovid full text or citation", "L2", "id",
    ),
    "accession": ("UI", "unique identifier", "AN"),
    # Only this database has such a column.
    "Web of Science": ("UT", "UT (unique WOS ID)"),
    "PubMed": ("journal/book",),
}  # fmt: skip

# Columns that are no part of the citation, but that RIS has a tag for.
OTHER_COLUMN_NAMES = {
    "url": ("url", "link", "plink", "study URL", "web address"),
    "keywords": ("keywords", "author keywords"),
    "issn": ("issn", "isbn"),
    "publisher": ("publisher",),
}

_ORIGINS = {
    "Web of Science": re.compile(r"\b(?:WOS|ISI):\w"),
    "Embase": re.compile(r"embase\.com/|sid=EMBASE"),
    "Scopus": re.compile(r"scopus\.com/|\b2-s2\.0-"),
    "CENTRAL": re.compile(r"cochranelibrary\.com/central/"),
    "OpenAlex": re.compile(r"openalex\.org/W"),
}
# Ovid splits a database into segments. Each database by its segments' names, and by their codes.
_AT_OVID = {
    "MEDLINE": ("medline", "me[ds]|prem|prmz|pm[no]|ppez"),
    "Embase": ("embase", "o?eme[dxz]|emcz"),
    "PsycInfo": ("psycinfo", "psy[ch]"),
    "CENTRAL": ("cochrane central", "cct[rz]"),
}
_OVID_LINK = re.compile(r"ovidweb\.cgi\S*?[?&]D=(\w+)\S*?&AN=([\w-]+)")
_SEGMENT_YEARS = re.compile(r"\s*<[^<>]*>")


class Registry(NamedTuple):
    """The columns of a trial registry's export."""

    name: str
    number: str
    telling: tuple[str, ...]
    """One of these tells its export from a table of papers that lists their trials' numbers."""
    date: tuple[str, ...]
    description: tuple[str, ...]
    """These stand in for an abstract."""


CLINICAL_TRIALS = Registry(
    "ClinicalTrials.gov",
    "NCT Number",
    ("Study URL", "Study Status", "Study Results", "Brief Summary"),
    ("Start Date", "First Posted"),
    ("Conditions", "Interventions", "Primary Outcome Measures", "Study Design"),
)
ICTRP = Registry(
    "WHO ICTRP",
    "TrialID",
    ("Public title", "Scientific title"),
    ("Date registration",),
    (
        "Public title", "Condition", "Intervention", "Inclusion criteria", "Exclusion criteria",
        "Primary outcome", "Study type", "Study design",
    ),
)  # fmt: skip


def provenance(named: str, accession: str, links: str) -> dict[str, str]:
    """A record's database, and its PMID or registration if that is its number there.

    The number or link says more than the name: Embase names Medline for some of its own.
    """
    origin = f"{accession} {links}"
    database = next((name for name, mark in _ORIGINS.items() if mark.search(origin)), "")
    link = _OVID_LINK.search(unquote(links))
    if not database and (re.search(r"(?i)\bovid", named + " " + links) or "<" in named):
        database = _database_at_ovid(named, link[1] if link else "")
    database = database or named
    found = {"database": database, "pmid": "", "registration": ""}
    if database == "MEDLINE":  # Embase's numbers look the same
        found["pmid"] = link[2] if link else accession
    elif database == ICTRP.name:
        found["registration"] = accession
    elif database == CLINICAL_TRIALS.name and (number := re.search(r"\bNCT\d{8}\b", origin)):
        found["registration"] = number[0]
    return found


def _database_at_ovid(segment: str, code: str) -> str:
    for database, (name, codes) in _AT_OVID.items():
        if name in segment.lower() if segment else re.match(codes, code):
            return database
    return _SEGMENT_YEARS.sub("", segment)
