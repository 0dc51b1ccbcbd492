"""What a search export says about a paper, and which tags of RIS and nbib say it."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import unquote

from medmagi.core.language import has_japanese
from medmagi.files.citations.tagged import Style, Tags
from medmagi.text.identifiers import PLACEHOLDER_PMID

# The first of a part's tags is the one written. Reading takes the first that is filled.
PART_TAGS: dict[Style, dict[str, tuple[str, ...]]] = {
    "ris": {
        "title": ("TI", "T1", "CT", "BT"),
        "abstract": ("AB", "N2"),
        "authors": ("AU", "A1"),
        "year": ("PY", "Y1", "DA"),
        "journal": ("T2", "JF", "JO", "JA"),
        "design": ("M3",),
        "language": ("LA",),
        "volume": ("VL",),
        "issue": ("IS",),
    },
    "nbib": {
        "title": ("TI", "BTI", "TT"),
        "abstract": ("AB", "OAB"),
        "authors": ("FAU", "AU", "CN"),
        "year": ("DP",),
        "journal": ("JT", "TA"),
        "design": ("PT",),
        "language": ("LA",),
        "volume": ("VI",),
        "issue": ("IP",),
    },
}
_DOI = re.compile(r"\b10\.\d{4,9}/\S+")
_NO_ABSTRACT = re.compile(
    r"(?:(?:this \w+ (?:has|does not have) )?(?:no|an) ?abstracts?"
    r"(?: (?:is )?(?:available|provided|found))?(?: for this \w+)?|abstract (?:not |un)available|0"
    r"|not available|n ?a|nan|null|none|name|ref|value|(?:抄録|要旨)?(?:なし|無し?|はありません))?"
)
_COPYRIGHT = re.compile(r"\s*(?:©|copyright:? (?:©|\(c\)|\d{4})|\(c\) \d{4})", re.IGNORECASE)
_PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|nlm\.nih\.gov/pubmed)/(\d+)")

_ORIGINS = {
    "Web of Science": re.compile(r"\b(?:WOS|ISI):\w"),
    "Embase": re.compile(r"embase\.com/|sid=EMBASE"),
    "Scopus": re.compile(r"scopus\.com/|\b2-s2\.0-"),
    "CENTRAL": re.compile(r"cochranelibrary\.com/central/"),
    "OpenAlex": re.compile(r"openalex\.org/W"),
}

_Values = defaultdict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Citation:
    title: str = ""
    abstract: str = ""
    authors: str = ""
    year: str = ""
    doi: str = ""
    pmid: str = ""
    journal: str = ""
    design: str = ""
    """The publication type."""
    language: str = ""
    volume: str = ""
    issue: str = ""
    pages: str = ""
    database: str = ""
    """The one that was searched, where the export says."""

    @classmethod
    def of(cls, **parts: str) -> "Citation":
        """Keep an identifier only if it is one: "N/A" or 1.23E+07 would make false duplicates."""
        date = _whole(parts.get("year", ""))
        year = re.search(r"(?<!\d)(?:1[6-9]|20)\d\d(?=\d{4}\b|\D|$)", date)
        tidy = {
            "abstract": "" if _is_placeholder(parts.get("abstract", "")) else parts["abstract"],
            "year": year[0] if year else "",
            "doi": _doi_in(parts.get("doi", "")),
            "pmid": _pmid_in(parts.get("pmid", "")),
            **{part: _whole(parts.get(part, "")) for part in ("volume", "issue", "pages")},
        }
        return cls(**{**parts, **tidy})


def citation_in(style: Style, tags: Tags) -> Citation:
    values = by_tag(tags)
    parts = {part: _first(values, names) for part, names in PART_TAGS[style].items()}
    parts["journal"] = "; ".join(dict.fromkeys(parts["journal"].split("; ")))
    # Some exports put a copyright line in one of the two tags, and the abstract in the other.
    abstracts = (text for tag in PART_TAGS[style]["abstract"] for text in values[tag])
    parts["abstract"] = "\n".join(dict.fromkeys(abstracts))
    return Citation.of(**parts, **(_nbib_parts if style == "nbib" else _ris_parts)(values))


def _nbib_parts(values: _Values) -> dict[str, str]:
    """LID is where the article is, and AID what its publisher calls it. Either may be the DOI."""
    dois = (value for value in values["LID"] + values["AID"] if value.endswith("[doi]"))
    numbers = (value for value in values["LID"] if not value.endswith("]"))
    return {
        "doi": next((doi.removesuffix("[doi]") for doi in dois), ""),
        "pmid": _first(values, ("PMID",)),
        "pages": _first(values, ("PG",)) or next(numbers, ""),
        "database": "PubMed" if values["OWN"] or values["STAT"] else "",
    }


def _ris_parts(values: _Values) -> dict[str, str]:
    named = re.split("; | (?=Medline$)", _first(values, ("DB",)))[0]
    if named.islower():  # a code, such as EBSCO's "aph"
        named = f"{_first(values, ('DP',))} {named}".strip()
    return {
        "doi": _ris_doi(values),
        "pmid": _ris_pmid(values),
        "pages": page_range(_first(values, ("SP", "C7")), _first(values, ("EP",))),
        "database": database_of(named, " ".join(values["AN"] + values["UR"])),
    }


def page_range(first: str, last: str) -> str:
    first, last = _whole(first), _whole(last)
    return f"{first}-{last}" if first and last and "-" not in first else first or last


def database_of(named: str, origin: str) -> str:
    """A record's accession number or link says more: Embase names Medline for some of its own."""
    return next((name for name, mark in _ORIGINS.items() if mark.search(origin)), named)


