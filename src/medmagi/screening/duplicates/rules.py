"""Whether two records are one publication.

What it says (title, authors, abstract) and where it appeared (identifier, journal, volume, pages)
must both agree. Neither is enough: a conference abstract and the later paper share the first,
and the abstracts of one supplement share a DOI and often a page.
"""

from enum import IntEnum

from medmagi.screening.duplicates.likeness import Likeness, Match
from medmagi.screening.duplicates.marks import Marks

DIFFERENT, UNKNOWN, SIMILAR, NEAR, PART, SAME = Match

# In characters. Many papers are called "Reply", and some "Atypical haemolytic syndrome".
_GENERIC_TITLE = 18
_TELLING_TITLE = 40
# Fewer pages may be shared by letters or abstracts, and more may be a whole supplement.
_PAGES_OF_A_PAPER = range(3, 41)


class Finding(IntEnum):
    DISTINCT = 0
    POSSIBLE = 1
    UNCONTRADICTED = 2
    """One publication, though a record is too bare to say where it appeared."""
    CONFIRMED = 3


def finding(a: Marks, b: Marks, like: Likeness) -> Finding:
    length = min(_length(a.title), _length(b.title))
    # Reference managers give a conference abstract the DOI of the later paper.
    is_elsewhere = like.journal == like.volume == DIFFERENT and like.pmid != SAME
    if like.pmid != DIFFERENT and not is_elsewhere:
        if _identified(like, _is_blank(a) or _is_blank(b)) or _in_one_place(
            like, length, _span_one_paper(a, b)
        ):
            return Finding.CONFIRMED
        if _uncontradicted(like, length, in_press=_is_in_press(a) or _is_in_press(b)):
            return Finding.UNCONTRADICTED
    return Finding.POSSIBLE if _doubtful(like, length) else Finding.DISTINCT


def contradicts(like: Likeness) -> bool:
    """Whether two records are too far apart to be joined through a third that is bare."""
    return DIFFERENT in (like.pmid, like.doi, like.title, like.year, like.volume, like.pages) or (
        like.journal == DIFFERENT and like.volume != SAME
    )


def _length(title: str) -> int:
    """In bytes, since a kanji says as much as several letters."""
    return len(title.encode(errors="replace"))


def _span_one_paper(a: Marks, b: Marks) -> bool:
    pages = a.pages
    return bool(pages and pages == b.pages and pages.last - pages.first + 1 in _PAGES_OF_A_PAPER)


def _is_in_press(marks: Marks) -> bool:
    return not (marks.volume or marks.issue)


def _is_blank(marks: Marks) -> bool:
    return not (marks.title or marks.authors or marks.abstract)


def _identified(like: Likeness, one_is_blank: bool) -> bool:
    if like.pmid == SAME:
        return like.title != DIFFERENT or SAME in (like.authors, like.abstract)
    if like.doi != SAME:
        return False
    if like.title == SAME:  # as a letter and its reply may be, under one DOI
        return like.authors != DIFFERENT or like.abstract == SAME
    if like.authors == DIFFERENT or (like.pages == DIFFERENT and like.abstract != SAME):
        return False
    if like.title == UNKNOWN:
        return (
            one_is_blank
            or like.abstract == SAME
            or (like.authors, like.abstract) == (SAME, UNKNOWN)
        )
    return _is_reworded(like)


def _is_reworded(like: Likeness) -> bool:
    """One team's abstracts stand side by side, with titles that differ in one word."""
    if like.title == PART:
        return like.abstract in (SAME, UNKNOWN)
    return like.title == NEAR and like.authors == like.abstract == SAME