def people(authors: str) -> list[str]:
    """ "Yang, Z.; Xu, J.", "Yang, Z. and Xu, J." and PubMed's "Yang Z, Xu J" are all two people."""
    if ";" not in authors and re.match(r"[^,]+ [A-Z.-]{1,8},", authors):
        names = authors.split(",")
    elif has_japanese(authors[:1]) and not re.match(
        r"[^,，\s]{1,3}[,，][^,，]+(?:[;；]|$)", authors
    ):
        # Whole names, unlike "山田, 太郎". Ichushi puts each one's workplace in brackets.
        names = re.split(r"[,，;；、|\n](?![^(（]{0,100}[)）])", authors)
    elif ";" not in authors and authors.count(",") > 1:
        names = re.split(r"\sand\s|[；、|\n]", authors)
    else:
        names = re.split("[;；、|\n]", authors)
    return [name.strip() for name in names if name.strip()]


def by_tag(tags: Tags) -> _Values:
    values: _Values = defaultdict(list)
    for tag, value in tags:
        if value:
            values[tag].append(unwrapped(value))
    return values


def unwrapped(value: str) -> str:
    return " ".join(filter(None, map(str.strip, value.split("\n")))) if "\n" in value else value


def _first(values: _Values, tags: tuple[str, ...]) -> str:
    return next(("; ".join(values[tag]) for tag in tags if values[tag]), "")


def _ris_doi(values: _Values) -> str:
    """Never from a note, which may cite another paper."""
    links = [v for v in values["UR"] + values["L2"] if re.match(r"https?://(dx\.)?doi\.org/", v)]
    bare = [value for value in values["L3"] + values["M3"] if value.startswith("10.")]
    return next(filter(_doi_in, values["DO"] + values["DOI"] + values["DI"] + bare + links), "")


def _ris_pmid(values: _Values) -> str:
    """RIS has no tag for it. Each database borrows one that means something else in the others."""
    origin = " ".join(values["DB"] + values["DP"] + values["UR"]).lower()
    is_medline = re.search(r"pubmed|medline|\bnlm\b", " ".join(values["DB"] + values["DP"]).lower())
    candidates = [
        *values["PMID"],
        *values["PM"],
        *re.findall(r"PUBMED (\d+)", " ".join(values["C3"])),
        *(values["C2"] if "scopus" in origin else []),
        *(values["C5"] if "embase" in origin else []),
        *(values["AN"] if is_medline and "embase" not in origin else []),
        *_PUBMED_LINK.findall(" ".join(values["UR"] + values["L2"])),
    ]
    return next((value for value in candidates if value.isdecimal()), "")


def _doi_in(text: str) -> str:
    match = _DOI.search(unquote(_narrow(text)))
    return match[0].rstrip(".,;").lower() if match else ""


def _pmid_in(text: str) -> str:
    if link := _PUBMED_LINK.search(text):
        return link[1]
    digits = re.sub(r"(?<=\d)[,. '](?=\d{3}\b)", "", _narrow(text).strip())
    scientific = re.fullmatch(r"(\d)[.,](\d+)E\+0?(\d)", digits, re.IGNORECASE)
    if scientific and len(scientific[2]) == int(scientific[3]):  # no digit was rounded away
        digits = scientific[1] + scientific[2]
    match = re.fullmatch(r"(?i)'?(?:(?:pmid|pubmed):? ?)?0*([1-9]\d{0,8})(?:[.,]0{1,2})?", digits)
    return match[1] if match and match[1] != PLACEHOLDER_PMID else ""


def _is_placeholder(abstract: str) -> bool:
    """Such as Scopus's "[No abstract available]", a spreadsheet's "#N/A", or only a copyright."""
    words = " ".join(re.findall(r"\w+", _narrow(abstract[:100]).lower()))
    return len(abstract) < 100 and bool(_NO_ABSTRACT.fullmatch(words) or _COPYRIGHT.match(abstract))


def _whole(text: str) -> str:
    """A spreadsheet may write 1200 as 1,200 or 1200.0 or 1.2E+03."""
    text = re.sub(r"^(\d\d?)[,. '](?=\d{3}$)", r"\1", _narrow(text))
    return f"{float(text):.0f}" if re.fullmatch(r"\d{1,9}\.0+|\d\.\d+E\+0\d", text) else text


def _narrow(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