def _in_one_place(like: Likeness, length: int, whole_paper: bool) -> bool:
    """They start on one page of one volume."""
    venue = (like.volume, like.journal, like.year)
    agreeing = sum(match >= SIMILAR for match in venue) + (like.doi == SAME)
    if like.pages < SIMILAR or agreeing < 2 or (like.year == DIFFERENT and not whole_paper):
        return False
    # The versions of a Cochrane review keep its number, and differ in their issue.
    if (
        like.volume != SAME
        and not whole_paper
        and (like.year == SIMILAR or like.issue == DIFFERENT)
    ):
        return False
    if like.doi == DIFFERENT:  # a journal that moves to another publisher may get new DOIs
        return like.title == like.authors == like.volume == SAME and length >= _TELLING_TITLE
    if whole_paper:
        return _one_paper_fills_the_pages(like)
    if like.title == SAME:
        # A letter and its reply share a title and a page.
        return (
            like.authors >= SIMILAR
            or like.abstract == SAME
            or (like.authors == UNKNOWN and length >= _GENERIC_TITLE)
        )
    return like.authors >= SIMILAR and _is_reworded(like)


def _one_paper_fills_the_pages(like: Likeness) -> bool:
    """So its title may be another translation, or its author the name of a study group."""
    if like.title >= PART:
        return like.title == SAME or like.authors != DIFFERENT or like.abstract == SAME
    if like.authors != SAME or like.pages != SAME or like.volume == DIFFERENT:
        return False
    return like.abstract == SAME or (like.title >= SIMILAR and like.abstract == UNKNOWN)


def _uncontradicted(like: Likeness, length: int, *, in_press: bool) -> bool:
    if like.title < PART or DIFFERENT in (like.doi, like.authors, like.year, like.volume):
        return False
    one_volume = like.volume == SAME and (
        like.journal >= SIMILAR
        or (like.year == SAME and (like.journal == UNKNOWN or like.issue == SAME))
    )
    one_issue = one_volume and like.issue == SAME
    same_text = like.abstract == SAME
    if length < _GENERIC_TITLE and not (same_text or (one_issue and like.pages != DIFFERENT)):
        return False
    if like.pages == DIFFERENT or like.issue == DIFFERENT:
        # Databases disagree on either, but an abstract and its paper may share a volume too.
        misprinted = one_issue or (one_volume and same_text and like.pages != DIFFERENT)
        return misprinted and like.title == like.authors == SAME and like.abstract != DIFFERENT
    if like.title == PART and not (_is_reworded(like) and (one_issue or same_text)):
        return False
    if one_volume:
        return like.authors >= SIMILAR or same_text or length >= _TELLING_TITLE
    return _without_a_volume(like, length, in_press=in_press)


def _without_a_volume(like: Likeness, length: int, *, in_press: bool) -> bool:
    if like.journal == DIFFERENT or like.abstract not in (SAME, UNKNOWN):
        return False
    if like.year == SIMILAR:
        return in_press and like.journal == like.authors == SAME
    if like.year == SAME and like.authors == SAME:
        return True
    one_journal = like.journal == SAME and length >= _TELLING_TITLE
    return like.abstract == SAME or (one_journal and SAME in (like.year, like.authors))


def _doubtful(like: Likeness, length: int) -> bool:
    """Worth a person's look. An abstract and its paper in another journal are plainly two."""
    if like.pmid == SAME:
        return True
    if like.doi == SAME or like.volume == like.pages == SAME:
        unsigned = like.authors == UNKNOWN and like.doi == SAME
        return unsigned or like.title >= PART or SAME in (like.authors, like.abstract)
    if like.year == DIFFERENT or like.pmid == like.doi == DIFFERENT:
        return False
    if SIMILAR <= like.title < SAME:
        venue = (like.journal, like.volume, like.pages, like.doi, like.pmid)
        return like.abstract != DIFFERENT and like.authors == SAME and DIFFERENT not in venue
    if DIFFERENT in (like.journal, like.volume) and DIFFERENT in (like.pages, like.doi):
        return False
    shortest = _GENERIC_TITLE if like.authors >= SIMILAR else _TELLING_TITLE
    return like.title == SAME and like.authors != DIFFERENT and length >= shortest
